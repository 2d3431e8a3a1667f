#pragma once

#include "src/api/context.hpp"

namespace fluxwalk {

/// Starts the case without walkers, on the base diffusivities alone, and throws an `InputError` for
/// whatever would stop a run at t = 0.
void rehearse(const Case& setup, const Context& context);

}  // namespace fluxwalk
