"""Benchmarks of whole commands. `fluxwalk bench` has those of the kernels.

python bench/benchmarks.py whole-runs | curve | scale | sweep | images FOLDER
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import h5py

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent / "examples"
EXECUTABLE = Path(os.environ.get("FLUXWALK", HERE.parent / "build/fluxwalk")).resolve()


@dataclass
class Timing:
    seconds: float
    peak_bytes: int
    output: str


def timed(*arguments: object, settings: tuple[str, ...] = ()) -> Timing:
    words = [str(word) for word in (EXECUTABLE, *arguments, "--quiet")]
    words += [f"--set={setting}" for setting in settings]
    began = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SystemExit(f"{' '.join(words)} failed")
    return Timing(time.perf_counter() - began, 1024 * usage.ru_maxrss, output)


def run(case: Path, *settings: str) -> tuple[Timing, dict[str, float]]:
    timing = timed("run", case, "-o", "out.h5", "--force", settings=settings)
    with h5py.File("out.h5", "r") as file:
        names = ("walker_steps", "time_steps", "solver_iterations", "seconds")
        return timing, {name: float(file.attrs[name]) for name in names}


def whole_runs() -> None:
    first = sorted(run(EXAMPLES / "decay.toml")[0].seconds for _ in range(5))
    print(f"first example: {first[2]:.2f} s (median of 5)")
    report = json.loads(timed("bench", "--json").output)
    kernel = report["results"][0]
    print(f"{report['device']}: the kernel draws {kernel['rate']:.3g} steps/s")
    if kernel["backend"] == "cpu":
        return  # The 512 x 512 case would take a quarter of an hour.
    for settings in (("time.scheme=explicit",), ("time.scheme=implicit", "time.end=1e-2")):
        timing, result = run(HERE / "sheet-512.toml", *settings)
        share = result["walker_steps"] / timing.seconds / kernel["rate"]
        print(f"{settings[0]}: {timing.seconds:.2f} s, {share:.1%} of that rate; {result}")


def curve() -> None:
    settings = ("sampling.tolerance=0.005",)
    words = ("flux", EXAMPLES / "intercalation.toml", "--concentration", "1000:49000:32", "--json")
    timing = timed(*words, settings=settings)
    measuring = json.loads(timing.output)["seconds"]
    print(f"32 points of D(c): {measuring:.3f} s measuring, {timing.seconds:.2f} s in all")


def scale() -> None:
    for side in (59, 128):
        settings: tuple[str, ...] = (
            f"grid.cells=[{side},{side},{side}]",
            "sampling.coupling=tabulated",
            "initial.concentration=1",
            "time={end=2e-4,frames=1,max_step=1e-4,tolerance=1}",
        )
        # Steps in proportion to the cell's own time give both grids equally many iterations.
        settings += (f"walkers.diffusivity={10 * (128 / side) ** 2}",)
        timing, result = run(EXAMPLES / "brick.toml", *settings)
        iterations = result["solver_iterations"]
        print(
            f"{side**3} cells: {timing.peak_bytes / 1e9:.3f} GB, {iterations:.0f} iterations,"
            f" {1e3 * result['seconds'] / iterations:.2f} ms each"
        )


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


def images(folder: Path, backend: str) -> None:
    for name, label in (("electrode.tiff", 0), ("nmc-cathode.tif", 0), ("electrode.tiff", 85)):
        options = ("--phase", label, "--tolerance", 0.005, "--backend", backend, "--json")
        timing = timed("tortuosity", folder / name, *options)
        report = json.loads(timing.output)
        values = ", ".join(f"{row['relative_diffusivity']:.6f}" for row in report["results"])
        print(
            f"{name} label {label}: {report['seconds']:.3f} s walking, {timing.seconds:.2f} s in"
            f" all, {report['walker_steps']:.3g} steps; {values}"
        )


def main() -> None:
    plain = {"whole-runs": whole_runs, "curve": curve, "scale": scale, "sweep": sweep}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=[*plain, "images"])
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), help="of the images")
    parser.add_argument("--backend", default="auto", help="for the images")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        if arguments.name == "images":
            images(folder, arguments.backend)
        else:
            plain[arguments.name]()


if __name__ == "__main__":
    main()
