"""Closed forms for each kind of side, source, geometry and walker."""

import numpy as np
import pytest
from numpy import pi
from program import STEADY, TABULATED, assert_conserved
from pytest import approx
from scipy.special import i0, i1

SHEET = "grid={cells=[6,24],length=[0.5,2]}"
BLOCK = "grid={cells=[3,4,24],length=[0.5,0.25,2]}"
GAS = 'walkers={model="lattice-gas",dimensions=1,diffusivity=1,interaction=1,sites=2}'


@pytest.mark.parametrize(("grid", "axis", "area"), [(SHEET, "y", 0.5), (BLOCK, "z", 0.125)])
class TestSides:
    def solve(self, fw, grid, axis, low, high, *settings):
        sides = f"boundary={{{axis}_min={low},{axis}_max={high}}}"
        return fw.slab(grid, STEADY, sides, *TABULATED, *settings)

    def test_flux_against_transfer(self, fw, grid, axis, area):
        result = self.solve(fw, grid, axis, "{flux=3}", "{transfer=2,ambient=1}")
        assert result[f"surface_{axis}_max"] == approx([2.5])
        assert result[f"surface_{axis}_min"] == approx([8.5], rel=0.004)
        assert result[f"inflow_{axis}_max"] == approx([-3 * area])
        assert result[f"flux_{axis}"] == approx(3)

    def test_value_against_outflow(self, fw, grid, axis, area):
        velocity = f"walkers.velocity={[0] * 'xyz'.index(axis) + [4]}"
        result = self.solve(
            fw, grid, axis, "{value=2}", '"outflow"', velocity, "walkers.porosity=0.5"
        )
        assert result["concentration"] == approx(2)
        assert result[f"inflow_{axis}_max"] == approx([-4 * area])

    def test_drift_against_a_wall(self, fw, grid, axis, area):
        velocity = f"walkers.velocity={[0] * 'xyz'.index(axis) + [1]}"
        result = self.solve(fw, grid, axis, "{value=1}", '"closed"', velocity)
        assert result[f"surface_{axis}_max"] == approx([np.exp(2)], rel=0.008)


def test_a_side_that_varies_in_space(fw):
    sides = 'boundary={x="periodic",y_min={value="1+sin(2*pi*x)"},y_max={value=1}}'
    result = fw.slab("grid={cells=[32,32],length=[1,0.5]}", STEADY, sides, *TABULATED)
    x, y = result["x"], result["y"][:, None]
    exact = 1 + np.sin(2 * pi * x) * np.sinh(2 * pi * (0.5 - y)) / np.sinh(pi)
    assert result["concentration"][0] == approx(exact, abs=3e-3)


@pytest.mark.parametrize(
    ("grid", "uptake"),
    [
        ('{geometry="spherical",cells=60,length=1}', 4 * pi * (3 / np.tanh(3) - 1)),
        ('{geometry="cylindrical",cells=60,length=1}', 6 * pi * i1(3) / i0(3)),
        ('{geometry="cylindrical",cells=[60,3],length=[1,2]}', 12 * pi * i1(3) / i0(3)),
    ],
)
def test_a_round_catalyst(fw, grid, uptake):
    result = fw.slab(
        f"grid={grid}", STEADY, "boundary.x_max.value=1", "source.rate=-9*c", *TABULATED
    )
    assert result["inflow_x_max"] == approx([uptake], rel=0.003)


@pytest.mark.parametrize("scheme", ["implicit", "explicit"])
def test_steps_land_on_jumps_with_or_without_breaks(fw, scheme):
    pulse = ("boundary.x_min.flux=(t > 0.021) * (t < 0.0213)", f"time.scheme={scheme}", *TABULATED)
    for breaks in ([0.0213, 0.021], [0.05]):
        result = fw.slab(*pulse, f"time.breaks={breaks}")
        assert result["amount"][-1] == approx(0.0003, rel=1e-9)


def test_a_source_that_varies_in_time(fw):
    result = fw.slab("source.rate=porosity*(1+sin(200*t))", "walkers.porosity=0.3", *TABULATED)
    t = result["time"]
    assert result["concentration_mean"] == approx(t + (1 - np.cos(200 * t)) / 200, abs=2e-5)


@pytest.mark.parametrize("rate", [1e3, 1e12, 1e25])
def test_a_stiff_source(fw, rate):
    result = fw.slab("initial.concentration=1+x", f"source.rate={rate}*(0.25-c^2)", *TABULATED)
    assert result["concentration"][-1] == approx(0.5, abs=1e-6)
    assert result["attrs"]["time_steps"] < 300
    assert_conserved(result)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("diffusivity", "flow"),
    [
        ("1+x", 1 / np.log(2)),
        ("c^2", 1 / 3),
        ("max(c-0.8,0)", 0.02),
        ("0.01+(c>0.8)", 0.21),
        ("exp(5*c)", (np.exp(5) - 1) / 5),
    ],
)
def test_a_diffusivity_that_varies(fw, diffusivity, flow):
    sides = "boundary={x_min={value=1},x_max={value=0}}"
    result = fw.slab(
        STEADY, sides, "grid.cells=200", f"walkers.diffusivity={diffusivity}", *TABULATED
    )
    assert result["inflow_x_min"] == approx([flow], rel=0.005)


