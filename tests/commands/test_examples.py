"""Every example, against the answer in its header."""

import numpy as np
import pytest
import test_crystal_examples
import test_rule_examples
import tifffile
from example_answers import permeation_with_traps, through_pages, two_layers
from numpy import pi
from pore_answers import Network, layer_means
from program import EXAMPLES, assert_conserved, assert_near
from pytest import approx
from scipy import ndimage, optimize, special


def deviation(result, exact):
    return np.abs(result["concentration"] - exact(result["x"], result["time"][:, None])).max()


def cosine(x, t):
    return 1 + 0.5 * np.exp(-(pi**2) * t) * np.cos(pi * x)


def assert_within_errors(result, name, answers, allowance=0):
    """In each frame after the first. `allowance` is a share of the answers' size."""
    error = np.hypot(result[f"{name}_error"], result[f"{name}_grid_error"])[1:]
    assert (abs(result[name][1:] - answers) <= 3 * error + allowance * abs(answers).max()).all()


def test_every_example_is_tested():
    names = [*globals(), *vars(test_crystal_examples), *vars(test_rule_examples)]
    tested = {name[5:].replace("_", "-") for name in names if name.startswith("test_")}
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
def test_graded_electrode(fw):
    flow, field = Network(tifffile.imread(EXAMPLES / "graded.tif") == 0).steady(0, iteratively=True)
    profile = 1000 * layer_means(field, 0).reshape(48, 2).mean(axis=1)
    assert (flow, profile[23:25].mean()) == approx((0.13584, 742), rel=0.005)
    result = fw.example("graded-electrode")
    assert result["inflow_x_min"] == approx([2.5e-3 * flow], rel=0.03)
    assert result["concentration"][0] == approx(profile, abs=20)
    assert "warning" not in result["attrs"]["stderr"]


@pytest.mark.unsanitized
def test_fuel_cell_layer(fw):
    case = EXAMPLES / "fuel-cell-layer.toml"
    diffusivity = fw.json("flux", case, "--concentration", 1)["results"][0]["diffusivity"]
    assert diffusivity == approx(1.6e-6, rel=0.06)
    inflow = 7 * np.sqrt(2e4 * diffusivity) * np.tanh(1e-5 * np.sqrt(2e4 / diffusivity))
    assert fw.example("fuel-cell-layer")["inflow_x_min"] == approx([inflow], rel=0.02)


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


@pytest.mark.unsanitized
def test_desorption(fw):
    result = fw.example("desorption")
    held = sum(result[f"{name}_amount"] for name in ("mobile", "shallow", "deep"))
    assert result["time"][1] == 450 and held[1] == approx(9.704e19, rel=0.01)
    outflow = -(result["mobile_inflow_x_min"] + result["mobile_inflow_x_max"])
    assert outflow.max() == approx(4.549e18, rel=0.01)
    assert 293 + 8 * (result["time"][outflow.argmax()] - 450) == approx(431, abs=2)
    assert_conserved(result)


def test_deep_traps(fw):
    result = fw.example("deep-traps")
    assert result["H_inflow_x_max"][-1] == approx(-1e-4, rel=0.01)
    slope, intercept = np.polyfit(result["time"][-10:], result["H_entered_x_max"][-10:], 1)
    assert -intercept / slope == approx(480.08, rel=0.01)
    assert result["H_produced"] == approx(-result["trapped_produced"], rel=1e-13)
    assert_conserved(result)


def test_recombination(fw):
    result = fw.example("recombination")
    assert -result["inflow_x_max"][1:] == approx([1.438e17, 4.964e16, 2.882e16], rel=0.02)
    assert result["inflow_x_max"] == approx(-4e-31 * result["surface_x_max"] ** 2, rel=1e-12)
    assert_conserved(result)


def test_enclosure(fw):
    result = fw.example("enclosure")
    assert result["surface_x_min"][1:] == approx([0.535304, 0.241921, 0.029334], rel=0.01)
    assert_near(result, "surface_x_min", [0.535304, 0.241921, 0.029334])
    assert_conserved(result)


