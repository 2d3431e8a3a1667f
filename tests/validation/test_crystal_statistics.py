"""Crystals against exact tracer factors, against every particle, and against their own scatter."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from program import EXAMPLES, ROOT, sets
from test_lattice_gas import ROWS

PLAIN_CRYSTAL = os.environ.get("FLUXWALK_PLAIN_CRYSTAL", str(ROOT / "build/tests/plain_crystal"))
CUBIC = EXAMPLES / "crystal-cubic.toml"
HEXAGONAL = "[[1, 0], [-0.5, 'sqrt(3)/2']]"

# A cell, a space group, the places, a length just above the hop's, and the exact factor.
LATTICES = {
    "square": ([1, 1], None, [0, 0], 1.1, 0.46694),
    "triangular": (HEXAGONAL, None, [0, 0], 1.1, 0.56006),
    "honeycomb": (HEXAGONAL, None, [["1/3", "2/3"], ["2/3", "1/3"]], 0.6, 1 / 3),
    "diamond": ([1, 1, 1], "227:1", [0, 0, 0], 0.45, 0.5),
    "simple cubic": ([1, 1, 1], None, [0, 0, 0], 1.1, 0.65311),
    "bcc": ([1, 1, 1], 229, [0, 0, 0], 0.9, 0.72719),
    "fcc": ([1, 1, 1], 225, [0, 0, 0], 0.75, 0.78145),
    "tetrahedral sites of bcc": ([1, 1, 1], 229, [0.25, 0, 0.5], 0.36, 0.48603),
}


def flux(fw, case, concentrations, *settings, options=()):
    words = [word for one in str(concentrations).split() for word in ("--concentration", one)]
    (row,) = fw.json("flux", case, *words, *sets(*settings), *options)["results"]
    assert row["converged"]
    return row


def assert_agrees(row, name, truth, truth_error=0, allowance=0):
    combined = np.hypot(row[f"{name}_error"], truth_error)
    print(f"{name} {row[name]:.5g}: {row[name] / truth - 1:+.2%} of ±{combined / truth:.2%}")
    assert abs(row[name] - truth) <= 3 * combined + allowance * truth


@pytest.mark.parametrize("name", LATTICES)
def test_the_tracer_factor_with_one_vacancy(fw, name):
    cell, group, places, within, factor = LATTICES[name]
    walkers = (
        f"walkers={{model='crystal', cell={cell}, site=[{{name='A', at={places}}}],"
        f"hop=[{{between=['A', 'A'], within={within}}}]}}"
    )
    symmetry = [f"walkers.space_group={group!r}"] if group else []
    row = flux(fw, CUBIC, 1, walkers, *symmetry, "sampling.tolerance=0.002")
    assert_agrees(row, "correlation_factor", factor)


@pytest.mark.parametrize(
    "known",
    [row for row in ROWS if row["dimensions"] == "3" and row["trap_fraction"] == "0"],
    ids=lambda row: row["concentration"],
)
def test_the_lattice_gas_as_a_crystal(fw, known):
    settings = (f"walkers.pair.0.energy={known['interaction']}", "sampling.tolerance=0.003")
    row = flux(fw, CUBIC, known["concentration"], *settings)
    for name in ("diffusivity", "mobility"):
        assert_agrees(row, name, float(known[name]), float(known[f"{name}_error"]), 0.003)


def plain(mode, side, physics, copies, *rest):
    """By copy, and then by window or frame."""

    def simulate(seed):
        words = [PLAIN_CRYSTAL, *map(str, (mode, side, *physics, seed, *rest))]
        return np.loadtxt(subprocess.check_output(words, text=True).splitlines())

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return np.array(list(pool.map(simulate, range(copies))))


def same_crystal(law, spread, pair, near):
    energy = f"'{spread}*(2*uniform() - 1)'" if spread else 0
    return [
        f"walkers.site.0.energy={energy}",
        f"walkers.pair.0.energy={pair}",
        f"walkers.hop.0.law={law}",
        f"walkers.hop.0.barrier='0.3 + {near}*near(1.2)'",
    ]


@pytest.mark.parametrize(
    ("physics", "window", "windows"),
    [
        (("midpoint", 1.5, 0.4, 0.15, 1), 120, 300),
        (("metropolis", 0, -0.5, 0.3, -1.6), 160, 300),
        (("metropolis", 3, 0, 0, 1), 400, 200),
        (("saddle", 0, 1.5, 0, 4.5), 1.2, 60),
        (("metropolis", 0, 1.5, 0, 4.5), 1200, 60),
    ],
    ids=["all at once", "attraction", "strong disorder", "ordered", "ordered, by Metropolis"],
)
def test_equilibrium_as_when_every_particle_is_simulated(fw, physics, window, windows):
    copies = 64
    means = plain("box", 8, physics, copies, window, windows).mean(1)
    share, mobility, tracer = means.mean(0)
    errors = means.std(0, ddof=1) / np.sqrt(copies)
    tolerance = max(0.01, errors[1] / mobility)
    row = flux(fw, CUBIC, share, *same_crystal(*physics[:-1]), f"sampling.tolerance={tolerance}")
    shift = errors[0] / share * row["thermodynamic_factor"]
    assert abs(row["chemical_potential"] - physics[-1]) < 3 * np.hypot(
        shift, row["chemical_potential_error"]
    )
    # The plain boxes have 512 sites, and a window that ends.
    assert_agrees(row, "mobility", mobility, errors[1], 0.005)
    assert_agrees(row, "tracer_diffusivity", tracer / share, errors[2] / share, 0.01)


def test_large_ordered_boxes_trap_no_domain_walls(fw):
    """Walls would raise the tracer's diffusivity by a fifth, and scatter it as much."""
    physics = same_crystal("metropolis", 0, 1.5, 0)
    row = flux(fw, CUBIC, 0.5, *physics, "sampling.tolerance=0.01")
    assert row["box_sites"] == 4096
    assert_agrees(row, "tracer_diffusivity", 3.825e-4, 0.04e-4)  # from the test above


