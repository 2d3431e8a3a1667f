#pragma once

#include "macro/crew.hpp"

namespace fluxwalk {

/// Takes one solution to its steady state by ever longer backward Euler steps, so that it is the
/// state that time would reach. Returns false if matter passes through but nothing fixes its level,
/// which the initial amount then does. Throws a `Setback` if there is no steady state.
bool settle(const System& system, std::size_t solution, Worker& worker,
            std::vector<double>& concentration);

}  // namespace fluxwalk