def test_coated_wall(fw):
    result = fw.example("coated-wall")
    assert_near(result, "inflow_x_min", 1e-5 / 3, 0, most=0.002)
    assert_near(result, "probe_middle", 5 / 3, 0, most=0.002)


def test_drive_cycle(fw):
    result = fw.example("drive-cycle")
    assert result["concentration_mean"][-1] == approx(20558, abs=1)
    assert_conserved(result)


def test_reaction_front(fw):
    result = fw.example("reaction-front")
    time, z = result["time"][1:], special.erfinv(1 / 3)
    assert_near(result, "C_amount", 3 * np.sqrt(time / pi) * np.exp(-(z**2)), most=0.003)
    difference = 0.5 - 1.5 * special.erf(result["x"] / (2 * np.sqrt(time[:, None])))
    assert_near(result, "A_concentration", np.maximum(difference, 0), most=0.02)
    assert_near(result, "B_concentration", np.maximum(-difference, 0), most=0.04)
    assert (result["A_concentration"] * result["B_concentration"]).max() < 1e-4
    for name, start in (("A", 2), ("B", 1)):
        assert result[f"{name}_amount"] + result["C_amount"] == approx(start, rel=1e-13)


def test_isotopes(fw):
    result = fw.example("isotopes")
    both = optimize.brentq(lambda s: 3 / (1 + 4 * s) + 0.7 / (0.7 + 4 * s) - s, 0, 4)
    light, heavy = 3 / (1 + 4 * both), 0.7 / (0.7 + 4 * both)
    assert_near(result, "H_surface_x_max", light, 0, most=0.001)
    assert_near(result, "D_surface_x_max", heavy, 0, most=0.001)
    h2, hd, d2 = 2 * light**2, 4 * light * heavy, 2 * heavy**2
    assert_near(result, "H_inflow_x_max", -(2 * h2 + hd), 0, most=0.001)
    assert_near(result, "D_inflow_x_max", -(2 * d2 + hd), 0, most=0.001)


def test_pipe(fw):
    result = fw.example("pipe")
    assert_near(result, "inflow_x_min", 2 * pi * 4e-10 * 2 / np.log(1.5), 0, most=0.001)
    assert_near(result, "probe_halfway", 2 * np.log(1.2) / np.log(1.5), 0, most=0.001)


def test_sieverts(fw):
    result = fw.example("sieverts")
    root = (np.sqrt(73) - 1) / 6
    assert_near(result, "inflow_x_min", 2 * root, 0, most=0.001)
    assert_near(result, "probe_salt", 3 * root**2, 0, most=0.001)
    assert_near(result, "probe_metal", 4 * root, 0, most=0.001)


def test_butler_volmer(fw):
    result = fw.example("butler-volmer")
    biot, full = np.cosh(1), 1 / (1 + np.exp(-2))
    roots = np.array(
        [
            optimize.brentq(
                lambda b: b / np.tan(b) + biot - 1, (n + 1e-6) * pi, (n + 1 - 1e-6) * pi
            )
            for n in range(30)
        ]
    )
    modes = 6 * biot**2 / (roots**2 * (roots**2 + biot * (biot - 1)))
    left = np.exp(-(roots**2) * result["time"][1:, None]) @ modes
    assert_near(result, "concentration_mean", full + (0.05 - full) * left, most=0.002)


@pytest.mark.unsanitized
def test_patterns(fw):
    result = fw.example("patterns")
    spots = result["u_concentration"][-1]
    assert spots.mean() == approx(1, abs=0.002) and spots.max() > 2.5 and spots.min() < 0.3
    peaks = (ndimage.maximum_filter(spots, 5) == spots) & (spots > 2)
    assert 8 < 40 / np.sqrt(peaks.sum()) < 12
    assert_conserved(result)
