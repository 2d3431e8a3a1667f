"""A steady solve ends where a long run would, and formulas work up to their domains' edges."""

import numpy as np
import pytest
from program import STEADY, TABULATED, assert_conserved
from pytest import approx
from scipy import integrate

BUDWORM = "0.5*c*(1-c/10)-c^2/(1+c^2)"


@pytest.mark.parametrize(
    ("rate", "start", "end"),
    [
        *((BUDWORM, start, 0.683375) for start in (1e-9, 0.3, 1.9, 1.9999)),
        *((BUDWORM, start, 7.316625) for start in (2.0001, 3, 500)),
        (BUDWORM, 0, 0),
        *(("sin(c)", start, end * np.pi) for start, end in ((0.1, 1), (6.2, 1), (6.4, 3), (17, 5))),
        ("c*(1-c)*(c-0.3)", 0.29, 0),
        ("1e-9*c*(1-c)*(c-0.3)", 0.31, 1),
        ("2*(c>1.5)+1-c", 1.4, 1),
    ],
)
def test_a_uniform_field_ends_in_its_own_basin(fw, rate, start, end):
    result = fw.slab(
        STEADY, "grid.cells=8", f"source.rate={rate}", f"initial.concentration={start}"
    )
    assert result["concentration"] == approx(end, rel=1e-6, abs=1e-30)


@pytest.mark.parametrize("cells", ["[60]", "[24,5]"])
@pytest.mark.parametrize(("width", "end"), [(1, 0), (6, 1)])
def test_a_nucleus_dies_or_spreads_as_it_does_in_time(fw, cells, width, end):
    settings = (
        f"grid={{cells={cells},length={[24, 5][: cells.count(',') + 1]}}}",
        "source.rate=c*(1-c)*(c-0.35)",
        f"initial.concentration=x<{width}",
        "sampling={coupling='tabulated',replicas=4}",
    )
    for schedule in (STEADY, "time={end=500,frames=1}"):
        assert fw.slab(*settings, schedule)["concentration"][-1] == approx(end, abs=1e-4)


@pytest.mark.parametrize(
    ("cells", "speed"), [([100], 20), ([100], 45), ([40, 12], 5), ([40, 12], 20)]
)
def test_drift_fills_a_dead_end(fw, cells, speed):
    grid = f"grid={{cells={cells},length={[1] * len(cells)}}}"
    settings = (grid, f"walkers.velocity={[speed, 0][: len(cells)]}", "boundary.x_min.value=1")
    result = fw.slab(STEADY, *settings, *TABULATED)
    assert np.log(result["concentration"][-1]).max() == approx(speed * result["x"][-1], rel=0.005)


@pytest.mark.parametrize(
    "settings",
    [
        ("initial.concentration=3*(x<0.2)", "source.rate=-100*max(0,c-1)"),
        ("initial.concentration=3*(x<0.5)", "source.rate=c>1 ? 100*(1-c) : 0"),
        ("initial.concentration=3*(x<0.2)", "source.rate=100*max(0,0.5-c)"),
        (
            "initial.concentration=x<0.3 ? 1 : x>0.7 ? 0.2*x : 0",
            "walkers.diffusivity=max(0,c-0.5)",
            "source.rate=-c*(x<0.1)",
        ),
    ],
)
def test_a_field_stays_where_a_switch_has_left_it(fw, settings):
    steady, late = (fw.slab(end, *settings, *TABULATED) for end in (STEADY, "time.end=1000"))
    assert steady["amount"][-1] == approx(late["amount"][-1], rel=0.003)


def test_a_pile_drains_in_the_end(fw):
    settings = ("walkers.velocity=45", "boundary.x_min.value=0", "initial.concentration=1")
    assert fw.slab(STEADY, *settings, *TABULATED)["amount"] == approx([0], abs=1e-20)


@pytest.mark.parametrize(
    ("cells", "diffusivity"),
    [([30], 1e-6), ([30], 1e-30), ([30, 9], 1e-6), ([30, 9], 1e-12), ([12, 6, 5], 1e-12)],
)
def test_a_closed_domain_levels_out_across_any_barrier(fw, cells, diffusivity):
    barrier = (
        f"region=[{{where='abs(x-0.5)<1/6',walkers={{model='free',diffusivity={diffusivity}}}}}]"
    )
    grid = f"grid={{cells={cells},length={[1] * len(cells)}}}"
    result = fw.slab(STEADY, grid, barrier, "initial.concentration=x<1/3", *TABULATED)
    assert result["concentration"] == approx(1 / 3, rel=1e-6)


def test_a_case_beyond_ignition_has_no_state(fw):
    settings = ("boundary={x_min={value=0},x_max={value=0}}", "source.rate=3.6*exp(c)")
    result = fw.slab(STEADY, *settings, "sampling.coupling=tabulated", status=1)
    assert "no steady state" in result["attrs"]["stderr"]


