#pragma once
// Searches for features that lie between the places, or the concentrations, at which a formula is
// read.

#include <optional>

#include "macro/resolution/subdivision.hpp"

namespace fluxwalk {

/// A point at which a formula of place is more than twice, or less than half, what it is at every
/// centre of the cells around. The formula must not be negative.
std::optional<Point> find_thin_feature(const Formula& formula, const Grid& grid, const Box& within);

/// The concentrations, in rising order, at which a part of the formula jumps, or has a narrow peak
/// or dip. They are sought up to a million times a `typical` one.
std::vector<double> narrow_turning_points(const Formula& formula, double typical);

}  // namespace fluxwalk
