"""Benchmarks of whole commands. `fluxwalk bench` has those of the kernels, and grid.py and
devices.py those of the solver, and images.py those of pore images.

python bench/benchmarks.py whole-runs | curve | scale | sweep
"""

import argparse
import json
import os
import tempfile

from grid import Benchmarks
from timing import EXAMPLES, Program

timed = Program().timed


def whole_runs() -> None:
    print(f"first example: {Program().median(5, EXAMPLES / 'decay.toml')} (median of 5)")
    if Program().finds_gpu():
        Benchmarks(None, "auto").sheet()


def curve() -> None:
    settings = ("sampling.tolerance=0.005",)
    words = ("flux", EXAMPLES / "intercalation.toml", "--concentration", "1000:49000:32", "--json")
    timing = timed(*words, settings=settings)
    measuring = json.loads(timing.output)["seconds"]
    print(f"32 points of D(c): {measuring:.3f} s measuring, {timing.seconds:.2f} s in all")


def scale() -> None:
    Benchmarks(None, "auto").scaling()


def sweep_of(points: int, workers: int, *settings: str) -> float:
    seeds = f"sweep={{sampling.seed={{from=1,to={points},count={points}}}}}"
    words = ("sweep", EXAMPLES / "decay.toml", "--force", "--backend", "cpu", "--threads", 1)
    with tempfile.TemporaryDirectory(dir=".") as folder:
        return timed(
            *words, "-o", folder, "--workers", workers, settings=(seeds, *settings)
        ).seconds


def sweep() -> None:
    trivial = ("grid.cells=2", "time={steady=true}", "sampling.tolerance=0.5")
    for points in (100, 1000):
        print(
            f"{points} trivial points: {1e3 * sweep_of(points, 1, *trivial) / points:.1f} ms each"
        )
    workers = min(8, len(os.sched_getaffinity(0)))
    one, many = (sweep_of(4 * workers, n, "sampling.tolerance=0.0018") for n in (1, workers))
    print(f"1 worker {one:.1f} s, {workers} workers {many:.1f} s: {one / many / workers:.1%}")


def main() -> None:
    benchmarks = {"whole-runs": whole_runs, "curve": curve, "scale": scale, "sweep": sweep}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=benchmarks)
    name = parser.parse_args().name
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        benchmarks[name]()


if __name__ == "__main__":
    main()
