"""The grid errors: their size against true errors, and where they appear."""

import csv
import itertools
import subprocess
from pathlib import Path

import numpy as np
import pytest
from calibration import all_problems
from program import EXAMPLES, STEADY, TABULATED, load, sets
from pytest import approx

STOPPED = ("boundary.x_min.flux=1", "time.stop=surface_x_min>0.2")
GAS = "walkers={model='lattice-gas',dimensions=1,diffusivity=1,interaction=1}"


@pytest.mark.unsanitized
def test_the_printed_errors_are_calibrated(fw):
    ratios = np.array([np.divide(*problem.measure(fw)) for problem in all_problems()])
    assert len(ratios) >= 60
    assert (ratios <= 3).mean() >= 0.95 and ratios.max() <= 5
    assert np.median(ratios) > 0.3


@pytest.mark.parametrize("more", [(), TABULATED, (GAS,), ("time.scheme=explicit",)])
def test_every_error_has_a_grid_error_and_values_do_not_depend_on_them(fw, more):
    settings = ("grid={cells=[9,4],length=[1,1]}", *STOPPED, *more)
    full, bare = fw.slab(*settings), fw.slab(*settings, "accuracy.estimate=false")
    errors = [name for name in bare if name.endswith("_error")]
    assert full.keys() - bare.keys() - {"VTKHDF/CellData/concentration_grid_error"} == {
        name.replace("_error", "_grid_error") for name in errors if "VTKHDF" not in name
    }
    for name in bare.keys() - {"attrs"}:
        np.testing.assert_array_equal(full[name], bare[name], err_msg=name)
    for name in errors:
        assert (full[name.replace("_error", "_grid_error")] >= 0).all()
    assert full["attrs"]["stop_time_grid_error"] > 0 and "stop_time_grid_error" not in bare["attrs"]
    assert full["attrs"]["stop_time_error"] == bare["attrs"]["stop_time_error"] > 0


def test_noise_does_not_pass_for_grid_error(fw):
    result = fw.slab(STEADY, "boundary={x_min={value=1},x_max={value=0}}")
    assert result["concentration_grid_error"].max() < 1e-6 * result["concentration_error"].max()
    assert "warning" not in result["attrs"]["stderr"]
    assert "stop_time_error" not in result["attrs"]


@pytest.mark.unsanitized
def test_the_stop_time_scatters_as_its_error_says(fw):
    settings = (*STOPPED, "sampling.coupling=tabulated", "sampling.replicas=16")
    runs = [fw.slab(*settings, f"sampling.seed={seed}") for seed in range(30)]
    errors = np.array([run["attrs"]["stop_time_error"] for run in runs])
    scatter = np.std([run["time"][-1] for run in runs], ddof=1)
    assert scatter / np.sqrt((errors**2).mean()) == approx(1, abs=0.35)


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        (("grid.cells=5",), "raise grid.cells"),
        (
            ("grid.cells=200", "time={end=0.3,frames=1,tolerance=0.3,max_step=1}"),
            "lower time.tolerance",
        ),
    ],
)
def test_a_warning_names_the_key(fw, settings, key):
    said = fw.slab("initial.concentration=1+cos(pi*x)", *settings)["attrs"]["stderr"]
    assert key in said and said.count("warning") == 1


def test_the_stop_time_has_its_warning(fw):
    settings = ("time={end=20,stop='amount>0.99999',tolerance=0.05}", "boundary.x_min.value=1")
    assert "grid error of stop_time" in fw.slab(*settings, *TABULATED)["attrs"]["stderr"]


@pytest.mark.parametrize("seed", range(24))
def test_errors_cover_where_a_source_lies_in_or_beside_a_thin_barrier(fw, seed):
    """Between empty sides, the share that leaves to the right is that of the resistance to the
    source's left."""
    random = np.random.default_rng(seed)
    width = 10 ** random.uniform(-7, -2.5)
    start = random.uniform(0.1, 0.9) if seed % 3 else 0
    resistance = 10 ** random.uniform(0, 3)
    depth = random.uniform(-1 if start else 0.1, 2)
    place = start + depth * width
    result = fw.slab(
        *TABULATED,
        STEADY,
        f"grid.cells={random.integers(4, 200)}",
        "boundary={x_min={value=0},x_max={value=0}}",
        f"walkers.diffusivity=1/(1+{resistance / width}*(x>{start})*(x<{start + width}))",
        f"source.rate=exp(-((x-{place})/{width / 50})^2)/{width / 50}/sqrt(pi)",
    )
    truth = (place + resistance * np.clip(depth, 0, 1)) / (1 + resistance)
    error = np.hypot(result["inflow_x_max_error"], result["inflow_x_max_grid_error"])[0]
    assert -result["inflow_x_max"][0] == approx(truth, abs=3 * error) and error < np.inf
    assert error < 0.02 * truth or "inflow_x_max" in result["attrs"]["stderr"]


@pytest.mark.parametrize(
    "more", [(), ("time.scheme=explicit",), ("grid={cells=[20,3],length=[1,1]}",)]
)
def test_errors_cover_the_time_lag_of_a_thin_layer(fw, more):
    """The layer's own lag is 17, so nothing has got through by t = 1."""
    sides = "boundary={x_min={value=1},x_max={value=0}}"
    result = fw.slab(
        *TABULATED, sides, "time.end=1", "walkers.diffusivity=x<1e-3 ? 1e-8 : 1", *more
    )
    assert abs(result["inflow_x_max"][-1]) < 1.1 * result["inflow_x_max_grid_error"][-1] < 1e-4
    assert "inflow_x_max" in result["attrs"]["stderr"]


