"""Runs on graded images and porous phases, against direct solves on the voxels."""

import signal
from pathlib import Path

import numpy as np
import pytest
from pore_answers import Network, graded_pores, layer_means, save
from program import assert_conserved, assert_same, load, sets, wait_until
from pytest import approx
from scipy import sparse

MEMBRANE = """\
[grid]
cells = [20]
length = [1.0]

[time]
steady = true

[boundary]
x_min = { value = 1 }
x_max = { value = 0 }

[walkers]
model = "porous"
image = "image.tif"
phases = { 1 = 1 }
diffusivity = 1
"""
GRADED = "walkers.graded=true"
METHODS = ("walk", "grid")


def assert_flow(result, truth, side="x_min", bias=0):
    flow, error = (result[f"inflow_{side}{end}"][-1] for end in ("", "_error"))
    assert abs(flow - truth) <= 4 * error + (bias + 1e-8) * truth and error < 0.02 * truth


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("has_skin", [False, True])
def test_a_graded_membrane(fw, method, has_skin):
    pores = graded_pores((16, 16, 40), 0.95, 0.5)
    if has_skin:
        pores[..., 11] &= np.indices((16, 16)).sum(axis=0) % 16 == 0
    flow, field = Network(pores).steady(0)
    save(pores)
    case = fw.case(MEMBRANE)
    result = fw.run(case, GRADED, f"walkers.method={method}", "grid.cells=40")
    assert_flow(result, flow)
    assert result["concentration"][-1] == approx(layer_means(field, 0), abs=0.02)
    assert result["porosity"] == approx(np.isfinite(field).mean(axis=(0, 1)))
    assert "clearly graded" not in result["attrs"]["stderr"]
    assert (result["attrs"]["walker_steps"] == 0) == (method == "grid")
    assert (result["concentration_error"][-1, 10:30].min() > 1e-4) == (method == "walk")

    # The flow is the whole image's on any grid, even one whose cells split its layers.
    faces = "grid={x=[2, 2.01, 2.3, 2.35, 2.77, 3]}"
    assert_flow(fw.run(case, GRADED, f"walkers.method={method}", faces), flow)


def test_grading_is_warned_of(fw):
    case = fw.case(MEMBRANE)
    save(graded_pores((20, 20, 40), 0.9, 0.5))
    assert "set walkers.graded = true" in fw("check", case).stderr
    assert "clearly graded" in fw.run(case, "walkers.method=grid")["attrs"]["stderr"]
    assert "graded" not in fw("check", case, "--set", "walkers.axes=y").stderr
    skin = graded_pores((300, 8, 96), 0.7, 0.7)
    skin[..., 4] &= np.arange(300)[:, None] % 30 == 0
    save(skin)
    assert "between its layers" in fw("check", case).stderr
    for seed in range(20):
        save(graded_pores((12, 12, 16), 0.7, 0.7, seed))
        assert "graded" not in fw("check", case).stderr


@pytest.mark.parametrize("method", METHODS)
def test_a_graded_region_lies_across_its_own_cells(fw, method):
    # The image's z axis has two materials in series, and lies over the second half of the grid.
    save(np.repeat([1, 2], [6, 10]).astype("u1")[:, None, None].repeat(3, 1).repeat(2, 2))
    region = MEMBRANE[MEMBRANE.index("[walkers]") :].replace("[walkers]", "[region.walkers]")
    text = MEMBRANE[: MEMBRANE.index("[walkers]")] + "[walkers]\nmodel = 'free'\ndiffusivity = 2\n"
    text += (
        f"[[region]]\nwhere = 'x > 0.5'\n{region}graded = true\naxes = ['z']\nmethod = '{method}'"
    )
    phases = "region.0.walkers.phases={1=1, 2={diffusivity=0.2, porosity=0.4}}"
    result = fw.run(fw.case(text), "grid.cells=32", phases)
    resistances = np.repeat([0.5, 1, 5], [16, 6, 10]) / 32
    assert_flow(result, 1 / resistances.sum())
    before = (resistances.cumsum() - resistances / 2) / resistances.sum()
    assert result["concentration"][-1] == approx(1 - before, abs=0.015)
    assert result["porosity"] == approx(np.repeat([1, 0.4], [22, 10]))
    split = sets(phases, "region.0.where=abs(x - 0.5) > 0.2")
    assert "separate stretches" in fw("check", "case.toml", *split, status=2).stderr


