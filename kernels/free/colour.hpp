#pragma once
// The colour estimator of free walkers. It measures their diffusivity in units of
// step^2 / (2 tick), with a relative error that depends on neither concentration nor gradient.
// The box sees no state, and what it measures is known to be 1. That makes it the model against
// which the sampling, the error bars and the grid are verified.

#include <vector>

#include "kernels/engine/engine.hpp"
#include "kernels/sampling.hpp"

namespace fluxwalk {

/// Measures many states, such as all the faces of a grid, on a budget fixed by the tolerance.
class ColourSampler {
 public:
  /// Fills the first `states` values of each row, which are in the executor's memory. Row 0 pools
  /// the replicas, and row r + 1 is replica r. The tallies of a GPU never leave it.
  void sample(Engine& engine, const Sampling& sampling, std::size_t states,
              const Executor& executor, Rows<double> samples);

  /// The walker steps that `sample` draws for one state, all replicas together.
  static double steps_per_state(const Sampling& sampling);

 private:
  std::vector<u32> host_tallies_;
  Array<u32> gpu_tallies_;
};

/// Measures each state until the spread of its lanes shows that it is within the tolerance.
std::vector<Estimate> estimate_colour(Engine& engine, const Sampling& sampling, std::size_t states);

}  // namespace fluxwalk
