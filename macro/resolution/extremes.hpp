#pragma once
// Searches of a box of variables that follow a formula's bounds, and so find what sampling would
// miss.

#include <functional>
#include <optional>

#include "kernels/formula/bounds.hpp"

namespace fluxwalk {

/// The least and the most of the finite values that the formula was seen to take. They are within
/// 0.1% of its range from the true ones, unless a budget of cuts runs out. Each point at which it
/// is not finite goes to `on_invalid`.
Range extremes_of(const Formula& formula, std::span<const Range> box,
                  const std::function<void(std::span<const double>)>& on_invalid = {});

/// A point inside the box at which the formula jumps along one of a set of `variables`.
std::optional<std::vector<double>> find_jump(const Formula& formula, std::span<const Range> box,
                                             u32 variables);

}  // namespace fluxwalk
