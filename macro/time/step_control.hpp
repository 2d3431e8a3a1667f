#pragma once

#include "macro/resolution/timeline.hpp"
#include "macro/time/solver_state.hpp"
#include "macro/time/stepper.hpp"

namespace fluxwalk {

/// Chooses the length of one step, attempt by attempt.
class StepControl {
 public:
  /// Throws a `StepFailure` if the formulas cannot be followed from here.
  StepControl(const Schedule& schedule, Timeline& timeline, double longest, double time, Pace pace);

  /// The time at which formulas were last read before this step.
  [[nodiscard]] double time_before() const {
    return from_break_ ? time_ * (1 - clearance_of_break) : time_;
  }

  /// The step to try.
  [[nodiscard]] Interval interval() const;

  /// The same start with another length.
  [[nodiscard]] Interval shortened(double length) const;

  /// The time after `interval`, which is exact at frames and breaks.
  [[nodiscard]] double end_of(const Interval& interval) const;

  /// Hears which concentrations each species has visited, and says whether that has changed a
  /// table.
  using Cover = std::function<bool(const std::vector<Range>&)>;

  struct Step {
    Interval interval;
    int order;
    double stable_step;  ///< the shortest limit on explicit steps that any attempt has met
  };

  /// Makes attempts until one is accurate enough, which is then the last that was made. Throws a
  /// `StepFailure` if the run cannot go on.
  Step find_step(const std::function<Attempt(const Interval&)>& make_attempt, const Cover& cover);

  /// For the next step, after `find_step`.
  [[nodiscard]] const Pace& pace() const { return pace_; }

  /// The share of the stability limit that explicit steps take.
  static constexpr double stability_margin = 0.9;

 private:
  /// Whether the attempt at `interval()` is accurate enough. If not, the next one is shorter.
  bool accepts(const Attempt& attempt);
  void shorten_after(const StepFailure& failure);

  const Schedule& schedule_;
  const ErrorFloor& error_floor_;
  double longest_;
  double time_;
  double target_ = 0;  ///< the next frame or break
  bool from_break_ = false;
  bool to_break_ = false;
  double shortest_ = 0;
  double resolving_ = infinity;  ///< the longest step that follows the formulas here
  Pace pace_;
  bool rejected_ = false;
  std::vector<double> rejected_ranges_;  ///< by species
};

}  // namespace fluxwalk
