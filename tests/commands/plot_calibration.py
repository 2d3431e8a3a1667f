"""Draws the true errors of the calibration problems against the printed ones.

python tests/commands/plot_calibration.py FIGURE
"""

import contextlib
import sys
import tempfile

import numpy as np
from calibration import all_problems
from matplotlib.figure import Figure
from program import Program


def main():
    problems = all_problems()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        true, printed = np.array([problem.measure(Program()) for problem in problems]).T
    ratios = true / printed
    print(
        f"{len(ratios)} problems; true over printed error: median {np.median(ratios):.2f},"
        f" least {ratios.min():.2f}, largest {ratios.max():.2f};"
        f" {(ratios <= 3).mean():.0%} within 3"
    )

    figure = Figure(figsize=(6.5, 5.5), layout="constrained")
    axes = figure.subplots()
    span = np.array([printed.min() / 3, printed.max() * 3])
    axes.fill_between(span, 0.3 * span, 3 * span, color="0.92", label="0.3 to 3 times")
    axes.plot(span, span, color="grey", linewidth=1)
    families = np.array([problem.family for problem in problems])
    for family, marker in zip(dict.fromkeys(families), "osD^v*", strict=True):
        axes.loglog(printed[families == family], true[families == family], marker, label=family)
    axes.set(
        xlabel="printed error (both combined), over the answer's size",
        ylabel="true error, over the answer's size",
        xlim=span,
    )
    axes.legend()
    figure.savefig(sys.argv[1], dpi=110)


if __name__ == "__main__":
    main()
