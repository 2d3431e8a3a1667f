"""Rules in runs and in `flux`: what they read, where they are refused, and what they report."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from numpy import pi
from program import EXAMPLES, SLAB, STEADY, assert_conserved, assert_near, assert_same, load, sets
from pytest import approx
from rule_answers import BACTERIA_RESPONSE, closed_slab
from scipy import integrate
from test_resume import interrupt

TABLE = "sampling.coupling=tabulated"
EVEN = "initial.concentration=1"
SHEET = "grid={cells=[12,10],length=[1,1]}"
RESERVOIRS = (STEADY, "boundary.x_min.value=1", "boundary.x_max.value=0")


def rule(*lines, start=(), balanced=True):
    """Steps of 0.001 then have a diffusivity of a half."""
    texts = {"rule": "\n".join(lines), "start": "\n".join(start)}
    keys = ",".join(f"{key}={json.dumps(text)}" for key, text in texts.items())
    return f'walkers={{model="rule",tick=1e-6,balanced={json.dumps(balanced)},{keys}}}'


def flux(fw, *settings, options=(), case=None, status=0):
    words = ["flux", case or fw.case(), "--concentration", 1, *sets(*settings), *options, "--json"]
    done = fw(*words, status=status)
    return json.loads(done.stdout or '{"results": []}')["results"], done.stderr


def failure(fw, *settings):
    return fw("run", fw.case(), *sets(EVEN, "sampling.tolerance=0.03", *settings), status=1).stderr


@pytest.mark.unsanitized
def test_a_front_whose_walkers_stand_still_when_alone(fw):
    """Barenblatt's solution of dc/dt = d^2(c^2 / 2)/dx^2."""
    result = fw.slab(rule("dx = 0.001*sqrt(c)*coin()"), "initial.concentration=max(0,1-(x/0.3)^2)")
    shrinking = (0.015 / (0.015 + result["time"][1:, None])) ** (1 / 3)
    exact = shrinking * np.maximum(0, 1 - (shrinking * result["x"] / 0.3) ** 2)
    assert abs(result["concentration"][1:] - exact).mean() < 1e-3
    assert_near(result, "concentration_max", exact[:, 0])
    assert_conserved(result)


@pytest.mark.unsanitized
def test_a_drift_and_a_step_that_both_vary(fw):
    line = "dx = 3*sin(2*pi*x)*tick + 0.001*(1.2 + cos(2*pi*x)/2)*normal()"
    result = fw.slab(rule(line, balanced=False), TABLE, STEADY, EVEN, "sampling.tolerance=0.02")
    x = np.linspace(0, 1, 2001)
    spreading = (1.2 + np.cos(2 * pi * x) / 2) ** 2 / 2
    rise = integrate.cumulative_trapezoid(3 * np.sin(2 * pi * x) / spreading, x, initial=0)
    exact = np.interp(result["x"], x, np.exp(rise) / spreading)
    assert_near(result, "concentration", exact / exact.mean(), frames=0, most=0.02)


@pytest.mark.parametrize("coupling", ["tabulated", "concurrent"])
def test_a_rule_that_reads_the_time(fw, coupling):
    result = fw.slab(
        rule("dx = 0.001*sqrt(t < 0.04 ? 1 : 3)*coin()"),
        "initial.concentration=1+cos(pi*x)",
        "grid.cells=12",
        f"sampling={{coupling='{coupling}',tolerance=0.03,replicas=32}}",
        "time.max_step=0.01",
    )
    t = result["time"][1:, None]
    decay = np.exp(-(pi**2) * (t / 2 + np.maximum(t - 0.04, 0)))
    assert_near(result, "concentration", 1 + decay * np.cos(pi * result["x"]), most=0.015)


@pytest.mark.unsanitized
def test_a_tracer_in_a_flow_is_a_free_walker_with_that_velocity(fw):
    u, v = "6*sin(pi*x)*cos(pi*y)", "-6*cos(pi*x)*sin(pi*y)"
    common = (SHEET, "initial.concentration=x", TABLE)
    lines = (f"dx = {u}*tick + 0.001*coin()", f"dy = {v}*tick + 0.001*coin()")
    result = fw.slab(
        *common, rule(*lines, balanced=False), "sampling.tolerance=0.03", "sampling.replicas=32"
    )
    free = (f"walkers={{model='free',diffusivity=0.5,velocity=['{u}','{v}']}}",)
    finer = ("grid.cells=[36,30]", "sampling.tolerance=0.001")
    exact = fw.slab(*common, *free, *finer)["concentration"][1:, 1::3, 1::3]
    assert_near(result, "concentration", exact, most=0.02)


