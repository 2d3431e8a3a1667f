"""Molecules in flight, against exact answers. tests/validation has the dearer comparisons."""

import numpy as np
import pytest
from pore_answers import SPHERE_DIFFUSIVITIES, assert_agrees, periodic_spheres, save, tube
from program import sets
from pytest import approx

GAS = """\
[grid]
cells = [10]
length = [1e-5]

[time]
steady = true

[boundary]
x_min = { value = 1 }
x_max = { value = 0 }

[sampling]
tolerance = 0.03

[walkers]
model = "porous"
image = "image.tif"
phases = { 1 = 1 }
voxel = 5e-9
"""


def fly(fw, array, path, *options):
    return fw.json("tortuosity", save(array), "--phase", 1, "--mean-free-path", path, *options)[
        "results"
    ]


@pytest.mark.unsanitized
@pytest.mark.parametrize("path", ["inf", "0.07"])
def test_overlapping_spheres(fw, path):
    rows = fly(fw, periodic_spheres(64), path, "--periodic", "--voxel", 1 / 64)
    mean = np.mean([row["diffusivity_over_speed"] for row in rows])
    assert mean == approx(SPHERE_DIFFUSIVITIES[path], rel=0.05)
    assert all(row["converged"] for row in rows)
    relative = None if path == "inf" else approx(3 * rows[0]["diffusivity_over_speed"] / 0.07)
    assert rows[0]["relative_diffusivity"] == relative


@pytest.mark.unsanitized
def test_knudsen_flow_in_a_tube(fw):
    # D = speed * diameter / 3 along the tube, and the mean chord is the diameter.
    pores = tube(20, 8, diagonal=False)[..., :2]
    diameter = 2 * np.sqrt(pores[..., 0].sum() / np.pi)
    x, y, _ = fly(fw, pores, "inf", "--voxel", 3, "--tolerance", 0.02)
    assert_agrees(x, "diffusivity_over_speed", pores.mean() * diameter, 0.021, bias=0.02)
    assert_agrees(x, "mean_chord", 3 * diameter, bias=0.01)
    assert y["diffusivity_over_speed"] == y["relative_diffusivity"] == 0 and y["converged"]


@pytest.mark.unsanitized
def test_unequal_edges_give_the_same_tube(fw):
    z, y = np.indices((40, 20)) + 0.5
    pores = ((z / 2 - 10.1) ** 2 + (y - 10.2) ** 2 < 64)[..., None].repeat(3, axis=-1)
    row = fly(fw, pores, "inf", "--voxel", "7,1,0.5", "--axis", "x", "--tolerance", 0.02)[0]
    assert_agrees(row, "diffusivity_over_speed", pores.mean() * 16 / 3, 0.021, bias=0.02)


@pytest.mark.parametrize("path", [0.3, 1e4])
def test_open_space_gives_the_open_gas(fw, path):
    for row in fly(fw, np.ones((2, 3), bool), path, "--tolerance", 0.03):
        assert_agrees(row, "relative_diffusivity", 1, 0.031)
        assert row["mean_chord"] is None


@pytest.mark.unsanitized
@pytest.mark.parametrize("path", [2, 60])
def test_a_slit_with_collisions(fw, path):
    # After any scattering a molecule has no mean velocity along the slit, so D is the mean of
    # cos^2 times the length of the flight that is under way: to a wall or a collision.
    slit = np.zeros((14, 2), bool)
    slit[2:12] = True
    cosine = (np.arange(100000) + 0.5) / 100000
    depth = 10 / (path * cosine)
    truth = slit.mean() * path * np.mean((1 - cosine**2) / 2 * (1 + np.expm1(-depth) / depth))
    row = fly(fw, slit, path, "--axis", "x", "--tolerance", 0.015)[0]
    assert_agrees(row, "diffusivity_over_speed", truth, 0.016)
    assert_agrees(row, "mean_chord", 20, 0.016)


@pytest.mark.unsanitized
def test_a_path_far_below_a_voxel_is_extrapolated(fw):
    slit = np.zeros((10, 2), bool)
    slit[2:8] = True
    options = ("--phase", 1, "--mean-free-path", 1e-6, "--axis", "x", "--tolerance", 0.015)
    report = fw.json("tortuosity", save(slit), *options)
    assert_agrees(report["results"][0], "relative_diffusivity", 0.6, 0.016)
    assert report["walker_steps"] < 1e9


