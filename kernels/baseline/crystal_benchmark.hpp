#pragma once

#include "kernels/baseline/benchmarks.hpp"
#include "kernels/crystal/crystal.hpp"

namespace fluxwalk {

/// Simple cubic, with this energy between nearest neighbours and the saddle law.
crystal::Crystal cubic_crystal(double pair_energy);

std::vector<Benchmark> benchmark_crystal(Engine& engine, double seconds);

}  // namespace fluxwalk
