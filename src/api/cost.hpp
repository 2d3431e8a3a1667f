#pragma once

#include "src/input/case.hpp"

namespace fluxwalk {

/// What a run will take, as far as that can be told before it starts.
struct RunCost {
  double memory;  ///< in bytes, with the fields on the host
  double result_bytes;
  double fewest_time_steps;
  double walker_steps;
  double walking_seconds;  ///< on this CPU; 0 if a short trial cannot tell
};

RunCost estimate_cost(const Case& setup, std::size_t threads);

}  // namespace fluxwalk
