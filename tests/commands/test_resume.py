"""Checkpoints, signals, kills and full disks."""

import os
import random
import resource
import shutil
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from program import BENCH, EXAMPLES, ROOT, assert_same, load, sets, wait_until
from pytest import approx

SLOW = sets("time.frames=100", "time.max_step=1e-4", "sampling.tolerance=0.02")
CASES = {
    "free": [EXAMPLES / "decay.toml", *SLOW],
    "gas": [
        EXAMPLES / "crowded-front.toml",
        *SLOW,
        *sets("walkers.interaction=0.2", "grid.cells=50", "sampling.tolerance=0.05"),
    ],
    "analog": [EXAMPLES / "analog.toml", *SLOW, *sets("walkers.ticks=20", "walkers.count=40")],
    "sheet": [
        BENCH / "sheet-512.toml",
        *sets("grid.cells=[9,8]", "time={end=0.5,frames=100,max_step=2e-3}"),
        *sets("sampling={tolerance=0.1,replicas=4}", "walkers.velocity=[3,1]"),
    ],
}


def frames(path="out.h5"):
    if not Path(path).exists():
        return 0
    with h5py.File(path, "r") as file:
        return int(np.isfinite(file["time"][()]).sum())


def interrupt(fw, words, number=signal.SIGTERM, after=5):
    process = fw.start("run", *words, "-o", "out.h5", "--resume")
    wait_until(lambda: frames() >= after)
    process.send_signal(number)
    assert process.wait(10) == 128 + number


@pytest.mark.parametrize(
    ("name", "number"),
    list(zip(CASES, (signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGTERM), strict=True)),
)
def test_a_signal_leaves_a_checkpoint_that_continues_bit_for_bit(fw, name, number):
    fw("run", *CASES[name], "-o", "whole.h5")
    interrupt(fw, CASES[name], number)
    assert Path("out.h5.checkpoint").exists()
    assert "resuming" in fw("run", *CASES[name], "-o", "out.h5", "--resume").stderr
    assert_same(load("out.h5"), load("whole.h5"))
    assert sorted(path.name for path in Path().iterdir()) == ["out.h5", "whole.h5"]


@pytest.mark.unsanitized
def test_a_hundred_kills_lose_nothing(fw):
    words = ["run", *CASES["free"], "--resume", "--checkpoint-every", 0.01, "--threads", 1]
    began = time.monotonic()
    fw(*words, "-o", "whole.h5")
    duration = time.monotonic() - began
    whole = load("whole.h5")
    chance = random.Random(1)
    kills = finished = 0
    while kills < 100:
        process = fw.start(*words, "-o", "out.h5")
        time.sleep(chance.uniform(0, max(0.1, duration / 3)))
        process.kill()
        if process.wait() == 0:
            assert_same(load("out.h5"), whole)
            Path("out.h5").unlink()
            finished = 0
            continue
        kills += 1
        assert frames() >= finished
        if finished := frames():
            result = load("out.h5")
            for name in ("time", "concentration", "flux_x_error", "amount"):
                assert (result[name][:finished] == whole[name][:finished]).all()
    fw(*words, "-o", "out.h5")
    assert_same(load("out.h5"), whole)


def test_changes_are_refused_even_when_finished(fw):
    image = np.ones((5, 5, 5), "u1")
    tifffile.imwrite("image.tif", image)
    porous = 'walkers={model="porous",image="image.tif",phases={1=1},diffusivity=1}'
    words = ["run", fw.case(), *sets(porous), "--resume"]
    fw(*words)
    before = Path("case.h5").read_bytes()
    assert "already complete" in fw(*words).stderr
    assert "time.end was 0.1 and is now 0.2" in fw(*words, *sets("time.end=0.2"), status=2).stderr
    image[2, 2, 2] = 0
    tifffile.imwrite("image.tif", image)
    assert "walkers.image" in fw(*words, status=2).stderr
    assert Path("case.h5").read_bytes() == before


def test_a_damaged_or_later_checkpoint_is_refused(fw):
    interrupt(fw, CASES["free"])
    words = ["run", *CASES["free"], "-o", "out.h5", "--resume"]
    with h5py.File("out.h5.checkpoint", "r+") as file:
        file["solutions"][0, 0] += 1
    assert "damaged" in fw(*words, status=2).stderr
    with h5py.File("out.h5.checkpoint", "r+") as file:
        file.attrs["format_version"] = 2
    assert "format version 2" in fw(*words, status=2).stderr


def test_frames_that_no_checkpoint_covers_are_written_again(fw):
    interrupt(fw, CASES["free"])
    Path("out.h5.checkpoint").unlink()
    with h5py.File("out.h5", "r+") as file:
        file["concentration"][2] = 0
    start = sets(f"initial.concentration={{file='{Path.cwd()}/out.h5'}}")
    assert "not complete" in fw("check", *CASES["free"], *start).stderr
    fw("run", *CASES["free"], "-o", "out.h5", "--resume")
    assert load("out.h5")["concentration"].all()


def test_a_second_writer_is_turned_away(fw):
    fw.start("run", fw.case(), *sets("time.max_step=1e-8"))
    wait_until(lambda: frames("case.h5") > 0)
    assert "in use" in fw("run", "case.toml", "--force", status=2).stderr
    assert frames("case.h5") > 0