@pytest.mark.parametrize("mode", [STEADY, "time.end=1"])
@pytest.mark.parametrize(
    ("rate", "uptake"), [("-40*(c>0)", np.sqrt(80)), ("-400*sqrt(c)", np.sqrt(1600 / 3))]
)
def test_a_sink_that_leaves_a_dead_core(fw, mode, rate, uptake):
    result = fw.slab(
        mode, "grid.cells=200", "boundary.x_min.value=1", f"source.rate={rate}", *TABULATED
    )
    assert result["inflow_x_min"][-1] == approx(uptake, rel=0.005)
    assert result["concentration"][-1, -1] < 1e-9


@pytest.mark.parametrize("rate", ["-40*(c>0)", "-40*sqrt(c)"])
def test_a_sink_that_empties_the_domain(fw, rate):
    result = fw.slab("initial.concentration=1+x", f"source.rate={rate}", *TABULATED)
    assert result["produced"][-1] == approx(-1.5, rel=1e-12)
    assert_conserved(result)


def test_a_diffusivity_that_varies_in_time(fw):
    result = fw.slab("initial.concentration=1+cos(pi*x)", "walkers.diffusivity=20*t", *TABULATED)
    assert result["concentration"][-1] == approx(
        1 + np.exp(-0.1 * pi**2) * np.cos(pi * result["x"]), abs=2e-3
    )


def test_a_closed_domain_keeps_its_amount_when_steady(fw):
    region = 'region=[{where="x>0.5",walkers={model="free",diffusivity=1e-4,porosity=0.25}}]'
    result = fw.slab(STEADY, "initial.concentration=x<0.5", region)
    assert result["concentration"] == approx(0.8, rel=1e-7)
    assert result["amount"] == approx([0.5], rel=1e-12)


def test_a_start_from_an_earlier_result(fw, tmp_path):
    first = fw.slab("initial.concentration=x")
    (tmp_path / "out.h5").rename("old.h5")
    second = fw.slab("initial.concentration={file='old.h5'}")
    assert (second["concentration"][0] == first["concentration"][-1]).all()
    assert not second["concentration_error"][0].any()


@pytest.mark.parametrize(("level", "length"), [(1e-21, 1e-9), (1e28, 1e3), (1e28, 1e-9)])
@pytest.mark.parametrize("mode", ["time.scheme=implicit", "time.scheme=explicit", STEADY])
def test_results_do_not_depend_on_units(fw, level, length, mode):
    def solve(level, length):
        return fw.slab(
            f"constants={{C={level},L={length}}}",
            "grid={cells=[8,5],length=['L','L']}",
            "time.end=0.1*L^2",
            "boundary={x_min={value='C'},y_max={transfer='2/L'}}",
            "source.rate=-3*c^2/(C*L^2)",
            "walkers.velocity=['1/L',0]",
            mode,
            *TABULATED,
        )

    plain, scaled = solve(1, 1), solve(level, length)
    for name in ("concentration", "concentration_error"):
        assert scaled[name] / level == approx(plain[name], rel=1e-6, abs=1e-9)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (("initial.concentration=1+x", "source.rate=-25"), "negative"),
        (("initial.concentration=1+x", "source.rate=-25", "time.scheme=explicit"), "negative"),
        (("initial.concentration=1", "boundary.x_max.flux=-5"), "negative"),
        (("initial.concentration=1", "source.rate=25*c^2"), "blow"),
        (("initial.concentration=1", "source.rate=1e4*c"), "blow"),
        (("boundary.x_min.value=sqrt(0.035-t)",), "boundary.x_min.value is not a finite"),
        (("walkers.diffusivity=0.035-t",), "walkers.diffusivity is negative"),
        ((GAS, "boundary.x_min.flux=20", "sampling.tolerance=0.01"), "more than fits"),
    ],
)
def test_a_run_that_cannot_go_on_keeps_its_frames(fw, settings, cause):
    result = fw.slab(*TABULATED, *settings, status=1)
    assert all(part in result["attrs"]["stderr"] for part in (cause, "at t = 0.0", "near x = "))
    finished = np.isfinite(result["time"])
    assert 1 < finished.sum() < 11 and "status" not in result["attrs"]
    assert np.isfinite(result["concentration"]).all() and result["concentration"].min() >= 0


