"""Damaged files of every kind are read or refused, and nothing else."""

import csv
import io
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
from image_files import (
    SLICE,
    VOLUME,
    described,
    folder,
    hdf5,
    interlaced_png,
    npy,
    ome_xml,
    png,
    png_chunk,
    tiff,
    with_palette,
)
from PIL import Image

FILES_OF_EACH_KIND = 150
SEEDS = {
    "NumPy": lambda: npy(np.asfortranarray(VOLUME[:2, :3, :4, None].astype("f2"))),
    "PNG, palette": lambda: png(
        with_palette(SLICE, [0, 0, 0, 9, 9, 9]), transparency=1, dpi=(9, 7)
    ),
    "PNG, alpha": lambda: png(np.stack([SLICE] * 4, -1)),
    "PNG, interlaced": interlaced_png,
    "a volume in one page": lambda: tiff(
        VOLUME, volumetric=True, tile=(4, 16, 16), compression="zlib"
    ),
    "tifffile's axes": lambda: tiff(VOLUME[:2, :3, :4], "XZY"),
    "ImageJ": lambda: tiff(VOLUME[:3, :3, :4], "ZYX", imagej=True, truncate=True),
    "OME": lambda: described(
        VOLUME[:2, :3, :4],
        ome_xml(2, '<TiffData IFD="0" FirstZ="1"/><TiffData IFD="1"/>', shape=(3, 4)),
    ),
}


def damage(data, random):
    """Numbers in text and in binary become small, huge or other ones, and pieces come and go."""
    data = bytearray(data)
    for _ in range(random.integers(1, 4)):
        digits = [i for i, byte in enumerate(data) if chr(byte).isdigit()] or [8]
        at, digit = random.integers(8, max(len(data), 9)), random.choice(digits)
        match random.integers(8):
            case 0:
                del data[at:]
            case 1:
                data[at:at] = data[max(at - 9, 0) : at]
            case 2:
                data[at : at + 4] = b"\xff\xff\xff\x7f"
            case 3 | 4:
                data[digit : digit + 1] = str(random.choice([0, 1, 2, 3, 9])).encode()
            case _:
                data[at : at + 1] = [random.choice([0, 1, 2, 3, 4, 8, 16, 128, 255])]
    return bytes(data)


def with_true_checksums(data):
    """Or libpng would refuse nearly every file before its contents were looked at."""
    mended, at = data[:8], 8
    while at + 12 <= len(data):
        end = at + 8 + struct.unpack_from(">I", data, at)[0]
        mended += png_chunk(data[at + 4 : at + 8], data[at + 8 : end])
        at = end + 4
    return mended


@pytest.mark.parametrize("kind", SEEDS)
def test_damaged_files(fw, kind):
    SEEDS[kind]()
    whole = Path("image").read_bytes()
    random = np.random.default_rng(list(SEEDS).index(kind))
    names = [f"damaged-{i}" for i in range(FILES_OF_EACH_KIND)]
    for name in names:
        data = damage(whole, random)
        Path(name).write_bytes(with_true_checksums(data) if "PNG" in kind else data)
    assert_read_or_refused(fw, names)


def test_random_accounts_of_hdf5_axes(fw):
    random = np.random.default_rng(20)
    words = [
        "x",
        "y",
        "z",
        "X",
        "c",
        "time",
        "frame",
        "",
        "dim_0",
        "zyx",
        "x,y",
        "µ" * 99,
        '{"key": "x"}',
    ]

    def some(choices, count):
        return [choices[i] for i in random.integers(len(choices), size=count)]

    hdf5(VOLUME)
    names = [f"odd-{i}" for i in range(FILES_OF_EACH_KIND)]
    for name in names:
        shape = some([0, 1, 1, 1, 2, 2, 3, 3, 5, 5], random.integers(1, 6))
        with h5py.File(name, "w") as file:
            dataset = file.create_dataset("labels", data=np.ones(shape, "u1"))
            for key in some(["axes", "axistags", "DIMENSION_LABELS", "element_size_um"], 2):
                texts = some(words, len(shape))
                values = [
                    texts,
                    texts[0],
                    np.bytes_(texts[0].encode()),
                    [1, -1, np.nan, 0],
                    h5py.Empty("f"),
                ]
                dataset.attrs[key] = some(values, 1)[0]
            for axis in np.flatnonzero(random.random(len(shape)) < 0.3):
                places = some(
                    [np.arange(shape[axis]), -np.arange(shape[axis]), [np.nan, 1], ["a", "b"], 3], 1
                )[0]
                scale = file.create_dataset(f"{axis}/{some(words[:7], 1)[0]}", data=places)
                scale.make_scale()
                dataset.dims[axis].attach_scale(scale)
    assert_read_or_refused(fw, names)


def test_random_folders(fw):
    random = np.random.default_rng(21)
    folder(VOLUME)
    names = [f"folder-{i}" for i in range(FILES_OF_EACH_KIND)]
    stems = ["s0", "s1", "s2", "s02", "s4", "s", "t1_1", "9" * 40, ".s3", "{}"]
    pages = [SLICE[:4, :5]] * 4 + [SLICE[:2, :2], SLICE[:4, :5].astype(bool)]
    for name in names:
        Path(name).mkdir()
        for stem in random.choice(stems, random.integers(5), replace=False):
            ending = random.choice(["png", "png", "png", "TIF"])
            Image.fromarray(pages[random.integers(len(pages))]).save(f"{name}/{stem}.{ending}")
    assert_read_or_refused(fw, names)


def assert_read_or_refused(fw, names):
    options = ("--grey", "0:1", "--method", "grid", "--axis", "x", "--csv")
    done = fw("tortuosity", "image", *names, *options, status=1)
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [row["image"] for row in rows] == ["image", *names]
    assert rows[0]["status"] == "complete"
    refusals = {row["message"].split(": ", 1)[1] for row in rows if row["status"] == "failed"}
    assert len(refusals) >= 5 and not any(message.endswith(": ") for message in refusals)
