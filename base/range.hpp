#pragma once

#include <algorithm>
#include <limits>

#include "base/portable.hpp"

namespace fluxwalk {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// The least and the most of some values. It starts empty.
struct Range {
  double least = infinity;
  double most = -infinity;

  FLUXWALK_INLINE void include(double value) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
  FLUXWALK_INLINE void include(const Range& other) {
    least = std::min(least, other.least);
    most = std::max(most, other.most);
  }
  [[nodiscard]] FLUXWALK_INLINE double width() const { return most - least; }

  /// The largest size of any value; 0 if there is none.
  [[nodiscard]] FLUXWALK_INLINE double size() const {
    return least > most ? 0 : std::max(-least, most);
  }
  [[nodiscard]] FLUXWALK_INLINE double at(double share) const { return least + share * width(); }
};

}  // namespace fluxwalk
