#pragma once

#include <optional>
#include <vector>

#include "macro/balance.hpp"

namespace fluxwalk {

/// The equation of one implicit stage: storage (c - `base`) = `step` gain(c, `time`).
struct Stage {
  std::size_t solution;
  double time;
  double step;
  const std::vector<double>& base;
  double peak = 0;  ///< the highest concentration of the run so far
};

/// Solves implicit stages by Newton's method, with every iterate inside the physical bounds.
class Newton {
 public:
  Newton(const System& system, const Pattern& pattern, Balance& balance);

  /// Improves `concentration` until it solves the stage, or throws a `Setback`. The amount changes
  /// by the step times the rates returned, to rounding.
  Exchange solve(const Stage& stage, std::vector<double>& concentration);

  /// Of the linear solver, since the last call.
  std::size_t take_iterations();

 private:
  struct Extreme {
    double size = 0;
    std::size_t cell = 0;
    void include(double value, std::size_t where);
  };

  /// Sets up the linear system, and returns the largest residual as a concentration.
  Extreme linearise(const Stage& stage, const std::vector<double>& concentration);
  std::optional<Exchange> conserve(const Stage& stage, std::vector<double>& concentration) const;

  const Mesh& mesh_;
  const Pattern& pattern_;
  Balance& balance_;
  double ceiling_;

  std::vector<double> entries_;
  std::vector<double> change_;
  std::size_t iterations_ = 0;
};

}  // namespace fluxwalk