@pytest.mark.unsanitized
def test_a_signal_that_a_side_holds_drives_a_flux_through_the_other_sides(fw):
    """With signal = 0.2 x the drift is constant, and the flux between reservoirs is exact."""
    walkers = (EXAMPLES / "rule-chemotaxis.toml").read_text().split("[walkers]")[1]
    text = f"""
    grid = {{ cells = [10], length = [1] }}
    time = {{ steady = true }}
    [species.signal]
    initial = "0.2*x"
    walkers = {{ model = "free", diffusivity = 1 }}
    boundary = {{ x_min = {{ value = 0 }}, x_max = {{ value = 0.2 }} }}
    [species.cells]
    boundary = {{ x_min = {{ value = 1 }}, x_max = {{ value = 0 }} }}
    [species.cells.walkers]
    {walkers}"""
    result = fw.run(fw.case(text))
    drift = 0.2 * BACTERIA_RESPONSE
    exact = np.array([drift / -np.expm1(-drift / 3.8e-4)])
    assert_near(result, "cells_inflow_x_min", exact, frames=0, most=0.04)


@pytest.mark.parametrize("coupling", ["tabulated", "concurrent"])
def test_rules_share_a_grid_with_each_other_and_with_free_walkers(fw, coupling):
    """Within the last layer J = -d(B c)/dx, and where layers meet, c is continuous."""
    last = rule("dx = 0.002*x*coin()").removeprefix("walkers=")
    regions = (
        "region=[{where='x>0.25',walkers={model='free',diffusivity=2}},"
        f"{{where='x>0.5',walkers={last}}}]"
    )
    sampling = f"sampling={{coupling='{coupling}',tolerance=0.03,replicas=32}}"
    result = fw.slab(rule("dx = 0.001*coin()"), regions, *RESERVOIRS, sampling, "grid.cells=12")
    resistance = 0.25 / 0.5 + 0.25 / 2 + 0.5 / (2 * 0.5**2)
    assert_near(result, "inflow_x_min", np.array([1 / resistance]), frames=0, most=0.04)


@pytest.mark.unsanitized
def test_a_table_grows_with_the_concentration(fw):
    result = fw.slab(
        rule("dx = 0.001*(1 + c/4)*coin()"),
        "source.rate=60*x",
        "sampling={tolerance=0.02,replicas=32}",
    )
    field = closed_slab(
        lambda _, c, slope: -(1 + c / 4) * (1 + 3 * c / 4) / 2 * slope,
        np.zeros_like,
        1,
        result["time"],
        lambda c: 60 * (np.arange(c.size) + 0.5) / c.size,
    )
    assert result["attrs"]["stderr"].count("was measured in") > 1
    assert_near(result, "concentration", field(result["x"])[1:])


@pytest.mark.unsanitized
@pytest.mark.parametrize("remembers", [False, True])
def test_a_narrow_feature_that_no_slow_term_has(fw, remembers):
    """With steps s, c goes as 1 / s^2. Reading s half a step w ahead adds the drift w^2 s' / 2."""
    step = "(1 + exp(-(({} - 0.38)/0.06)^2))*w"
    lines = ("w = 1e-4*coin()", "dx = " + step.format("x + w/2"))
    walkers = rule(*lines, balanced=False)
    if remembers:
        walkers = rule(lines[0], "m = (m + x)/2", "dx = " + step.format("m"), start=["m = x"])
    sampling = ("sampling.tolerance=0.15", "sampling.replicas=32")
    result = fw.slab(walkers, TABLE, STEADY, EVEN, "grid.cells=100", *sampling)
    s = 1 + np.exp(-(((result["x"] - 0.38) / 0.06) ** 2))
    exact = np.exp(0 if remembers else -1 / s) / s**2
    assert_near(result, "concentration", exact / exact.mean(), frames=0, most=0.05)


LAG = ("lead = signal - memory", "memory = memory + lead/20")


@pytest.mark.unsanitized
def test_walkers_that_lag_behind_a_signal(fw):
    """The lead is 20 times the signal's change in a tick, as a walker sees it."""
    walkers = rule(
        *LAG, "dx = drift + lead + 1e-3*coin()", start=["memory = signal"], balanced=False
    )
    (row,), _ = flux(fw, walkers, "constants.drift=0", "fields.signal=t")
    assert row["velocity"] == approx(20, abs=4 * row["velocity_error"])
    assert row["converged"] and row["velocity_error"] < 0.5
    (row,), _ = flux(fw, walkers, "constants.drift=1e-4", "fields.signal=0.002*x")
    assert row["velocity"] == approx(100 / (1 - 0.04), abs=1.5 * row["velocity_error"])
    assert row["velocity_error"] < 5

    said = fw.slab(walkers, "constants.drift=0", "fields.signal=t/40", EVEN)["attrs"]["stderr"]
    assert "warning: in walkers.rule, the walkers respond to how fast" in said
    assert "by 200% of the grid" in failure(fw, walkers, "constants.drift=0", "fields.signal=t")