@pytest.mark.parametrize("scheme", ["implicit", "explicit"])
@pytest.mark.parametrize("rate", ["sqrt(1-c)", "(1-c)^0.7", "sqrt(1-c^2)", "acos(c)", "(1-c)^1.5"])
def test_a_source_reaches_the_edge_of_its_domain_and_stays(fw, scheme, rate):
    settings = ("grid.cells=5", "time={end=6,frames=12}", f"time.scheme={scheme}", *TABULATED)
    result = fw.slab(*settings, f"source.rate={rate}")
    names = {"sqrt": np.sqrt, "acos": np.arccos}
    exact = integrate.solve_ivp(
        lambda _, c: eval(rate.replace("^", "**"), names, {"c": np.minimum(c, 1)}),
        (0, 6),
        [0],
        t_eval=result["time"],
        rtol=1e-9,
    )
    assert result["concentration_mean"] == approx(exact.y[0], abs=3e-3)
    assert result["concentration"].max() <= 1 + 1e-7
    assert_conserved(result)


@pytest.mark.parametrize("schedule", [STEADY, "time.end=5"])
@pytest.mark.parametrize(
    ("settings", "inflow"),
    [
        (("source.rate=sqrt(1-c)", "initial.concentration=x"), 0),
        (("source.rate=100*sqrt(1-c)", "boundary.x_min.value=0"), -np.sqrt(400 / 3)),
        (("source.rate=100*sqrt(max(0,1-c))", "boundary.x_min.value=0"), -np.sqrt(400 / 3)),
        (
            ("source.rate=1e3*(5+log(1-c))", "boundary.x_min.value=0"),
            -np.sqrt(2e3 * (4 + np.exp(-5))),
        ),
        (("walkers.diffusivity=1-c", "boundary={x_min={value=1},x_max={value=0}}"), 0.5),
        (("walkers.diffusivity=sqrt(1-c)", "boundary={x_min={value=1},x_max={value=0}}"), 2 / 3),
        (("walkers.diffusivity=c*(1-c)", "boundary={x_min={value=1},x_max={value=0}}"), 1 / 6),
        (("walkers.diffusivity=1-c", "initial.concentration=1", "boundary.x_min.value=1"), 0),
        (
            (
                "walkers.diffusivity=1-c",
                "boundary={x_min={transfer=1e9,ambient=1},x_max={value=0}}",
            ),
            0.5,
        ),
    ],
)
def test_formulas_work_up_to_the_edge_of_their_domain(fw, schedule, settings, inflow):
    result = fw.slab(schedule, "grid.cells=400", *settings, *TABULATED, "sampling.replicas=4")
    assert result["inflow_x_min"][-1] == approx(inflow, rel=0.01, abs=1e-9)
    assert result["concentration"].max() <= 1 + 1e-7


@pytest.mark.parametrize(
    "setting",
    [
        "boundary.x_min.value=-sin(pi*(t+0.1)/0.1)",
        "boundary.x_min.value=0.3-3*t",
        "boundary.x_min.flux=sqrt(0.3-3*t)",
        "walkers.diffusivity=0.3-3*t",
        "source.rate=acos(t*3/0.3)",
        "initial.concentration=0.3-0.1*3*(x<0.5)",
    ],
)
def test_rounding_past_an_edge_does_not_end_a_run(fw, setting):
    assert fw.slab(setting, *TABULATED)["attrs"]["status"] == "complete"


@pytest.mark.parametrize("schedule", [STEADY, "time.end=5"])
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (("source.rate=sqrt(1-c)", "boundary.x_min.value=2"), "source.rate is not a finite"),
        (("source.rate=0.1+sqrt(1-c)",), "source.rate is not a finite"),
        (("walkers.diffusivity=1-c", "source.rate=2-c"), "walkers.diffusivity is negative"),
    ],
)
def test_a_solution_that_really_leaves_the_domain_ends_the_run(fw, schedule, settings, cause):
    assert cause in fw.slab(schedule, *settings, *TABULATED, status=1)["attrs"]["stderr"]


@pytest.mark.parametrize("speed", [1, 30, 1e3, 1e6])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_surface_of_a_pile(fw, speed, sign):
    result = fw.slab(
        STEADY, "initial.concentration=1", f"walkers.velocity={sign * speed}", *TABULATED
    )
    surface = result["surface_x_max" if sign > 0 else "surface_x_min"]
    assert surface == approx([speed / -np.expm1(-speed)], rel=0.005)


def test_a_pile_leaks_through_a_transfer_at_its_surface_value(fw):
    settings = ("initial.concentration=1", "walkers.velocity=1000", "boundary.x_max.transfer=1e-3")
    assert fw.slab(*settings, "time.end=1", *TABULATED)["amount"][-1] == approx(
        np.exp(-1), rel=0.005
    )


@pytest.mark.parametrize(("start", "surface"), [(1e-6, 1e-3), (0.003, 1 - np.exp(-3)), (0.31, 1)])
def test_the_surface_of_a_pile_of_particles_that_exclude(fw, start, surface):
    gas = "walkers={model='lattice-gas',diffusivity=1,velocity=1000}"
    result = fw.slab(STEADY, gas, f"initial.concentration={start}")
    error = 2 * result["surface_x_max_grid_error"][0]
    assert result["surface_x_max"] == approx([surface], rel=0.01, abs=error)


def test_surfaces_start_with_the_initial_field(fw):
    sides = "boundary={x_min={flux=5},x_max={transfer=100}}"
    result = fw.slab("initial.concentration=1+x", sides)
    assert (result["surface_x_min"][0], result["surface_x_max"][0]) == (1, 2)
