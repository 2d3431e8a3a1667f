"""Features of formulas that are shorter than a step or thinner than a cell."""

import re

import numpy as np
import pytest
from calibration import region
from numpy import pi
from program import EXAMPLES, STEADY, TABULATED, assert_conserved, sets
from pytest import approx

QUICK = ("sampling={coupling='tabulated',replicas=4,tolerance=0.002}", "grid.cells=6")

# Each has an integral of 1 over u, and is zero or negligible beyond |u| = 6.
SHAPES = [
    "exp(-(U)^2)/sqrt(pi)",
    "(abs(U)<0.5)",
    "((U)>-0.5)*((U)<0.5)",
    "max(0,1-abs(U))",
    "((U)^2<1 ? 0.75*(1-(U)^2) : 0)",
    "(tanh(4*((U)+0.5))-tanh(4*((U)-0.5)))/2",
    "0.5*min(1,max(0,3-2*abs(U)))/1.25",
]


def feature(random, variable, narrowest=1e-8):
    """A shape of random width and place within (0, 1), whose integral is 1."""
    width = float(np.exp(random.uniform(np.log(narrowest), np.log(0.01))))
    place = float(random.uniform(0.1, 0.9))
    return f"({random.choice(SHAPES).replace('U', f'({variable}-{place})/{width}')})/{width}"


@pytest.mark.parametrize("seed", range(24))
def test_random_pulses_keep_their_integral(fw, seed):
    random = np.random.default_rng(seed)
    background, integral = [("0", 0), ("3", 3), ("40*t", 20), ("1+sin(4*pi*t)", 1)][seed % 4]
    rate = f"{background} + {feature(random, 't')} + 0.5*{feature(random, 't')}"
    key = ["boundary.x_min.flux", "source.rate"][seed // 4 % 2]
    scheme = ["implicit", "implicit", "explicit"][seed % 3]
    result = fw.slab(*QUICK, "time.end=1", f"{key}={rate}", f"time.scheme={scheme}")
    assert result["amount"][-1] - integral == approx(1.5, rel=0.005)
    assert_conserved(result)


@pytest.mark.parametrize("seed", range(8))
def test_random_pulses_of_a_sink_a_transfer_and_a_diffusivity(fw, seed):
    pulse = feature(np.random.default_rng(seed), "t")
    start = (*QUICK, "time.end=1", "initial.concentration=1")
    assert fw.slab(*start, f"source.rate=-c*{pulse}")["amount"][-1] == approx(np.exp(-1), rel=0.005)
    mixed = fw.slab(*start, "walkers.diffusivity=1e14", f"boundary.x_max.transfer={pulse}")
    assert mixed["amount"][-1] == approx(np.exp(-1), rel=0.005)
    wave = (
        "grid.cells=30",
        "initial.concentration=1+cos(pi*x)",
        f"walkers.diffusivity=0.1*{pulse}",
    )
    result = fw.slab(*start, *wave)
    expected = 1 + np.exp(-0.1 * pi**2) * np.cos(pi * result["x"])
    assert result["concentration"][-1] == approx(expected, abs=0.005)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("rate", "integral"),
    [
        ("sin(64*pi*t)^2", 0.5),
        ("sin(101*pi*t)^2", 0.5),
        ("sin(300*t^2)>0", -np.sum(np.sqrt(np.arange(96) * pi / 300) * (-1) ** np.arange(96))),
        ("floor(20*t)", 9.5),
        ("1/sqrt(t+1e-20)", 2),
        ("(t>0.5)*(t<0.501)*1000*(1+sin(2e4*pi*t))", 1),
        ("t<0.01 ? sign(sin(2000*pi*t))+1 : t", 0.50995),
        ("exp(-((x-0.43)/1e-3)^2-((t-0.27)/1e-5)^2)/(pi*1e-8)", 1),
        ("(abs(x-0.43)<5e-4)*(abs(t-0.27)<5e-6)*1e8", 1),
        ("exp(-((x-0.2-0.6*t)/0.01)^2)/(0.01*sqrt(pi))", 1),
        ("(t>x/2)*(t<x/2+1e-4)*1e4", 1),
        ("t>x", 0.5),
        ("1+sin(2*pi*(x-30*t))", 1),
    ],
)
def test_oscillations_and_moving_sources_keep_their_integral(fw, rate, integral):
    result = fw.slab(*QUICK, "time.end=1", f"source.rate={rate}")
    assert result["produced"][-1] == approx(integral, rel=0.005)


