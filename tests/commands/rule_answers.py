"""Answers for rules, from their transport equations and SciPy alone."""

import numpy as np
from scipy import integrate, sparse

# Of the bacteria in rule-chemotaxis.toml. They turn round with the probability P - BIAS (signal -
# memory) in a tick, step by STEP, and forget at the rate FORGETTING.
TICK, STEP, P, BIAS, FORGETTING = 0.1, 0.002, 0.05, 0.5, 1 / 20
BACTERIA_DIFFUSIVITY = STEP**2 * (1 - P) / (2 * P * TICK)
# The lag, signal - memory, gains the gradient times the last step, and then loses its share. So
# its mean product with the heading is gradient STEP / (1 - (1 - 2 P)(1 - FORGETTING)), and the mean
# heading is BIAS / P times that.
BACTERIA_RESPONSE = STEP**2 * BIAS / (P * TICK * (1 - (1 - 2 * P) * (1 - FORGETTING)))


def closed_slab(flux, initial, length, times, source=None, cells=400):
    """Solves dc/dt = -dJ/dx + source between closed ends. `flux(x, c, gradient)` is given the faces
    between cells, with a row for each species. Returns a function that gives c at the times."""
    width = length / cells
    x = (np.arange(cells) + 0.5) * width
    start = np.atleast_2d(initial(x))

    def rate(_, values):
        c = values.reshape(start.shape)
        inner = flux(x[1:] - width / 2, (c[:, 1:] + c[:, :-1]) / 2, np.diff(c) / width)
        change = -np.diff(np.pad(inner, ((0, 0), (1, 1)))) / width
        return (change + (source(c) if source else 0)).ravel()

    band = sparse.diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(cells, cells))
    pattern = sparse.kron(np.ones((len(start), len(start))), band)
    solution = integrate.solve_ivp(
        rate,
        (0, times[-1]),
        start.ravel(),
        "BDF",
        times,
        jac_sparsity=pattern,
        rtol=1e-7,
        atol=1e-9,
    )
    fields = solution.y.T.reshape(len(times), *start.shape)
    return lambda at, species=0: np.array([np.interp(at, x, one[species]) for one in fields])


def quorum_diffusivity(c):
    step, tick, correlation = 0.01 / (1 + c / 2), 0.01, 0.8
    slope = -step / (2 + c)
    return (step**2 * (1 + correlation) / 2 + c * step * slope) / ((1 - correlation) * tick)
