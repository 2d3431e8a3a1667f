#pragma once
// The macroscale problem: porosity dc/dt + div J = source for each species. A closure supplies J.

#include <functional>
#include <vector>

#include "base/range.hpp"
#include "macro/mesh/grid.hpp"
#include "macro/transport/field.hpp"
#include "macro/transport/series.hpp"
#include "macro/transport/side_kind.hpp"

namespace fluxwalk {

struct Side {
  using Kind = SideKind;
  Kind kind = Kind::closed;
  Field value{};  ///< the concentration, the flux into the domain, or the ambient concentration
  Field transfer{};
};

struct Species {
  std::array<Side, 6> sides;     ///< An axis is periodic for all species or for none.
  Field source;                  ///< per time and total volume; it may use any species
  std::vector<double> initial;   ///< by cell
  std::vector<double> porosity;  ///< by cell
};

struct Schedule {
  bool steady = false;
  std::vector<double> frames{0};  ///< their times, rising from 0
  std::vector<double> breaks;     ///< rising
  bool explicit_steps = false;
  double tolerance = 1e-3;
  double max_step = infinity;
  std::function<bool(double time, const std::vector<Series>& by_species)> stop;

  [[nodiscard]] bool is_implicit() const { return steady || !explicit_steps; }
};

struct Problem {
  Grid grid;
  std::vector<Species> species{1};
  Schedule schedule;
  std::size_t replicas = 8;

  /// Solution 0 is the one on the pooled measurements, and solution r + 1 is replica r.
  [[nodiscard]] std::size_t solutions() const { return replicas + 1; }

  /// The concentrations of one solution, which are by species and then by cell.
  [[nodiscard]] std::size_t unknowns() const { return species.size() * grid.cell_count(); }

  [[nodiscard]] std::array<bool, 3> periodic_axes() const {
    const auto wraps = [&](std::size_t axis) {
      return species[0].sides[2 * axis].kind == Side::Kind::periodic;
    };
    return {wraps(0), wraps(1), wraps(2)};
  }
};

}  // namespace fluxwalk
