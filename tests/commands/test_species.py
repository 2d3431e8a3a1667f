"""Several species and their reactions, against closed forms and SciPy."""

import numpy as np
import pytest
from numpy import pi
from program import STEADY, assert_conserved, assert_near, assert_same
from pytest import approx
from scipy import integrate, linalg

BASE = """\
[grid]
cells = [40]
length = [1.0]

[time]
end = 0.1
frames = 2

[sampling]
coupling = "tabulated"
tolerance = 0.001
replicas = 4
"""
SHEET = "grid={cells=[24,9],length=[1,1]}"


def moving(diffusivity, more=""):
    return f"{{model='free',diffusivity={diffusivity!r}{more}}}"


def reactions(*pairs):
    tables = (f"{{rate='{rate}',change={{{change}}}}}" for rate, change in pairs)
    return f"reaction=[{','.join(tables)}]"


def solve(fw, *settings, **options):
    return fw.run(fw.case(BASE), *settings, **options)


def test_one_named_species_gives_the_numbers_of_an_unnamed_one(fw):
    sides = "{x_min={value=1},x_max={flux='-c^2'}}"
    named = solve(fw, f"species.H={{walkers={moving('1+H')},boundary={sides},source='-c*H'}}")
    plain = solve(fw, f"walkers={moving('1+c')}", f"boundary={sides}", "source.rate=-c*c")
    for name in (name for name in plain if name != "attrs" and "VTK" not in name):
        folder, _, last = name.rpartition("/")
        own = f"{folder}/H_{last}".lstrip("/")
        assert (named[own if own in named else name] == plain[name]).all()
    assert "concentration" not in named and named["attrs"]["species"] == "H"


@pytest.mark.parametrize("grid", ["grid.cells=[24]", SHEET])
@pytest.mark.parametrize("speed", [1e6, 1e15, 1e30, 1e60])
def test_a_trap_however_fast_slows_diffusion_by_its_share(fw, grid, speed):
    result = solve(
        fw,
        grid,
        f"species.A={{initial='4+2*cos(pi*x)',walkers={moving(1)}}}",
        "species.B={}",
        reactions((f"{speed}*(3*A-B)", "A=-1,B=1")),
        "time.end=0.3",
    )
    wave = np.exp(-(pi**2) / 4 * result["time"][1:, None]) * np.cos(pi * result["x"])
    exact = (1 + wave / 2)[:, None] if "y" in result else 1 + wave / 2
    assert_near(result, "A_concentration", exact, most=0.002)
    assert_near(result, "B_concentration", 3 * exact, most=0.002)
    assert result["A_amount"] + result["B_amount"] == approx(4, rel=1e-13)
    assert_conserved(result)
    assert result["attrs"]["time_steps"] < 100


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("grid", ["grid.cells=[4]", "grid={cells=[9,8],length=[1,1]}"])
def test_a_slow_trap_keeps_its_pace_beside_an_instant_one(fw, grid, order):
    # A and B are always equal, so their sum falls at the rate 5 into C.
    pairs = [("1e28*(A-B)", "A=-1,B=1"), ("10*A", "A=-1,C=1"), ("1e12*(C-3*D)", "C=-1,D=1")]
    result = solve(
        fw,
        grid,
        f"species={{A={{initial=2,walkers={moving(1)}}},B={{}},C={{walkers={moving(2)}}},D={{}}}}",
        reactions(*pairs[::order]),
    )
    left = np.exp(-5 * result["time"][1:])
    assert_near(result, "B_amount", left, most=0.002)
    assert_near(result, "D_amount", (1 - left) / 2, most=0.002)
    assert sum(result[f"{name}_amount"] for name in "ABCD") == approx(2, rel=1e-13)


def test_a_fast_reaction_within_one_layer(fw):
    # Beyond x = 0.5 the trap holds as much again, so in the end A is 1/(1 + 0.5).
    result = solve(
        fw,
        f"species={{A={{initial=1,walkers={moving(1)}}},B={{}}}}",
        reactions(("1e25*(x>0.5)*(A-B)", "A=-1,B=1")),
        "time.end=20",
    )
    assert result["A_concentration"][-1] == approx(2 / 3, rel=1e-9)


