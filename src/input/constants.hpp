#pragma once

#include "src/input/section.hpp"

namespace fluxwalk {

/// Evaluates `[constants]`, in whatever order they depend on one another, into the reading.
void read_constants(const Section& root);

}  // namespace fluxwalk
