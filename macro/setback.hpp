#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace fluxwalk {

/// Abandons an attempt at a step. A shorter step may get past it; if none does, the run fails with
/// this cause.
class Setback : public std::runtime_error {
 public:
  enum class Kind {
    bounds,   ///< the concentration or a formula left its range
    solver,   ///< an iteration did not converge
    unstable  ///< an explicit step was longer than `limit`
  };

  Setback(Kind setback_kind, const std::string& cause, std::size_t near, double step_limit = 0)
      : std::runtime_error(cause), kind(setback_kind), cell(near), limit(step_limit) {}

  Kind kind;
  std::size_t cell;
  double limit;
};

/// Whatever the units, a concentration above this has blown up.
inline constexpr double largest_concentration = 1e150;

/// One below this counts as zero, before products of it turn subnormal.
inline constexpr double smallest_concentration = 1e-250;

/// Throws the setback of a concentration that is not within [0, `ceiling`].
[[noreturn]] void leave_bounds(double concentration, double ceiling, std::size_t cell);

/// Returns the `value` of the key `name` if it is finite and within [`least`, `most`].
double checked(double value, const std::string& name, std::size_t cell, double least, double most);

}  // namespace fluxwalk