def test_a_failed_run_keeps_every_frame_however_quickly_they_came(fw):
    settings = ("initial.concentration=1", "source.rate=c^2", "time={end=2,frames=190}")
    result = fw.slab(*settings, "grid.cells=[2]", status=1)
    kept = np.isfinite(result["time"])
    assert result["time"][kept] == pytest.approx(np.arange(kept.sum()) / 95) and kept.sum() >= 95
    exact = 1 / (1 - result["time"][:80])
    assert result["replicas/amount"][:, :80] == pytest.approx(np.tile(exact, (8, 1)), rel=0.01)


def test_a_file_that_cannot_grow_gives_a_message_and_resumes(fw):
    words = ["run", *CASES["free"], "-o", "out.h5", "--resume"]
    fw("run", *CASES["free"], "-o", "whole.h5")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    assert "File too large" in fw(*words, status=1, preexec_fn=limit).stderr
    interrupt(fw, CASES["free"])
    finished = frames()
    assert "File too large" in fw(*words, status=1, preexec_fn=limit).stderr
    assert frames() == finished
    fw(*words)
    assert_same(load("out.h5"), load("whole.h5"))


def test_ranks_do_not_repeat_a_run(fw):
    for rank, status in (("1", 0), ("0", 2)):
        env = {**os.environ, "OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_RANK": rank}
        assert ("ranks" in fw("run", fw.case(), env=env, status=status).stderr) == (rank == "0")
        assert load("case.h5")["attrs"]["status"] == "complete"


def assert_the_same_solution(new, stored):
    """The steps that remain are chosen by today's control, so values differ as two runs do: by
    their sampling errors and the steps' tolerance."""
    assert new["time"] == approx(stored["time"], rel=2e-3)
    for name in (name for name in stored if f"{name}_error" in stored and "/" not in name):
        allowed = 4 * np.hypot(new[f"{name}_error"], stored[f"{name}_error"])
        allowed += 2e-3 * abs(stored[name]).max()
        if name == "flux_y":  # By symmetry it is zero, and what is stored is rounding.
            allowed += 1e-14 * abs(stored["flux_x"]).max()
        assert (abs(new[name] - stored[name]) <= allowed).all(), name


class TestFormat1:
    """Files that version 1.0.0 wrote. They must never be made again."""

    @pytest.fixture(autouse=True)
    def copies(self, fw):
        shutil.copytree(ROOT / "tests/data/format-1", ".", dirs_exist_ok=True)

    def test_the_result_opens_whole(self, fw):
        stored = load("complete.h5")
        assert stored["attrs"]["format_version"] == 1
        assert "already complete" in fw("run", "case.toml", "-o", "complete.h5", "--resume").stderr
        fw("export", "complete.h5", "-o", "cells.csv")
        table = np.genfromtxt("cells.csv", delimiter=",", names=True)
        assert (table["concentration"] == stored["concentration"].ravel()).all()
        again = fw.run("case.toml", "initial.concentration={file='complete.h5'}", "time.max_step=1")
        assert (again["concentration"][0] == stored["concentration"][-1]).all()

    def test_the_checkpoint_resumes(self, fw):
        written = frames("unfinished.h5")
        before = load("unfinished.h5")
        said = fw("run", "case.toml", "-o", "unfinished.h5", "--resume").stderr
        assert "resuming" in said and "grid errors" in said
        stored, resumed = load("complete.h5"), load("unfinished.h5")
        # The release kept no chemical potentials, so only the newer nodes have one.
        unknown = {f"closure/chemical_potential{end}" for end in ("", "_error", "_replicas")}
        assert resumed.keys() == stored.keys() | unknown and written > 1
        assert np.isnan(resumed["closure/chemical_potential"]).any()
        for name in ("time", "concentration", "concentration_error", "flux_x", "amount"):
            assert (resumed[name][:written] == before[name][:written]).all()
        assert_the_same_solution(resumed, stored)


class TestMoreOfFormat1:
    """A sweep's folder that version 1.0.0 left when it was stopped, and the table that it wrote
    once it had finished. Point 0 is complete, point 1 has a checkpoint, and point 2 has nothing."""

    @pytest.mark.parametrize("coupling", ["tabulated", "concurrent"])
    def test_the_sweep_goes_on_where_it_stopped(self, fw, coupling):
        shutil.copytree(ROOT / "tests/data/format-1-sweeps", ".", dirs_exist_ok=True)
        folder = Path(coupling)
        complete = (folder / "point-0000.h5").read_bytes()
        with h5py.File(folder / "point-0001.h5.checkpoint", "r+") as file:
            file.attrs["seconds"] = 1000.0  # Only a run that resumes can report as many.
        fw("sweep", "case.toml", "-o", folder, *sets(f"sampling.coupling={coupling}"))
        assert (folder / "point-0000.h5").read_bytes() == complete
        stored, table = load(f"{coupling}.h5"), load(folder / "sweep.h5")
        assert table.keys() >= stored.keys() and table["seconds"][1] > 1000
        assert all("_grid_error" in name or "stop_time" in name for name in table.keys() - stored)
        for name in stored.keys() - {"attrs", "status", "message"}:
            assert table[name][0] == stored[name][0] or name == "seconds", name
        assert_the_same_solution(table, stored)
