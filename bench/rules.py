"""Benchmarks of rules: the six examples as whole commands, and one rule beside Numba.

python bench/rules.py NAME... [--backend cpu]
"""

import argparse
import math
import os
import statistics
import tempfile
import time
from typing import Any

import numpy as np

from timing import EXAMPLES, Program

RUNS = ("rule-chemotaxis", "rule-drift", "rule-shear", "rule-swimmers")
FLUXES = ("rule-cells", "rule-washboard")


def cases(program: Program, backend: tuple[str, ...]) -> None:
    for name in FLUXES:
        words = ("flux", EXAMPLES / f"{name}.toml", "--concentration", 1, *backend)
        seconds = statistics.median(program.timed(*words).seconds for _ in range(3))
        print(f"{name}: {seconds:.2f} s")
    for name in RUNS:
        timing = program.median(3, EXAMPLES / f"{name}.toml", options=backend)
        print(f"{name}: {timing}, {timing.result['walker_steps']:.2g} walker steps")


def numba_rate() -> float:
    """The rule of rule-cells.toml on the GPU, in single precision, with a thread to a walker."""
    vars(np).setdefault("row_stack", np.vstack)  # Numba's GPU module asks NumPy for this old name.
    from numba import cuda, float32
    from numba.cuda import random

    two_pi, advection, noise = float32(2 * math.pi), float32(20e-3), float32(math.sqrt(2e-3))

    def walk(states: Any, steps: int, squares: Any) -> None:
        walker = cuda.grid(1)
        px = random.xoroshiro128p_uniform_float32(states, walker)
        py = random.xoroshiro128p_uniform_float32(states, walker)
        x = y = float32(0)
        for _ in range(steps):
            dx = advection * math.sin(two_pi * px) * math.cos(two_pi * py)
            dy = -advection * math.cos(two_pi * px) * math.sin(two_pi * py)
            dx += noise * random.xoroshiro128p_normal_float32(states, walker)
            dy += noise * random.xoroshiro128p_normal_float32(states, walker)
            x, y, px, py = x + dx, y + dy, px + dx, py + dy
            px, py = px - float32(math.floor(px)), py - float32(math.floor(py))
        squares[walker] = x * x + y * y

    walkers, steps = 2048 * cuda.get_current_device().MULTIPROCESSOR_COUNT, 100_000
    launch = cuda.jit(walk)[walkers // 128, 128]
    states = random.create_xoroshiro128p_states(walkers, seed=1)
    squares = cuda.device_array(walkers, np.float32)
    launch(states, 1000, squares)
    cuda.synchronize()
    began = time.perf_counter()
    launch(states, steps, squares)
    cuda.synchronize()
    rate: float = walkers * steps / (time.perf_counter() - began)
    print(f"Numba's walkers diffuse at {squares.copy_to_host().mean() / (4e-3 * steps):.4f}")
    return rate


def numba(program: Program, backend: tuple[str, ...]) -> None:
    (row,) = (one for one in program.json("bench", *backend)["results"] if one["name"] == "rule")
    print(f"rule: {row['rate']:.3g} steps/s, compiled in {row['compile_seconds']:.2f} s")
    print(f"written by hand: {row['baseline_rate']:.3g} steps/s, ratio {row['ratio']:.2f}")
    rate = numba_rate()
    print(f"Numba: {rate:.3g} steps/s, ratio {row['rate'] / rate:.2f}")


def main() -> None:
    benchmarks = {"cases": cases, "numba": numba}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=benchmarks)
    parser.add_argument("--backend", default="auto")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in arguments.names:
            benchmarks[name](Program(), ("--backend", arguments.backend))


if __name__ == "__main__":
    main()
