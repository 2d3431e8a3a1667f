"""Species, probes and faces in parameter files, results, figures, sweeps and checkpoints."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from program import EXAMPLES, assert_same, load, sets
from pytest import approx
from test_results import plot
from test_resume import SLOW, interrupt

DEVICE = """\
[constants]
k = 2

[fields]
T = "1 + t"
speed = "k*T"

[grid]
x = [0, { from = 1e-3, to = 1, count = 12, spacing = "log" }]

[time]
end = 0.1
frames = 2

[probes]
middle = [0.5]

[species.trapped]

[species.H]
initial = "1 + x"
boundary = { x_min = { flux = "-c^2" }, x_max = { value = "2 - entered_x_max" } }
walkers = { model = "free", diffusivity = "T" }

[[species.H.region]]
where = "x > 0.5"
walkers = { model = "free", diffusivity = 1, solubility = 2 }

[[reaction]]
rate = "speed*H"
change = { H = -1, trapped = 1 }

[sampling]
coupling = "tabulated"

[units]
length = "m"
time = "s"
concentration = "mol/m^3"
"""
AXES = ["grid.y=[-1,0,2]", "grid.z={from=1,to=2,count=4}"]


def device(fw, dimensions=1, *settings):
    probe = f"probes.middle={[0.5, 0, 1.5][:dimensions]}"
    return fw.run(fw.case(DEVICE), *AXES[: dimensions - 1], probe, *settings)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "species.trapped]",
            "species.exp]",
            ":18: species.exp: formulas already have this name, for a function",
        ),
        (
            "species.trapped]",
            "species.k]",
            ":18: species.k: formulas already have this name, for constants.k",
        ),
        (
            "species.trapped]",
            "species.y]",
            ":18: species.y: formulas already have this name, for a coordinate",
        ),
        ("species.trapped]", "species.T]", "for fields.T"),
        ("species.trapped]", "species.H_amount]", "for a series"),
        ("species.trapped]", 'species."H+"]', "letters, digits and underscores"),
        ('"1 + t"', '"1 + speed"', ":5: fields.T: depends on itself in a circle: T -> speed -> T"),
        ('"k*T"', '"k*Temp"', ':6: fields.speed: in "k*Temp": unknown name Temp'),
        (
            "trapped = 1",
            "traped = 1",
            ":31: reaction.0.change.traped: there is no such species; did you mean trapped?",
        ),
        ("speed*H", "speed*D", ':30: reaction.0.rate: in "speed*D": unknown name D'),
        ("speed*H", "speed*c", "no one species is at hand"),
        ("H = -1, trapped = 1", "H = 0", "changes no species"),
        ("[[reaction]]", "[reaction]", "with two brackets"),
        ("x = [0, {", "x = [0.01, {", ":9: grid.x: faces must rise, but 0.001 follows 0.01"),
        ("x = [0, {", "x = [0, 1e-50, {", "too thin"),
        ("x = [0, {", "cells = 3\nx = [0, {", "grid.cells: contradicts the faces"),
        ("x = [0, {", "y = [0, {", "grid.x: is missing"),
        ("x = [0, {", "geometry = 'spherical'\nx = [-1, {", "is a radius"),
        (
            "[0.5]",
            "[1.5]",
            ":16: probes.middle: x = 1.5 is outside the grid, where x runs from 0 to 1",
        ),
        ("[0.5]", "[0.5, 0.5]", "one for each axis"),
        ("[0.5]", "[0.5]\nmiddle_error = 0", "two results would have the name"),
        (
            "- entered_x_max",
            "- H_entered_y_max",
            "it cannot use H_entered_y_max: the grid has no side y_max",
        ),
        ("frames = 2", "stop = 'H_inflow_z_min > 1'", "the grid has no side z_min"),
        ("frames = 2", "stop = 'amount > 1'", "say of which species, as in trapped_amount"),
        ("- entered_x_max", "- inflow_x_max", "a side may use amount and entered_*"),
        ("- entered_x_max", "- H", "only flux may use concentrations"),
        ("end = 0.1\nframes = 2", "steady = true", "nothing has entered in a steady run"),
        ('"x > 0.5"', '"x > T"', "through the field T: it cannot use t"),
        ("end = 0.1", "end = 'speed'", "this is a number"),
        ("solubility = 2", "solubility = 'x - 0.9'", "solubility: is -"),
        ("solubility = 2", "porosity = 'x + 1'", "porosity: is 1.7"),
        ("[species.trapped]", "[species.trapped]\nboundary.x_min.value = 1", "stays where it is"),
        (
            "[species.trapped]",
            "[source]\nrate = 1\n[species.trapped]",
            "source: contradicts [species]",
        ),
        ("[species.trapped]", "".join(f"[species.s{i}]\n" for i in range(8)), "at most 8"),
        (
            "[species.trapped]",
            "[species.trapped]\nwalkers = {model='free', diffusivity=1}\nboundary.x = 'periodic'",
            "must be for every species that moves",
        ),
    ],
)
def test_a_mistake_is_named_with_its_line(fw, old, new, message):
    assert old in DEVICE
    said = fw("run", fw.case(DEVICE.replace(old, new)), status=2).stderr
    assert message in said and "case.toml:" in said
    assert [path.name for path in Path().iterdir()] == ["case.toml"]


def test_fields_that_double_at_every_level_are_no_burden(fw):
    doubling = [f"fields.f{i}=f{i + 1}+sin(f{i + 1})/1e3" for i in range(150)]
    fw("check", fw.case(DEVICE), *sets(*doubling, "fields.f150=x", "species.H.initial=f0"))


def test_a_released_stop_may_still_name_a_side_that_the_grid_lacks(fw):
    assert "the grid has no side y_max" in fw.slab("time.stop=inflow_y_max>1")["attrs"]["stderr"]


def test_a_reaction_that_takes_more_than_is_there_names_the_species(fw):
    said = fw("run", fw.case(DEVICE), *sets("reaction.0.rate=-1"), status=1).stderr
    assert "for trapped, a sink or an outward flux takes more than is there" in said


@pytest.mark.unsanitized
def test_the_stored_parameters_give_the_same_result(fw):
    first = device(fw, 2)
    assert first["attrs"]["species"] == "trapped\nH"
    assert_same(fw.run(fw.case(first["attrs"]["parameters"])), first)


@pytest.mark.unsanitized
@pytest.mark.parametrize("engine", ["h5netcdf", "netcdf4"])
def test_xarray_opens_every_group(fw, engine):
    device(fw, 2)
    with xr.open_dataset("out.h5", engine=engine) as result:
        assert result["H_flux_y"].dims == ("time", "y_face", "x")
        assert result["trapped_probe_middle_grid_error"].attrs["units"] == "mol/m^3"
        assert list(result["y_face"]) == [-1, 0, 2] and not result["trapped_flux_x"].any()
    with xr.open_dataset("out.h5", engine=engine, group="closure") as closure:
        assert closure["H_diffusivity_replicas"].dims == ("H_row", "replica")
    with xr.open_dataset("out.h5", engine=engine, group="replicas") as replicas:
        assert replicas["H_probe_middle"].dims == ("replica", "time")


@pytest.mark.parametrize(
    ("dimensions", "settings"),
    [(1, []), (2, []), (3, []), (1, ["grid.x={from=0.2,to=1,count=5}"]), (2, ["time.stop=t>0.06"])],
)
def test_vtk_finds_each_value_in_its_cell(fw, dimensions, settings):
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkIOHDF import vtkHDFReader

    result = device(fw, dimensions, *settings)
    reader = vtkHDFReader()
    reader.SetFileName("out.h5")
    reader.UpdateInformation()
    assert reader.GetNumberOfSteps() == 3
    for frame, time in enumerate(result["time"]):
        reader.UpdateTimeStep(time)
        mesh = reader.GetOutputDataObject(0)
        for name in ("H_concentration", "trapped_concentration_grid_error"):
            values = vtk_to_numpy(mesh.GetCellData().GetArray(name))
            assert (values == result[name][frame].ravel()).all()
    for cell, index in enumerate(np.ndindex(result["H_porosity"].shape)):
        faces = [
            result[f"{axis}_face"][i : i + 2] for axis, i in zip("xyz", index[::-1], strict=False)
        ]
        assert mesh.GetCell(cell).GetBounds()[: 2 * dimensions] == approx(np.ravel(faces))


def test_export_has_every_species(fw):
    result = device(fw)
    for words in ([], ["--series"]):
        rows = list(csv.DictReader(io.StringIO(fw("export", "out.h5", *words).stdout)))
        names = [name for name in rows[0] if name not in ("time", "x") and "porosity" not in name]
        wanted = "probe_middle_grid_error" if words else "concentration_grid_error"
        assert {f"H_{wanted}", f"trapped_{wanted}"} <= set(names)
        for name in names:
            assert [float(row[name]) for row in rows] == list(result[name].ravel())


@pytest.mark.unsanitized
@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_a_figure_has_every_species_and_logarithmic_axes(fw, dimensions):
    device(fw, dimensions, "time={times={from=1e-5,to=0.1,count=9,spacing='log'}}")
    plot(fw, "out.h5", "-o", "out.svg")
    text = Path("out.svg").read_text()
    assert all(word in text for word in ("trapped concentration", "H x_max", "H middle", "amounts"))
    assert ">0.001<" in text and ">0.0001<" in text


def test_a_sweep_has_every_series(fw):
    case = fw.case(
        DEVICE + '[sweep]\n"constants.k" = [1, 3]\n"species.H.walkers.solubility" = [1, 2]'
    )
    fw("sweep", case, "-o", "all")
    rows = list(csv.DictReader(Path("all/sweep.csv").read_text().splitlines()))
    last = device(fw, 1, "constants.k=3", "species.H.walkers.solubility=2")
    for name in ("trapped_amount", "H_probe_middle_error", "H_inflow_x_min_grid_error"):
        assert float(rows[3][name]) == last[name][-1]
    with xr.open_dataset("all/sweep.h5") as table:
        assert table["H_probe_middle"].attrs["units"] == "mol/m^3"
    plot(fw, "all", "-o", "all.svg")
    assert "trapped_concentration_mean" in Path("all.svg").read_text()


@pytest.mark.parametrize("coupling", ["tabulated", "concurrent"])
def test_a_checkpoint_continues_bit_for_bit(fw, coupling):
    lattice = "species.H.region.0.walkers={model='lattice-gas',diffusivity=1,sites=3}"
    second = "species.D={initial='x',walkers={model='free',diffusivity=1}}"
    stiff = "reaction.1={rate='1e12*(D-trapped)',change={D=-1,trapped=1}}"
    words = [fw.case(DEVICE), *SLOW, *sets(lattice, second, stiff, f"sampling.coupling={coupling}")]
    words += sets("time.max_step=5e-4", "sampling.replicas=4")
    fw("run", *words, "-o", "whole.h5")
    interrupt(fw, words)
    assert "resuming" in fw("run", *words, "-o", "out.h5", "--resume").stderr
    assert_same(load("out.h5"), load("whole.h5"))


def test_each_species_starts_from_its_own_field_in_an_earlier_result(fw):
    first = device(fw)
    Path("out.h5").rename("first.h5")
    starts = [f"species.{name}.initial={{file='first.h5'}}" for name in ("H", "trapped")]
    second = device(fw, 1, *starts)
    for name in ("H_concentration", "trapped_concentration"):
        assert (second[name][0] == first[name][-1]).all()
    moved = sets(*starts, "grid.x={from=0,to=1,count=13}")
    assert "it has a face at x = 0.001" in fw("run", "case.toml", *moved, status=2).stderr
    other = sets("species.D.initial={file='first.h5'}")
    assert "has the species trapped, H" in fw("run", "case.toml", *other, status=2).stderr


def test_flux_measures_the_walkers_of_one_species(fw):
    words = ("flux", EXAMPLES / "isotopes.toml", "--concentration", 1)
    assert "choose one with --species" in fw(*words, status=2).stderr
    (row,) = fw.json(*words, "--species", "D")["results"]
    assert row["diffusivity"] == approx(0.7, abs=4 * row["diffusivity_error"])
