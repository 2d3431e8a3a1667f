#pragma once

#include "src/api/measure.hpp"

namespace fluxwalk {

/// What `tortuosity` prints for people: the images, a table, and how much the blocks differ.
std::string describe_tortuosity(const Measurements& measured, bool shows_crops);

}  // namespace fluxwalk
