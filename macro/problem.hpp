#pragma once
// The macroscale problem: porosity dc/dt + div J = source. A closure supplies J.

#include <algorithm>
#include <functional>
#include <limits>
#include <vector>

#include "macro/field.hpp"
#include "macro/grid.hpp"
#include "macro/series.hpp"

namespace fluxwalk {

struct Side {
  enum class Kind { closed, value, flux, transfer, outflow, periodic };
  Kind kind = Kind::closed;
  Field value{};  ///< the concentration, the flux into the domain, or the ambient concentration
  Field transfer{};
};

struct Schedule {
  bool steady = false;
  std::vector<double> frames{0};  ///< their times, rising from 0
  std::vector<double> breaks;     ///< rising
  bool explicit_steps = false;
  double tolerance = 1e-3;
  double max_step = std::numeric_limits<double>::infinity();
  std::function<bool(double time, const Series&)> stop;
};

struct Problem {
  Grid grid;
  std::array<Side, 6> sides;
  Field source;
  std::vector<double> initial;   ///< by cell
  std::vector<double> porosity;  ///< by cell
  Schedule schedule;
  std::size_t replicas = 8;

  /// Solution 0 is the one on the pooled measurements, and solution r + 1 is replica r.
  [[nodiscard]] std::size_t solutions() const { return replicas + 1; }
};

/// The concentration in every cell, for every solution.
using Solutions = std::vector<std::vector<double>>;

/// The least and the most of some values.
struct Range {
  double least = std::numeric_limits<double>::infinity();
  double most = -std::numeric_limits<double>::infinity();

  void include(double value) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
  void include(const Range& other) {
    least = std::min(least, other.least);
    most = std::max(most, other.most);
  }
  void include(const std::vector<double>& values) {
    for (const double value : values) include(value);
  }
  [[nodiscard]] double width() const { return most - least; }
};

}  // namespace fluxwalk
