"""Hopping walkers and the grid method, against direct solves that share no code with them."""

import csv
import subprocess
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from pore_answers import (
    Network,
    assert_agrees,
    graded_pores,
    hops_in_a_slit,
    layer_means,
    periodic_spheres,
    save,
)
from pytest import approx

METHODS = ("walk", "grid")


def rows_of(fw, array, *options):
    return fw.json("tortuosity", save(array), *options)["results"]


def assert_tensor(rows, truth, tolerance):
    for a, row in enumerate(rows):
        assert (
            row["converged"]
            and row["relative_diffusivity"] == row[f"relative_diffusivity_{row['axis']}"]
        )
        assert row["percolates"] == (truth[a, a] > 1e-12)
        for b, other in enumerate("xyz"[: len(truth)]):
            value, error = (row[f"relative_diffusivity_{other}{end}"] for end in ("", "_error"))
            assert abs(value - truth[a, b]) <= 4 * error + 1e-12, (rows, truth)
            assert error <= 1.05 * tolerance * np.sqrt(abs(truth[a, a] * truth[b, b])) + 1e-12


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("phases", "xx", "xy"), [(["1", "0=0.1"], 0.342898, -0.161080), (["1"], 0.21875, -0.21875)]
)
def test_laminate(fw, method, phases, xx, xy):
    laminate = np.indices((16, 16)).sum(axis=0) % 16 < 8
    rows = rows_of(fw, laminate, "--periodic", "--method", method, "--phase", *phases)
    assert_tensor(rows, np.array([[xx, xy], [xy, xx]]), 0.01 if method == "walk" else 1e-4)
    assert rows[0]["relative_diffusivity_z"] is None


def random_case(seed):
    """Any small shape, with solid, two phases of any contrast, and unequal edges."""
    random = np.random.default_rng(seed)
    shape = [(2, 9, 7), (1, 11), (13, 1), (5, 1, 6), (6, 7, 2), (12, 17), (9, 8, 11)][seed % 7]
    labels = random.choice(3, shape, p=(solid := random.uniform(0, 0.6), *[(1 - solid) / 2] * 2))
    labels.flat[:2] = 1, 2
    diffusivities = np.array([0, 1, 10.0 ** random.integers(-6, 7)])
    edges = random.choice([0.5, 1, 3], len(shape))
    options = ("--phase", 1, f"2={diffusivities[2]}", "--voxel", ",".join(map(str, edges)))
    return labels.astype("u1"), diffusivities[labels], edges, options


def test_the_grid_meets_a_direct_solve_on_any_image(fw):
    for seed in range(28):
        labels, diffusivity, edges, options = random_case(seed)
        for axis, row in enumerate(rows_of(fw, labels, "--method", "grid", *options)):
            truth = Network(diffusivity, edges).steady(axis)[0]
            assert_agrees(row, "relative_diffusivity", truth, 1e-4, bias=1e-7)
        truth = Network(diffusivity, edges, periodic=True).tensor()
        rows = rows_of(fw, labels, "--method", "grid", "--periodic", *options)
        found = [[row[f"relative_diffusivity_{b}"] for b in "xyz"[: labels.ndim]] for row in rows]
        sizes = np.sqrt(np.abs(np.outer(truth.diagonal(), truth.diagonal())))
        assert (abs(found - truth) <= 1e-4 * sizes + 1e-9 * diffusivity.max()).all(), seed


@pytest.mark.parametrize("slow", [1e-6, 0.01, 1e6])
@pytest.mark.parametrize("tolerance", [1e-4, 1e-7])
def test_the_grid_bounds_its_own_error(fw, slow, tolerance):
    labels = graded_pores((16, 18, 24), 0.35, 0.2, seed=3)
    options = ("--method", "grid", "--tolerance", tolerance, "--phase", 0, f"1={slow}")
    network = Network(np.where(labels, slow, 1))
    for axis, row in enumerate(rows_of(fw, labels, *options)):
        truth = network.steady(axis)[0]
        assert (
            -1e-8 * truth
            < row["relative_diffusivity"] - truth
            < row["relative_diffusivity_error"] + 1e-8 * truth
        )
        assert row["relative_diffusivity_error"] <= tolerance * row["relative_diffusivity"]


