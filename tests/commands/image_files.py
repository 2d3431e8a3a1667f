"""Writes one image in the ways that programs really save it. Each writer makes `image`."""

import struct
import zlib
from pathlib import Path

import h5py
import numpy as np
import tifffile
from PIL import Image

VOLUME = (np.random.default_rng(3).random((6, 19, 21)) < 0.7).astype("u1")
SLICE = VOLUME[0]
NOISE = np.random.default_rng(4).integers(0, 2, VOLUME.shape).astype("u1")
PLAIN = {"photometric": "minisblack"}


def tiff(data, axes=None, **options):
    if axes:
        options["metadata"] = {"axes": axes, **options.get("metadata", {})}
    tifffile.imwrite("image", data, **{**PLAIN, **options})


def tiff_parts(*parts, **options):
    """Each part is an array and the options for it alone."""
    with tifffile.TiffWriter("image", **options) as writer:
        for data, own in parts:
            writer.write(data, **{**PLAIN, **own})


def described(pages, text):
    tiff(pages, description=text, metadata=None)


def ome_xml(planes, runs, size="", shape=SLICE.shape, own="own"):
    return (
        '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
        f'UUID="{own}"><Image ID="Image:0"><Pixels DimensionOrder="XYZCT" Type="uint8" {size} '
        f"SizeX='{shape[1]}' SizeY='{shape[0]}' SizeZ='{planes}' SizeC='1' SizeT='1'>{runs}"
        "</Pixels></Image></OME>"
    )


def retag(name, value, page=0):
    with tifffile.TiffFile("image", mode="r+b") as file:
        file.pages[page].tags[name].overwrite(value)


def npy(data, **options):
    with Path("image").open("wb") as file:
        np.lib.format.write_array(file, data, **options)


def hdf5(data, labels=(), scales=None, attributes=None, **options):
    with h5py.File("image", "w") as file:
        dataset = file.create_dataset("labels", data=data, **options)
        dataset.attrs.update(attributes or {})
        for dimension, label in zip(dataset.dims, labels, strict=False):
            dimension.label = label
        for dimension, (name, places) in zip(dataset.dims, (scales or {}).items(), strict=False):
            file[name] = places
            file[name].make_scale()
            dimension.attach_scale(file[name])


def virtual(source="source.h5", dataset="labels", planes=slice(None)):
    with h5py.File("source.h5", "w") as file:
        file["labels"] = VOLUME
    layout = h5py.VirtualLayout(VOLUME.shape, "u1")
    layout[planes] = h5py.VirtualSource(source, dataset, VOLUME.shape)[planes]
    with h5py.File("image", "w") as file:
        file.create_virtual_dataset("labels", layout)


def png(picture, name="image", **options):
    picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    picture.save(name, format="PNG", **options)


def with_palette(labels, colours):
    picture = Image.fromarray(labels)
    picture.putpalette(colours)
    return picture


def png_chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def png_by_hand(width, height, rows, interlaced=False):
    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, interlaced)
    pixels = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows if row.size))
    chunks = png_chunk(b"IHDR", header) + png_chunk(b"IDAT", pixels) + png_chunk(b"IEND", b"")
    Path("image").write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)


def interlaced_png():
    passes = [
        (0, 0, 8, 8),
        (0, 4, 8, 8),
        (4, 0, 8, 4),
        (0, 2, 4, 4),
        (2, 0, 4, 2),
        (0, 1, 2, 2),
        (1, 0, 2, 1),
    ]
    rows = [row for y, x, down, across in passes for row in SLICE[y::down, x::across]]
    png_by_hand(*SLICE.shape[::-1], rows, interlaced=True)


def folder(pages, ending="png", others=None):
    Path("image").mkdir()
    named = {f"scan_2.5um_rec{z + 98:04}.{ending}": page for z, page in enumerate(pages)}
    for name, page in {**named, **(others or {})}.items():
        (Image.fromarray(page) if isinstance(page, np.ndarray) else page).save(f"image/{name}")


def ome_set(planes):
    """A file for each of these planes of the volume, and each of them describes the whole set."""
    Path("image").mkdir()
    runs = "".join(
        f'<TiffData IFD="0" FirstZ="{z}"><UUID FileName="z{z}.ome.tif">file{z}</UUID></TiffData>'
        for z in range(len(VOLUME))
    )
    for z in planes:
        text = ome_xml(len(VOLUME), runs, own=f"file{z}")
        tifffile.imwrite(f"image/z{z}.ome.tif", VOLUME[z], description=text, metadata=None)


def cut(keep):
    Path("image").write_bytes(Path("image").read_bytes()[:keep])
