#pragma once

#include <string>
#include <vector>

#include "kernels/sampling.hpp"

namespace fluxwalk {

class Engine;

/// The time that a model and a plain loop take to one answer, each on one core.
struct Race {
  struct Runner {
    double seconds;
    Estimate answer;
  };

  std::string name;
  Runner model;
  Runner baseline;
};

/// Rates are in walker steps a second.
struct Benchmark {
  std::string name;
  double rate;
  double baseline_rate;
  /// For a walk that takes one random bit a step: the bits that the generator alone gives.
  double ceiling_rate = 0;
  double compile_seconds = 0;  ///< of a walk that is compiled when a run starts
  std::vector<Race> races{};
};

// Each times a model, through the code that `run` uses, beside its baseline. A measurement grows
// until it lasts `seconds`.
std::vector<Benchmark> benchmark_free_walkers(Engine& engine, double seconds);
std::vector<Benchmark> benchmark_porous_walkers(Engine& engine, double seconds);
std::vector<Benchmark> benchmark_lattice_gas(Engine& engine, double seconds);

}  // namespace fluxwalk