def test_periodic_walkers_with_phases_edges_and_separate_clusters(fw):
    labels = np.random.default_rng(4).choice(3, (5, 6, 7), p=(0.3, 0.4, 0.3)).astype("u1")
    options = ("--periodic", "--phase", 1, "2=0.2:0.3", "--voxel", "1,1.5,0.7", "--tolerance", 0.02)
    truth = Network(np.array([0, 1, 0.2])[labels], (1, 1.5, 0.7), periodic=True).tensor()
    assert_tensor(rows_of(fw, labels, *options), truth, 0.02)

    # One channel runs along x and another along y. A third crosses the image along z, but its ends
    # do not meet.
    pores = np.zeros((8, 8, 8), bool)
    pores[1, 1, :] = pores[4:6, :, 3] = pores[:4, 5, 6] = pores[3:, 6, 6] = pores[3, 5:7, 6] = True
    for method in METHODS:
        rows = rows_of(fw, pores, "--phase", 1, "--periodic", "--method", method)
        assert_tensor(rows, np.diag([1, 2, 0]) / 64, 0.01)
    assert rows_of(fw, pores, "--phase", 1, "--method", "grid")[2]["percolates"]


@pytest.mark.unsanitized
def test_a_far_wall_with_a_pinhole_is_not_missed(fw):
    pores = np.ones((12, 40), bool)
    pores[1:, 0] = False
    truth = Network(pores, periodic=True).tensor()[0, 0]
    options = ("--phase", 1, "--periodic", "--axis", "x", "--tolerance", 0.02)
    assert_agrees(rows_of(fw, pores, *options)[0], "relative_diffusivity", truth, 0.021)
    # Walkers that are stopped before they can have met it say so, in their error too.
    row = rows_of(fw, pores, *options, "--max-steps", 5e4)[0]
    assert (
        not row["converged"]
        and abs(row["relative_diffusivity"] - truth) < row["relative_diffusivity_error"]
    )


def test_apparent_diffusivity_in_a_slit(fw):
    slit = np.zeros((3, 3, 9), bool)
    slit[..., 2:7] = True
    times = [40, 1e-7, 0.03, 1, 6, 1]  # in units of the voxel's edge squared
    options = ("--times", ",".join(str(4 * time) for time in times), "--voxel", 2, "--axis", "x,y")
    rows = rows_of(fw, slit, "--phase", 1, *options)
    for time, across, along in zip(times, rows[::2], rows[1::2], strict=True):
        assert across["time"] == approx(4 * time) and across["relative_diffusivity"] == 0
        assert_agrees(across, "apparent_diffusivity", hops_in_a_slit(5, time))
        assert_agrees(along, "apparent_diffusivity", 1)
    slit[..., 3:7] = False
    assert rows_of(fw, slit, "--phase", 1, *options)[0]["apparent_diffusivity"] == 0


@pytest.mark.parametrize("periodic", [False, True])
def test_apparent_diffusivity_with_porous_phases_and_sealed_pores(fw, periodic):
    labels = np.random.default_rng(5).choice(3, (4, 5, 6), p=(0.55, 0.25, 0.2)).astype("u1")
    options = ("--phase", 1, "2=0.3:0.2", "--voxel", "1,2,0.8", "--times", "0.01,2,15")
    rows = rows_of(fw, labels, *options, *["--periodic"] * periodic, "--tolerance", 0.02)
    tiled = labels if periodic else np.pad(labels, [(0, n) for n in labels.shape], "symmetric")
    network = Network(np.array([0, 1, 0.3])[tiled], (1, 2, 0.8), periodic=True)
    for row in rows:
        truth = network.apparent(
            np.array([0, 1, 0.2])[tiled], "xyz".index(row["axis"]), row["time"]
        )
        assert_agrees(row, "apparent_diffusivity", truth, 0.022)


