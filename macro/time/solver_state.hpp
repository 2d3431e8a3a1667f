#pragma once

#include <vector>

#include "macro/transport/series.hpp"

namespace fluxwalk {

/// What step-size control carries from one step to the next.
struct Pace {
  double step = 0;     ///< the length to try next; 0 before the first step
  double trouble = 0;  ///< rises with failed steps and falls with progress; the run fails at 1
  std::vector<double> peaks;  ///< by species: the highest concentration so far
};

/// All that the solver carries from one step to the next, besides the solutions' fields.
struct SolverState {
  double time = 0;
  std::size_t frames = 0;  ///< those delivered
  std::size_t steps = 0;
  std::size_t iterations = 0;  ///< of the linear solver, over all solutions
  bool stopped = false;        ///< by the stop condition
  Pace pace;
  std::vector<Exchange> gained;  ///< since the start, by solution and then by species
  double stop_time_error = 0;
  double stop_time_grid_error = 0;
};

}  // namespace fluxwalk
