#pragma once
// The colour estimator of free walkers. It measures their diffusivity in units of
// step^2 / (2 tick), with a relative error that depends on neither concentration nor gradient.

#include <future>
#include <vector>

#include "kernels/engine/engine.hpp"
#include "kernels/sampling.hpp"

namespace fluxwalk {

/// Measures many states, such as all the faces of a grid, on a budget fixed by the tolerance.
class ColourSampler {
 public:
  /// Fills the first `states` states of `samples`, for every replica.
  void sample(Engine& engine, const Sampling& sampling, std::size_t states, Samples& samples);

  /// Lets a GPU run the first round of the next `sample` while the host does other work. Nothing
  /// else may use the engine until then. The tallies and the ledger are as without this.
  void start_next(Engine& engine, const Sampling& sampling, std::size_t states);

  /// The walker steps that `sample` draws for one state, all replicas together.
  static double steps_per_state(const Sampling& sampling);

 private:
  std::vector<u32> tallies_;
  std::future<void> started_;  ///< fills `tallies_`
};

/// Measures each state until the spread of its lanes shows that it is within the tolerance.
std::vector<Estimate> estimate_colour(Engine& engine, const Sampling& sampling, std::size_t states);

}  // namespace fluxwalk
