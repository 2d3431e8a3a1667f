"""Runs the executable, in the current folder and by default on the CPU."""

import json
import os
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
BENCH = ROOT / "bench"
EXECUTABLE = os.environ.get("FLUXWALK", str(ROOT / "build/fluxwalk"))
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n"]

# A closed, empty slab, which tests change with --set.
SLAB = """\
[grid]
cells = [40]
length = [1.0]

[time]
end = 0.1

[walkers]
model = "free"
diffusivity = 1.0
"""
STEADY = "time={steady=true}"
TABULATED = ("sampling.coupling=tabulated", "sampling.tolerance=0.001")


def sets(*settings):
    return [word for setting in settings for word in ("--set", setting)]


def load(path):
    """All datasets by their paths, and the root's attributes under "attrs"."""
    with h5py.File(path, "r") as file:
        names = []
        file.visit(names.append)
        names += [name for name in file if name not in names]
        data = {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}
        return {**data, "attrs": dict(file.attrs)}


def assert_same(first, second):
    assert first.keys() == second.keys()
    for name in first.keys() - {"attrs"}:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name)
    assert first["attrs"]["walker_steps"] == second["attrs"]["walker_steps"]


def assert_conserved(result):
    """Each species has gained what has entered and what was produced."""
    for prefix in [f"{name}_" for name in result["attrs"].get("species", "").split()] or [""]:
        amount = result[f"{prefix}amount"]
        gains = [
            result[f"{prefix}entered_{axis}_{end}"] for axis in "xyz" for end in ("min", "max")
        ]
        gains.append(result[f"{prefix}produced"])
        scale = max(np.abs(values).max() for values in [*gains, amount])
        assert np.abs(amount - amount[0] - sum(gains)).max() <= 1e-12 * scale


def assert_near(result, name, answers, frames=slice(1, None), most=0.01):
    """Within three of its own errors, which are below this share, `most`, of the answers' size."""
    error = np.hypot(result[f"{name}_error"], result[f"{name}_grid_error"])[frames]
    size = np.abs(answers).max()
    assert (abs(result[name][frames] - answers) <= 3 * error + 1e-9 * size).all()
    assert error.max() < most * size


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Program:
    def __init__(self):
        self.started = []

    def words(self, arguments):
        words = [str(argument) for argument in arguments]
        walks = words[0] in ("run", "flux", "tortuosity", "sweep")
        if walks and not {"--backend", "--devices"} & set(words):
            words[1:1] = ["--backend", "cpu"]
        return [EXECUTABLE, *words]

    def __call__(self, *arguments, status=0, prefix=(), **options):
        done = subprocess.run(
            [*prefix, *self.words(arguments)],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=3600,
            **options,
        )
        assert done.returncode == status, done.stderr
        return done

    def start(self, *arguments):
        self.started.append(
            subprocess.Popen(
                self.words(arguments), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
        )
        return self.started[-1]

    def stop_all(self):
        for process in self.started:
            process.kill()
            process.wait()

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def case(self, text=SLAB):
        Path("case.toml").write_text(text)
        return "case.toml"

    def run(self, case, *settings, options=(), status=0):
        """Returns the result, with what the program said under "attrs"."""
        words = ["run", case, "-o", "out.h5", "--force", *sets(*settings), *options]
        done = self(*words, status=status)
        result = load("out.h5")
        result["attrs"]["stderr"] = done.stderr
        return result

    def slab(self, *settings, **options):
        return self.run(self.case(), *settings, **options)

    def example(self, name, *settings, **options):
        return self.run(EXAMPLES / f"{name}.toml", *settings, **options)
