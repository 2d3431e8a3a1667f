"""Every example, against the answer in its header."""

import numpy as np
import pytest
from example_answers import permeation_with_traps, through_pages, two_layers
from numpy import pi
from program import EXAMPLES, assert_conserved
from pytest import approx


def deviation(result, exact):
    return np.abs(result["concentration"] - exact(result["x"], result["time"][:, None])).max()


def cosine(x, t):
    return 1 + 0.5 * np.exp(-(pi**2) * t) * np.cos(pi * x)


def assert_within_errors(result, name, answers, allowance=0):
    """In each frame after the first. `allowance` is a share of the answers' size."""
    error = np.hypot(result[f"{name}_error"], result[f"{name}_grid_error"])[1:]
    assert (abs(result[name][1:] - answers) <= 3 * error + allowance * abs(answers).max()).all()


def test_every_example_is_tested():
    tested = {name[5:].replace("_", "-") for name in globals() if name.startswith("test_")}
    assert {path.stem for path in EXAMPLES.glob("*.toml")} <= tested


def test_single_box(fw):
    state = ("--concentration", 2.165503, "--gradient", 1.493844)
    (row,) = fw.json("flux", EXAMPLES / "single-box.toml", *state)["results"]
    assert row["flux"] == approx(-2.987688e-8, abs=3 * row["flux_error"])
    assert row["diffusivity"] == approx(2e-8, abs=3 * row["diffusivity_error"])
    assert row["converged"] and 0 < row["diffusivity_error"] <= 2.02e-10


def test_decay(fw):
    result = fw.example("decay")
    assert deviation(result, cosine) < 1.5e-3
    assert result["amount"] == approx(1, abs=1e-12)
    assert list(result["time"]) == [0, 0.01, 0.02, 0.03, 0.04, 0.05]


@pytest.mark.unsanitized
def test_analog(fw):
    result = fw.example("analog")
    assert deviation(result, cosine) < 0.07
    assert 0.005 < result["concentration_error"][1:].mean() < 0.02
    assert result["amount"] == approx(1, abs=1e-12)


def test_drift(fw):
    def wave(x, t):
        return 0.5 + 0.3 * np.exp(-4 * pi**2 * t) * np.sin(2 * pi * (x - 5 * t))

    result = fw.example("drift")
    assert deviation(result, wave) < 1.5e-3
    assert (result["flux_x"][:, 0] == result["flux_x"][:, -1]).all()
    assert (result["inflow_x_min"] == result["flux_x"][:, 0]).all()


@pytest.mark.unsanitized
def test_vacuum(fw):
    result = fw.example("vacuum")
    field = result["concentration"]
    assert field.min() >= 0
    assert result["amount"] == approx(0.0625, rel=1e-12, abs=0)
    for offsets in (result["x"] - 0.75, result["y"][:, None] - 0.5):
        variance = (field * offsets**2).sum((1, 2)) / field.sum((1, 2))
        assert variance[1:] - variance[0] == approx(2 * result["time"][1:], rel=0.02)


@pytest.mark.unsanitized
def test_brick(fw):
    result = fw.example("brick")
    factors = np.exp(-(pi**2) * (1 / 4 + 4 / 9 + 1) * result["time"])
    field = result["concentration"]
    assert np.abs(field - np.multiply.outer(factors, field[0])).max() < 8e-3
    assert_conserved(result)


@pytest.mark.unsanitized
def test_permeation(fw):
    result = fw.example("permeation")
    assert result["inflow_x_max"][-1] == approx(-8.077e6, rel=0.01)
    slope, offset = np.polyfit(result["time"][-10:], result["entered_x_max"][-10:], 1)
    assert -offset / slope == approx(8.189, rel=0.01)
    assert_conserved(result)


def test_two_layers(fw):
    result = fw.example("two-layers")
    assert result["inflow_x_min"] == approx([1 / 6], rel=0.01)
    assert "thickness of 0.5" in result["attrs"]["stderr"]


def test_sphere(fw):
    result = fw.example("sphere")
    assert result["time"][-1] == approx(4833, rel=0.002)
    assert result["surface_x_max"][-1] == approx(50000, rel=1e-6)
    assert (result["attrs"]["stopped"], result["attrs"]["status"]) == (1, "complete")
    assert list(result["time"][:-1]) == list(range(0, 4801, 600))
    assert_conserved(result)


def test_reaction_sweep(fw):
    assert fw.example("reaction-sweep")["inflow_x_min"] == approx([2 * np.tanh(2)], rel=0.02)


def test_crowded_steady(fw):
    result = fw.example("crowded-steady")
    assert result["inflow_x_min"] == approx([2.314806], rel=0.015)
    profile = np.interp([0.25, 0.5, 0.75], result["x"], result["concentration"][0])
    assert profile == approx([0.727561, 0.569797, 0.392697], abs=0.005)


def test_crowded_front(fw):
    result = fw.example("crowded-front")
    assert deviation(result, lambda x, t: 0.6 + 0.3 * np.tanh(12 * (x - 1.2 + 8 * t))) < 0.01


@pytest.mark.unsanitized
def test_separator(fw):
    diffusivity, porosity = through_pages(EXAMPLES / "spheres.tif")
    assert (diffusivity, porosity) == approx((0.23623, 0.44854), abs=1e-5)
    result = fw.example("separator", "sampling.tolerance=0.004", "sampling.replicas=16")
    # The unit of time is layer^2 / liquid, and that of the flow 1000 * liquid / layer.
    flows = 1e-2 * np.array(
        [two_layers(t / 2.5, diffusivity, porosity) for t in result["time"][1:]]
    )
    assert flows[-1] == approx([1.9376e-3, 1.8349e-3], abs=1e-7)
    assert_within_errors(result, "inflow_x_min", flows[:, 0])
    assert_within_errors(result, "inflow_x_max", -flows[:, 1])
    assert -result["inflow_x_max"][-1] == approx(flows[-1, 1], rel=0.01)
    assert result["porosity"] == approx([porosity] * 30 + [1] * 30)
    assert_conserved(result)


@pytest.mark.unsanitized
def test_intercalation(fw):
    result = fw.example("intercalation")
    assert result["attrs"]["stopped"] == 1
    assert result["surface_x_max"][-1] == approx(49950, rel=1e-5)
    # The surface leads the mean by flux * radius / (5 D), where D is about 12.5e-15.
    assert 49950 - result["concentration_mean"][-1] == approx(2400, rel=0.05)
    assert_conserved(result)


@pytest.mark.unsanitized
def test_trapped_permeation(fw):
    result = fw.example("trapped-permeation", "sampling.replicas=16")
    # The unit of time is length^2 / diffusivity, and that of the flow sites * diffusivity / length.
    outflow = 1e24 * permeation_with_traps(result["time"] / 10, 0.02, fraction=0.01, depth=6)
    assert outflow[[8, 20]] == approx([7.151e21, 1.160e22], rel=1e-3)
    assert_within_errors(result, "inflow_x_max", -outflow[1:], allowance=0.01)
    assert -result["inflow_x_max"][-1] == approx(outflow[-1], rel=0.015)
    assert_conserved(result)
