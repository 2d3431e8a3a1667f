"""Rules against every walker followed, and their errors against the scatter over seeds."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from program import EXAMPLES, ROOT, sets
from rule_answers import BACTERIA_DIFFUSIVITY, BACTERIA_RESPONSE, quorum_diffusivity

PLAIN_SWIMMERS = os.environ.get("FLUXWALK_PLAIN_SWIMMERS", str(ROOT / "build/tests/plain_swimmers"))
ANY_BACK_END = ("--backend", "auto")

TOLERANCE = "sampling.tolerance=0.002"


@pytest.fixture
def seeds(doctor):
    """A hundred seeds at this tolerance are too much work for a CPU."""
    return range(1, 11 if doctor["cuda_problem"] else 101)


def assert_calibrated(name, values, errors, truth):
    scores = (np.array(values) - truth) / errors
    root = np.sqrt(len(scores))
    offset, scatter = np.mean(values) / truth - 1, np.std(values, ddof=1)
    ratio = scatter / np.sqrt(np.mean(np.square(errors)))
    print(
        f"{name}: bias {offset:+.3%} ± {scatter / abs(truth) / root:.3%}, "
        f"or {scores.mean():+.2f} error bars; scatter {ratio:.2f} error bars; {len(scores)} seeds"
    )
    assert abs(scores.mean()) < 3.5 / root
    assert abs(ratio - 1) < 0.05 + 2.5 / root


FLUXES = {
    "rule-cells": {"diffusivity": 1.84276},
    "rule-washboard": {"velocity": 7.87607, "diffusivity": 1.59121},
    "rule-shear": {"diffusivity": 12.4046},
    "rule-quorum": {"diffusivity": quorum_diffusivity(1)},
    "rule-rods": {"diffusivity_y": 3 * np.sqrt(3) / 4},
    "rule-chemotaxis": {"velocity": 0.02 * BACTERIA_RESPONSE, "diffusivity": BACTERIA_DIFFUSIVITY},
}


@pytest.mark.parametrize("name", FLUXES)
def test_coefficients_over_seeds(fw, seeds, name):
    sweep = f'sweep={{"sampling.seed"={list(seeds)}}}'
    words = ("flux", EXAMPLES / f"{name}.toml", "--concentration", 1, "--sweep", *ANY_BACK_END)
    rows = fw.json(*words, *sets(TOLERANCE, sweep))["results"]
    assert all(row["converged"] for row in rows)
    for column, truth in FLUXES[name].items():
        values, errors = ([row[column + suffix] for row in rows] for suffix in ("", "_error"))
        assert_calibrated(f"{name} {column}", values, errors, truth)


@pytest.mark.parametrize(("coupling", "cells"), [("tabulated", 100), ("concurrent", 4)])
def test_a_run_over_seeds(fw, seeds, coupling, cells):
    """The flux between reservoirs, with the exact D = K speed^2 and c ~ speed^-POWER at rest."""
    correlation = np.exp(-0.1)
    power, k = 2 / (1 + correlation), 0.1 * (1 + correlation) / (4 * (1 - correlation))
    top = 3 if coupling == "tabulated" else 1.1
    truth = k * (top - 1) / 1000 * (power - 1) / (top ** (power - 1) - 1)
    settings = sets(
        TOLERANCE,
        f"fields.speed=1+{top - 1}*x/1000",
        f"grid.cells={cells}",
        "boundary={x_min={value=1},x_max={value=0}}",
        f"sampling.coupling={coupling}",
        "sampling.replicas=32",
        f'sweep={{"sampling.seed"={list(seeds)}}}',
    )
    fw("sweep", EXAMPLES / "rule-swimmers.toml", *settings, "-o", "folder", *ANY_BACK_END)
    table = np.genfromtxt("folder/sweep.csv", delimiter=",", names=True)
    assert_calibrated(coupling, table["inflow_x_min"], table["inflow_x_min_error"], truth)


def test_swimmers_gather_as_when_every_one_is_followed(fw):
    length, end, bins, swimmers, copies = 400, 1000, 20, 100_000, 4

    def follow(seed):
        words = [PLAIN_SWIMMERS, length, 10 * end, swimmers, bins, seed]
        return np.array(subprocess.check_output([str(word) for word in words]).split(), float)

    began = time.monotonic()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        counts = sum(pool.map(follow, range(copies)))
    plain_seconds = time.monotonic() - began
    followed, noise = counts / counts.mean(), np.sqrt(counts) / counts.mean()

    began = time.monotonic()
    result = fw.example(
        "rule-swimmers",
        f"fields.speed=2+sin(2*pi*x/{length})",
        f"grid={{cells=[{4 * bins}],length=[{length}]}}",
        f"time={{end={end},frames=1}}",
        "boundary.x=periodic",
        "sampling={coupling='tabulated',tolerance=0.01}",
    )
    seconds = time.monotonic() - began
    solved, error, grid_error = (
        result[f"concentration{suffix}"][1].reshape(bins, -1).mean(1)
        for suffix in ("", "_error", "_grid_error")
    )
    scores = (solved - followed) / np.sqrt(noise**2 + error**2 + grid_error**2)
    print(
        f"c runs from {solved.min():.3f} to {solved.max():.3f}; the two differ by "
        f"{abs(solved - followed).max():.4f} at most, "
        f"and by {np.sqrt(np.mean(scores**2)):.2f} errors on average\n"
        f"every swimmer: {copies * swimmers * 10 * end:.2g} steps, {plain_seconds:.1f} s, "
        f"error {noise.mean():.4f}\n"
        f"fluxwalk: {result['attrs']['walker_steps']:.2g} steps, {seconds:.1f} s, "
        f"error {np.hypot(error, grid_error).mean():.4f}"
    )
    assert solved.max() - solved.min() > 0.3
    assert abs(scores).max() < 3.5 and np.mean(scores**2) < 2
