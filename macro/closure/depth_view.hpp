#pragma once
// How the diffusivity of a graded material varies along x.

#include "base/portable.hpp"

namespace fluxwalk {

/// For one axis of the grid. A table holds some rising places along x, and then a row for each
/// solution. Each entry is the integral, up to that place, of a factor whose mean is 1. Along x it
/// is the factor on the material's resistivity, and along y and z that on its diffusivity. So any
/// stretch of any grid gets its exact mean, of layers in series or in parallel.
struct DepthView {
  const double* table = nullptr;  ///< null for a material that is not graded
  u32 places = 0;

  /// Beyond either end, the last piece goes on.
  [[nodiscard]] FLUXWALK_INLINE double integral(std::size_t solution, double x) const {
    u32 low = 0;
    for (u32 high = places - 1; high - low > 1;) {
      const u32 middle = (low + high) / 2;
      (table[middle] <= x ? low : high) = middle;
    }
    const double* row = table + (solution + 1) * places;
    return row[low] +
           (row[low + 1] - row[low]) * ((x - table[low]) / (table[low + 1] - table[low]));
  }

  /// The factor on the diffusivity along `axis`, between two places along x.
  [[nodiscard]] FLUXWALK_OUTLINE double factor(std::size_t solution, u32 axis, double from,
                                               double to) const {
    const double mean = (integral(solution, to) - integral(solution, from)) / (to - from);
    return axis == 0 ? 1 / mean : mean;
  }
};

}  // namespace fluxwalk