@pytest.mark.parametrize("schedule", ["time.end=200", STEADY])
def test_a_thin_nucleus_does_not_die_out_quietly(fw, schedule):
    settings = ("grid={cells=50,length=100}", "walkers.diffusivity=0.001", schedule)
    growth = ("initial.concentration=abs(x-51)<0.15", "source.rate=c*(1-c)*(c-0.35)")
    assert "It is not resolved" in fw.slab(*TABULATED, *settings, *growth)["attrs"]["stderr"]


def test_a_stop_at_a_peak_that_the_cells_smear_is_not_missed_quietly(fw):
    flash = "(t>0.05)&&(t<0.05001)&&(x<0.002) ? 1e6 : 0"
    settings = (*TABULATED, "grid.cells=10", "time.stop=concentration_max>2")
    said = fw.slab(*settings, f"source.rate={flash}")["attrs"]["stderr"]
    assert "on other cells it is true by t = 0.0500" in said
    late = fw.slab(*settings, f"source.rate=({flash}) + 1e3*(t>0.09)")
    assert late["time"][-1] - 0.05 == approx(late["attrs"]["stop_time_grid_error"], rel=0.02)


@pytest.mark.unsanitized
def test_thin_features_that_no_companion_can_resolve_are_warned_of(fw):
    spot = "initial.concentration=exp(-((x-.3)^2+(y-.4)^2+(z-.6)^2)/1e-12)"
    settings = ("grid={cells=[18,18,18],length=[1,1,1]}", spot, "time.stop=t>=0")
    assert "would be too large" in fw.slab(*TABULATED, *settings)["attrs"]["stderr"]


def test_errors_are_infinite_if_a_finer_grid_cannot_follow(fw):
    """Four cells still hold matter at the side when eight have run empty there."""
    settings = (
        "grid.cells=4",
        "initial.concentration=1",
        "boundary.x_max.flux=-5",
        "time.end=0.07",
    )
    result = fw.slab(*settings)
    assert np.isfinite(result["amount_grid_error"][1]) and result["amount_grid_error"][-1] == np.inf
    assert "grid errors are infinite" in result["attrs"]["stderr"]


def test_a_start_from_a_file_has_the_errors_of_the_same_formula(fw):
    settings = ("initial.concentration=1+cos(pi*x)", "grid.cells=16", *TABULATED)
    by_formula = fw.slab(*settings)
    fw.slab(*settings, "time.stop=t>=0")
    Path("out.h5").rename("old.h5")
    by_file = fw.slab(*settings, "initial.concentration={file='old.h5'}")
    name = "concentration_grid_error"
    assert by_file[name][-1] == approx(by_formula[name][-1], rel=0.25)


def test_the_summary_shows_both_errors(fw):
    lines = fw("run", EXAMPLES / "sphere.toml").stdout.splitlines()
    assert all(line.count("±") == 2 for line in lines if "stop_time " in line or "surface" in line)
    assert "grid" not in fw("run", fw.case(), "--set", "accuracy.estimate=false").stdout


def test_a_sweep_has_them_where_its_points_do(fw):
    fw("sweep", fw.case(), *sets(*STOPPED, "sweep={'accuracy.estimate'=[false,true]}"))
    table, point = load("case/sweep.h5"), load("case/point-0001.h5")
    assert np.isnan(table["amount_grid_error"][0])
    assert table["amount_grid_error"][1] == point["amount_grid_error"][-1]
    with Path("case/sweep.csv").open() as file:
        row = list(csv.DictReader(file))[1]
    for name in ("stop_time_error", "stop_time_grid_error"):
        assert float(row[name]) == point["attrs"][name]


@pytest.mark.unsanitized
def test_deep_traps_say_how_long_they_take_and_why(fw):
    case = Path(__file__).parent / "hard_cases/deep-traps.toml"
    words = fw.words(["run", case, "--threads", 1, "--set", "sampling.tolerance=0.001"])
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        fw.started.append(process)
        lines = list(itertools.takewhile(lambda line: " left" not in line, process.stderr))
        assert process.poll() is None
        process.kill()
    assert any("may take about" in line and "these traps slow" in line for line in lines)


@pytest.mark.unsanitized
def test_a_box_that_is_too_small_is_named_as_the_cause(fw):
    case = fw.case("walkers={model='lattice-gas',diffusivity=1,interaction=0.885}")
    said = fw("flux", case, "--concentration", 0.01, "--set", "sampling.max_steps=1e8").stderr
    assert "box is too small" in said and "max_steps" not in said


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "walkers",
    [
        "{model='free',diffusivity=1}",
        "{model='free',estimator='analog',diffusivity=1,step=0.01}",
        "{model='lattice-gas',diffusivity=1,interaction=0.5}",
        "{model='lattice-gas',diffusivity=1,traps={fraction=0.1,depth=3}}",
        f"{{model='porous',diffusivity=1,image='{EXAMPLES / 'spheres.tif'}',phases={{0=1}}}}",
    ],
)
def test_a_capped_estimate_never_has_an_error_of_zero(fw, walkers):
    settings = (f"walkers={walkers}", "sampling={max_steps=1,tolerance=1e-4}")
    (row,) = fw.json("flux", fw.case(), "--concentration", 0.4, *sets(*settings))["results"]
    assert not row["converged"] and row["diffusivity_error"] > 0 and row["flux_error"] > 0
    result = fw.slab(*settings, "grid.cells=4", "initial.concentration=0.2+0.6*x")
    assert result["flux_x_error"][-1, 2] > 0
