import csv
import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from program import EXAMPLES, MPIRUN, SLAB, assert_same, load, sets, wait_until
from pytest import approx

REACTION = EXAMPLES / "reaction-sweep.toml"
SLOW = (
    SLAB
    + '[initial]\nconcentration = "x"\n[sweep]\nsampling.seed = [1, 2, 3]\ntime.max_step = [4e-4]'
)


def table(folder):
    with Path(folder, "sweep.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def assert_same_points(first, second):
    for row in table(first):
        name = f"point-{int(row['point']):04}.h5"
        assert_same(load(Path(first, name)), load(Path(second, name)))


def children(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def test_the_example_meets_its_header_however_it_is_run(fw):
    fw("sweep", REACTION, "-o", "one", "--workers", 1)
    fw("sweep", REACTION, "-o", "five", "--workers", 5)
    assert_same_points("one", "five")
    with xr.open_dataset("one/sweep.h5") as data:
        d, k = data["walkers.diffusivity"].values, data["constants.k"].values
        assert list(k) == [0.25, 1, 4, 16] * 3 and list(d[::4]) == [0.5, 1, 2]
        assert data["inflow_x_min"].values == approx(
            np.sqrt(k * d) * np.tanh(np.sqrt(k / d)), rel=0.02
        )
        assert [float(row["inflow_x_min"]) for row in table("one")] == list(data["inflow_x_min"])
    single = fw.run(REACTION, "walkers.diffusivity=2", "constants.k=1")
    assert_same(single, load("one/point-0009.h5"))


def test_three_ranks_give_the_same_bits(fw, mpi):
    fw("sweep", REACTION, "-o", "alone")
    fw("sweep", REACTION, "-o", "ranks", prefix=[*MPIRUN, "3"])
    assert_same_points("alone", "ranks")
    said = fw("sweep", REACTION, *sets("grid.cells=0"), prefix=[*MPIRUN, "3"], status=2).stderr
    assert said.count("out of range") == 1


def test_a_failed_point_is_recorded_and_text_stays_text(fw):
    case = fw.case(SLAB + '[sweep]\n"source.rate" = ["+1", "-1 - c", 2]')
    fw("sweep", case, status=1)
    rows = table("case")
    assert [row["status"] for row in rows] == ["complete", "failed", "complete"]
    assert [row["source.rate"] for row in rows] == ["'+1", "'-1 - c", "2"]
    assert "negative" in rows[1]["message"] and rows[1]["amount"] == ""
    assert float(rows[2]["amount"]) == approx(0.2)


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ('"walkers.diffusivity" = [1, -1]', "sweep point 1"),
        ('"walkers.difusivity" = [1]', "did you mean"),
        ('"constants.k" = [1]', "no such constant"),
        ('"time.end" = 1', "list"),
        ('"time.end" = { from = 0, to = 1, count = 3, spacing = "log" }', "zero"),
        (
            "".join(
                f'"{key}" = {{from=1,to=2,count=1000}}\n' for key in ("time.end", "grid.length")
            ),
            "at most",
        ),
    ],
)
def test_every_point_is_validated_first(fw, sweep, message):
    assert message in fw("sweep", fw.case(f"{SLAB}[sweep]\n{sweep}"), status=2).stderr
    assert not Path("case").exists()


def test_running_again_does_only_what_is_missing(fw):
    fw("sweep", REACTION, "-o", "out")
    Path("out/notes.txt").write_text("mine")
    Path("out/point-0003.h5").unlink()
    Path("out/point-0004.h5").unlink()
    stamps = {path: path.stat().st_mtime_ns for path in Path("out").glob("point*")}
    Path("out/point-0004.h5").touch()  # as a crash may leave it
    fw("sweep", REACTION, "-o", "out")
    assert all(path.stat().st_mtime_ns == stamp for path, stamp in stamps.items())
    assert Path("out/point-0003.h5").exists()

    other = ["sweep", REACTION, "-o", "out", *sets('sweep."constants.k"=[1]')]
    assert "different sweep" in fw(*other, status=2).stderr
    fw(*other, "--force")
    assert len(list(Path("out").glob("point*"))) == 3 and Path("out/notes.txt").exists()


def test_a_worker_needs_its_gpu_only_for_a_point_that_is_missing(fw):
    fw("sweep", fw.case(SLAB + '[sweep]\n"initial.concentration" = [1]'))
    # The record has the checksum of the points' fingerprints. With one point, undoing the
    # CRC's 32 shifts gives that point's own.
    remainder = json.loads(Path("case/.fluxwalk-sweep").read_text())["fingerprint"] ^ 0xFFFFFFFF
    for _ in range(32):
        remainder = (remainder ^ 0xEDB88320) << 1 | 1 if remainder >> 31 else remainder << 1
    task = json.dumps({"point": 0, "fingerprint": remainder ^ 0xFFFFFFFF}) + "\n"
    words = ("sweep-worker", "case.toml", "-o", "case", "--devices", 1000)
    assert json.loads(fw(*words, input=task).stdout)["status"] == "complete"
    Path("case/point-0000.h5").unlink()
    assert json.loads(fw(*words, input=task).stdout)["status"] == "unusable"


@pytest.mark.unsanitized
def test_killed_workers_signals_and_second_programs_do_no_harm(fw):
    fw("sweep", fw.case(SLOW), "-o", "calm")
    sweep = fw.start("sweep", "case.toml", "--workers", 1)
    wait_until(Path("case/point-0000.h5").exists)
    sweep.send_signal(signal.SIGSTOP)
    os.kill(int(children(sweep)[0]), signal.SIGKILL)
    assert "in use" in fw("sweep", "case.toml", "--force", status=2).stderr
    sweep.send_signal(signal.SIGCONT)
    wait_until(Path("case/point-0001.h5").exists)
    sweep.send_signal(signal.SIGUSR1)
    assert sweep.wait(10) == 128 + signal.SIGUSR1
    fw("sweep", "case.toml")
    assert_same_points("calm", "case")


def test_two_workers_and_two_ranks_share_a_gpu(fw, gpu, mpi):
    fw("sweep", REACTION, "-o", "cpu")
    fw("sweep", REACTION, "-o", "workers", "--devices", "0,0")
    fw("sweep", REACTION, "-o", "ranks", "--devices", "0,0", prefix=[*MPIRUN, "2"])
    for folder in ("workers", "ranks"):
        assert_same_points("cpu", folder)
        assert load(f"{folder}/point-0001.h5")["attrs"]["backend"] == "cuda"
