#pragma once
// The errors of the time at which the stop condition turns true. Another solution has other series
// at that moment. They are carried on at the guide's rates, forwards or back, until the condition
// changes, and that time is the other solution's lead or lag.

#include "macro/transport/problem.hpp"

namespace fluxwalk {

class StopTimeShift {
 public:
  /// `before` and `after` are the guide's series, by species, a step of this `length` apart.
  StopTimeShift(const Schedule& schedule, const std::vector<Series>& before,
                const std::vector<Series>& after, double length);

  /// How much later than `time` a solution with these series then would stop. It is infinite if
  /// that would not happen within the length of the whole run.
  [[nodiscard]] double operator()(double time, std::span<const Series> series) const;

 private:
  const Schedule& schedule_;
  std::vector<std::vector<double>> rates_;
};

}  // namespace fluxwalk