@pytest.mark.parametrize("command", ["check", "run"])
@pytest.mark.parametrize(
    ("flux", "periods"),
    [
        ("1+sin(1e12*t)", 1.6e10),
        ("sin(1e12*t)>0", 1.6e10),
        ("(t>0.05)*(t<0.0501)*sin(1e13*t)^2", 3e8),
    ],
)
def test_a_formula_that_needs_absurdly_many_steps_is_refused(fw, command, flux, periods):
    said = fw(command, fw.case(), *sets(f"boundary.x_min.flux={flux}"), status=2).stderr
    steps = float(re.search(r"boundary.x_min.flux changes .* about (\S+) steps", said)[1])
    assert periods < steps < 100 * periods


@pytest.mark.parametrize("flux", ["exp(-((t-0.03)/1e-16)^2)*1e16", "(abs(t-0.03)<1e-16)*1e16"])
def test_a_pulse_that_the_time_cannot_resolve_is_refused(fw, flux):
    assert "too narrow" in fw("run", fw.case(), "--set", f"source.rate={flux}", status=2).stderr


def test_a_stop_may_end_a_run_before_its_steps_become_absurd(fw):
    result = fw.slab(*QUICK, "time={end=1e12,stop='amount>1'}", "source.rate=1+sin(t)")
    assert result["time"][-1] == approx(0.739085, rel=0.002)


@pytest.mark.unsanitized
@pytest.mark.parametrize("seed", range(16))
def test_random_layers_keep_their_integral(fw, seed):
    random = np.random.default_rng(seed)
    cells = [int(count) for count in random.integers(1, 30, 1 + seed % 2)]
    along = "xy"[seed % 2]
    grid = f"grid={{cells={cells},length={[1] * len(cells)}}}"
    initial, source, side = (feature(random, along) for _ in range(3))
    settings = [f"initial.concentration=1+{initial}", f"source.rate=20*t*{source}"]
    if along == "y":
        settings.append(f"boundary.x_min.flux={side}")
    result = fw.slab(*QUICK, grid, *settings)
    assert result["amount"][0] == approx(2, rel=0.002)
    assert result["produced"][-1] == approx(0.1, rel=0.002)
    assert result["entered_x_min"][-1] == approx(0.1 if along == "y" else 0, rel=0.002)


@pytest.mark.parametrize("seed", range(12))
def test_random_barriers_keep_their_resistance(fw, seed):
    random = np.random.default_rng(seed)
    factor, kirchhoff = [("1", 1), ("(1+c)", 1.5)][seed % 2]
    diffusivity = f"walkers.diffusivity={factor}/(1+3*{feature(random, 'x')})"
    sides = "boundary={x_min={value=1},x_max={value=0}}"
    result = fw.slab(*TABULATED, f"grid.cells={random.integers(1, 40)}", STEADY, sides, diffusivity)
    assert result["inflow_x_min"] == approx([kirchhoff / 4], rel=0.005)
    assert "harmonically" in result["attrs"]["stderr"]


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("grid", "initial", "amount"),
    [
        ("{cells=9,length=1,geometry='spherical'}", "abs(x-0.7)<1e-4", 4 * pi * 0.49 * 2e-4),
        ("{cells=[5,4],length=[1,1],geometry='cylindrical'}", "(x<1e-3)*(y<0.3)", pi * 3e-7),
        ("{cells=[9,8],length=[1,1]}", "(x-0.31)^2+(y-0.62)^2<1e-8", pi * 1e-8),
        ("{cells=[9,8],length=[1,1]}", "abs(x+y-0.8)<0.002", 0.8 * 0.004),
        (
            "{cells=[5,4,3],length=[1,1,1]}",
            "exp(-((x-.3)^2+(y-.4)^2+(z-.6)^2)/1e-8)",
            pi**1.5 * 1e-12,
        ),
    ],
)
def test_thin_shapes_in_every_geometry(fw, grid, initial, amount):
    result = fw.slab(*QUICK, f"grid={grid}", f"initial.concentration={initial}", "time.end=1e-6")
    assert result["amount"][0] == approx(amount, rel=0.003)


