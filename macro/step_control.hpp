#pragma once

#include "macro/setback.hpp"
#include "macro/stepper.hpp"

namespace fluxwalk {

/// What step-size control carries from one step to the next.
struct Pace {
  double step = 0;     ///< the length to try next; 0 before the first step
  double trouble = 0;  ///< rises with setbacks and falls with progress; the run fails at 1
  double peak = 0;     ///< the highest concentration so far
};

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
  /// Throws a `Setback` if the run cannot go on.
  bool accepts(const Attempt& attempt);

  /// Shortens the step, or rethrows if the run cannot go on.
  void suffer(const Setback& setback);

  /// For the next step, after `accepts`.
  [[nodiscard]] Pace pace() const { return {pace_.step, pace_.trouble, next_peak_}; }

  /// The share of the stability limit that explicit steps take.
  static constexpr double stability_margin = 0.9;

 private:
  const Schedule& schedule_;
  double longest_;
  double time_;
  double target_;  ///< the next frame or break
  bool from_break_ = false;
  bool to_break_ = false;
  double shortest_;
  Pace pace_;
  double next_peak_ = 0;
  bool rejected_ = false;
  double rejected_range_ = 0;
};

}  // namespace fluxwalk
