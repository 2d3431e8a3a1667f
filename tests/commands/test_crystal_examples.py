"""The examples of crystals, against the answers in their headers."""

import re
from pathlib import Path

import numpy as np
import pytest
from program import EXAMPLES, assert_conserved, sets
from pytest import approx
from scipy import integrate, optimize, special

pytestmark = pytest.mark.unsanitized


def measure(fw, name, concentrations, *settings, options=()):
    words = [word for one in concentrations.split() for word in ("--concentration", one)]
    case = EXAMPLES / f"crystal-{name}.toml"
    rows = fw.json("flux", case, *words, *sets(*settings), *options)["results"]
    assert all(row["converged"] for row in rows)
    return rows


def assert_meets(row, share, errors=0, **answers):
    for name, answer in answers.items():
        allowed = share * answer + errors * row[f"{name}_error"]
        assert row[name] == approx(answer, abs=allowed), name


def test_crystal_cubic(fw):
    (row,) = measure(fw, "cubic", "0.5")
    assert_meets(row, 0.005, 3, diffusivity=7.116, mobility=0.956, chemical_potential=1.5)
    assert row["diffusivity_error"] <= 0.01 * row["diffusivity"]
    assert row["diffusivity"] == approx(row["thermodynamic_factor"] * row["jump_diffusivity"])
    assert row["haven_ratio"] == approx(row["tracer_diffusivity"] / row["jump_diffusivity"])
    assert row["flux"] == -row["diffusivity"] == -row["diffusivity_x"]

    finer = "sampling.tolerance=0.006"
    (row,) = measure(fw, "cubic", "0.5", "walkers.hop.0.law=metropolis", finer)
    assert_meets(row, 0.02, mobility=0.189, diffusivity=1.41, correlation_factor=0.833)

    half, full = measure(fw, "cubic", "0.5,1", "walkers.pair.0.energy=0", finer)
    assert_meets(half, 0.001, 3, correlation_factor=0.844, diffusivity=1)
    assert_meets(full, 0, 3, correlation_factor=0.65311)
    assert full["mobility"] == full["tracer_diffusivity"] == 0
    assert full["chemical_potential"] is None


def test_crystal_garnet(fw):
    (row,) = measure(fw, "garnet", "0.5")
    assert_meets(row, 0.03, occupancy_T=0.897, occupancy_O=0.3014)
    assert_meets(row, 0.03, correlation_factor=0.350, tracer_diffusivity=0.0386)
    assert_meets(row, 0.05, haven_ratio=0.561)
    (row,) = measure(fw, "garnet", "0.77778", "constants.octahedral=0")
    assert_meets(row, 0.03, correlation_factor=0.383, haven_ratio=0.383)


def test_crystal_glass(fw):
    (row,) = measure(fw, "glass", "0")
    assert_meets(row, 1e-6, diffusivity=np.exp(-(1.5**2) / 2))
    (row,) = measure(fw, "glass", "0", "constants.spread=0", "constants.rough=1")
    assert_meets(row, 0.01, 3, diffusivity=1.156)
    assert 0 < row["diffusivity_error"] <= 0.012


@pytest.mark.parametrize(
    ("axis", "flicker", "answer"),
    [("z", 10, 0.289855), ("x", 10, 1 / 3), ("z", 1e6, 1 / 3), ("x", 1e6, 1 / 3)],
)
def test_crystal_hcp(fw, axis, flicker, answer):
    settings = (f"constants.flicker={flicker}", "sampling.tolerance=0.03")
    lone, crowded = measure(fw, "hcp", "0,0.3", *settings, options=("--axis", axis))
    assert [lone["diffusivity"], crowded["diffusivity"]] == approx([answer, answer], rel=2e-6)
    assert crowded["flicker_slowed"] == (flicker > 1000)
    if axis == "z":
        # Each cell has 12 bonds that rise by 1/8 or 3/8 of it, and 2 that rise by 1/4.
        uncorrelated = 0.7 * (8 / 3) * (12 / 64 + 2 * flicker / 16) / 6
        ratio = crowded["tracer_diffusivity"] / crowded["correlation_factor"]
        assert ratio == approx(uncorrelated)


def test_crystal_mixture(fw):
    (row,) = measure(fw, "mixture", "A=0.4 B=0.4")
    assert_meets(row, 0.04, tracer_diffusivity_A=0.104, tracer_diffusivity_B=0.0171)
    assert_meets(row, 0.04, onsager_A_A=0.0580, onsager_B_B=0.0078)
    assert row["onsager_A_B"] == approx(0.0021, abs=3 * np.hypot(1e-4, row["onsager_A_B_error"]))
    error = row["onsager_A_A_error"] + 10 * row["onsager_A_B_error"]
    assert row["onsager_A_A"] + 10 * row["onsager_A_B"] == approx(0.08, abs=2 * error)
    assert row["chemical_potential_A"] == approx(np.log(2))


