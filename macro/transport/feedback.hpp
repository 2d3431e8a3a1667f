#pragma once
// What the formulas' dependence on the concentrations means for the solutions.

#include "macro/transport/system.hpp"

namespace fluxwalk {

/// Whether a rise of some concentration can raise a source. Only then can a faint edge grow, or a
/// steady state be unstable.
bool sources_can_feed_back(const Problem& problem);

/// Whether the steady state may depend on the way there.
bool has_rival_states(const System& system);

}  // namespace fluxwalk
