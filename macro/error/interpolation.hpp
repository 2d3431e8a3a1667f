#pragma once

#include "kernels/engine/executor.hpp"
#include "macro/error/grid_error_kernels.hpp"
#include "macro/error/other_grids.hpp"

namespace fluxwalk {

/// A species' fields are its concentration, which is part 0, and its flux along axis `part` - 1.
/// This is the number of values that a part has along each axis.
Coordinates shape_of(const Grid& grid, std::size_t part);

/// Carries fields from one grid to another, an axis at a time.
class Interpolation {
 public:
  /// An axis without seams is the same in both grids.
  Interpolation(const Executor& executor, const Grid& from, const Grid& to,
                const std::array<std::vector<Seam>, 3>& seams);

  /// Returns the values on the other grid. They are in `scratch`, unless the grids are the same.
  const double* carry(std::size_t part, const double* values,
                      std::array<Array<double>, 2>& scratch) const;

 private:
  struct Axis {
    Array<double> nodes;
    Array<InterpolationTarget> targets;
  };

  const Executor& executor_;
  Grid from_;
  std::array<std::array<Axis, 2>, 3> axes_;  ///< each for centres, and then for faces
};

}  // namespace fluxwalk