def test_robertsons_kinetics(fw):
    def rates(_, y):
        steps = np.array([0.04 * y[0], 3e7 * y[1] ** 2, 1e4 * y[1] * y[2]])
        return [steps[2] - steps[0], steps[0] - steps[1] - steps[2], steps[1]]

    times = np.logspace(-4, 8, 13)
    exact = integrate.solve_ivp(rates, (0, 1e8), [1, 0, 0], "Radau", times, rtol=1e-10, atol=1e-22)
    result = solve(
        fw,
        "grid.cells=[1]",
        "time={times={from=1e-4,to=1e8,count=13,spacing='log'},tolerance=1e-4}",
        "species={A={initial=1},B={},C={}}",
        reactions(("0.04*A", "A=-1,B=1"), ("3e7*B^2", "B=-1,C=1"), ("1e4*B*C", "B=-1,A=1")),
    )
    for name, values in zip("ABC", exact.y, strict=True):
        assert result[f"{name}_amount"][1:] == approx(values, rel=0.003, abs=0)
    assert sum(result[f"{name}_amount"] for name in "ABC") == approx(1, rel=1e-13)


@pytest.mark.parametrize("grid", ["grid.cells=[24]", SHEET])
def test_a_trace_has_its_own_accuracy(fw, grid):
    # R lives for 1e-20, and a share of 1e-25 of it becomes P.
    result = solve(
        fw,
        grid,
        f"species={{A={{initial='1+cos(pi*x)/2',walkers={moving(1)}}},R={{}},P={{}},Q={{}}}}",
        reactions(("3*A", "A=-1,R=1"), ("1e20*R", "R=-1,Q=1"), ("1e-5*R", "R=-1,P=1")),
    )
    left = np.exp(-3 * result["time"][1:])
    assert_near(result, "R_amount", 3e-20 * left, most=0.002)
    assert_near(result, "P_amount", 1e-25 * (1 - left), most=0.002)
    assert_conserved(result)


@pytest.mark.parametrize("seed", range(12))
def test_random_networks_keep_their_mass_and_stay_positive(fw, seed):
    chance = np.random.default_rng(seed)
    names = "ABCDE"[: chance.integers(3, 6)]
    mass = dict(zip(names, chance.integers(1, 4, len(names)), strict=True))
    pairs = []
    for _ in range(chance.integers(1, 5)):
        a, b, c = chance.choice(list(names), 3, replace=False)
        speed, back = 10 ** chance.uniform(-1, 18), chance.choice([0, chance.uniform(0.1, 3)])
        if mass[a] + mass[b] > 2 * mass[c]:
            speed = min(speed, 100)  # A chain that branches would explode from a trace.
        change = f"{a}=-1,{b}=-1,{c}='{mass[a] + mass[b]}/{mass[c]}'"
        pairs.append((f"{speed}*({a}*{b}-{back}*{c})", change))
    species = [
        f"species.{name}={{initial='{chance.uniform():.2f}*(x{chance.choice(['<', '>'])}0.5)'"
        + (f",walkers={moving(chance.uniform(0.1, 2))}}}" if chance.uniform() < 0.7 else "}")
        for name in names
    ]
    grid = "grid={cells=[8,6],length=[1,1]}" if seed % 3 == 0 else "grid.cells=[16]"
    result = solve(fw, grid, *species, reactions(*pairs), "time.tolerance=0.01")
    total = sum(mass[name] * result[f"{name}_amount"] for name in names)
    assert total == approx(total[0], rel=1e-12)
    assert min(result[f"{name}_concentration"].min() for name in names) >= 0
    assert np.isfinite(result["A_amount_grid_error"]).all()


