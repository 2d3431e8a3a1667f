"""The command around the measurements: blocks, crops, batches, advice, plots and refusals."""

import csv
import json
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from pore_answers import Network, graded_pores, save
from pytest import approx

GRID = ("--phase", 1, "--method", "grid")


def test_blocks_fill_the_image_and_equal_their_crops(fw):
    pores = graded_pores((10, 12, 18), 0.8, 0.6)
    pores[:5, :6, 1:9] = False
    rows = fw.json(
        "tortuosity", save(pores), *GRID, "--axis", "y", "--blocks", 2, "--crop", "1:,:,:"
    )["results"]
    assert [row["block"] for row in rows] == list(range(9))
    assert (rows[0]["shape"], rows[0]["crop"]) == ("17 x 12 x 10", "1:18,0:12,0:10")
    assert rows[1]["porosity"] == rows[1]["relative_diffusivity"] == 0
    covered = np.zeros(pores.shape, int)
    for row in rows[1:]:
        box = tuple(slice(*map(int, span.split(":"))) for span in row["crop"].split(",")[::-1])
        covered[box] += 1
        assert row["relative_diffusivity"] == approx(Network(pores[box]).steady(1)[0], 1e-4)
    assert (covered[..., 1:] == 1).all()

    crops = [word for row in rows[2:4] for word in ("--crop", row["crop"])]
    again = fw.json("tortuosity", *crops, "image.tif", *GRID, "--axis", "y")["results"]
    assert [{**row, "block": 0} for row in again] == [{**row, "block": 0} for row in rows[2:4]]
    assert "in 8 blocks" in fw("tortuosity", "image.tif", *GRID, "--blocks", 2).stdout


def test_a_porous_phase_counts_by_its_porosity(fw):
    labels = np.tile(np.array([0, 0, 170, 85], "u1"), (3, 1))
    row = fw.json("tortuosity", save(labels), "--phase", 0, "170=0.1:0.5", "--method", "grid")[
        "results"
    ][1]
    assert row["porosity"] == row["connected_porosity"] == 2.5 / 4
    assert row["relative_diffusivity"] == approx(2.1 / 4) and row["tortuosity_factor"] == approx(1)
    assert row["effective_tortuosity"] == approx(2.5 / 2.1)


@pytest.mark.parametrize("form", ["--csv", "--json", "--quiet"])
def test_a_stopped_batch_keeps_its_finished_rows(fw, form):
    save(np.ones((2, 2), bool), "quick.tif")
    save(np.ones((2, 100000), bool), "slow.tif")
    options = ("--phase", 1, "--axis", "x", "--profile", "profile.csv", form)
    words = fw.words(["tortuosity", "quick.tif", "none.tif", "slow.tif", "quick.tif", *options])
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as job:
        while "none.tif" not in job.stderr.readline():
            assert job.poll() is None
        job.send_signal(signal.SIGINT)
        output, messages = job.communicate()
    assert job.returncode == 130 and "while measuring slow.tif (image 3 of 4)" in messages
    assert "--resume" not in messages and "slow.tif" not in output
    if form != "--quiet":
        rows = (
            json.loads(output)["results"]
            if form == "--json"
            else list(csv.DictReader(output.splitlines()))
        )
        assert [row["status"] for row in rows] == ["complete", "failed"]
        assert float(rows[0]["relative_diffusivity"]) == approx(1, abs=0.04)
    assert "quick.tif" in output and Path("profile.csv").read_text().count("quick.tif") == 2


def test_all_rows_have_the_same_columns(fw):
    save(np.ones((3, 3), bool), "flat.tif")
    save(np.ones((3, 3, 3), bool), "cube.tif")
    options = ("--phase", 1, "--periodic", "--mean-free-path", 2, "--tolerance", 0.2, "--csv")
    output = fw("tortuosity", "none.tif", "flat.tif", "cube.tif", *options, status=1).stdout
    lines = list(csv.reader(output.splitlines()))
    assert len(lines) == 7 and len({len(line) for line in lines}) == 1
    assert lines[0][:3] == ["image", "axis", "status"] and lines[0][13] == "converged"


def test_walkers_say_when_the_grid_would_be_sooner(fw):
    words = ["tortuosity", save(graded_pores((24, 24, 24), 0.7, 0.7)), "--phase", 1, "--threads", 1]
    assert "grid" not in fw(*words, "--tolerance", 0.05).stderr
    with subprocess.Popen(
        fw.words([*words, "--tolerance", 1e-4]), stderr=subprocess.PIPE, text=True
    ) as job:
        said = job.stderr.readline() + job.stderr.readline()
        job.kill()
    assert "--method grid solves the same equations much sooner" in said


