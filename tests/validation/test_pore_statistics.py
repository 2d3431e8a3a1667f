"""Molecular flight against exact geometry, and the pore methods' errors against many seeds."""

import csv
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from pore_answers import (
    SPHERE_DIFFUSIVITIES,
    Network,
    graded_pores,
    layer_means,
    periodic_spheres,
    save,
    tube,
)
from program import load, sets
from pytest import approx
from test_pore_runs import MEMBRANE


def measure(fw, image, *options):
    rows = fw.json("tortuosity", image, "--phase", 1, "--backend", "auto", *options)["results"]
    assert all(row["converged"] for row in rows)
    return rows


def mean_of(rows, name):
    return np.mean([row[name] for row in rows])


@pytest.mark.parametrize(("side", "allowed"), [(64, 0.05), (128, 0.02), (256, 0.02)])
def test_overlapping_spheres(fw, gpu, side, allowed):
    image = save(periodic_spheres(side))
    for path, truth in SPHERE_DIFFUSIVITIES.items():
        options = ("--periodic", "--voxel", 1 / side, "--tolerance", 0.003)
        rows = measure(fw, image, "--mean-free-path", path, *options)
        found = mean_of(rows, "diffusivity_over_speed")
        chord = rows[0]["mean_chord"]
        print(f"{side} {path}: {found / truth - 1:+.2%}; chord {chord / 0.1081 - 1:+.1%}")
        assert found == approx(truth, rel=allowed)


@pytest.mark.parametrize(("radius", "off"), [(4, 0.1), (6, 0.05), (8, 0.04)])
def test_a_tube_along_a_body_diagonal(fw, gpu, radius, off):
    # The blur narrows a tube, and the first one so much that it is warned of.
    # A tube's diffusivity along its own axis, speed * diameter / 3, is the tensor's trace.
    shares = []
    for diagonal in (False, True):
        pores = tube(6 * radius, radius, diagonal)
        diameter = 2 * np.sqrt(pores.sum() / (np.pi * 6 * radius * np.sqrt(3 if diagonal else 1)))
        rows = measure(
            fw, save(pores), "--periodic", "--mean-free-path", "inf", "--tolerance", 0.003
        )
        shares.append(3 * mean_of(rows, "diffusivity_over_speed") / (pores.mean() * diameter / 3))
    print(f"radius {radius}: axis {shares[0] - 1:+.2%}, diagonal {shares[1] - 1:+.2%}")
    assert shares[1] == approx(shares[0], rel=0.03) and shares == approx([1, 1], rel=off)


def test_a_short_path_tends_to_the_continuum(fw, gpu):
    # The finite differences on voxels are first order in their size, since their walls are stairs.
    hopping = []
    for side in (64, 128, 256):
        image = save(periodic_spheres(side), f"{side}.tif")
        rows = measure(fw, image, "--periodic", "--method", "grid")
        hopping.append(mean_of(rows, "relative_diffusivity"))
    continuum = 2 * hopping[2] - hopping[1]
    assert 2 * hopping[1] - hopping[0] == approx(continuum, rel=0.03)
    print(f"hopping {hopping}, extrapolated {continuum:.4f}")
    options = ("--periodic", "--voxel", 1 / 128, "--tolerance", 0.005)
    for path in (1e-3, 1e-6):
        found = mean_of(
            measure(fw, "128.tif", "--mean-free-path", path, *options), "relative_diffusivity"
        )
        print(f"path {path}: {found:.4f}, {found / continuum - 1:+.2%}")
        assert found == approx(continuum, rel=0.03)


def test_an_extrapolated_path_meets_one_that_is_flown(fw, gpu):
    # The two paths lie to either side of the change of method, at a 32nd of the mean chord.
    image = save(periodic_spheres(32, np.random.default_rng(1).random((60, 3)), 0.15))
    chord = measure(fw, image, "--periodic", "--mean-free-path", "inf")[0]["mean_chord"]
    both = [
        measure(fw, image, "--periodic", "--mean-free-path", chord / share, "--tolerance", 0.003)
        for share in (31, 33)
    ]
    flown, extrapolated = (mean_of(rows, "relative_diffusivity") for rows in both)
    print(f"flown {flown:.5f}, extrapolated {extrapolated:.5f}")
    # The shorter path itself adds about 0.3%.
    assert extrapolated / flown == approx(1.003, abs=3 * 0.003 * np.sqrt(2 / 3))


def over_seeds(work):
    """Of `work(seed)`, which gives values and their errors."""
    cores = len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(cores) as pool:
        return np.moveaxis(np.array(list(pool.map(work, range(200 if cores > 4 else 100)))), 1, 0)


