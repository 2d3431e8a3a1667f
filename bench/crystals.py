"""Benchmarks of crystals, as whole commands.

python bench/crystals.py NAME... [--backend cpu]
"""

import argparse
import json
import statistics

from timing import EXAMPLES, Program

CASES = {
    "cubic": ("--concentration=0.5",),
    "garnet": ("--concentration=0.5",),
    "glass": ("--concentration=0", "--set=constants.spread=0", "--set=constants.rough=1"),
    "hcp": ("--concentration=0,0.3", "--axis=z"),
    "mixture": ("--concentration=A=0.4", "--concentration=B=0.4"),
}
SEEDS = range(1, 6)


def seconds_over_seeds(program: Program, name: str, *words: str) -> list[float]:
    """The work differs from seed to seed, since the boxes choose their own windows."""
    times = []
    for seed in SEEDS:
        case = EXAMPLES / f"crystal-{name}.toml"
        timing = program.timed("flux", case, *words, "--json", f"--set=sampling.seed={seed}")
        if not all(row["converged"] for row in json.loads(timing.output)["results"]):
            raise SystemExit(f"{name} has not converged with seed {seed}: {timing.messages}")
        times.append(timing.seconds)
    return times


def summary(times: list[float]) -> str:
    return f"{statistics.median(times):.2f} s, from {min(times):.2f} to {max(times):.2f}"


def cases(program: Program, backend: str) -> None:
    for name, words in CASES.items():
        print(f"{name}: {summary(seconds_over_seeds(program, name, *words, backend))}")


def flicker(program: Program, backend: str) -> None:
    medians = []
    for rate in (1, 10, 1e6):
        setting = f"--set=constants.flicker={rate}"
        times = seconds_over_seeds(program, "hcp", *CASES["hcp"], setting, backend)
        medians.append(statistics.median(times))
        print(f"a flicker {rate:g} times as fast as the other hops: {summary(times)}")
    print(f"the last over the first: {medians[2] / medians[0]:.1f}")
    print(f"and over the second, which the example has: {medians[2] / medians[1]:.1f}")


def curve(program: Program, backend: str) -> None:
    middles = f"--concentration={1 / 64}:{63 / 64}:32"
    times = seconds_over_seeds(program, "garnet", middles, backend)
    print(f"32 concentrations of garnet: {summary(times)}")


def main() -> None:
    benchmarks = {"cases": cases, "flicker": flicker, "curve": curve}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=benchmarks)
    parser.add_argument("--backend", default="auto")
    arguments = parser.parse_args()
    for name in arguments.names:
        benchmarks[name](Program(), f"--backend={arguments.backend}")


if __name__ == "__main__":
    main()