@pytest.mark.unsanitized
def test_one_crack_among_many_narrow_pores_is_not_missed(fw):
    # Walkers in a pore of two voxels have a mean square displacement of 1 / 2.
    pores = np.zeros((6000, 3), bool)
    pores[::2, :2] = pores[0] = True
    share, time = 3 / pores.sum(), 1000
    options = ("--phase", 1, "--periodic", "--axis", "x", "--times", time, "--tolerance", 0.15)
    for seed in range(3):
        row = rows_of(fw, pores, *options, "--seed", seed)[0]
        assert_agrees(row, "apparent_diffusivity", share + (1 - share) / (4 * time), 0.25)


def test_a_time_in_the_wrong_unit_is_foretold(fw):
    options = ("--phase", 1, "--voxel", 1e-6, "--times", 1e-3)
    words = fw.words(("tortuosity", save(np.ones((4, 4), bool)), *options))
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        first_lines = process.stderr.readline() + process.stderr.readline()
        process.kill()
    assert "or more to reach the time" in first_lines


@pytest.mark.unsanitized
def test_the_short_time_law(fw):
    # D(t) = 1 - 4 / (9 sqrt(pi)) (S / V) sqrt(t) + O(t), where S is the smooth surface.
    # For a sphere the next term is + (S / V) t / (6 R).
    side, radius = 96, 30
    pores = periodic_spheres(side, [[0.503, 0.498, 0.501]], radius / side)
    ratio = 4 * np.pi * radius**2 / pores.sum()
    options = ("--phase", 1, "--periodic", "--times", "25,64", "--tolerance", 0.0025)
    for rows in np.reshape(rows_of(fw, pores, *options), (2, 3)):
        time = rows[0]["time"]
        loss = 1 - np.mean([row["apparent_diffusivity"] for row in rows])
        law = ratio * (4 / (9 * np.sqrt(np.pi)) * np.sqrt(time) - time / (6 * radius))
        assert loss == approx(law, abs=3 * 0.0025 / np.sqrt(3) + 0.1 * law) and law > 0.016


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("kind", "solid", "opened"), [("u1", 200, 30), ("u2", 1000, 60000), ("f4", 0, 1)]
)
def test_grey_levels(fw, method, kind, solid, opened):
    shares = np.random.default_rng(6).uniform(-0.01, 1.05, (7, 8, 9))
    grey = (solid + shares * (opened - solid)).astype(kind)
    porosity = np.clip((grey.astype(float) - solid) / (opened - solid), 0, 1)
    rows = rows_of(fw, grey, "--grey", f"{solid}:{opened}:2", "--method", method, "--axis", "y")
    truth = Network(porosity**2).steady(1)[0]
    assert_agrees(rows[0], "relative_diffusivity", truth, bias=1e-5 * (kind == "f4"))
    assert rows[0]["porosity"] == approx(porosity.mean(), rel=1e-5 if kind == "f4" else 1e-12)
    assert rows[0]["effective_tortuosity"] == approx(
        porosity.mean() / rows[0]["relative_diffusivity"], 1e-5
    )


def test_grey_levels_in_a_periodic_image_and_in_time(fw):
    grey = np.random.default_rng(7).integers(0, 256, (9, 8)).astype("u1")
    network = Network((grey / 255) ** 1.5, periodic=True)
    assert_tensor(rows_of(fw, grey, "--grey", "0:255", "--periodic"), network.tensor(), 0.01)
    row = rows_of(fw, grey, "--grey", "0:255", "--periodic", "--times", 3)[0]
    assert_agrees(row, "apparent_diffusivity", network.apparent(grey / 255, 0, 3))


def read_profile():
    with Path("profile.csv").open() as file:
        rows = list(csv.DictReader(file))
    return {
        name: np.array([float(row[name] or "nan") for row in rows]) for name in list(rows[0])[3:-1]
    } | {"converged": np.array([row["converged"] == "true" for row in rows])}