def assert_calibrated(title, values, errors, truth, known_to=0):
    """The root mean square of the true errors, bias and all, over the error bars."""
    bars = np.sqrt(np.mean(errors**2, axis=0))
    ratio = np.sqrt(np.mean((values - truth) ** 2, axis=0)) / bars
    bias = (values.mean(axis=0) - truth) / bars
    print(f"{title}: true error over bar {np.round(ratio, 2)}, bias in bars {np.round(bias, 2)}")
    assert (ratio > 0.7).all() and (ratio < 1.3).all()
    assert (abs(bias) < 0.55 + known_to + 3 / np.sqrt(len(values))).all()


def scatter_of(fw, names, *options):
    def work(seed):
        rows = fw.json("tortuosity", "image.tif", "--seed", seed, "--threads", 1, *options)[
            "results"
        ]
        return [[rows[i][name + end] for i, name in names] for end in ("", "_error")]

    return over_seeds(work)


def pinhole():
    pores = np.ones((8, 16), bool)
    pores[1:, 0] = False
    return pores


def dead_ends():
    pores = np.zeros((24, 8), bool)
    pores[0] = pores[:10, 2] = pores[10:22, :6] = True
    return pores


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.indices((16, 16)).sum(axis=0) % 16 < 8,
        pinhole,
        dead_ends,
        lambda: graded_pores((8, 8, 8), 0.6, 0.6),
    ],
    ids=["laminate", "pinhole", "dead ends", "random"],
)
def test_the_errors_of_a_periodic_tensor(fw, make, request):
    pores = make()
    save(pores)
    names = [(0, "relative_diffusivity_x"), (0, "relative_diffusivity_y")]
    values, errors = scatter_of(
        fw, names, "--phase", 1, "0=0.02", "--periodic", "--tolerance", 0.03
    )
    truth = Network(np.where(pores, 1, 0.02), periodic=True).tensor()[0, :2]
    assert_calibrated(request.node.callspec.id, values, errors, truth)


@pytest.mark.parametrize(
    ("shape", "path"), [("tube", "inf"), ("spheres", "inf"), ("spheres", 2), ("slit", 1e-3)]
)
def test_the_errors_of_a_gas(fw, shape, path):
    images = {
        "tube": tube(12, 4, False)[..., :2],
        "spheres": periodic_spheres(16, np.random.default_rng(2).random((5, 3)), 0.3),
        "slit": np.indices((6, 2))[0] > 1,
    }
    options = ("--phase", 1, "--mean-free-path", path, "--axis", "x")
    # A far tighter measurement walks far longer, and so shows the bias of the walking time.
    precise = measure(fw, save(images[shape]), *options[2:], "--tolerance", 0.004)[0]
    names = ["diffusivity_over_speed", "mean_chord"]
    values, errors = scatter_of(fw, [(0, name) for name in names], *options, "--tolerance", 0.04)
    truth = [precise[name] for name in names]
    assert_calibrated(f"{shape} {path}", values, errors, truth, known_to=0.3)


def test_the_errors_in_time(fw):
    pores = graded_pores((6, 6, 6), 0.6, 0.6)
    save(pores)
    names = [(i, "apparent_diffusivity") for i in range(3)]
    options = (
        "--phase",
        1,
        "--periodic",
        "--axis",
        "x",
        "--times",
        "0.01,1,50",
        "--tolerance",
        0.03,
    )
    truth = [Network(pores, periodic=True).apparent(1.0 * pores, 0, time) for time in (0.01, 1, 50)]
    assert_calibrated("times", *scatter_of(fw, names, *options), truth)


def test_the_errors_of_a_profile_and_a_graded_run(fw):
    pores = graded_pores((12, 12, 24), 0.95, 0.55)
    flow, field = Network(pores).steady(0)
    layers = [3, 12, 20]
    truth = layer_means(field, 0)[layers]
    save(pores)
    case = fw.case(MEMBRANE + "graded = true")

    def profile(seed):
        options = ("--axis", "x", "--profile", f"{seed}.csv", "--seed", seed, "--threads", 1)
        fw("tortuosity", "image.tif", "--phase", 1, *options)
        rows = list(csv.DictReader(Path(f"{seed}.csv").read_text().splitlines()))
        return [[float(rows[i][f"concentration{end}"]) for i in layers] for end in ("", "_error")]

    def run(seed):
        fw(
            "run",
            case,
            "-o",
            f"{seed}.h5",
            "--threads",
            1,
            *sets("grid.cells=24", f"sampling.seed={seed}"),
        )
        result = load(f"{seed}.h5")
        return [
            [result[f"inflow_x_min{end}"][-1], *result[f"concentration{end}"][-1, layers]]
            for end in ("", "_error")
        ]

    assert_calibrated("profile", *over_seeds(profile), truth)
    assert_calibrated("graded run", *over_seeds(run), [flow, *truth])
