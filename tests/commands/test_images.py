"""Every format gives the same walk, and every fault its own message."""

import csv
import io
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from program import EXAMPLES, STEADY, sets
from pytest import approx

PORES = (np.random.default_rng(1).random((12, 18, 21)) < 0.7).astype("u1")
GREY = np.random.default_rng(2).integers(0, 100, PORES.shape).astype("u2") + 1000 * PORES.astype(
    "u2"
)
RGB = np.stack([PORES] * 3, -1)


def tiff(data, **options):
    tifffile.imwrite("image", data, **{"photometric": "minisblack", **options})
    return []


def slices(data=PORES, skip=None):
    Path("image").mkdir()
    for z, page in enumerate(data):
        if z != skip:
            tifffile.imwrite(f"image/scan2_{z + 1}_8bit.TIF", page)
    Path("image/notes.txt").write_text("not a slice")
    return []


def hdf5(data, others=False):
    with h5py.File("image", "w") as file:
        file.create_dataset("scan/labels", data=data, compression="gzip")
        if others:
            file["other"] = GREY
    return ["--dataset", "scan/labels"] if others else []


def raw(dtype):
    PORES.astype(dtype).tofile("image")
    return ["--shape", "21,18,12", "--dtype", dtype]


def truncated(**options):
    tiff(PORES, **options)
    Path("image").write_bytes(Path("image").read_bytes()[:3000])
    return []


def taller_than_its_strips():
    tiff(PORES[0], rowsperstrip=6, metadata=None)
    with tifffile.TiffFile("image", mode="r+b") as file:
        file.pages[0].tags["ImageLength"].overwrite(36)
    return ["--threshold", 0]


def png():
    Path("image").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(100))
    return []


def jpeg():
    Path("image").write_bytes(b"\xff\xd8\xff\xe0" + bytes(100))
    return []


FORMATS = {
    "one bit": lambda: tiff(PORES.astype(bool), photometric="miniswhite"),
    "16 bits, big-endian": lambda: tiff(PORES.astype("u2"), byteorder=">"),
    "32 bits, signed": lambda: tiff(PORES.astype("i4")),
    "float": lambda: tiff(PORES.astype("f4")),
    "palette": lambda: tiff(PORES, photometric="palette", colormap=np.ones((3, 256), "u2")),
    "tiled, compressed": lambda: tiff(PORES, tile=(16, 16), compression="zlib"),
    "strips, BigTIFF": lambda: tiff(PORES, bigtiff=True, rowsperstrip=5),
    "OME": lambda: tiff(PORES, ome=True, metadata={"axes": "ZYX"}),
    "ImageJ": lambda: tiff(PORES, imagej=True),
    "ImageJ, one directory": lambda: tiff(
        PORES.astype("u2"), imagej=True, truncate=True, byteorder=">"
    ),
    "tifffile, one directory": lambda: tiff(PORES, truncate=True),
    "grey as RGB": lambda: tiff(RGB, photometric="rgb"),
    "grey as planes": lambda: tiff(
        np.moveaxis(RGB, -1, 1), photometric="rgb", planarconfig="separate"
    ),
    "threshold": lambda: [*tiff(GREY), "--threshold", 99],
    "crop": lambda: [*tiff(np.pad(PORES, ((3, 0), (2, 1), (1, 4)))), "--crop", "1:22,2:20,3:"],
    "slices": slices,
    "HDF5": lambda: hdf5(PORES),
    "HDF5, bool": lambda: hdf5(PORES.astype(bool), others=True),
    "raw": lambda: raw("uint8"),
    "raw, big-endian": lambda: raw(">u2"),
}

