#pragma once

#include <string>
#include <vector>

#include "kernels/engine/engine.hpp"
#include "kernels/porous/voxels.hpp"

namespace fluxwalk {

/// Rates are in walker steps a second.
struct Benchmark {
  std::string name;
  double rate;
  double baseline_rate;
};

/// Times each model, through the code that `run` uses, beside its baseline. Each measurement grows
/// until it lasts `seconds`. The porous walk runs in `image`.
std::vector<Benchmark> run_benchmarks(Engine& engine, const Voxels& image, double seconds);

}  // namespace fluxwalk
