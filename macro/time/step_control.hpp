#pragma once

#include "macro/time/solver_state.hpp"
#include "macro/time/stepper.hpp"

namespace fluxwalk {

/// Chooses the length of one step, attempt by attempt.
class StepControl {
 public:
  StepControl(const Schedule& schedule, double longest, double time, Pace pace);

  /// The step to try.
  [[nodiscard]] Interval interval() const;

  /// The same start with another length.
  [[nodiscard]] Interval shortened(double length) const;

  /// The time after `interval`, which is exact at frames and breaks.
  [[nodiscard]] double end_of(const Interval& interval) const;

  /// Whether the attempt at `interval()` is accurate enough. If not, the next one is shorter.
  /// Throws a `StepFailure` if the run cannot go on.
  bool accepts(const Attempt& attempt);

  /// Shortens the step, or rethrows if the run cannot go on.
  void shorten_after(const StepFailure& failure);

  /// For the next step, after `accepts`.
  [[nodiscard]] const Pace& pace() const { return pace_; }

  /// The share of the stability limit that explicit steps take.
  static constexpr double stability_margin = 0.9;

 private:
  const Schedule& schedule_;
  double longest_;
  double time_;
  double target_ = 0;  ///< the next frame or break
  bool from_break_ = false;
  bool to_break_ = false;
  double shortest_ = 0;
  Pace pace_;
  bool rejected_ = false;
  std::vector<double> rejected_ranges_;  ///< by species
};

}  // namespace fluxwalk
