#pragma once
// A table of coefficients over occupancy, as kernels read it.

#include "macro/closure/flux_law.hpp"
#include "macro/closure/root.hpp"

namespace fluxwalk {

/// One interval of one solution. Its coefficients are linear in the occupancy.
struct TablePiece {
  double diffusivity;  ///< at its start
  double diffusivity_slope;
  double reduced_mobility;  ///< at its start
  double reduced_mobility_slope;
  double kirchhoff;  ///< the integral of the diffusivity up to its start

  /// The variation is the rising part of the mobility less the falling part. At an offset into the
  /// interval it is `variation` + `direction` * mobility + `steepest` * offset.
  double variation = 0;
  double direction = 0;  ///< the sign of the mobility's slope; 0 if that changes in the interval
  double steepest = 0;   ///< the largest size of that slope if it does; else 0

  double activity_coefficient = 1;  ///< at its start
  double activity_coefficient_slope = 0;

  [[nodiscard]] FLUXWALK_INLINE double reduced_mobility_at(double offset) const {
    return reduced_mobility + offset * reduced_mobility_slope;
  }
  [[nodiscard]] FLUXWALK_INLINE double mobility_slope(double occupancy, double offset) const {
    return (1 - 2 * occupancy) * reduced_mobility_at(offset) +
           mobility(occupancy, 1, reduced_mobility_slope);
  }
};

struct TableView {
  u32 intervals = 0;  ///< 0 for a material without a table
  const double* starts = nullptr;
  const TablePiece* pieces = nullptr;  ///< by solution, then by interval
  u32 rows_per_axis = 0;  ///< If it is not 0, each further axis has so many rows of its own.

  [[nodiscard]] FLUXWALK_INLINE u32 interval_of(double occupancy) const {
    u32 low = 0;
    for (u32 high = intervals; high - low > 1;) {
      const u32 middle = (low + high) / 2;
      (starts[middle] <= occupancy ? low : high) = middle;
    }
    return low;
  }

  /// The reduced mobility over the diffusivity, for an occupancy from 0 to 1.
  [[nodiscard]] FLUXWALK_INLINE double compressibility(std::size_t solution,
                                                       double occupancy) const {
    const u32 interval = interval_of(occupancy);
    const TablePiece& piece = pieces[solution * intervals + interval];
    const double offset = occupancy - starts[interval];
    return piece.reduced_mobility_at(offset) /
           (piece.diffusivity + offset * piece.diffusivity_slope);
  }

  /// The activity coefficient, and its slope with the occupancy.
  [[nodiscard]] FLUXWALK_INLINE ValueAndSlope activity_coefficient(std::size_t solution,
                                                                   double occupancy) const {
    const u32 interval = interval_of(occupancy);
    const TablePiece& piece = pieces[solution * intervals + interval];
    return {piece.activity_coefficient +
                (occupancy - starts[interval]) * piece.activity_coefficient_slope,
            piece.activity_coefficient_slope};
  }

  /// The occupancy u at which coefficient(u) u / (1 - u) is this `fugacity`, and its slope.
  [[nodiscard]] FLUXWALK_OUTLINE ValueAndSlope occupancy_at(std::size_t solution,
                                                            double fugacity) const {
    double response = 0;
    const auto excess = [&](double u) {
      const ValueAndSlope coefficient = activity_coefficient(solution, u);
      response = fugacity + coefficient.value + coefficient.slope * u;
      return ValueAndSlope{fugacity * (1 - u) - coefficient.value * u, -response};
    };
    const double dilute = activity_coefficient(solution, 0).value;
    const double occupancy = find_root(excess, fugacity / (fugacity + dilute), {0, 1});
    return {occupancy, (1 - occupancy) / response};
  }

  /// Beyond [0, `capacity`], Kirchhoff's integral goes on in a straight line.
  [[nodiscard]] FLUXWALK_INLINE Potentials read(std::size_t solution, double concentration,
                                                double capacity) const {
    const double occupancy = concentration / capacity;
    const double inside = std::min(std::max(occupancy, 0.0), 1.0);
    const u32 interval = interval_of(inside);
    const TablePiece& piece = pieces[solution * intervals + interval];
    const double offset = inside - starts[interval];
    const double diffusivity = piece.diffusivity + offset * piece.diffusivity_slope;
    const double value = mobility(inside, 1, piece.reduced_mobility_at(offset));
    const double slope = piece.mobility_slope(inside, offset);
    const double variation = piece.variation + piece.direction * value + offset * piece.steepest;
    const double variation_slope = piece.direction * slope + piece.steepest;
    return {capacity * (piece.kirchhoff + offset * (piece.diffusivity + diffusivity) / 2 +
                        (occupancy - inside) * diffusivity),
            diffusivity,
            capacity * (value + variation) / 2,
            (slope + variation_slope) / 2,
            capacity * (value - variation) / 2,
            (slope - variation_slope) / 2};
  }
};

}  // namespace fluxwalk