FAULTS = [
    (truncated, "truncated"),
    (lambda: truncated(imagej=True, truncate=True), "truncated"),
    (lambda: slices([*PORES[:3], PORES[3, :5]]), "unequal size"),
    (lambda: slices(skip=9), "10 is missing"),
    (lambda: tiff(GREY), "give a threshold"),
    (lambda: tiff(RGB * np.array([1, 2, 3], "u1"), photometric="rgb"), "true colour"),
    (lambda: tiff(np.stack([PORES] * 2, 1), ome=True, metadata={"axes": "ZCYX"}), "channels"),
    (taller_than_its_strips, "damaged"),
    (png, "PNG file is truncated or damaged"),
    (jpeg, "neither TIFF nor HDF5"),
    (lambda: raw("uint16")[:2], "9072 bytes"),
    (lambda: tiff(PORES * 255), "label 1 is not in the image; its labels are 0 ("),
    (lambda: hdf5(PORES, others=True)[:0], "other, scan/labels"),
    (lambda: [*tiff(PORES), "--crop", "0:99,0:5,0:5"], "outside"),
    (lambda: [*tiff(PORES[0]), "--axis", "z"], "no z axis"),
    (list, "no such file"),
]


def measure(fw, *options):
    rows = fw.json("tortuosity", "image", "--phase", 1, "--tolerance", 0.1, *options)["results"]
    return [{**row, "crop": None} for row in rows]


@pytest.mark.parametrize("name", FORMATS)
def test_formats(fw, name):
    expected = measure(fw, *tiff(PORES))
    Path("image").unlink()
    assert measure(fw, *FORMATS[name]()) == expected
    assert expected[0]["porosity"] == approx(PORES.mean())


@pytest.mark.parametrize(("make", "message"), FAULTS)
def test_faults(fw, make, message):
    assert message in fw("tortuosity", "image", "--phase", 1, *make(), status=2).stderr


def test_a_missing_phase_lists_the_labels(fw):
    tiff(PORES)
    said = fw("tortuosity", "image", status=2).stderr
    assert "--phase" in said and "labels are 0" in said


def test_one_bad_image_does_not_stop_the_others(fw):
    tiff(PORES[0])
    done = fw("tortuosity", "--phase", 1, "=absent.tif", "image", "--csv", status=1)
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [(row["image"], row["axis"], row["status"]) for row in rows] == [
        ("'=absent.tif", "", "failed"),
        ("image", "x", "complete"),
        ("image", "y", "complete"),
    ]


def test_x_is_the_column_and_z_the_page(fw):
    channel = np.zeros((4, 5, 6), "u1")
    channel[:, 1, 2] = channel[0, 4, 5] = 1
    x, y, z = measure(fw, *tiff(channel))
    assert (x["percolates"], y["relative_diffusivity"], x["tortuosity_factor"]) == (False, 0, None)
    assert (z["porosity"], z["connected_porosity"]) == approx((5 / 120, 4 / 120))
    assert z["relative_diffusivity"] == approx(1 / 30, abs=4 * z["relative_diffusivity_error"])
    assert z["relative_diffusivity"] == approx(z["porosity"] ** z["bruggeman_exponent"])
    assert z["relative_diffusivity"] == approx(z["porosity"] / z["tortuosity_factor"])
    assert "z (pages)" in fw("tortuosity", "image", "--phase", 1).stdout


@pytest.mark.parametrize("coupling", ["tabulated", "concurrent"])
def test_regions_of_two_images_axes_are_in_series(fw, coupling):
    layers = np.ones((4, 4, 4), "u1")
    layers[2:] = 2
    tiff(layers)
    porous = 'walkers={model="porous",image="image",phases={1=1,2=0.25},diffusivity=2,axes="%s"}'
    settings = (
        STEADY,
        "boundary={x_min={value=1},x_max={value=0}}",
        f"sampling.coupling={coupling}",
    )
    result = fw.slab(*settings, porous % "x", "region.0.where=x>0.5", "region.0." + porous % "z")
    assert result["inflow_x_min"] == approx([2 / (0.5 / 0.625 + 0.5 / 0.4)], rel=0.03)
    (row,) = fw.json("flux", "case.toml", "--concentration", 1, *sets(porous % "z"))["results"]
    assert row["flux"] == approx(-0.8, rel=0.04)


def test_the_example_image_is_the_generated_one(fw):
    fw("pack", "spheres.tif")
    assert (tifffile.imread("spheres.tif") == tifffile.imread(EXAMPLES / "spheres.tif")).all()
