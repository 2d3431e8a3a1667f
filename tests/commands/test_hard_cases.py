"""Each file of hard_cases against the answer in its header."""

from pathlib import Path

import numpy as np
import pytest
from program import assert_conserved
from pytest import approx

CASES = Path(__file__).parent / "hard_cases"


def solve(fw, name, *settings):
    return fw.run(CASES / f"{name}.toml", *settings)


def whole_error(result, name):
    return np.hypot(result[f"{name}_error"][-1], result[f"{name}_grid_error"][-1])


@pytest.mark.parametrize(
    ("name", "dataset", "answer"),
    [
        ("diffusivity-zero-at-top", "inflow_x_min", approx(0.01, rel=0.01)),
        ("ramped-pulse", "concentration_mean", approx(19964, abs=0.2)),
        ("smooth-pulse", "amount", approx(2.5, rel=0.002)),
        ("steady-closed-barrier", "concentration", approx(1 / 3, rel=1e-6)),
        ("steady-drift-to-wall", "amount", approx(2.43e7, rel=0.06)),
        ("steady-second-order-sink", "concentration", approx(0, abs=0)),
        ("steady-two-branches", "concentration", approx(0.683375, rel=1e-6)),
        ("surface-under-drift", "surface_x_max", approx(1000, rel=0.01)),
        ("rare-traps", "inflow_x_min", approx(0.00991, rel=0.001)),
        ("thin-barrier", "inflow_x_min", approx(0.012347, rel=0.03)),
        pytest.param(
            "pulse-train", "amount", approx(176.197, rel=0.005), marks=pytest.mark.unsanitized
        ),
        pytest.param(
            "deep-traps", "inflow_x_max", approx(-1e-4, rel=0.15), marks=pytest.mark.unsanitized
        ),
    ],
)
def test_the_answer(fw, name, dataset, answer):
    assert solve(fw, name)[dataset][-1] == answer


@pytest.mark.parametrize("seed", [2, 8])
def test_a_capped_estimate_has_an_error_that_covers_the_truth(fw, seed):
    result = solve(fw, "capped-estimate", f"sampling.seed={seed}")
    error = result["inflow_x_min_error"][-1]
    assert result["inflow_x_min"][-1] == approx(1.8177e-4, abs=2 * error)
    assert 0 < error < 1e-2 and "max_steps" in result["attrs"]["stderr"]


@pytest.mark.unsanitized
def test_a_front_keeps_its_speed(fw):
    result = solve(fw, "growing-front", "sampling={coupling='tabulated',tolerance=3e-4,replicas=4}")
    assert result["amount"][-1] == approx(156.30, rel=0.01)
    assert result["amount"][-1] == approx(156.30, abs=whole_error(result, "amount"))


@pytest.mark.parametrize(
    ("setting", "answer"),
    [
        ("walkers.dimensions=2", 0.332),
        ("walkers.traps.fraction=0.1", 0.786),
        ("walkers.dimensions=3", 0.547),
    ],
)
def test_holes_among_traps(fw, setting, answer):
    words = (CASES / "holes-among-traps.toml", "--concentration", "0.999,1", "--set", setting)
    for row in fw.json("flux", *words)["results"]:
        assert row["diffusivity"] == approx(answer, rel=0.03)
        assert row["converged"] and row["diffusivity_error"] > 0


@pytest.mark.parametrize("seed", range(10))
def test_a_state_near_ignition_is_found_for_every_seed(fw, seed):
    result = solve(fw, "near-ignition", f"sampling.seed={seed}")
    error = whole_error(result, "concentration_max")
    assert result["concentration_max"][-1] == approx(0.909, abs=3 * error) and error < 0.07


def test_a_balanced_source(fw):
    result = solve(fw, "steady-balanced-source")
    x = result["x"]
    assert result["concentration"][-1] == approx(1 + x**2 / 6 - x**4 / 12 - 7 / 180, abs=0.002)
    assert result["amount"] == approx([1], rel=1e-12)


def test_the_surface_starts_at_the_initial_value_and_the_stop_has_errors(fw):
    result = solve(fw, "surface-at-start")
    assert result["surface_x_max"][0] == 58000
    assert result["time"][-1] == approx(7.7, abs=result["attrs"]["stop_time_grid_error"])
    assert 0 < result["attrs"]["stop_time_error"] < result["attrs"]["stop_time_grid_error"] < 7


@pytest.mark.unsanitized
def test_upwinding_is_warned_of_and_covered(fw):
    result = solve(fw, "upwind-blob", "sampling.replicas=4")
    assert result["concentration_max"][-1] == approx(
        0.83, abs=result["concentration_max_grid_error"][-1]
    )
    assert "raise grid.cells" in result["attrs"]["stderr"]


@pytest.mark.unsanitized
def test_a_table_adds_no_bias(fw):
    runs = [solve(fw, "dilute-chain", f"sampling.seed={seed}") for seed in range(32)]
    scores = [
        (run["inflow_x_min"][-1] - 0.0648613) / whole_error(run, "inflow_x_min") for run in runs
    ]
    assert abs(np.mean(scores)) < 0.7 and 0.6 < np.std(scores) < 1.7


@pytest.mark.parametrize("cells", [1, 7, 100, 1000])
def test_a_thin_source_keeps_its_integral(fw, cells):
    result = solve(fw, "thin-source", f"grid.cells={cells}")
    assert result["produced"][-1] == approx(9.64e21, rel=0.001)
    assert "source.rate is averaged" in result["attrs"]["stderr"]
    assert_conserved(result)
