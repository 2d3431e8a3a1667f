#pragma once

#include "macro/time/workspace_pool.hpp"

namespace fluxwalk {

/// How fast a solution can respond, which sets the steps of a steady solve.
struct Timescales {
  double slowest = 0;         ///< an estimate of the time to settle
  double fastest = infinity;  ///< the shortest time of a cell
  double limit = infinity;    ///< the longest step in which a source at most doubles anything
  double to_drain = 0;        ///< the amount, over the rate at which sides and sinks take from it
  double storage = 0;         ///< of the whole grid, over all species
  bool anchored = true;       ///< Some side or source responds to each species' concentration.
  bool has_barrier = false;   ///< It may seal a compartment, which no anchor reaches.
};

/// The workspace's transport must have been evaluated at these concentrations.
ByMember<Timescales> measure_timescales(const System& system, const Workspace& workspace,
                                        Members members, Rows<const double> concentration);

}  // namespace fluxwalk
