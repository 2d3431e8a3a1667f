#pragma once
// Averages keep a thin feature's integral, but not its place within the cell, its own time lag, or
// its height. Cells half as wide lose the same things, so they would not show that error. This grid
// has the run's own faces, and more that close in on each thin feature until cells fit inside it.

#include "macro/error/other_grids.hpp"

namespace fluxwalk {

/// None if no averaged formula has a thin feature that stays in its place.
std::optional<OtherGrid> grade_to_thin_features(const Problem& problem);

}  // namespace fluxwalk