def test_the_slow_axis_of_a_layered_crystal(fw):
    """Each plane mixes long before a particle leaves it, so the two kinds of gap are in series."""
    share, slow = 0.45, 1e-3
    layers = (
        "walkers={model='crystal', cell=[1, 2.4],"
        "site=[{name='A', at=[0, 0]}, {name='B', at=[0, '1.1/2.4']}],"
        "hop=[{between=['A', 'A'], within=1.05}, {between=['B', 'B'], within=1.05},"
        f"{{between=['A', 'B'], within=1.15, prefactor={slow}, barrier='2*near(1.2)'}},"
        f"{{between=['A', 'B'], beyond=1.15, within=1.35, prefactor={slow}}}]}}"
    )
    row = flux(fw, CUBIC, share, layers, "sampling.tolerance=0.04", options=("--axis", "y"))
    hindered = (1 - share + share * np.exp(-2)) ** 4
    assert_agrees(row, "diffusivity", 2.4**2 / 2 * slow / (1 + 1 / hindered), 0, 0.02)


def test_a_heated_film_empties_as_when_every_particle_is_simulated(fw):
    physics, length, end, copies = ("midpoint", 1.5, 0.4, 0.15, 1), 96, 8000, 4
    began = time.monotonic()
    frames = plain("film", 24, physics, copies, length, end)
    plain_seconds = time.monotonic() - began
    share, error = frames.mean(0), frames.std(0, ddof=1) / np.sqrt(copies)
    # The wall lies half a site before the first layer, and the sink is one site after the last.
    device = (
        f"grid={{cells=[48], length=[{length + 0.5}]}}",
        f"time={{end={end}, frames=8}}",
        f"initial.concentration={share[0]}",
        "boundary.x_max={activity=0}",
        f"walkers.kT='1 + t/{end}'",
        "sampling.tolerance=0.02",
    )
    result = fw.run(CUBIC, *same_crystal(*physics[:-1]), *device)
    left = result["amount"] / length
    print(f"every particle, {plain_seconds:.0f} s:", share.round(4), "±", error.max().round(4))
    print(
        f"fluxwalk, {result['attrs']['seconds']:.0f} s:",
        left.round(4),
        "±",
        (result["amount_error"].max() / length).round(4),
    )
    assert share[-1] < 0.3 * share[0]
    assert abs(left - share).max() < 0.01 * share[0]


@pytest.mark.parametrize(
    ("example", "concentrations", "settings", "names"),
    [
        ("cubic", 0.5, [], ["diffusivity", "mobility", "chemical_potential", "tracer_diffusivity"]),
        ("garnet", 0.5, [], ["mobility", "haven_ratio"]),
        ("glass", 0.3, [], ["diffusivity", "tracer_diffusivity"]),
        (
            "cubic",
            0.4,
            same_crystal("midpoint", 1.5, 0.4, 0.15),
            ["diffusivity", "chemical_potential", "haven_ratio"],
        ),
        ("hcp", 0.3, ["constants.flicker=1e6"], ["tracer_diffusivity"]),
        ("mixture", "A=0.3 B=0.3", [], ["onsager_A_A", "onsager_A_B", "tracer_diffusivity_B"]),
    ],
    ids=["cubic", "garnet", "glass", "all at once", "flicker", "mixture"],
)
def test_scatter_over_seeds_matches_the_error_bars(fw, example, concentrations, settings, names):
    case, seeds = EXAMPLES / f"crystal-{example}.toml", 100
    rows = [
        flux(
            fw, case, concentrations, *settings, "sampling.tolerance=0.025", f"sampling.seed={seed}"
        )
        for seed in range(seeds)
    ]
    for name in names:
        values, errors = (np.array([row[name + end] for row in rows]) for end in ("", "_error"))
        scatter = np.sqrt(np.mean(((values - values.mean()) / errors) ** 2))
        print(f"{name}: {values.mean():.5g} ± {values.std() / np.sqrt(seeds):.2g}", end=", ")
        print(f"scatter {scatter:.2f} bars of {errors.mean():.2g}")
        assert 0.7 < scatter < 1.3
