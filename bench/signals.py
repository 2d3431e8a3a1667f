"""How soon a command ends after SIGTERM, in the longest boxes that each model runs.

python bench/signals.py [OPTIONS OF FLUXWALK]
"""

import subprocess
import sys
import time

from timing import EXAMPLES, EXECUTABLE

SECONDS_BEFORE_SIGNAL = (2.5, 4.2)
LONGEST_WAIT = 10
TIGHT = ("sampling.tolerance=1e-4", "sampling.max_steps=1e17")
TIGHTER = ("sampling.tolerance=1e-6", "sampling.max_steps=1e17")
SLOW_TURNS = "angle = angle + 0.01*normal()\ndx = erf(sin(angle))*tanh(cos(angle))^3"
CASES = {
    "free walkers": ("decay", 1, TIGHTER),
    "deep traps": (
        "trapped-permeation",
        1.7e27,
        ("walkers.traps={fraction=0.018,depth=12}", *TIGHTER),
    ),
    "slow rule": ("rule-swimmers", 1, (f'walkers.rule="""{SLOW_TURNS}"""', *TIGHT)),
    "glassy crystal": ("crystal-glass", 0.5, ("constants.rough=3", *TIGHT)),
}


def wait_after_signal(words: list[str], delay: float) -> float:
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        time.sleep(delay)
        if process.poll() is not None:
            raise SystemExit(f"{' '.join(words)} has ended by itself: {process.communicate()[1]!r}")
        process.terminate()
        began = time.perf_counter()
        try:
            process.wait(LONGEST_WAIT)
        except subprocess.TimeoutExpired:
            process.kill()
        return min(time.perf_counter() - began, LONGEST_WAIT)


def main() -> None:
    for name, (example, concentration, settings) in CASES.items():
        words = [str(EXECUTABLE), "flux", str(EXAMPLES / f"{example}.toml"), *sys.argv[1:]]
        words += [f"--concentration={concentration}", *(f"--set={one}" for one in settings)]
        worst = max(wait_after_signal(words, delay) for delay in SECONDS_BEFORE_SIGNAL)
        print(f"{name}: {'over ' if worst == LONGEST_WAIT else ''}{worst:.2f} s", flush=True)


if __name__ == "__main__":
    main()
