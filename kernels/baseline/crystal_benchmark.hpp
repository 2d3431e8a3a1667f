#pragma once

#include "kernels/baseline/benchmarks.hpp"
#include "kernels/crystal/crystal.hpp"

namespace fluxwalk {

/// Simple cubic, with this energy between nearest neighbours and the saddle law.
crystal::Crystal cubic_crystal(double pair_energy);

/// For that crystal with 0.5 kT, half full: its hops a second, and the time to its mobility.
std::vector<Benchmark> benchmark_crystal(Engine& engine, double seconds);

}  // namespace fluxwalk