@pytest.mark.unsanitized
def test_plots(fw):
    image = save(graded_pores((12, 12, 12), 0.9, 0.7))
    for name, options, text in (
        ("blocks.csv", (*GRID, "--blocks", 2, "--csv", "--profile", "profile.csv"), "blocks"),
        ("times.json", ("--phase", 1, "--times", "0.1,1,10", "--json"), "apparent diffusivity"),
        ("profile.csv", None, "mean concentration"),
    ):
        if options:
            Path(name).write_text(fw("tortuosity", image, *options).stdout)
        fw("plot", name, "-o", "figure.svg")
        assert text in Path("figure.svg").read_text()
    crops = ("--crop", ":6,:,:", "--crop", "6:,:,:", "--csv")
    Path("crops.csv").write_text(fw("tortuosity", image, *GRID, *crops).stdout)
    fw("plot", "crops.csv", "-o", "figure.svg")
    assert "image.tif 6:12,0:12,0:12" in Path("figure.svg").read_text()
    fw("tortuosity", image, *GRID, "--field", "field.h5")
    assert "open it in xarray" in fw("plot", "field.h5", status=2).stderr


def test_a_crop_that_fails_is_named(fw):
    image = save(np.indices((4, 8))[1] > 3)
    done = fw("tortuosity", image, *GRID, "--crop", ":4,:", "--crop", "4:,:", "--csv", status=1)
    failed, *measured = csv.DictReader(done.stdout.splitlines())
    assert failed["crop"] == ":4,:" and "label 1 is not in this crop" in failed["message"]
    assert [row["status"] for row in measured] == ["complete"] * 2


def test_likely_slips_are_pointed_out(fw):
    words = ("tortuosity", save(np.ones((4, 4), bool)), "--tolerance", 0.1, "--phase")
    assert "--voxel is not given" in fw(*words, 1, "--mean-free-path", 7e-8).stderr
    assert "warning" not in fw(*words, 1, "--mean-free-path", 7e-8, "--voxel", 5e-9).stderr
    assert "better than straight pores" in fw(*words, "1=0.5:0.1").stderr
    assert "warning" not in fw(*words, "1=0.1:0.5").stderr
    assert "LABEL=D:POROSITY" in fw(*words, 1, "170:0.5", status=2).stderr


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--method grid --mean-free-path 1", "no finite differences"),
        ("--method grid --times 1", "only the steady state"),
        ("--mean-free-path 1 --times 1", "hopping walkers"),
        ("--mean-free-path 1 --phase 0=0.5", "only in open pores"),
        ("--mean-free-path 1 --phase 0=1:0.5", "only in open pores"),
        ("--mean-free-path 1 --profile p.csv", "no reservoirs"),
        ("--mean-free-path -1", "out of range"),
        ("--mean-free-path nan", "finite number"),
        ("--periodic --profile p.csv", "from one reservoir"),
        ("--periodic --blocks 2", "does not repeat"),
        ("--times 1 --profile p.csv", "of the steady state"),
        ("--times 0", "out of range"),
        ("--times 1,x", "not a finite number"),
        ("--times 1e30", "the cap on all steps"),
        ("--field f.h5", "needs --method grid"),
        ("--field f.h5 --method grid --crop :4,: --crop 4:,:", "holds one image"),
        ("--field f.h5 --profile ./f.h5 --method grid", "the same file"),
        ("--profile image.tif", "would overwrite the input"),
        ("--profile no/p.csv", "does not exist"),
        ("--grey 0:1", "does not go with grey"),
        ("--phase 0=0:0.5", "it is solid"),
        ("--phase 0=1:0", "porosity 0 is out of range"),
        ("--phase 0=1:1:1", "LABEL=D:POROSITY"),
        ("--blocks 5", "too few for 5 blocks"),
        ("--blocks 0", "not a number from 1"),
        ("--blocks 99", "from 1 to 32"),
        ("--method fast", '"walk" or "grid"'),
    ],
)
def test_refusals(fw, options, reason):
    save(np.indices((8, 8))[0] % 4 > 0)
    done = fw("tortuosity", "image.tif", "--phase", 1, *options.split(), status=2)
    assert reason in done.stderr and not done.stdout
    assert [path.name for path in Path().iterdir()] == ["image.tif"]


@pytest.mark.parametrize(
    ("grey", "reason"),
    [
        ("5", "SOLID:OPEN"),
        ("0,255", "SOLID:OPEN"),
        ("3:3", "must differ"),
        ("0:9:0.5", "from 1 to 10"),
    ],
)
def test_bad_grey_scales(fw, grey, reason):
    assert reason in fw("tortuosity", save(np.eye(4, dtype="u1")), "--grey", grey, status=2).stderr
