#pragma once

#include "macro/time/workspace_pool.hpp"

namespace fluxwalk {

struct SteadyState {
  /// False if matter passes through but nothing fixes its level, which the initial amount then
  /// does.
  bool unique = true;
  std::vector<Range>
      visited;  ///< by species: the concentrations of all solutions, surfaces included
};

/// Takes solution 0 to its steady state by ever longer backward Euler steps, so that it is the
/// state that time would reach. Each replica then goes on from there to its own, which is close by.
/// Throws a `StepFailure` if there is none.
SteadyState settle(const System& system, WorkspacePool& pool, RowArray& solutions);

}  // namespace fluxwalk
