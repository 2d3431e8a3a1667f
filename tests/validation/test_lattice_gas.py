"""The lattice gas against reference values, and against a simulation of every particle."""

import csv
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from program import ROOT, sets

with (Path(__file__).parent / "lattice-gas.csv").open() as file:
    ROWS = list(csv.DictReader(file))
PLAIN_GAS = os.environ.get("FLUXWALK_PLAIN_GAS", str(ROOT / "build/tests/plain_gas"))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: " ".join(list(row.values())[:5]))
def test_reference(fw, row):
    walkers = (
        'walkers={{model="lattice-gas",diffusivity=1,dimensions={dimensions},'
        "interaction={interaction},traps={{fraction={trap_fraction},depth={trap_depth}}}}}"
    ).format(**row)
    settings = sets(walkers, "sampling.tolerance=0.003", f"sampling.seed={ROWS.index(row)}")
    (measured,) = fw.json("flux", fw.case(), "--concentration", row["concentration"], *settings)[
        "results"
    ]
    assert measured["converged"]
    for name in ("diffusivity", "mobility"):
        truth, error = float(row[name]), measured[f"{name}_error"]
        combined = np.hypot(error, float(row[f"{name}_error"]))
        print(f"{name} {measured[name] / truth - 1:+.2%} of ±{combined / truth:.2%}")
        assert abs(measured[name] - truth) <= 3 * combined + 0.003 * truth
        assert error <= 0.003 * measured[name]


def test_a_step_relaxes_as_when_every_particle_is_simulated(fw):
    width, height, end, copies, bins = 256, 256, 100, 16, 32

    def simulate(seed):
        words = [PLAIN_GAS, *map(str, (width, height, 1, 0.8, 0.1, end, seed))]
        return np.array(subprocess.check_output(words).split(), float)

    began = time.monotonic()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outputs = np.array(list(pool.map(simulate, range(copies))))
    plain_seconds = time.monotonic() - began
    profiles = outputs[:, :-1].reshape(copies, bins, -1).mean(2)
    plain, plain_error = profiles.mean(0), profiles.std(0, ddof=1) / np.sqrt(copies)

    result = fw.slab(
        'walkers={model="lattice-gas",dimensions=2,interaction=1,diffusivity=1}',
        f"grid={{cells={width},length={width}}}",
        f"time={{end={end},frames=1,tolerance=1e-5}}",
        f"initial.concentration=x < {width // 2} ? 0.8 : 0.1",
        "boundary.x=periodic",
        "sampling.tolerance=0.003",
    )
    field = result["concentration"][-1]
    multiscale = field.reshape(bins, -1).mean(1)
    error = result["concentration_error"][-1].reshape(bins, -1).mean(1)
    scores = (multiscale - plain) / np.hypot(error, plain_error)
    print(f"\nevery particle: {outputs[:, -1].sum():.2g} attempts, {plain_seconds:.0f} s")
    print("multiscale: {walker_steps:.2g} steps, {seconds:.2g} s".format(**result["attrs"]))
    print(f"rms score {np.sqrt((scores**2).mean()):.2f}, largest {np.abs(scores).max():.2f}")
    print(f"largest difference {np.abs(multiscale - plain).max():.2g}")

    figure = Figure(figsize=(7, 5), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    centres = result["x"].reshape(bins, -1).mean(1)
    top.plot(result["x"], result["concentration"][0], ":", color="grey", label="start")
    top.plot(result["x"], field, label="fluxwalk")
    top.errorbar(centres, plain, plain_error, fmt=".", label="every particle")
    top.set_ylabel("occupancy")
    top.legend()
    bottom.errorbar(centres, plain - multiscale, np.hypot(error, plain_error), fmt=".", color="C1")
    bottom.axhline(0)
    bottom.set(xlabel="x [lattice spacings]", ylabel="difference")
    figure.savefig(Path(PLAIN_GAS).parent / "every-particle.png", dpi=110)

    assert np.sqrt((scores**2).mean()) < 1.5 and np.abs(scores).max() < 4
    assert plain_error.max() < 0.003
