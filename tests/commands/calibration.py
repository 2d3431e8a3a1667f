"""Problems whose answers come from closed forms and from SciPy, to calibrate the printed errors.

Each gives one number: the true error of one dataset in the last frame, over the sampling and grid
errors combined. For a field that is taken in the cell where the true error is largest.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy import cos, exp, pi, sin, sqrt
from program import STEADY
from scipy import integrate, optimize, special

PRECISE = "sampling={coupling='tabulated',tolerance=3e-4,replicas=16}"
EXPLICIT = "time.scheme=explicit"
MODES = np.arange(1, 400)


@dataclass
class Problem:
    family: str
    settings: tuple[str, ...]
    dataset: str
    truth: float | Callable  # a number, or a function of the cells' centres

    def measure(self, fw):
        """Returns the true error and the printed one, over the size of the answer."""
        Path("laminate.raw").write_bytes(bytes([0] * 4 + [1] * 4) * 16)
        result = fw.slab(PRECISE, "time.frames=2", *self.settings)
        if self.dataset == "stop_time":
            attributes = result["attrs"]
            value = result["time"][-1]
            errors = attributes["stop_time_error"], attributes["stop_time_grid_error"]
        else:
            value = result[self.dataset][-1]
            errors = (result[self.dataset + ending][-1] for ending in ("_error", "_grid_error"))
        truth = self.truth
        if callable(truth):
            axes = [result[axis] for axis in "zyx" if axis in result]
            truth = truth(*reversed(np.meshgrid(*axes, indexing="ij")))
        wrong = np.ravel(np.abs(value - truth))
        size = np.abs(truth).max()
        return wrong.max() / size, np.ravel(np.hypot(*errors))[wrong.argmax()] / size


def grid(*cells, length=1, geometry="cartesian"):
    lengths = list(np.broadcast_to(length, len(cells)).tolist())
    return f"grid={{cells={list(cells)},length={lengths},geometry='{geometry}'}}"


def held(low, high):
    return f"boundary={{x_min={{value='{low}'}},x_max={{value='{high}'}}}}"


def region(where, diffusivity):
    return f"region=[{{where='{where}',walkers={{model='free',diffusivity={diffusivity}}}}}]"


def smooth():
    def decay(x):
        return 1 + exp(-(pi**2) * 0.1) * cos(pi * x)

    start = "initial.concentration=1+cos(pi*x)"
    for more in ((grid(7),), (grid(75),), (grid(20), EXPLICIT), (grid(101), EXPLICIT)):
        yield Problem("smooth", (start, *more), "concentration", decay)
    yield Problem("smooth", (start, grid(9001), "time.tolerance=0.01"), "concentration", decay)
    yield Problem("smooth", (start, grid(12), "sampling={}"), "concentration", decay)

    # A side that oscillates sends in a damped wave.
    wave = "1+exp(-5*x)*sin(50*t-5*x)"
    for cells in (13, 120):
        settings = (grid(cells), "time.end=0.3", f"initial.concentration={wave}", held(wave, wave))
        yield Problem(
            "smooth", settings, "concentration", lambda x: 1 + exp(-5 * x) * sin(15 - 5 * x)
        )

    sides = "boundary={x='periodic',y_min={value='1+sin(2*pi*x)'},y_max={value=1}}"
    for cells in ((11, 9), (65, 47), (90, 7)):
        yield Problem(
            "smooth",
            (grid(*cells, length=[1, 0.5]), STEADY, sides),
            "concentration",
            lambda x, y: 1 + sin(2 * pi * x) * np.sinh(2 * pi * (0.5 - y)) / np.sinh(pi),
        )
    bump = "initial.concentration=1+cos(pi*x)*cos(pi*y)*cos(2*pi*z)"
    for more in ((grid(5, 6, 7),), (grid(15, 14, 17), EXPLICIT)):
        yield Problem(
            "smooth",
            (bump, "time.end=0.02", *more),
            "concentration",
            lambda x, y, z: 1 + exp(-0.12 * pi**2) * cos(pi * x) * cos(pi * y) * cos(2 * pi * z),
        )


def round_bodies():
    surface = "boundary.x_max.value=1"
    sphere = 4 * pi / 3 * (1 - 6 / pi**2 * np.sum(exp(-0.03 * (pi * MODES) ** 2) / MODES**2))
    roots = special.jn_zeros(0, 200)
    cylinder = pi * (1 - np.sum(4 * exp(-0.03 * roots**2) / roots**2))
    for geometry, uptake in (("spherical", sphere), ("cylindrical", cylinder)):
        for more in ((grid(9, geometry=geometry),), (grid(40, geometry=geometry), EXPLICIT)):
            yield Problem("round", (surface, "time.end=0.03", *more), "amount", uptake)
    for cells, thiele in ((5, 3), (31, 20)):
        pellet = (STEADY, surface, f"source.rate=-{thiele**2}*c")
        uptake = 4 * pi * (thiele / np.tanh(thiele) - 1)
        yield Problem("round", (grid(cells, geometry="spherical"), *pellet), "inflow_x_max", uptake)
    rod = "boundary={x_max={value=0},y_min={value=0},y_max={value=0}}"
    odd = 2 * MODES - 1.0
    outflow = np.sum(
        32 / (pi * odd**2) * special.i1e(pi * odd) / special.i0e(pi * odd) / (2 * pi * odd)
    )
    for cells in ((8, 9), (45, 50)):
        settings = (grid(*cells, geometry="cylindrical"), STEADY, rod, "source.rate=1")
        yield Problem("round", settings, "inflow_x_max", -outflow)

    # A sphere under a constant flux, until its surface reaches a level.
    betas = np.array(
        [optimize.brentq(lambda b: sin(b) - b * cos(b), pi * n, pi * (n + 0.5)) for n in MODES]
    )

    def rise(t):
        return 3 * t + 0.2 - 2 * np.sum(exp(-(betas**2) * t) / betas**2)

    for cells, level in ((20, 0.04), (11, 0.2), (25, 1)):
        settings = (grid(cells, geometry="spherical"), "boundary.x_max.flux=1", "time.end=1")
        time = optimize.brentq(lambda t, level=level: rise(t) - level, 1e-4, 1)
        yield Problem("round", (*settings, f"time.stop=surface_x_max>{level}"), "stop_time", time)


def fronts():
    early = ("boundary.x_min.value=1", "time.end=0.004")
    for cells in (15, 201):
        yield Problem(
            "fronts",
            (grid(cells), *early),
            "concentration",
            lambda x: special.erfc(x / sqrt(0.016)),
        )
    yield Problem("fronts", (grid(8), *early), "entered_x_min", 2 * sqrt(0.004 / pi))
    yield Problem("fronts", (grid(33), *early, EXPLICIT), "inflow_x_min", 1 / sqrt(0.004 * pi))
    breakthrough = -1 - 2 * np.sum((-1.0) ** MODES * exp(-0.04 * (pi * MODES) ** 2))
    yield Problem("fronts", (grid(25), held(1, 0), "time.end=0.04"), "inflow_x_max", breakthrough)
    yield Problem(
        "fronts",
        (grid(23), "initial.concentration=x<0.37", "time.end=0.002"),
        "concentration",
        lambda x: special.erfc((x - 0.37) / sqrt(0.008)) / 2,
    )

    # Barenblatt's solution for a diffusivity of c has a sharp edge.
    spreading = ("walkers.diffusivity=c", "initial.concentration=max(0,1-x^2/6)", "time.end=7")
    for cells in (17, 150):
        yield Problem(
            "fronts",
            (grid(cells, length=6), *spreading),
            "concentration",
            lambda x: np.maximum(0, 1 - x**2 / 24) / 2,
        )

    # This wave of Fisher's equation is Ablowitz and Zeppetella's.
    wave = "1/(1+exp((x-10)/sqrt(6)-5*t/6))^2"
    growth = (
        "source.rate=c*(1-c)",
        f"initial.concentration={wave}",
        held(wave, wave),
        "time.end=10",
    )
    for cells in (41, 300):
        yield Problem(
            "fronts",
            (grid(cells, length=50), *growth),
            "concentration",
            lambda x: 1 / (1 + exp((x - 10) / sqrt(6) - 50 / 6)) ** 2,
        )
    dead_core = (STEADY, "boundary.x_min.value=1", "source.rate=-400*sqrt(c)")
    yield Problem("fronts", (grid(30), *dead_core), "inflow_x_min", sqrt(1600 / 3))
    root = optimize.brentq(lambda theta: theta - sqrt(6) * np.cosh(theta / 4), 0, 4)
    ignition = (grid(9), STEADY, held(0, 0), "source.rate=3*exp(c)")
    yield Problem("fronts", ignition, "concentration_max", 2 * np.log(np.cosh(root / 4)))


def layers():
    across = (STEADY, held(1, 0))
    for cells in (10, 47):
        coat = region("abs(x-0.52)<0.13", 0.05)
        yield Problem("layers", (grid(cells), coat, *across), "inflow_x_min", 1 / (0.74 + 5.2))
    coat = region("x>0.61", 0.1)
    yield Problem("layers", (grid(70, 70), coat, *across), "inflow_x_min", 1 / (0.61 + 3.9))
    barrier = "walkers.diffusivity=abs(x-0.31)<0.002 ? 0.01 : 1"
    # Layers of D1 and D2 in series hold the mean of their two straight profiles.
    knots = np.array([0, 0.308, 0.312, 1])
    levels = 1 - np.array([0, 0.308, 0.708, 1.396]) / 1.396
    yield Problem("layers", (grid(12), barrier, *across), "amount", np.trapezoid(levels, knots))

    # Rayleigh's series for a square array of discs, to the term of Perrins, McKenzie and McPhedran.
    share, contrast = pi * 0.3**2, (1 + 0.1) / (1 - 0.1)
    terms = 0.305827 * share**4 * contrast / (contrast**2 - 1.402958 * share**8)
    discs = 1 - 2 * share / (contrast + share - terms - 0.013362 * share**8 / contrast)
    for cells in (21, 75):
        disc = region("(x-0.5)^2+(y-0.5)^2<0.09", 0.1)
        yield Problem("layers", (grid(cells, cells), disc, *across), "inflow_x_min", discs)

    # By Keller's theorem a chequerboard conducts as the geometric mean. Its corners are singular.
    for cells in (16, 80):
        board = region("(x<0.5)==(y<0.5)", 4)
        yield Problem("layers", (grid(cells, cells), board, *across), "inflow_x_min", 2)
    implant = "source.rate=exp(-((x-0.03)/0.004)^2)/(0.004*sqrt(pi))"
    for cells in (10, 55):
        yield Problem("layers", (grid(cells), STEADY, held(0, 0), implant), "inflow_x_max", -0.03)


def drift():
    ring = ("boundary.x=periodic", "initial.concentration=1+sin(2*pi*x)", "time.end=0.02")
    for cells, speed, more in ((15, 10, ()), (40, 120, ()), (64, 25, (EXPLICIT,))):
        yield Problem(
            "drift",
            (grid(cells), *ring, f"walkers.velocity=[{speed}]", *more),
            "concentration",
            lambda x, speed=speed: 1 + exp(-0.08 * pi**2) * sin(2 * pi * (x - 0.02 * speed)),
        )

    # This is the front of Ogata and Banks.
    def front(x):
        ahead, behind = (x - 0.4) / sqrt(0.004), (x + 0.4) / sqrt(0.004)
        return (special.erfc(ahead) + exp(-(ahead**2)) * special.erfcx(behind)) / 2

    column = (
        "walkers.velocity=[400]",
        "boundary={x_min={value=1},x_max='outflow'}",
        "time.end=0.001",
    )
    for cells in (25, 301):
        yield Problem("drift", (grid(cells), *column), "concentration", front)
    made = (grid(13), STEADY, held(0, 0), "walkers.velocity=[30]", "source.rate=30")
    yield Problem("drift", made, "amount", 0.5 - 1 / 30)
    wall = (grid(21), STEADY, "initial.concentration=1", "walkers.velocity=[12]")
    yield Problem("drift", wall, "concentration", lambda x: 12 * exp(12 * x) / np.expm1(12))
    blob = (
        "initial.concentration=exp(-((x-0.4)^2+(y-0.4)^2)/0.01)",
        "walkers={model='free',diffusivity=0.002,velocity=[1,0.5]}",
        "boundary={x='periodic',y='periodic'}",
        "time={end=0.2,frames=1,scheme='explicit'}",
    )
    yield Problem(
        "drift",
        (grid(49, 49), *blob),
        "concentration",
        lambda x, y: exp(-((x - 0.6) ** 2 + (y - 0.5) ** 2) / 0.0116) / 1.16,
    )


def chain_diffusivity(c, interaction):
    """The exact one of a lattice gas in one dimension."""
    beta = sqrt(1 - 4 * c * (1 - c) * (1 - exp(-interaction)))
    mixed = 2 * c * (1 - c) / (1 + beta)
    return mixed**2 / (c**2 * (1 - c - mixed)) / beta


def other_walkers():
    for top, interaction in ((0.06, 1), (0.9, 2), (0.7, -2)):
        gas = (
            f"walkers={{model='lattice-gas',dimensions=1,diffusivity=1,interaction={interaction}}}"
        )
        flow = integrate.quad(chain_diffusivity, 0, top, args=(interaction,))[0]
        settings = (grid(11), STEADY, held(top, 0), gas, "sampling={replicas=16}")
        yield Problem("other walkers", settings, "inflow_x_min", flow)
    wave = "0.6+0.3*tanh(12*(x-0.6+8*t))"
    burgers = (f"initial.concentration={wave}", held(wave, wave), "time.end=0.02", "sampling={}")
    for cells in (19, 80):
        yield Problem(
            "other walkers",
            (grid(cells), "walkers={model='lattice-gas',diffusivity=1,velocity=[40]}", *burgers),
            "concentration",
            lambda x: 0.6 + 0.3 * np.tanh(12 * (x - 0.44)),
        )

    # Four open voxels and four of 0.25 in series conduct as 0.4.
    laminate = (
        "walkers={model='porous',image='laminate.raw',shape=[8,4,4],phases={0=1,1=0.25},diffusivity=1}",
        "initial.concentration=1+cos(2*pi*x)",
        "sampling={tolerance=0.003,replicas=16}",
    )
    for cells in (9, 50):
        yield Problem(
            "other walkers",
            (grid(cells), *laminate),
            "concentration",
            lambda x: 1 + exp(-0.16 * pi**2) * cos(2 * pi * x),
        )
    analog = (
        "walkers={model='free',estimator='analog',step=0.01,diffusivity=1,count=200,ticks=500}",
        "initial.concentration=1+0.8*cos(2*pi*x)",
        "time={end=0.02,frames=1}",
        "sampling={replicas=16}",
    )
    yield Problem(
        "other walkers",
        (grid(7), *analog),
        "concentration",
        lambda x: 1 + 0.8 * exp(-0.08 * pi**2) * cos(2 * pi * x),
    )


def all_problems():
    families = (smooth, round_bodies, fronts, layers, drift, other_walkers)
    return [problem for family in families for problem in family()]
