#pragma once
// The apparent diffusivity of hopping walkers, <x^2> / (2 t), at given times.
//
// Hops are made in continuous time: a walker's number of attempts in an interval is a Poisson
// number. So the result is that of the finite differences on the voxels, however short the time.

#include "kernels/porous/connectivity.hpp"
#include "kernels/porous/tracers.hpp"
#include "kernels/sampling.hpp"

namespace fluxwalk {

/// By time, and then by axis, relative to the open fluid. Walkers start evenly in all the pores.
/// The times rise, and are in the square of the unit of the voxels' edges. The tolerance holds for
/// `axes`, a set of bits. Throws an `InputError` if `max_steps` allows hardly any walker.
std::vector<std::array<Estimate, 3>> measure_apparent_diffusivity(
    Engine& engine, const Sampling& sampling, const Voxels& voxels,
    const Connectivity& connectivity, std::span<const double> times, unsigned axes);

/// The least that the same is likely to take.
double expected_apparent_steps(const Sampling& sampling, const Voxels& voxels, double last_time);

}  // namespace fluxwalk