def test_crystal_hydrogen(fw):
    rows = measure(fw, "hydrogen", "0", options=("--sweep",))
    assert len(rows) == 24
    for row in rows:
        coldness = row["constants.inverse_temperature"] / 8.617e-2
        free = 2.866e-10**2 * 2e13 * np.exp(-0.088 * coldness) / 12
        trapping = 1 + row["constants.traps"] * np.expm1(0.3 * coldness)
        assert_meets(row, 1e-6, 3, diffusivity=free / trapping)
        assert row["diffusivity_error"] <= 0.01 * row["diffusivity"]


def test_plots_of_an_arrhenius_sweep_and_of_a_mixture(fw):
    def labels(name, *words):
        case = EXAMPLES / f"crystal-{name}.toml"
        Path("table.csv").write_text(fw("flux", case, *words, "--csv").stdout)
        fw("plot", "table.csv", "-o", "figure.svg")
        return set(re.findall(">([a-z][^<>]*)<", Path("figure.svg").read_text()))

    drawn = labels("hydrogen", "--concentration=0", "--sweep")
    assert {"constants.inverse_temperature", "diffusivity"} <= drawn
    assert not {"tracer_diffusivity", "haven_ratio"} & drawn
    amounts = ("--concentration=A=0.1,0.2", "--concentration=B=0.1", "--set=sampling.tolerance=0.2")
    assert {"concentration_A", "onsager_A_B"} <= labels("mixture", *amounts)


def test_crystal_desorption(fw):
    """Against mean-field theory, which the hops' memory lowers by a percent or two."""
    result = fw.example("crystal-desorption", "sampling.tolerance=0.05", "time.frames=20")
    assert_conserved(result)
    assert result["amount"][-1] < 1e-3 * result["amount"][0]
    nodes, weights = special.roots_hermitenorm(200)
    potentials = np.linspace(-60, 3, 1500)
    width = 1e-5 / 40

    def rates(time, shares):
        kT = 8.617e-5 * (300 + time)
        isotherm = special.expit(potentials[:, None] - 0.08 * nodes / kT) @ weights / weights.sum()
        mobility = 2.5e-10**2 * 1e13 * np.exp(potentials - 0.6 / kT) * (1 - isotherm) ** 2
        integral = mobility[0] + integrate.cumulative_trapezoid(mobility, potentials, initial=0)
        drive = np.exp(
            np.interp(np.log(np.maximum(shares, 1e-20)), np.log(isotherm), np.log(integral))
        )
        return np.diff([0, *np.diff(drive), -2 * drive[-1]]) / width**2

    times = result["time"][result["amount"] > 1e-3 * result["amount"][0]]
    exact = integrate.solve_ivp(
        rates,
        (0, times[-1]),
        np.full(40, 0.1),
        "LSODA",
        times,
        lband=1,
        uband=1,
        rtol=1e-5,
        atol=1e-9,
    )
    assert len(times) > 5
    lag = result["amount"][: len(times)] - exact.y.mean(0)
    errors = np.hypot(result["amount_error"], result["amount_grid_error"])[: len(times)]
    assert errors.max() < 0.0005
    # The same solution with 2% less mobility keeps up to 0.00055 more.
    assert np.all((-2 * errors - 1e-5 < lag) & (lag < 0.00055 + 2 * errors))


def test_crystal_electrode(fw):
    """The isotherm of so weak a repulsion is near that of mean-field theory."""
    result = fw.example("crystal-electrode", "sampling.tolerance=0.06")
    assert result["concentration_mean"][-1] == approx(1000 + 3 * 9e-6 * 3600 / 5e-6)
    shares = result["closure/concentration"] / 25000
    inside = (shares > 0) & (shares < 1)
    assert inside.sum() >= 6
    for share, potential in zip(
        shares[inside], result["closure/chemical_potential"][inside], strict=True
    ):

        def potentials(deep, share=share):
            shallow = 2 * share - deep
            return (
                special.logit([deep, shallow])
                + np.array([0.04 * shallow - 0.08, 0.04 * deep]) / 0.0257
            )

        ends = (max(0, 2 * share - 1) + 1e-12, min(1, 2 * share) - 1e-12)
        deep = optimize.brentq(lambda deep: np.diff(potentials(deep))[0], *ends)
        assert potential == approx(potentials(deep)[0], abs=0.06)


def test_crystal_garnet_layer(fw):
    result = fw.example("crystal-garnet-layer", "sampling.tolerance=0.06")
    known = np.isfinite(result["closure/chemical_potential"])
    potentials = np.linspace(3, 6, 100)
    mobility = np.exp(
        np.interp(
            potentials,
            result["closure/chemical_potential"][known],
            np.log(result["closure/mobility"][known]),
        )
    )
    inflow = result["inflow_x_min"][-1]
    assert inflow == approx(integrate.trapezoid(mobility, potentials) / 2e-5, rel=0.06)
    assert 0 < result["inflow_x_min_error"][-1] < 0.05 * inflow