def test_a_thin_channel_conducts_along_itself(fw):
    sheet = (
        "grid={cells=[8,7],length=[1,1]}",
        STEADY,
        "boundary={x_min={value=1},x_max={value=0}}",
    )
    result = fw.slab(*TABULATED, *sheet, "walkers.diffusivity=abs(y-0.3)<0.005 ? 301 : 1")
    assert result["inflow_x_min"] == approx([4], rel=0.005)
    # This one is too thin to change the integral of the reciprocal.
    result = fw.slab(*TABULATED, *sheet, "walkers.diffusivity=abs(y-0.3)<5e-6 ? 3e5 : 1")
    assert result["inflow_x_min"] == approx([4], rel=0.005)
    assert "thinner than a cell" not in result["attrs"]["stderr"]


@pytest.mark.parametrize(
    ("setting", "warning"),
    [
        ("walkers.diffusivity=abs(x-0.31)<0.001 && abs(y-0.51)>0.005 ? 0 : 1", "close its gaps"),
        ("walkers.diffusivity=abs(y-0.31-0.2*x)<0.0005 ? 1001 : 1", "lose its fast paths"),
        ("walkers.diffusivity=(x-0.5)^2+(y-0.5)^2<0.09 ? 0.1 : 1", None),
        (region("x>0.8 || abs(x-0.31)<0.004", 0.001), "a part that holds no cell's centre"),
        (region("x>0.5 && abs(y-0.31)>0.004", 0.001), "a gap that holds no cell's centre"),
        (region("(x-0.5)^2+(y-0.5)^2<0.09", 0.1), None),
    ],
)
def test_a_thin_shape_that_the_cells_cannot_hold_is_warned_of(fw, setting, warning):
    said = fw("check", fw.case(), *sets("grid={cells=[20,20],length=[1,1]}", setting)).stderr
    assert warning in said if warning else "may not show" not in said


@pytest.mark.parametrize("seed", range(10))
def test_random_layers_that_only_some_states_show_keep_their_integral(fw, seed):
    random = np.random.default_rng(seed)
    layer, start = feature(random, "x"), random.uniform(0.1, 0.7)
    on, off = f"(t>{start})", f"(t<{start + 0.01})"
    rate, integral = [
        (f"{on}*{layer}*{off}", 0.01),
        (f"{on} ? ({off} ? {layer} : 0) : 0", 0.01),
        (f"{on} && x>{start} && {off} && x<{start + 0.001}", 1e-5),
        (f"(1+tanh((t-{start})/1e-4))*{layer}*(1-tanh((t-{start + 0.01})/1e-4))", 0.04),
        (f"3+{layer}*(c>1.5)", 3.5),
    ][seed % 5]
    settings = ("time.end=1", "walkers.diffusivity=1e3", f"source.rate={rate}")
    assert fw.slab(*QUICK, *settings)["produced"][-1] == approx(integral, rel=0.003)


@pytest.mark.parametrize("seed", range(8))
def test_random_peaks_of_a_diffusivity_over_c_keep_their_integral(fw, seed):
    peak = feature(np.random.default_rng(seed), "c", narrowest=1e-5)
    sides = "boundary={x_min={value=1},x_max={value=0}}"
    result = fw.slab(*QUICK, STEADY, sides, f"walkers.diffusivity=1+0.5*{peak}")
    assert result["inflow_x_min"] == approx([1.5], rel=0.006)


def test_the_grid_error_covers_that_of_the_averages(fw):
    result = fw.slab(*QUICK, "source.rate=exp(-((x-0.32)/1e-3)^2)/(1e-3*sqrt(pi))")
    assert result["amount"][-1] == approx(0.1, abs=3 * result["amount_grid_error"][-1], rel=0)
    assert result["amount_grid_error"][-1] < 2e-5


