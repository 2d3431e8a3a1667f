#pragma once

#include <array>

#include "kernels/lattice_gas/gas.hpp"
#include "kernels/lattice_gas/lattice_gas_walk.hpp"

namespace fluxwalk {

/// How often sites of each kind were seen, occupied or not.
using Histogram = std::array<double, site_kinds>;

/// The gas near one chemical potential, from histograms measured there and `spacing` either side.
/// A site's chance of being occupied follows exactly from its kind, so a histogram gives the
/// occupancy even where no box held a particle.
class Isotherm {
 public:
  struct Point {
    double log_odds;       ///< of the occupancy c
    double slope;          ///< of that, with the potential
    double bare_mobility;  ///< the rate of hops along a bond, over c (1 - c)
  };

  Isotherm(const Gas& gas, double potential, double spacing, const std::array<Histogram, 3>& seen);

  [[nodiscard]] Point at(double potential) const;

  /// The potential, within `reach` of the middle one, that comes nearest to `log_odds`.
  [[nodiscard]] double potential_for(double log_odds, double reach) const;

 private:
  Gas gas_;
  double potential_;
  Histogram middle_{};
  Histogram first_derivative_{};
  Histogram second_derivative_{};
};

/// Where to start looking for an occupancy's potential: the gas with independent neighbours.
double first_guess_of_potential(const Gas& gas, double log_odds);

}  // namespace fluxwalk