@pytest.mark.parametrize("method", METHODS)
def test_each_depth_has_its_own_diffusivity_along_the_layers(fw, method):
    save(np.tile(np.repeat([1, 2], [8, 8]).astype("u1"), (6, 1)))
    sides = "boundary={y_min={value=1}, y_max={value=0}}"
    grid = "grid={cells=[4, 5], length=[1, 1]}"
    settings = (GRADED, f"walkers.method={method}", "walkers.phases={1=1, 2=0.25}", sides, grid)
    result = fw.run(fw.case(MEMBRANE), *settings)
    assert_flow(result, 0.625, "y_min")
    flux, error = (result[f"flux_y{end}"][-1, 2] for end in ("", "_error"))
    assert (abs(flux - [1, 1, 0.25, 0.25]) <= 4 * error + 1e-4).all() and error.max() < 0.06


def uptake_on_voxels(diffusivity, porosity, times):
    """The amount per total area, in a slab of length 1 whose first face is held at 1."""
    length = diffusivity.shape[-1]
    network = Network(diffusivity, [1 / length] * 3)
    inlet, _, spans = network.reservoirs(0)
    volume = porosity.ravel()[spans]
    matrix = (network.laplacian + sparse.diags_array(inlet)).tocsr()[spans][:, spans]
    root = np.sqrt(volume)
    rates, modes = np.linalg.eigh(matrix.toarray() / root / root[:, None])
    return -np.expm1(-np.outer(times, rates)) @ (root @ modes) ** 2 / spans.size


@pytest.mark.unsanitized
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("graded", [False, True])
def test_a_transient_with_a_porous_binder(fw, method, graded):
    random = np.random.default_rng(2)
    shape = (5, 5, 64) if graded else (4, 4, 4)
    binder = random.random(shape) < (np.linspace(0.05, 0.8, 64) if graded else 0.4)
    labels = np.tile((random.random(shape) < 0.85) * (1 + binder), 1 if graded else 24)
    save(labels.astype("u1"))
    phases = "walkers.phases={1=1, 2={diffusivity=0.1, porosity=0.3}}"
    settings = ("time={end=1.0, frames=5}", "boundary={x_min={value=1}}", "grid.cells=64", phases)
    settings += (f"walkers.graded={str(graded).lower()}", f"walkers.method={method}")
    result = fw.run(fw.case(MEMBRANE), *settings)
    truth = uptake_on_voxels(
        np.array([0, 1, 0.1])[labels], np.array([0, 1, 0.3])[labels], result["time"]
    )
    assert result["amount"][1:] == approx(truth[1:], rel=0.015)
    assert_conserved(result)


def test_a_graded_run_resumes_with_the_same_bits(fw):
    save(graded_pores((8, 8, 12), 0.9, 0.6))
    settings = (GRADED, "time={end=1.0, frames=40, max_step=2e-4}", "sampling.tolerance=0.05")
    whole = fw.run(fw.case(MEMBRANE), *settings)
    words = ("run", "case.toml", "-o", "part.h5", *sets(*settings))
    process = fw.start(*words, "--checkpoint-every", 0)
    wait_until(Path("part.h5.checkpoint").exists)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 143
    assert "resuming" in fw(*words, "--resume").stderr
    assert_same(whole, load("part.h5"))


@pytest.mark.parametrize("method", METHODS)
def test_a_periodic_image_in_a_run(fw, method):
    save(np.indices((16, 16)).sum(axis=0) % 16 < 8)
    settings = ("walkers.periodic=true", f"walkers.method={method}", "walkers.phases={1=1, 0=0.1}")
    assert_flow(fw.run(fw.case(MEMBRANE), *settings), 0.342898, bias=1e-5)
    flux = fw.json("flux", "case.toml", "--concentration", 1, *sets(*settings))["results"][0]
    assert flux["diffusivity"] == approx(0.342898, abs=4 * flux["diffusivity_error"] + 1e-6)
    sheet = sets(*settings, "grid={cells=[4, 4], length=[1, 1]}")
    assert "term xy is 4" in fw("run", "case.toml", *sheet, status=1).stderr


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ([GRADED, "walkers.periodic=true"], "from one reservoir"),
        ([GRADED, "sampling.coupling=concurrent"], "measured once"),
        (["walkers.grey='0:1'"], "does not go with grey"),
        (["walkers.phases={1={porosity=0.5}}"], "has these two keys"),
        (["walkers.phases={1={diffusivity=1, porosity=50}}"], "porosity 50 is out of range"),
        (["walkers.method=multigrid"], '"walk" or "grid"'),
        (["walkers={model='free', diffusivity=1, graded=true}"], "does not use this key"),
    ],
)
def test_keys_that_do_not_go_together(fw, settings, reason):
    save(np.ones((4, 4), bool))
    assert reason in fw("check", fw.case(MEMBRANE), *sets(*settings), status=2).stderr
