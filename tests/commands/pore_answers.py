"""Images, and their right answers by NumPy and SciPy. Arrays are indexed [z, y, x] or [y, x]."""

from pathlib import Path

import numpy as np
import tifffile
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import cg, expm_multiply, spsolve

# diffusivity_over_speed of the spheres below, by ray tracing on the exact spheres, to 0.1%
SPHERE_DIFFUSIVITIES = {"inf": 5.922e-3, "0.07": 3.011e-3, "0.007": 5.270e-4}


def save(array, name="image.tif"):
    tifffile.imwrite(name, array.astype("u1") if array.dtype == bool else array, photometric=1)
    return name


def periodic_spheres(side, centres=None, radius=0.075):
    """True in the pores of a unit cube. By default, 500 overlapping spheres."""
    if centres is None:
        centres = np.loadtxt(Path(__file__).with_name("spheres.csv"), delimiter=",", skiprows=1)
    pores = np.ones([side] * 3, bool)
    reach = radius * side
    for centre in side * np.asarray(centres)[:, ::-1]:
        near = [np.arange(int(at - reach) - 1, int(at + reach) + 2) for at in centre]
        z, y, x = ((index + 0.5 - at) ** 2 for index, at in zip(near, centre, strict=True))
        inside = np.nonzero(z[:, None, None] + y[:, None] + x < reach**2)
        pores[tuple(index[own] % side for index, own in zip(near, inside, strict=True))] = False
    return pores


def tube(side, radius, diagonal):
    """A periodic cube with one tube, along x or along the body diagonal."""
    points = np.moveaxis(np.indices([side] * 3), 0, -1) + 0.5
    if not diagonal:
        return ((points[..., :2] - side / 2 - (0.2, 0.37)) ** 2).sum(axis=-1) < radius**2
    # Within the tube, the coordinates differ from one another by less than half a period.
    offsets = (points - points[..., :1] + (0, 0.2, 0.37) + side / 2) % side - side / 2
    return (offsets**2).sum(axis=-1) - offsets.sum(axis=-1) ** 2 / 3 < radius**2


