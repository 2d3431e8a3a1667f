"""Answers for the examples that have no closed form, from SciPy alone."""

import numpy as np
import tifffile
from scipy import integrate, ndimage, optimize, sparse
from scipy.sparse import linalg


def through_pages(path):
    """The relative diffusivity of label 0 along z, by a solve on the voxels, and the share of the
    voxels that connect the two faces."""
    clusters, _ = ndimage.label(tifffile.imread(path) == 0)
    pores = np.isin(clusters, np.setdiff1d(np.intersect1d(clusters[0], clusters[-1]), [0]))
    count = pores.sum()
    numbers = np.where(pores, np.cumsum(pores).reshape(pores.shape) - 1, -1)
    links = sparse.csr_array((count, count))
    for axis in range(3):
        rows = np.moveaxis(numbers, axis, 0)
        joined = (rows[:-1] >= 0) & (rows[1:] >= 0)
        ends = rows[:-1][joined], rows[1:][joined]
        links += sparse.csr_array((np.ones(joined.sum()), ends), (count, count))
    links += links.T
    # Each reservoir is half a voxel from the centres on its face.
    inlet, outlet = (2.0 * np.isin(np.arange(count), numbers[page]) for page in (0, -1))
    matrix = sparse.diags_array(links.sum(0) + inlet + outlet) - links
    field, failure = linalg.cg(matrix, inlet, rtol=1e-9)
    assert not failure
    return outlet @ field * len(pores) / pores[0].size, pores.mean()


def two_layers(time, diffusivity, porosity):
    """The flows into and out of two layers of unit thickness, whose far sides are held at 1 and 0
    from t = 0. The first is porous, and the second has a diffusivity of 1. Talbot's contour inverts
    the Laplace transform."""
    points = 24
    angles = (np.arange(points) + 0.5) * np.pi / points
    scale = 2 * points / (5 * time)
    s = scale * angles * (1 / np.tan(angles) + 1j)
    slope = 1 + 1j * (angles / np.sin(angles) ** 2 - 1 / np.tan(angles))
    first, second = np.sqrt(s * porosity / diffusivity), np.sqrt(s)
    porous = diffusivity * first
    between = porous / np.sinh(first) / (porous / np.tanh(first) + second / np.tanh(second))
    flows = (
        porous * (1 / np.tanh(first) - between / np.sinh(first)),
        between * second / np.sinh(second),
    )
    return [scale / points * (np.exp(s * time) * flow / s * slope).real.sum() for flow in flows]


def permeation_with_traps(times, upstream, fraction, depth, cells=400):
    """The outflow of a foil of unit thickness and diffusivity, with traps in local equilibrium.

    At the activity a, an open site is filled with the odds a, and a trap with a exp(depth).
    Uncorrelated hops carry the flux -(1 - c)^2 da/dx. Their correlation is left out, and lowers
    that by less than the share of the sites that are traps.
    """
    binding = np.exp(depth)

    def occupancy(a):
        return (1 - fraction) * a / (1 + a) + fraction * binding * a / (1 + binding * a)

    def storage(a):
        return (1 - fraction) / (1 + a) ** 2 + fraction * binding / (1 + binding * a) ** 2

    entry = optimize.brentq(lambda a: occupancy(a) - upstream, 0, 1)

    def fluxes(inside):
        a = np.concatenate([[entry], inside, [0]])
        return -((1 - occupancy((a[1:] + a[:-1]) / 2)) ** 2) * np.diff(a) * cells

    solution = integrate.solve_ivp(
        lambda _, a: -np.diff(fluxes(a)) * cells / storage(a),
        (0, times[-1]),
        np.zeros(cells - 1),
        "LSODA",
        times,
        lband=1,
        uband=1,
        rtol=1e-7,
        atol=1e-12,
    )
    return np.array([fluxes(a)[-1] for a in solution.y.T])