@pytest.mark.parametrize(
    "setting",
    [
        "source.rate=sqrt(x-0.01)",
        "walkers.diffusivity=abs(x-0.51)<1e-4 ? -1 : 1",
        "initial.concentration=1-100*(abs(x-0.51)<1e-3)",
    ],
)
def test_a_formula_that_is_valid_only_at_the_centres_runs_with_a_warning(fw, setting):
    assert "cannot be averaged" in fw.slab(*QUICK, setting)["attrs"]["stderr"]


@pytest.mark.parametrize("width", [1e-2, 1e-7])
@pytest.mark.parametrize("switch", ["1+tanh(U)", "1+erf(U)", "2-2/(1+exp(min(U,50)))", "erfc(-U)"])
@pytest.mark.parametrize(
    ("setting", "amount"),
    [
        ("source.rate=S", 1.1),
        ("source.rate=S-c", 2 - 2 * np.exp(-0.55)),
        ("boundary.x_min.flux=S", 1.1),
        ("boundary.x_min.value=S", 2),
        ("boundary.x_min={transfer='S',ambient=1}", 1 - np.exp(-1.1)),
    ],
)
def test_a_smooth_switch_starts_to_fill_an_empty_domain(fw, width, switch, setting, amount):
    formula = switch.replace("U", f"(t-0.45)/{width}")
    result = fw.slab(*QUICK, "time.end=1", "walkers.diffusivity=1e3", setting.replace("S", formula))
    assert result["amount"][-1] == approx(amount, rel=0.002)
    assert result["attrs"]["time_steps"] < 2000


def test_a_stop_that_is_true_only_briefly_is_seen(fw):
    result = fw.slab(*QUICK, "time={end=1,stop='amount>=0 && abs(time-0.437)<1e-6'}")
    assert result["time"][-1] == approx(0.436999, rel=1e-6)


def test_a_thin_patch_of_transfer_has_its_own_ambient(fw):
    patch = "(abs(y-0.3)<1e-4)"
    side = f"boundary.x_min={{transfer='{patch}*5',ambient='{patch}*7'}}"
    result = fw.slab(*QUICK, "grid={cells=[4,5],length=[1,1]}", STEADY, side)
    assert result["concentration"] == approx(7, rel=1e-6)


def test_centres_stay_while_they_give_the_integral(fw):
    result = fw.slab(*QUICK, "grid.cells=40", "initial.concentration=exp(x)", "source.rate=x<0.5")
    assert result["concentration"][0] == approx(np.exp(result["x"]), rel=1e-15)
    assert "averaged" not in result["attrs"]["stderr"]


@pytest.mark.parametrize(
    "settings",
    [
        ("source.rate=(x<0.3137)-0.3137",),
        ("source.rate=exp(3*x)", "boundary.x_max.flux=-(exp(3)-1)/3"),
        ("grid={cells=9,length=1,geometry='spherical'}", "source.rate=x^2-0.6"),
        ("grid={cells=[13,11],length=[1,1]}", "source.rate=((x-0.5)^2+(y-0.5)^2<0.04)-0.04*pi"),
        ("grid={cells=[5,7],length=[1,1]}", "boundary={x_min={flux='3*y^2'},y_max={flux=-1}}"),
    ],
)
def test_a_closed_domain_whose_gains_balance_has_a_steady_state(fw, settings):
    result = fw.slab(*QUICK, STEADY, "initial.concentration=10", *settings)
    assert result["concentration_mean"] == approx([10], rel=1e-9)
    assert result["concentration_max"] - result["concentration_min"] > 0.01


@pytest.mark.parametrize(
    "settings",
    [
        ("walkers.step=0.02", "boundary.x_max.value=0"),
        ("source.rate=-1", "initial.concentration=0"),
        ("walkers.diffusivity=2-c", "boundary.x_min.value=3"),
        ("walkers={model='free',diffusivity=1e12}",),
        ("walkers={model='free',diffusivity=1}", STEADY, "source.rate=x"),
    ],
)
def test_check_refuses_what_a_run_cannot_start(fw, settings):
    words = (EXAMPLES / "analog.toml", *sets(*settings))
    cause = fw("run", *words, status=1).stderr.splitlines()[-1].split(": ", 2)[2]
    assert cause[:30] in fw("check", *words, status=2).stderr
