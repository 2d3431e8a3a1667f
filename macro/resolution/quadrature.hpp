#pragma once
// Gauss's rule on the patches of a subdivision, gathered by cell.

#include "macro/resolution/average_view.hpp"
#include "macro/resolution/averaging.hpp"
#include "macro/resolution/subdivision.hpp"

namespace fluxwalk {

/// The points of an `AverageView`, on the host.
struct Quadrature {
  Coordinates stride{};
  std::vector<u32> starts;
  std::vector<AveragePoint> points;
  std::vector<u8> cuts;
  double doubt = 0;  ///< the likely error of the integral, over the integral of the size

  [[nodiscard]] AverageView view() const {
    return {stride, points.empty() ? nullptr : starts.data(), points.data(), cuts.data()};
  }
};

Quadrature make_quadrature(const Averaging& averaging, const Grid& grid, double time);

/// Both are over the volume of `within`, which is whole cells.
struct CentreError {
  double error = 0;  ///< the sum over the cells' centres, less the integral
  double size = 0;   ///< the integral of the formula's size
};

/// `formula` uses place alone. Several formulas that are judged together `share` one budget.
CentreError error_of_centres(const Formula& formula, const Grid& grid, const Box& within,
                             std::size_t share);

}  // namespace fluxwalk