@pytest.mark.parametrize("method", METHODS)
def test_profile(fw, method):
    labels = graded_pores((12, 24, 14), 0.7, 0.7) * np.random.default_rng(8).integers(
        1, 3, (12, 24, 14), "u1"
    )
    options = ("--phase", 1, "2=0.1:0.4", "--voxel", "1,2,1.5", "--axis", "y", "--method", method)
    row = rows_of(fw, labels, *options, "--profile", "profile.csv")[0]
    profile = read_profile()
    porosity = np.array([0, 1, 0.4])[labels]
    field = Network(np.array([0, 1, 0.1])[labels], (1, 2, 1.5)).steady(1)[1]
    assert profile["depth"] == approx(2 * np.arange(24) + 1) and profile["converged"].all()
    assert profile["porosity"] == approx(porosity.mean(axis=(0, 2)))
    assert (
        abs(profile["concentration"] - layer_means(field, 1, porosity))
        < 4 * profile["concentration_error"]
    ).all()
    assert profile["concentration_error"].max() < (0.01 if method == "walk" else 1e-4)
    assert 1 / np.mean(1 / profile["relative_diffusivity"]) == approx(row["relative_diffusivity"])


@pytest.mark.parametrize("method", METHODS)
def test_the_profile_of_layers_gives_their_own_diffusivities(fw, method):
    labels = np.tile(np.repeat([0, 1, 0, 2], [6, 1, 5, 8]), (4, 1)).astype("u1")
    options = ("--phase", 0, "1=0.05", "2=0.5", "--axis", "x", "--method", method)
    rows_of(fw, labels, *options, "--profile", "profile.csv")
    profile = read_profile()
    truth = np.array([1, 0.05, 0.5])[labels[0]]
    assert (
        abs(profile["relative_diffusivity"] - truth) < 4 * profile["relative_diffusivity_error"]
    ).all()
    assert (profile["relative_diffusivity_error"] < 0.15 * truth).all()


def test_a_profile_tells_of_pores_that_walkers_have_missed(fw):
    labels = 1 + (np.random.default_rng(9).random((12, 12, 16)) < 0.4).astype("u1")
    options = ("--phase", "1=1000", "2=1e-6", "--axis", "x", "--profile", "profile.csv")
    assert "have missed up to" in fw("tortuosity", save(labels), *options).stderr
    profile = read_profile()
    field = Network(np.array([0, 1000, 1e-6])[labels]).steady(0)[1]
    assert profile["concentration"] == approx(layer_means(field, 0), abs=0.025)
    assert not profile["converged"].any()


def test_a_profile_that_is_cut_short_says_so(fw):
    options = ("--phase", 1, "--axis", "x", "--profile", "profile.csv", "--max-steps", 1e4)
    rows_of(fw, np.ones((4, 200), bool), *options)
    profile = read_profile()
    assert not profile["converged"].any() and np.isfinite(profile["concentration"]).all()


@pytest.mark.parametrize("periodic", [False, True])
def test_field(fw, periodic):
    pores = graded_pores((8, 10, 12), 0.6, 0.8)
    pores[:, 4] = False
    options = ("--phase", 1, "--method", "grid", "--voxel", "2,3,5", "--field", "field.h5")
    rows = rows_of(fw, pores, *options, *["--periodic"] * periodic)
    with xr.open_dataset("field.h5", engine="h5netcdf") as fields:
        along = fields.sel(axis="z")
        assert (
            fields["concentration"].sel(axis="y").isnull().all()
            and rows[1]["relative_diffusivity"] == 0
        )
        assert along["flux_z"].mean(("x", "y")).values * 8 * 5 == approx(
            [rows[2]["relative_diffusivity"]] * 9, 1e-3
        )
        parts = [
            np.diff(along[f"flux_{name}"], axis=2 - i) / edge
            for i, (name, edge) in enumerate(zip("xyz", (2, 3, 5), strict=True))
        ]
        assert abs(sum(parts)).max() < 1e-3 * abs(parts[2]).max()
        if not periodic:
            truth = Network(pores, (2, 3, 5)).steady(2)[1]
            np.testing.assert_allclose(along["concentration"], truth, atol=1e-4)
