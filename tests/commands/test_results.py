"""The result file in its readers, and export and plot."""

import csv
import io
import os
import pty
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
from program import EXAMPLES, TABULATED, assert_same
from pytest import approx

UNITS = "units={length='µm',time='s',concentration='$mol/m^3$'}"
GRIDS = {
    1: "grid={cells=[5],length=[5]}",
    2: "grid={cells=[5,4],length=[5,8]}",
    3: "grid={cells=[5,4,3],length=[5,8,9]}",
}


def marked(fw, dimensions):
    """One cell, at x = 3.5, y = 1 and z = 4.5, starts full."""
    marker = "*".join(["(abs(x-3.5)<0.5)", "(y<2)", "(abs(z-4.5)<1.5)"][:dimensions])
    settings = (GRIDS[dimensions], f"initial.concentration={marker}", "boundary.x_max.value=0")
    return fw.slab(*settings, "time.frames=2", UNITS, *TABULATED)


@pytest.mark.parametrize("engine", ["h5netcdf", "netcdf4"])
def test_xarray_names_every_axis(fw, engine):
    marked(fw, 3)
    with xr.open_dataset("out.h5", engine=engine) as data:
        assert data["concentration"].sel(time=0, x=3.5, y=1, z=4.5) == 1
        assert data["flux_y_error"].dims == ("time", "z", "y_face", "x")
        assert data["x"].attrs["units"] == "µm"
        assert data.attrs["format_version"] == 1
        error = data["amount_error"].values
    with xr.open_dataset("out.h5", engine=engine, group="replicas") as replicas:
        spread = replicas["amount"].std("replica", ddof=1).values
        assert error == approx(spread / np.sqrt(8), rel=1e-6, abs=1e-18) and error[-1] > 0
    with xr.open_dataset("out.h5", engine=engine, group="closure") as closure:
        assert list(closure["axis"].values) == [0, 1, 2]
        assert closure["diffusivity"].values == approx(1, abs=0.005)


def test_each_axis_has_one_name(fw):
    """h5netcdf 1.1, as in Debian 12, takes an axis's name from the reference to its scale."""
    marked(fw, 3)
    with h5py.File("out.h5") as file:
        scales = [file[axis[0]].name for axis in file["concentration"].attrs["DIMENSION_LIST"]]
    assert scales == ["/time", "/z", "/y", "/x"]


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_vtk_reads_a_time_series_with_the_marker_in_its_place(fw, dimensions):
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkIOHDF import vtkHDFReader

    result = marked(fw, dimensions)
    reader = vtkHDFReader()
    reader.SetFileName("out.h5")
    reader.UpdateInformation()
    assert reader.GetNumberOfSteps() == 3
    for frame, time in enumerate(result["time"]):
        reader.UpdateTimeStep(time)
        image = reader.GetOutputDataObject(0)
        values = vtk_to_numpy(image.GetCellData().GetArray("concentration"))
        assert (values == result["concentration"][frame].ravel()).all()
        assert image.GetCellData().HasArray("concentration_grid_error")
        bounds = image.GetCell(int(values.argmax())).GetBounds()
        assert bounds[: 2 * dimensions] == (3, 4, 0, 2, 3, 6)[: 2 * dimensions]


def test_export_keeps_every_digit(fw):
    result = marked(fw, 3)
    fw("export", "out.h5", "-o", "cells.csv")
    table = np.genfromtxt("cells.csv", delimiter=",", names=True)
    for name in ("concentration", "concentration_error", "concentration_grid_error"):
        assert (table[name] == result[name].ravel()).all()
    assert list(table[table["concentration"] == 1][["time", "x", "y", "z"]][0]) == [0, 3.5, 1, 4.5]
    rows = list(csv.DictReader(io.StringIO(fw("export", "out.h5", "--series").stdout)))
    assert (
        list(rows[0])[:3] == ["time", "amount", "amount_error"] and "amount_grid_error" in rows[0]
    )
    for name in rows[0]:
        assert [float(row[name]) for row in rows] == list(result[name])
    for precious in ("out.h5", "case.toml"):
        fw("export", "out.h5", "-o", precious, status=2)
    assert "not a fluxwalk result" in fw("export", "case.toml", status=2).stderr


def plot(fw, *arguments, status=0):
    env = {**os.environ, "FLUXWALK_PYTHON": sys.executable}
    return fw("plot", *arguments, env=env, status=status)


@pytest.mark.unsanitized
@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_figures_carry_the_units_as_text(fw, dimensions):
    marked(fw, dimensions)
    plot(fw, "out.h5", "-o", "out.svg")
    picture = Path("out.svg").read_text()
    for text in (
        "x [µm]",
        "concentration [$mol/m^3$]",
        "x_max",
        "measured diffusivity",
        "grid error",
    ):
        assert text in picture


@pytest.mark.unsanitized
def test_figures_of_sweeps_and_of_failed_runs(fw):
    fw("sweep", EXAMPLES / "reaction-sweep.toml")
    plot(fw, "reaction-sweep")
    assert Path("reaction-sweep.png").read_bytes().startswith(b"\x89PNG")
    fw.slab("initial.concentration=1", "source.rate=-25", status=1)
    plot(fw, "out.h5", "-o", "out.pdf")
    assert Path("out.pdf").read_bytes().startswith(b"%PDF")
    assert "not a fluxwalk result" in plot(fw, "case.toml", status=2).stderr
    assert ".png" in plot(fw, "out.h5", "-o", "out.h5", status=2).stderr


def test_plot_says_what_to_install(fw):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    env = {**os.environ, "FLUXWALK_PYTHON": "bare/bin/python", "PYTHONPATH": ""}
    assert "pip install xarray" in fw("plot", "out.h5", env=env, status=1).stderr


@pytest.mark.parametrize("name", ["drift", "sphere", "crowded-steady"])
def test_threads_do_not_change_a_bit(fw, name):
    assert_same(*(fw.example(name, options=("--threads", threads)) for threads in (1, 5)))


def test_a_terminal_gets_a_bar_with_the_rate_and_the_time_left(fw):
    ours, theirs = pty.openpty()
    words = fw.words(["run", fw.case(), "--set", "time.max_step=1e-7"])
    fw.started.append(subprocess.Popen(words, stderr=theirs))
    os.close(theirs)
    shown = b""
    while b"left" not in shown:
        shown += os.read(ours, 1000)
    assert b"[..." in shown and b"steps/s" in shown


def test_doctor_passes_its_self_test(fw):
    report = fw.json("doctor")
    assert [test["passed"] for test in report["self_tests"]] == [True] * (1 + len(report["gpus"]))