@pytest.mark.parametrize(
    "setting", ["boundary.x_min.flux=1", "source.rate=1", "source.rate=-1", "source.rate=c"]
)
def test_there_is_no_steady_state(fw, setting):
    result = fw.slab(STEADY, "initial.concentration=1", setting, status=1)
    assert "no steady state" in result["attrs"]["stderr"]


def test_an_unstable_step_is_reduced(fw):
    result = fw.slab(
        "initial.concentration=x<0.5", "time.scheme=explicit", "time.max_step=0.01", *TABULATED
    )
    assert "unstable" in result["attrs"]["stderr"]
    assert (np.diff(result["concentration"]) <= 0).all()


def test_the_analog_estimator_keeps_vacuum_positive(fw):
    walkers = 'walkers={model="free",estimator="analog",step=0.002,diffusivity=1,count=20,ticks=50}'
    result = fw.slab(
        walkers,
        "grid.cells=12",
        "time.end=0.02",
        "initial.concentration=x<0.3",
        "boundary.x_max={transfer=3,ambient=0.1}",
    )
    assert result["concentration"].min() >= 0
    assert result["amount"] == approx(result["replicas/amount"].mean(0))
    assert_conserved(result)


@pytest.mark.parametrize("velocity", [400, -400])
def test_a_driven_gas_stays_within_its_sites(fw, velocity):
    grid = "grid={cells=[20,3],length=[1,1]}"
    result = fw.slab(GAS, grid, f"walkers.velocity=[{velocity},0]", "initial.concentration=1")
    assert (
        0 <= result["concentration"].min() < 1e-6 and 2 - 1e-6 < result["concentration"].max() <= 2
    )
    assert_conserved(result)


@pytest.mark.unsanitized
@pytest.mark.parametrize("mode", [STEADY, "time={end=0.02,frames=1}"])
def test_the_couplings_of_a_gas_agree(fw, mode):
    settings = (
        GAS,
        mode,
        "grid.cells=12",
        "initial.concentration=1.8-1.6*x",
        "sampling.replicas=16",
    )
    settings += ("boundary={x_min={value=1.8},x_max={value=0.2}}", "sampling.tolerance=0.003")
    table, fresh = (
        fw.slab(*settings, f"sampling.coupling={way}") for way in ("tabulated", "concurrent")
    )
    error = np.hypot(table["inflow_x_min_error"][-1], fresh["inflow_x_min_error"][-1])
    assert fresh["inflow_x_min"][-1] == approx(table["inflow_x_min"][-1], abs=4 * error)
    assert 0 < error < 0.003 * table["inflow_x_min"][-1]
    assert "closure/diffusivity" in table and "closure/diffusivity" not in fresh


def test_a_very_dilute_gas_with_traps(fw):
    gas = 'walkers={model="lattice-gas",diffusivity=1,sites=1e29,traps={fraction=0.05,depth=4}}'
    result = fw.slab(gas, STEADY, "boundary={x_min={value=1e12},x_max={value=0}}")
    assert result["inflow_x_min"] == approx([1e12 / (0.95 + 0.05 * np.exp(4))], rel=1e-6)


@pytest.mark.unsanitized
def test_a_field_is_as_wrong_as_its_error_bars_say(fw):
    settings = (
        "grid.cells=16",
        "time.max_step=0.005",
        "sampling.tolerance=0.03",
        "sampling.replicas=16",
    )
    runs = [fw.example("decay", *settings, f"sampling.seed={seed}") for seed in range(40)]
    exact = 1 + 0.5 * np.exp(-1024 * np.sin(pi / 32) ** 2 * 0.05) * np.cos(pi * runs[0]["x"])
    errors = np.array([run["concentration"][-1] - exact for run in runs])
    bars = np.array([run["concentration_error"][-1] for run in runs])
    assert np.sqrt((errors**2).mean() / (bars**2).mean()) == approx(1, abs=0.25)


@pytest.mark.unsanitized
@pytest.mark.parametrize("replicas", [8, 32])
def test_noise_does_not_bias_a_thousand_faces_in_series(fw, replicas):
    settings = (STEADY, "grid.cells=1000", "boundary={x_min={value=1},x_max={value=0}}")
    runs = [
        fw.slab(*settings, f"sampling={{replicas={replicas},seed={seed}}}") for seed in range(16)
    ]
    bias = np.mean([run["inflow_x_min"] - 1 for run in runs])
    assert abs(bias) < np.mean([run["inflow_x_min_error"] for run in runs]) < 4e-4


def test_local_growth_that_diffusion_holds_in_check(fw):
    settings = (
        "boundary={x_min={value=0},x_max={value=1}}",
        "source.rate=1e3*c*(x<0.025)",
        *TABULATED,
    )
    late = fw.slab("time.end=20", *settings)["concentration"][-1]
    assert fw.slab(STEADY, *settings)["concentration"][0] == approx(late, rel=1e-5)