def test_a_run_reports_what_it_chose(fw):
    result = fw.slab(rule("dx = 0.001*(1 + x)*coin()"), TABLE, EVEN, "sampling.tolerance=0.03")
    assert "a warm-up of 6.4e-05" in result["attrs"]["stderr"]
    assert "gradients magnified" in result["attrs"]["stderr"]
    step = result["closure/control_1"]
    assert result["closure/burst"] == approx(2 * result["closure/warm_up"])
    assert (result["closure/magnification"] > 1).all()
    assert result["closure/memory_length"] == approx(step, rel=0.5)
    assert result["closure/diffusivity"] == approx(step**2 / 2e-6, rel=0.1)
    assert result["closure/response_1"] == approx(-step / 1e-6, rel=0.1)


@pytest.mark.unsanitized
@pytest.mark.parametrize("coupling", ["tabulated", "concurrent"])
def test_a_checkpoint_continues_bit_for_bit(fw, coupling):
    settings = sets(
        rule("dx = 0.001*(1 + c/4)*coin()"),
        "source.rate=60*x",
        f"sampling={{coupling='{coupling}',tolerance=0.2}}",
        f"time={{end=0.1,frames=50,max_step={1e-5 if coupling == 'tabulated' else 1}}}",
        "grid.cells=4",
    )
    fw("run", fw.case(), *settings, "-o", "whole.h5")
    interrupt(fw, ["case.toml", *settings])
    assert "resuming" in fw("run", "case.toml", *settings, "-o", "out.h5", "--resume").stderr
    assert_same(load("out.h5"), load("whole.h5"))