@pytest.mark.parametrize("scheme", ["implicit", "explicit"])
def test_a_chain_of_decays_with_porosity(fw, scheme):
    # Rates are per total volume, so a porosity of a half makes A fall twice as fast.
    result = solve(
        fw,
        f"species.A={{initial=1,walkers={moving(0.1, ',porosity=0.5')}}}",
        "species.B={source='-7*c'}",
        reactions(("2*A", "A=-1,B=2")),
        f"time.scheme={scheme}",
    )
    exact = np.array([linalg.expm(np.array([[-4, 0], [4, -7]]) * t)[:, 0] for t in result["time"]])
    assert_near(result, "A_concentration_mean", exact[1:, 0])
    assert_near(result, "B_concentration_mean", exact[1:, 1])
    assert_conserved(result)


def test_a_reaction_that_switches_off_takes_just_what_is_there(fw):
    result = solve(fw, "species={A={initial='x'},B={}}", reactions(("5*(A>0)", "A=-1,B=1")))
    assert result["A_concentration"][-1] == approx(np.maximum(result["x"] - 0.5, 0), abs=1e-3)
    assert_conserved(result)


def test_a_reaction_thinner_than_a_cell_keeps_its_integral(fw):
    result = solve(
        fw, "species={A={initial=1},B={}}", reactions(("A*(abs(x-0.31)<1e-5)/2e-5/100", "B=1"))
    )
    assert result["B_amount"][-1] == approx(1e-3, rel=1e-6)
    assert "reaction.0.rate is averaged" in result["attrs"]["stderr"]


def test_a_diffusivity_that_another_species_sets(fw):
    # B is steady at 1 + 3 x, so A meets the resistance ln(4)/3.
    result = solve(
        fw,
        STEADY,
        f"species.A={{walkers={moving('B')},boundary={{x_min={{value=1}},x_max={{value=0}}}}}}",
        f"species.B={{walkers={moving(1)},boundary={{x_min={{value=1}},x_max={{value=4}}}}}}",
    )
    assert_near(result, "A_inflow_x_min", 3 / np.log(4), 0, most=0.002)


def test_steady_replicas_follow_their_own_walkers_through_a_huge_trap(fw):
    result = solve(
        fw,
        STEADY,
        "sampling={coupling='tabulated',tolerance=0.02,replicas=16}",
        f"species.A={{walkers={moving(1)},boundary={{x_min={{value=1}},x_max={{transfer=1}}}}}}",
        "species.B={}",
        reactions(("1e12*A-B", "A=-1,B=1")),
    )
    measured = result["closure/A_diffusivity_replicas"][0]
    assert result["replicas/A_surface_x_max"][:, 0] == approx(measured / (1 + measured), rel=1e-6)


def test_a_closed_steady_state_keeps_the_sum(fw):
    result = solve(
        fw,
        STEADY,
        f"species={{A={{initial='6*x',walkers={moving(1)}}},B={{walkers={moving(0.1)}}}}}",
        reactions(("1e20*(A^2-B)", "A=-2,B=1")),
    )
    assert result["A_concentration"] == approx(1, rel=1e-8)
    assert result["B_concentration"] == approx(1, rel=1e-8)


@pytest.mark.unsanitized
@pytest.mark.parametrize("rate", ["A", "1e-9*A", "1e12*A", "A*(x>0.9)"])
@pytest.mark.parametrize("grid", ["grid.cells=[24]", SHEET])
def test_a_closed_steady_state_turns_all_into_the_product(fw, grid, rate):
    result = solve(
        fw,
        STEADY,
        grid,
        f"species={{A={{initial='6*x',walkers={moving(1)}}},B={{walkers={moving(0.1)}}}}}",
        reactions((rate, "A=-1,B=1")),
    )
    assert result["A_amount"] < 1e-8
    assert result["B_concentration"] == approx(3, rel=1e-7)


@pytest.mark.parametrize("slow", [1e-3, 1e-9])
@pytest.mark.parametrize("supply", ["side", "source"])
def test_a_fast_reaction_does_not_hide_a_slow_supply_from_a_steady_solve(fw, supply, slow):
    supplies = {
        "side": f"species.A.boundary.x_min={{transfer={slow},ambient=2}}",
        "source": f"species.A.source={slow}*(2-c)",
    }
    result = solve(
        fw,
        STEADY,
        f"species={{A={{initial=1,walkers={moving(1)}}},B={{initial=1}}}}",
        supplies[supply],
        reactions(("1e9*(A-B)", "A=-1,B=1")),
    )
    assert result["B_concentration"] == approx(2, rel=1e-6)