def graded_pores(shape, first, last, seed=1):
    """Random cubes of two voxels, whose porosity runs from `first` to `last` along x."""
    coarse = [size // 2 for size in shape]
    pores = np.random.default_rng(seed).random(coarse) < np.linspace(first, last, coarse[-1])
    return np.kron(pores, np.ones([2] * len(shape), bool))


class Network:
    """The finite differences on the voxels. `axis` counts from x, and `edges` are x first."""

    def __init__(self, diffusivity, edges=(1, 1, 1), periodic=False):
        self.diffusivity, self.edges = np.asarray(diffusivity, float), edges
        own = self.diffusivity
        number = np.arange(own.size).reshape(own.shape)
        self.links = []  # by axis: the two ends and the conductance
        for axis in range(own.ndim):
            theirs = np.roll(own, -1, -1 - axis)
            joined = (own * theirs > 0) & (periodic | (self.depth(axis) + 1 < self.length(axis)))
            mean = 2 * (own * theirs)[joined] / (own + theirs)[joined]
            ends = number[joined], np.roll(number, -1, -1 - axis)[joined]
            self.links.append((*ends, mean / edges[axis] ** 2))
        low, high, conductance = (np.concatenate(part) for part in zip(*self.links, strict=True))
        links = sparse.csr_array((conductance, (low, high)), (own.size, own.size))
        links = links + links.T
        self.laplacian = sparse.diags_array(links.sum(axis=1)) - links
        self.clusters = connected_components(links)[1]

    def depth(self, axis):
        return np.indices(self.diffusivity.shape)[-1 - axis]

    def length(self, axis):
        return self.diffusivity.shape[-1 - axis]

    def reservoirs(self, axis):
        """The conductances to the inlet and the outlet, and the voxels that are joined to both."""
        inlet, outlet = (
            (2 * self.diffusivity * (self.depth(axis) == end)).ravel() / self.edges[axis] ** 2
            for end in (0, self.length(axis) - 1)
        )
        spanning = np.intersect1d(self.clusters[inlet > 0], self.clusters[outlet > 0])
        return inlet, outlet, np.isin(self.clusters, spanning)

    def steady(self, axis, iteratively=False):
        """The relative diffusivity, and the concentrations."""
        inlet, outlet, spans = self.reservoirs(axis)
        field = np.full(spans.size, np.nan)
        if spans.any():
            matrix = (self.laplacian + sparse.diags_array(inlet + outlet)).tocsr()
            system = matrix[spans][:, spans], inlet[spans]
            field[spans] = cg(*system, rtol=1e-8)[0] if iteratively else spsolve(*system)
        flow = outlet[spans] @ field[spans]
        thickness = self.length(axis) * self.edges[axis]
        return flow * thickness**2 / spans.size, field.reshape(self.diffusivity.shape)

    def tensor(self):
        """Of a periodic image, from the mean flux under each gradient."""
        size, axes = self.diffusivity.size, range(self.diffusivity.ndim)
        tied = np.zeros(size)
        tied[np.unique(self.clusters, return_index=True)[1]] = 1
        matrix = (self.laplacian + sparse.diags_array(tied)).tocsc()
        tensor = np.zeros((len(axes), len(axes)))
        for driven in axes:
            low, high, conductance = self.links[driven]
            push = conductance * self.edges[driven]
            gain = np.bincount(high, push, size) - np.bincount(low, push, size)
            deviation = np.atleast_1d(spsolve(matrix, gain.astype(float)))
            for axis, (low, high, conductance) in enumerate(self.links):
                fall = deviation[low] - deviation[high] + (axis == driven) * self.edges[axis]
                tensor[driven, axis] = conductance @ fall * self.edges[axis] / size
        return tensor

    def apparent(self, porosity, axis, time):
        """<x^2> / 2 t in a periodic image, from the master equation of the first two moments."""
        size, volume = self.diffusivity.size, np.ravel(porosity)
        per_volume = sparse.diags_array(np.divide(1, volume, np.zeros(size), where=volume > 0))
        low, high, conductance = self.links[axis]
        up = sparse.csr_array((conductance * self.edges[axis], (high, low)), (size, size))
        hops, drift = -self.laplacian @ per_volume, (up - up.T) @ per_volume
        spread = self.edges[axis] * (up + up.T) @ per_volume
        rates = sparse.block_array(
            [[hops, None, None], [drift, hops, None], [spread, 2 * drift, hops]]
        )
        moments = expm_multiply(time * rates.tocsr(), np.pad(volume / volume.sum(), (0, 2 * size)))
        return moments[2 * size :].sum() / (2 * time)


def layer_means(field, axis, weights=1):
    weights = np.where(np.isnan(field), 0, weights)
    others = tuple(other for other in range(field.ndim) if other != field.ndim - 1 - axis)
    return np.nansum(field * weights, others) / weights.sum(others)


def hops_in_a_slit(width, time):
    """<x^2> / 2 t across a slit of so many voxels, from its cosine modes."""
    modes, place = np.arange(1, width)[:, None], np.arange(width) + 0.5
    weights = 2 * (np.cos(np.pi * modes * place / width) @ place) ** 2 / width**2
    rates = 2 - 2 * np.cos(np.pi * modes.ravel() / width)
    return weights @ -np.expm1(-rates * time) / time


def assert_agrees(row, name, truth, largest_error=0.011, bias=0):
    """Within four errors, which are at most this share of the truth, and a share `bias` of it."""
    value, error = float(row[name]), float(row[f"{name}_error"])
    assert abs(value - truth) <= 4 * error + (bias + 1e-10) * abs(truth), (row, truth)
    assert error <= largest_error * abs(truth), (row, truth)