SHORT = "walkers.longest_burst=4096"
REFUSALS = {
    "stays ballistic": (rule("dx = v", start=["v = 1e-5*normal()"]), SHORT),
    "heavy tails": (rule("dx = 1e-5*tan(pi*(uniform() - 0.5))"), SHORT),
    "crossed their barriers": (
        rule("dx = 1e-5*normal() - 1e-5*sin(2000*pi*px)"),
        "walkers.period=0.001",
        SHORT,
    ),
    "must be 10 times that": (rule("dx = 0.2*coin()"),),
    "use at most": (rule("dx = 0.05*coin()"),),
    "must last 10 times": (rule("dx = 0.001*coin()"), "time.end=3e-6"),
    "jumps at x = 0.37": (rule("dx = (x < 0.37 ? 0.001 : 0.002)*coin()"),),
    "jumps at x = 0.1, y": (
        rule("dx = ((x < 0.1) + (x > y ? x - y : 0) + 1)*1e-3*coin()", "dy = 1e-3*coin()"),
        SHEET,
    ),
    "its diffusivity jumps where": (
        rule("w = 1e-3*coin()", "dx = (x + 1e-9*w < 0.37 ? 1 : 2)*w"),
        "sampling.tolerance=0.1",
    ),
    "jumps at c = 1.0": (rule("dx = 0.001*ceil(c - 0.01)*coin()"), "initial.concentration=0.5+x"),
    "differs between the two ends": (rule("dx = 0.001*(1 + x)*coin()"), "boundary.x=periodic"),
    "a clock of its own": (rule("dx = 0.001*(2 + sin(1e6*t))*coin()"),),
    "changes the walkers' motion by": (rule("dx = 0.007*(2 + tanh(100*x - 50))*coin()"), TABLE),
    "clusters": (rule("dx = 0.001*exp(-2*c)*coin()"),),
    "off-diagonal": (rule("dx = 0.001*coin()", "dy = 0.2*dx + 0.001*coin()"), SHEET),
    "balanced is true, but": (rule("dx = tick + 0.001*coin()"),),
    'line 2 of walkers.rule, "b = log(4 + a)", gives': (
        rule("a = normal()", "b = log(4 + a)", "dx = 0.001*(b < 1.4 ? 1 : -1)"),
    ),
    'line 1 of walkers.rule, "s = sqrt(0.5 - x)", gives a value that is not a number at x = ': (
        rule("s = sqrt(0.5 - x)", "dx = 0.001*s*coin()"),
    ),
    "line 1 of walkers.start": (rule("dx = 0.001*coin() + 0*v", start=["v = sqrt(coin())"]),),
    "choose other units": (rule("dx = 1e-50*coin()*1e47"),),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_run_without_a_law_stops(fw, cause):
    assert cause in failure(fw, *REFUSALS[cause])


def test_an_off_diagonal_term_does_not_matter_in_one_dimension(fw):
    lines = ("dx = 0.001*coin()", "dy = dx + 0.001*coin()")
    result = fw.slab(rule(*lines), *RESERVOIRS)
    assert_near(result, "inflow_x_min", np.array([0.5]), frames=0, most=0.02)


@pytest.mark.parametrize("cause", ["stays ballistic", "heavy tails", "crossed their barriers"])
def test_a_flux_without_a_law_is_not_converged(fw, cause):
    (row,), said = flux(fw, *REFUSALS[cause])
    assert not row["converged"]
    assert "warning: walkers.rule has no macroscopic law" in said and cause in said
    assert "max_steps" not in said


def test_a_flux_under_a_quick_drive_is_not_converged(fw):
    (row,), said = flux(fw, rule("dx = 1e-3*(sin(1e6*t) + coin())", balanced=False))
    assert not row["converged"] and "a clock of its own" in said


def test_the_flux_at_a_place(fw):
    """Steps of s = 0.001 (1 + x + 2 y) have the velocity -dB/dx, with B = s^2 / (2 tick)."""
    walkers = rule("s = 0.001*(1 + x + 2*y)", "dx = s*coin()", "dy = s*coin()")
    (row,), said = flux(fw, walkers, options=("--at", "0.5,0.25", "--axis", "y", "--gradient", 3))
    assert "is taken at" not in said
    for name, exact in {"diffusivity": 2, "velocity": -4, "flux": -10}.items():
        assert row[name] == approx(exact, abs=3.5 * row[f"{name}_error"])
        assert row[f"{name}_error"] < 0.1 * abs(exact)
    assert row["converged"] and row["magnification"] > 1 and row["burst"] == 2 * row["warm_up"]

    (row,), said = flux(fw, rule("dx = 0.001*exp(1000*x)*coin()"))
    assert not row["converged"] and "not far apart" in said and "is taken at x = y" in said


def test_the_flux_of_other_walkers_at_a_place(fw):
    walkers = "walkers={model='free',diffusivity='1+x',porosity='1/(1+y)',velocity=['3*z']}"
    (row,), _ = flux(fw, walkers, options=("--at", "1,1,2"))
    assert row["flux"] == approx((6 - 2) / 2, abs=3 * row["flux_error"])
    assert "--at" in flux(fw, options=("--at", "1,2,3,4"), status=2)[1]


def test_a_table_in_a_rule(fw):
    Path("step.csv").write_text("u,step\n0,0\n0.5,0.001\n")
    (row,), said = flux(fw, rule("dx = step(uniform())*coin()"), "tables.step=step.csv")
    assert row["diffusivity"] == approx((1 / 6 + 1 / 2) / 2, abs=3 * row["diffusivity_error"])
    assert "tables.step past an end" in said


def test_the_names_of_rules_are_reserved_only_inside_them(fw):
    constants = ("constants={dx=0.002,tick=5,px=1}", "fields.step=dx*px/2")
    (row,), _ = flux(fw, rule("dx = step*coin()*tick/1e-6"), *constants)
    assert row["diffusivity"] == approx(0.5, abs=3 * row["diffusivity_error"])


MISTAKES = {
    "walkers.rule: line 2, column 10: unknown name angel": (rule("angle = 1", "dx = cos(angel)"),),
    "walkers.start: line 1, column 5: unknown function": (rule("dx = a", start=["a = unifrom()"]),),
    "the grid has no y axis": (rule("dx = y*coin()"),),
    "walkers.tick: is missing": ("walkers={model='rule',rule='dx = 1'}",),
    "walkers.rule: is missing": ("walkers={model='rule',tick=1}",),
    "must be text": ("walkers={model='rule',tick=1,rule=['dx = 1']}",),
    "measure their own": (rule("dx = 1"), "walkers.diffusivity=1"),
    "does not use this key": (rule("dx = 1"), "walkers.velocity=1"),
    "which is for rule": ("walkers.balanced=true",),
    "more than three": (rule("dx = px"), "walkers.period=[1,1,1,1]"),
    "at most 4": (
        rule("dx = x*coin() + y*coin() + z*coin() + t*coin() + c*coin()"),
        "grid={cells=[2,2,2],length=[1,1,1]}",
    ),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_is_named(fw, cause):
    assert cause in fw("check", fw.case(), *sets(*MISTAKES[cause]), status=2).stderr


def test_check_shows_how_it_read_a_rule(fw):
    done = fw("check", fw.case(), *sets(rule("dx = 0.001*(1 + x)*coin()", "Dy = dx"), SHEET))
    assert "control 1 is 0.001*(1 + x)" in done.stdout
    assert "nothing reads Dy" in done.stderr and "nothing moves along y" in done.stderr
    again = fw("check", fw.case(done.stdout)).stdout
    assert again.split("\n\n", 1)[1] == done.stdout.split("\n\n", 1)[1]
    assert "all 21 points are valid" in fw("check", EXAMPLES / "rule-washboard.toml").stdout


@pytest.mark.unsanitized
def test_a_long_measurement_is_announced_with_what_would_shorten_it(fw):
    line = "dx = 1e-5*coin()*coin()"
    words = ["timeout", "-s", "KILL", "4"]
    settings = sets(rule(line, balanced=False))
    said = fw("run", fw.case(), *settings, "--threads", 1, prefix=words, status=-9).stderr
    assert "measuring the rule will take about" in said and "balanced = true" in said


def test_a_sweep_of_runs_over_a_constant_of_a_rule(fw):
    case = fw.case(SLAB + '[constants]\ns = 1\n[sweep]\n"constants.s" = [0.001, 0.002]')
    fw("sweep", case, *sets(rule("dx = s*coin()"), *RESERVOIRS), "-o", "folder")
    with Path("folder/sweep.csv").open() as file:
        flows = [float(row["inflow_x_min"]) for row in csv.DictReader(file)]
    assert flows == approx([0.5, 2], rel=0.035)


def test_flux_sweeps_any_model(fw):
    sweep = """
    [sweep]
    "walkers.model" = ["free", "lattice-gas"]
    "walkers.diffusivity" = [1, 4]
    """
    words = ("flux", fw.case(SLAB + sweep), "--concentration", "0.1,0.5")
    rows = fw.json(*words, "--sweep")["results"]
    assert [tuple(row.values())[:3] for row in rows] == [
        (model, d, c) for model in ("free", "lattice-gas") for d in (1, 4) for c in (0.1, 0.5)
    ]
    assert [row["mobility"] is None for row in rows] == 4 * [True] + 4 * [False]
    alone = fw.json(*words, *sets("walkers.model=lattice-gas", "walkers.diffusivity=4"))["results"]
    assert alone[1].items() <= rows[-1].items()
    assert fw(*words, "--sweep").stdout.startswith("walkers.model")
    bad = fw(*words, "--sweep", *sets('sweep."walkers.diffusivity"=[1,-1]'), status=2)
    assert "sweep point 1" in bad.stderr and not bad.stdout
    assert "no such field" in fw(*words, "--sweep", *sets('sweep."fields.f"=[1]'), status=2).stderr
    assert "sweep: is missing" in flux(fw, options=("--sweep",), status=2)[1]


def test_a_point_of_a_flux_sweep_that_fails_leaves_the_others(fw):
    case = fw.case(SLAB + '[constants]\nv = 0\n[sweep]\n"constants.v" = [1000, 0]')
    walkers = rule("dx = v*tick + 0.001*coin()")
    rows, said = flux(fw, walkers, options=("--sweep",), case=case, status=1)
    assert [(row["status"], row["converged"]) for row in rows] == [
        ("failed", False),
        ("complete", True),
    ]
    assert "constants.v = 1000" in said and "balanced" in rows[0]["message"]


@pytest.mark.unsanitized
def test_plots_of_a_flux_sweep_and_of_a_run(fw):
    sweep = ("--sweep", *sets('sweep."constants.force"=[10,20,30]', "sampling.tolerance=0.05"))
    for kind in ("csv", "json"):
        words = ("flux", EXAMPLES / "rule-washboard.toml", "--concentration", 1, f"--{kind}")
        Path(f"table.{kind}").write_text(fw(*words, *sweep).stdout)
        fw("plot", f"table.{kind}", "-o", "figure.svg")
        drawn = Path("figure.svg").read_text()
        assert all(f">{text}<" in drawn for text in ("constants.force", "velocity", "diffusivity"))
    Path("table.csv").write_text("a,b\n1,2\n")
    assert "not the output of fluxwalk flux" in fw("plot", "table.csv", status=2).stderr

    fw.example("rule-steps", "sampling.tolerance=0.05")
    fw("plot", "out.h5", "-o", "figure.svg")
    assert "measured response" in Path("figure.svg").read_text()
