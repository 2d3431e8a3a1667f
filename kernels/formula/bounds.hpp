#pragma once
// Interval arithmetic on a formula. Unlike sampling, it cannot miss a narrow pulse or a thin layer.

#include "base/range.hpp"
#include "kernels/formula/formula.hpp"

namespace fluxwalk {

/// What a formula can give while its variables stay within their ranges.
struct Enclosure {
  Range values;            ///< holds every value that is a number; empty if there is none
  bool maybe_nan = false;  ///< whether it may leave its domain, as in sqrt(-1) or 0/0

  // Each of these is a set of variables, with a bit for each.
  u32 varies = 0;  ///< those on which the value may depend here
  u32 breaks = 0;  ///< those along which it may have a kink or a jump
  u32 jumps = 0;   ///< those along which it may jump
};

/// The enclosure may be wider than the truth where a variable occurs twice, and shrinks to it with
/// the ranges. It allows for the rounding of the elementary functions.
Enclosure bounds(const Formula& formula, std::span<const Range> variables);

/// The same for each of its nodes.
std::vector<Enclosure> bounds_by_node(const Formula& formula, std::span<const Range> variables);

}  // namespace fluxwalk
