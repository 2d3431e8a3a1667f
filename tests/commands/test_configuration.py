"""An nvcc that cannot be used gives a CPU build and a plain message, unless CUDA was demanded."""

import os
import subprocess
from pathlib import Path

import pytest
from program import ROOT

pytestmark = pytest.mark.unsanitized
REJECTION = "host_config.h:143:2: error: #error -- unsupported GNU version!"


def configure(tmp_path, release, *options, complaint="", cards=None):
    """Runs only the part of the build that looks for nvcc. Returns the status and what it said."""
    tools = {
        "nvcc": f'[ "$1" = --version ] && echo "Cuda tools, release {release}, V0" && exit\n'
        f"echo '{complaint}'; exit {int(bool(complaint))}",
        "nvidia-smi": f"echo '{cards}'; exit {int(cards is None)}",
    }
    for name, script in tools.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(trial NONE)\n"
        'set(FLUXWALK_CUDA AUTO CACHE STRING "")\n'
        f'include("{ROOT}/cmake/Nvcc.cmake")\nfluxwalk_find_nvcc()\n'
        'message(WARNING "CUDA ${fluxwalk_has_cuda} for <${CMAKE_CUDA_ARCHITECTURES}>")\n'
    )
    return run_cmake(tmp_path, tmp_path, *options)


def run_cmake(tmp_path, source, *options):
    env = {name: value for name, value in os.environ.items() if not name.startswith("CUDA")}
    env |= {"PATH": f"{tmp_path}:{env['PATH']}", "CUDAARCHS": ""}
    words = [
        "cmake",
        "-S",
        source,
        "-B",
        tmp_path / "build",
        "--log-level=WARNING",
        *options,
    ]
    done = subprocess.run(words, env=env, capture_output=True, text=True)
    return done.returncode, " ".join(done.stderr.split())


@pytest.mark.parametrize(
    ("release", "options", "settings", "cause"),
    [
        ("11.8", (), {}, "nvcc 11.8 is too old"),
        ("12.0", (), {}, "12.1 or later"),
        ("12.1", (), {"complaint": REJECTION}, "unsupported GNU version"),
        ("13.0", ("-DCMAKE_CUDA_ARCHITECTURES=70",), {}, "needs CUDA 12"),
        ("13.0", ("-DFLUXWALK_NATIVE=ON",), {"cards": "7.0"}, "needs CUDA 12"),
        ("12.4", ("-DFLUXWALK_NATIVE=ON",), {"cards": "6.1"}, "70 (Volta) or later"),
        ("", (), {}, "is not nvcc"),
    ],
)
def test_an_obstacle_is_named(tmp_path, release, options, settings, cause):
    status, said = configure(tmp_path, release, *options, **settings)
    assert status == 0 and "CUDA OFF" in said and "for the CPU alone" in said and cause in said
    status, said = configure(tmp_path, release, *options, "-DFLUXWALK_CUDA=ON", **settings)
    assert status != 0 and cause in said


@pytest.mark.parametrize(
    ("release", "native", "cards", "architectures"),
    [
        ("12.1", "OFF", None, "70-real;75-real;80-real;90-virtual"),
        ("12.2", "OFF", None, "70-real;75-real;80-real;90"),
        ("13.0", "OFF", None, "75-real;80-real;90"),
        ("12.9", "ON", None, "70-virtual"),
        ("13.0", "ON", "6.1\n8.9\n8.9", "89"),
    ],
)
def test_each_toolkit_serves_all_the_cards_that_it_can(
    tmp_path, release, native, cards, architectures
):
    status, said = configure(tmp_path, release, f"-DFLUXWALK_NATIVE={native}", cards=cards)
    assert status == 0 and f"CUDA ON for <{architectures}>" in said


def test_a_folder_follows_a_change_of_toolkit(tmp_path):
    assert configure(tmp_path, "11.8", "-DFLUXWALK_CUDA=ON")[0] != 0
    assert "CMAKE_CUDA_COMPILER" not in (tmp_path / "build/CMakeCache.txt").read_text()
    assert "CUDA ON for <70-real;" in configure(tmp_path, "12.4")[1]
    assert "CUDA ON for <75-real;" in configure(tmp_path, "13.0")[1]


def test_the_whole_project_configures_beside_an_old_nvcc(tmp_path):
    configure(tmp_path, "11.8")
    status, said = run_cmake(tmp_path, ROOT, "--fresh", "-DBUILD_TESTING=OFF", "-DFLUXWALK_MPI=OFF")
    assert status == 0 and "too old" in said
    assert "-DFLUXWALK_CUDA " not in Path(tmp_path, "build/compile_commands.json").read_text()


def test_the_conda_environment_names_no_processor():
    lines = (ROOT / "environment.yml").read_text().split("dependencies:")[1].splitlines()
    assert lines and not [line for line in lines if "_linux-" in line or "x86" in line]
