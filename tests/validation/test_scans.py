"""Public scans against finite differences, and an image of more than 2^32 voxels."""

import csv
import os
import resource
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

HERE = Path(__file__).parent
with (HERE / "images.csv").open() as file:
    ROWS = list(csv.DictReader(file))


@pytest.fixture
def images():
    if not os.environ.get("FLUXWALK_IMAGES"):
        pytest.skip("the CMake option FLUXWALK_IMAGES names no folder")
    return Path(os.environ["FLUXWALK_IMAGES"])


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['image']} {row['phases']}")
def test_reference(fw, images, gpu, row):
    options = ("--phase", *row["phases"].split(), "--tolerance", 0.002, "--backend", "cuda")
    for measured in fw.json("tortuosity", images / row["image"], *options)["results"]:
        truth = float(row[f"relative_diffusivity_{measured['axis']}"])
        score = (measured["relative_diffusivity"] - truth) / measured["relative_diffusivity_error"]
        print(f"{score:+.2f}", end=" ")
        # One of 21 comparisons passes 3.8 standard errors as seldom as a single one passes 3.
        assert abs(score) < 3.8 and measured["converged"]
        assert measured["relative_diffusivity_error"] <= 0.00201 * measured["relative_diffusivity"]
        assert measured["porosity"] == approx(float(row["porosity"]), abs=1e-6)


def test_electrode(fw, images):
    result = fw.run(HERE / "electrode.toml", f"walkers.image={images / 'electrode.tiff'}")
    field = result["concentration"][-1]
    assert field[0] - field[-1] == approx(478, rel=0.04)
    assert result["amount"] == approx(0.0449438, abs=1e-7)


def test_more_than_four_billion_voxels(fw):
    # Channels along x, in every other row of the last pages, which start beyond voxel 2^32.
    width, height, pages, open_pages = 64, 8192, 8256, 64
    page = np.zeros((height, width), "u1")
    page[::2] = 1
    with Path("huge.raw").open("wb") as file:
        file.seek((pages - open_pages) * page.size)
        file.write(page.tobytes() * open_pages)
    options = ("--shape", f"{width},{height},{pages}", "--phase", 1, "--backend", "auto")
    x, y, z = fw.json("tortuosity", "huge.raw", *options)["results"]
    Path("huge.raw").unlink()
    porosity = open_pages / pages / 2
    assert x["connected_porosity"] == approx(porosity, rel=1e-12)
    assert x["relative_diffusivity"] == approx(porosity, abs=3 * x["relative_diffusivity_error"])
    assert not y["percolates"] and not z["percolates"]
    per_voxel = 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (page.size * pages)
    print(f"tortuosity {x['tortuosity_factor']:.4f}; {per_voxel:.2f} bytes a voxel on the host")
    assert per_voxel < 3


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['image']} {row['phases']}")
def test_reference_on_the_grid(fw, images, row):
    options = ("--phase", *row["phases"].split(), "--method", "grid", "--backend", "auto")
    for measured in fw.json("tortuosity", images / row["image"], *options)["results"]:
        excess = measured["relative_diffusivity"] - float(
            row[f"relative_diffusivity_{measured['axis']}"]
        )
        # The table has six decimals.
        assert -6e-7 < excess < measured["relative_diffusivity_error"] + 6e-7
        assert measured["relative_diffusivity_error"] <= 1e-4 * measured["relative_diffusivity"]
