#pragma once
// The transport coefficients of a lattice gas, relative to a lone particle's diffusivity.

#include <span>
#include <vector>

#include "kernels/engine/engine.hpp"
#include "kernels/lattice_gas/gas.hpp"
#include "kernels/sampling.hpp"

namespace fluxwalk {

/// Measures the gas at each occupancy, from 0 to 1, in one batch.
std::vector<Measurement> measure_gas(Engine& engine, const Gas& gas, const Sampling& sampling,
                                     std::span<const double> occupancies);

/// Whether the largest box holds the correlations of the gas well enough for this tolerance. If
/// not, no measurement counts as converged.
bool fits_in_a_box(const Gas& gas, double tolerance);

}  // namespace fluxwalk