def test_a_reaction_that_balances_over_a_closed_domain_has_a_steady_state(fw):
    # At the cells' centres this rate would not quite add up to nothing.
    result = solve(
        fw,
        STEADY,
        f"species={{A={{initial=1,walkers={moving(1)}}},B={{initial=1,walkers={moving(2)}}}}}",
        reactions(("x^2-1/3", "A=-1,B=1")),
    )
    x = result["x"]
    assert_near(result, "A_concentration", 1 + x**4 / 12 - x**2 / 6 + 7 / 180, 0, most=0.002)


@pytest.mark.unsanitized
def test_second_order_across_species_on_a_graded_sheet(fw):
    # The sources make A = 2 + w and B = 2 - w the solution, for w = e^-t sin(x) cos(y).
    sides = (
        "{{x_min={{value='{0}'}},x_max={{flux='{1}'}},y_min={{value='{0}'}},y_max={{value='{0}'}}}}"
    )
    errors = []
    for count in (17, 33):
        faces = f"{{from=0.5,to=2,count={count},spacing='log'}}"
        result = solve(
            fw,
            f"grid={{x={faces},y={faces}}}",
            "fields={w='exp(-t)*sin(x)*cos(y)',slope='exp(-t)*cos(x)*cos(y)',r='5*(4-w^2)'}",
            f"species.A={{initial='2+w',source='w+r',walkers={moving(1)}}}",
            f"species.B={{initial='2-w',source='-5*w+r',walkers={moving(3)}}}",
            "species.A.boundary=" + sides.format("2+w", "slope+4-w^2-A*B"),
            "species.B.boundary=" + sides.format("2-w", "-3*slope+A+B-4"),
            reactions(("5*A*B", "A=-1,B=-1")),
            "time={end=0.05,frames=1,max_step=0.0025}",
            "sampling.tolerance=1e-4",
            "accuracy.estimate=false",
        )
        wave = np.exp(-0.05) * np.outer(np.cos(result["y"]), np.sin(result["x"]))
        exact = {"A": 2 + wave, "B": 2 - wave}
        errors.append([abs(result[f"{n}_concentration"][-1] - exact[n]).max() for n in "AB"])
    assert np.log2(np.divide(*errors)) == approx([2, 2], abs=0.2)


def test_each_species_has_walkers_of_its_own(fw):
    same = f"{{initial='x',walkers={moving(1)}}}"
    result = solve(fw, f"species={{A={same},B={same}}}", "sampling.tolerance=0.02")
    replicas = [result[f"closure/{name}_diffusivity_replicas"] for name in "AB"]
    assert (replicas[0] != replicas[1]).all()


def test_analog_walkers_among_other_species(fw):
    analog = moving(1, ",estimator='analog',step=0.01,count=200,ticks=200")
    result = solve(
        fw,
        "grid.cells=[8]",
        "sampling={replicas=8}",
        f"species={{B={{}},A={{initial='1+cos(pi*x)/2',walkers={analog}}}}}",
        reactions(("3*A", "A=-1,B=1")),
    )
    assert_near(result, "B_amount", 1 - np.exp(-3 * result["time"][1:]))
    wave = 1 + np.exp(-(pi**2) * 0.1) * np.cos(pi * result["x"]) / 2
    assert result["A_concentration"][-1] == approx(np.exp(-0.3) * wave, abs=0.06)


def test_threads_do_not_change_a_bit(fw):
    settings = (
        SHEET,
        f"species.A={{initial='x',walkers={moving(1)},boundary.x_max.flux='-A*B-A_entered_x_max'}}",
        f"species.B={{initial='1+y',walkers={moving('1+A')}}}",
        reactions(("1e12*(A-B/2)", "A=-1,B=1")),
    )
    assert_same(*(solve(fw, *settings, options=("--threads", count)) for count in (1, 3)))
