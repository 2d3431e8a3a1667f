"""Grids that are hard for an implicit solver, and the memory that they take."""

import re
import time
from pathlib import Path

import numpy as np
import pytest
from program import BENCH, STEADY, TABULATED, assert_conserved, assert_same, sets
from pytest import approx

CUBE = BENCH / "cube-3d.toml"


def assert_inflow(result, truth):
    error = result["inflow_x_min_error"][-1]
    assert result["inflow_x_min"][-1] == approx(truth, abs=3 * error)
    assert 0 < error < 0.02 * truth


@pytest.mark.unsanitized
def test_the_cube_with_slow_inclusions(fw):
    result = fw.run(CUBE, "grid.cells=[64,64,64]", "sampling={coupling='tabulated',tolerance=5e-4}")
    assert_inflow(result, 0.527987)
    assert result["attrs"]["solver_iterations"] < 9 * 25


@pytest.mark.parametrize(("name", "inflow"), [("contrast", 1.5), ("thin-cells", 1e-6)])
def test_contrasts_and_thin_cells_take_few_iterations(fw, name, inflow):
    result = fw.run(BENCH / f"{name}.toml", "sampling.tolerance=0.001")
    assert_inflow(result, inflow)
    assert result["inflow_x_max"] == approx(-result["inflow_x_min"], rel=1e-9)
    assert result["attrs"]["solver_iterations"] < 5 * 60


@pytest.mark.unsanitized
def test_a_steep_diffusivity(fw):
    result = fw.run(BENCH / "steep-diffusivity.toml")
    assert result["time"][result["inflow_x_min"].argmin()] == approx(36.75, abs=0.25)
    assert_conserved(result)


@pytest.mark.parametrize("contrast", [1e-9, 1e9])
def test_a_sheet_in_time_gives_what_its_one_dimensional_twin_does(fw, contrast):
    """The twin is solved exactly, so this holds the multigrid's tolerances to account."""
    settings = (
        f'region=[{{where="abs(x-0.5)<0.2",walkers={{model="free",diffusivity={contrast}}}}}]',
        "boundary={x_min={value=1},x_max={transfer=2}}",
        "sampling={coupling='tabulated',tolerance=0.001,replicas=4}",
    )
    chain = fw.slab("grid={cells=[40,1],length=[1,1]}", *settings)
    sheet = fw.slab("grid={cells=[40,7],length=[1,1]}", *settings)
    assert np.abs(sheet["concentration"] - chain["concentration"]).max() < 1e-7
    assert_conserved(sheet)


@pytest.mark.parametrize("velocity", [(600, 0), (250, 170), (2400, 1600)])
@pytest.mark.parametrize("schedule", [STEADY, "time={end=100,frames=1}"])
def test_drift_piles_everything_against_a_closed_wall(fw, velocity, schedule):
    settings = ("grid={cells=[24,24],length=[1,1]}", f"walkers.velocity={list(velocity)}")
    result = fw.slab(schedule, *settings, "boundary={}", "initial.concentration=1", *TABULATED)
    along = [np.exp(v * np.arange(-23, 1) / 24) for v in velocity]
    truth = np.outer(along[1], along[0])
    assert result["concentration"][-1].mean() == approx(1, rel=1e-9)
    assert result["concentration"][-1] == approx(truth / truth.mean(), abs=1e-3 * 24**2)


@pytest.mark.parametrize(
    ("rate", "truth"),
    [("1 - 1000*c - sqrt(max(0,c-2))", 0.001), ("1 - 10*c - 1/(1+exp((1-c)/0.001))", 0.1)],
)
def test_a_term_without_a_slope_does_not_hide_the_others(fw, rate, truth):
    result = fw.slab(STEADY, "boundary={}", f'source.rate="{rate}"', *TABULATED)
    assert result["concentration"] == approx(truth, rel=1e-8)


@pytest.mark.parametrize("cells", [[20, 20], [40, 33], [20, 9, 8]])
@pytest.mark.parametrize(("held", "beside"), [(1, 1), (1000, 1), (1, 1e-9)])
def test_a_sealed_compartment_keeps_its_amount_beside_a_held_side(fw, cells, held, beside):
    result = fw.slab(
        STEADY,
        f"grid={{cells={cells},length={[1] * len(cells)}}}",
        f'walkers.diffusivity="x>0.6 ? 1 : x<0.4 ? {beside} : 0"',
        "initial.concentration=y",
        f"boundary.x_min.value={held}",
        *TABULATED,
    )
    assert result["concentration"][-1][..., -1] == approx(0.5, rel=1e-9)
    assert result["concentration"][-1][..., 0] == approx(held, rel=1e-9)


def test_a_closed_sheet_keeps_its_amount_when_steady(fw):
    region = 'region=[{where="x+y>1",walkers={model="free",diffusivity=1e-4}}]'
    sheet = "grid={cells=[30,20],length=[1,1]}"
    result = fw.slab(STEADY, sheet, "initial.concentration=x<0.5", region, *TABULATED)
    assert result["concentration"] == approx(0.5, rel=1e-7)
    assert result["amount"] == approx([0.5], rel=1e-12)


@pytest.mark.unsanitized
def test_threads_that_share_a_large_grid_do_not_change_a_bit(fw):
    settings = ("grid.cells=[40,33,31]", "sampling.replicas=4")
    assert_same(*(fw.run(CUBE, *settings, options=("--threads", count)) for count in (1, 7)))


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "settings",
    [
        ("grid.cells=[64,64,64]", "walkers.velocity=[9,0,0]"),
        ("grid={cells=[600,600],length=[1,1]}", "region=[]"),
        ("grid={cells=[500000],length=[1]}", "region=[]"),
        ("grid.cells=[80,80,80]", "time={end=1e-6,frames=1,scheme='explicit'}"),
    ],
)
def test_the_memory_estimate_is_within_thirty_percent(fw, settings):
    words = [CUBE, "--threads", 2, *sets(*settings, "sampling.replicas=4")]
    stated = 1e6 * float(re.search(r"about (\S+) MB", fw("check", *words).stdout)[1])
    process = fw.start("run", *words)
    peak = 0
    # The process's own high-water mark. What `wait` reports would include this test's memory.
    while found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
        peak = 1024 * int(found[1])
        time.sleep(0.01)
    assert process.wait() == 0
    assert stated == approx(peak, rel=0.3)


def test_fields_on_a_gpu_contradict_the_cpu(fw):
    assert "contradicts" in fw("run", fw.case(), "--solver-backend", "cuda", status=2).stderr
