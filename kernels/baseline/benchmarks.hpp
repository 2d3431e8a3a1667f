#pragma once

#include <string>
#include <vector>

namespace fluxwalk {

class Engine;

/// Rates are in walker steps a second.
struct Benchmark {
  std::string name;
  double rate;
  double baseline_rate;
  /// For a walk that takes one random bit a step: the bits that the generator alone gives.
  double ceiling_rate = 0;
  double compile_seconds = 0;  ///< of a walk that is compiled when a run starts
};

// Each times a model, through the code that `run` uses, beside its baseline. A measurement grows
// until it lasts `seconds`.
std::vector<Benchmark> benchmark_free_walkers(Engine& engine, double seconds);
std::vector<Benchmark> benchmark_porous_walkers(Engine& engine, double seconds);
std::vector<Benchmark> benchmark_lattice_gas(Engine& engine, double seconds);

}  // namespace fluxwalk