@pytest.mark.unsanitized
def test_an_endless_slit_has_no_knudsen_diffusivity(fw):
    slit = np.indices((12, 12, 12))[1:].sum(axis=0) % 12 < 6
    for pores, options, endless in (
        (slit, ["--periodic"], "xyz"),
        (np.indices((9, 3, 4))[0] > 2, [], "xy"),
    ):
        done = fw("tortuosity", save(pores), "--phase", 1, "--mean-free-path", "inf", *options)
        assert "no finite diffusivity" in done.stderr
        for row in fly(fw, pores, "inf", *options):
            assert row["diffusivity_over_speed"] == (None if row["axis"] in endless else 0)
            assert row["converged"] == (row["axis"] not in endless)
    assert "no finite diffusivity" in fw("run", fw.case(GAS + "speed = 400"), status=1).stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("kind", ["between spheres", "slanted, beside a tube"])
def test_a_slit_is_found_among_wider_channels(fw, kind):
    if kind == "between spheres":
        pores = periodic_spheres(24, [[0.5, 0.5, 0.5]], 10 / 24)
    else:
        z, y, _ = np.indices((48, 48, 2))
        pores = ((z + y) % 48 < 3) | ((z - 12) ** 2 + (y - 12) ** 2 < 14**2)
    row = fly(fw, pores, "inf", "--periodic", "--axis", "x", "--tolerance", 0.05)[0]
    assert row["diffusivity_over_speed"] is None and "no finite" in row["message"]


@pytest.mark.unsanitized
def test_a_short_path_round_fibres_meets_rayleigh(fw):
    y, x = np.indices((24, 24)) + 0.5
    pores = (x - 12.1) ** 2 + (y - 11.8) ** 2 > 7**2
    solid = 1 - pores.mean()
    truth = 1 - 2 * solid / (1 + solid - 0.3058 * solid**4)
    row = fly(fw, pores, 1e-5, "--periodic", "--axis", "x", "--tolerance", 0.015)[0]
    assert_agrees(row, "relative_diffusivity", truth, 0.016, bias=0.01)


def test_a_nearly_open_image(fw):
    pores = np.ones((32, 32, 32), bool)
    pores[5, 6, 7] = False
    for row in fly(fw, pores, 1, "--tolerance", 0.1):
        assert_agrees(row, "relative_diffusivity", 1, 0.11)


def test_a_coarse_image_is_warned_of(fw):
    pores = np.random.default_rng(1).random((6, 6, 6)) < 0.6
    options = ("--phase", 1, "--mean-free-path", 1, "--tolerance", 0.3)
    assert "Use a finer image" in fw("tortuosity", save(pores), *options).stderr
    # The blur narrows a thin tube, whose chord alone would pass.
    for radius, is_coarse in ((4, True), (7, False)):
        done = fw("tortuosity", save(tube(18, radius, diagonal=False)[..., :2]), *options)
        assert ("Use a finer image" in done.stderr) == is_coarse


@pytest.mark.unsanitized
def test_a_run_with_gas(fw):
    pores = periodic_spheres(16, [[0, 0, 0], [0.5, 0.5, 0.5], [0.5, 0.1, 0.2]], 0.38)
    for path, keys in (
        ("inf", "speed = 400"),
        ("inf", "speed = '400 + 0*x'\nmean_free_path = inf"),
        (6e-8, "speed = 400\nmean_free_path = 6e-8"),
        (6e-8, "diffusivity = 8e-6\nmean_free_path = 6e-8"),
    ):
        row = fly(fw, pores, path, "--voxel", 5e-9, "--axis", "x", "--tolerance", 0.03)[0]
        result = fw.run(fw.case(GAS + keys))
        flow, error = result["inflow_x_min"][-1], result["inflow_x_min_error"][-1]
        assert flow == approx(
            400 * row["diffusivity_over_speed"] / 1e-5, abs=4 * np.sqrt(2) * error
        )
        assert 0.008 < error / flow < 0.06
        assert result["porosity"] == approx(row["connected_porosity"])
        # What it has recorded can be run again.
        assert fw("check", fw.case(result["attrs"]["parameters"])).returncode == 0
    assert (
        "voxel is not given"
        in fw("check", fw.case(GAS.replace("voxel = 5e-9", "speed = 1"))).stderr
    )


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        (["speed=1", "diffusivity=1"], "contradicts speed"),
        (["diffusivity=1", "mean_free_path=inf"], "give speed"),
        (["mean_free_path=1e-8"], "walkers.diffusivity: is missing"),
        (["speed=1", "mean_free_path=0"], "out of range"),
        (["speed=1", "method=grid"], "no finite differences"),
        (["speed=1", "graded=true"], "from one reservoir"),
        (["speed=1", "phases={1=0.5}"], "only in open pores"),
    ],
)
def test_keys_that_do_not_go_together(fw, settings, reason):
    save(np.ones((4, 4), bool))
    settings = sets(*(f"walkers.{setting}" for setting in settings))
    assert reason in fw("check", fw.case(GAS), *settings, status=2).stderr
