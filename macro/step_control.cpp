#include "macro/step_control.hpp"

#include <cmath>

namespace fluxwalk {
namespace {

/// Times this close, relative to their size, are the same time written in two ways.
constexpr double same_time = 1e-13;

/// A field that has fallen to this share of its peak is not followed any further.
constexpr double vanished = 1e-40;

constexpr const char* too_fast =
    "the concentration changes faster than any step can follow, as in a blow-up";

}  // namespace

StepControl::StepControl(const Schedule& schedule, double longest, double time, Pace pace)
    : schedule_(schedule),
      longest_(longest),
      time_(time),
      target_(*std::upper_bound(schedule.frames.begin(), schedule.frames.end(), time)),
      shortest_(std::max(1e-14 * time, 1e-40 * target_)),
      pace_(pace) {
  const auto& breaks = schedule.breaks;
  const auto next = std::upper_bound(breaks.begin(), breaks.end(), time * (1 + same_time));
  from_break_ = next != breaks.begin() && *(next - 1) >= time * (1 - same_time);
  to_break_ = next != breaks.end() && *next <= target_ * (1 + same_time);
  if (to_break_ && *next < target_ * (1 - same_time)) target_ = *next;
  if (pace_.step == 0)
    pace_.step = std::isfinite(schedule.max_step) ? longest : (target_ - time) / 8;
  pace_.step = std::clamp(pace_.step, std::min(shortest_, longest), longest);
}

Interval StepControl::interval() const {
  const double left = target_ - time_;
  // Equal steps up to the target leave no sliver.
  return shortened(left / std::max(1.0, std::ceil(left / pace_.step - 1e-9)));
}

Interval StepControl::shortened(double length) const {
  Interval interval{time_, length, time_, 0, pace_.peak};
  interval.last = end_of(interval);
  const double clearance = std::min(4 * same_time * interval.last, length / 4);
  if (from_break_) interval.first += clearance;
  if (to_break_ && interval.last == target_) interval.last -= clearance;
  return interval;
}

double StepControl::end_of(const Interval& interval) const {
  return interval.length >= target_ - time_ ? target_ : std::min(target_, time_ + interval.length);
}

bool StepControl::accepts(const Attempt& attempt) {
  const double length = interval().length;
  // A field that grows from nothing has the same relative error at any step. A longer attempt has
  // shown its scale.
  const double range = std::max(attempt.pooled.width(), 1e-3 * rejected_range_);
  const double allowed =
      schedule_.tolerance * range + 1e-13 * attempt.pooled.most + vanished * pace_.peak;
  const double factor =
      attempt.error > 0 ? 0.85 * std::pow(allowed / attempt.error, 1.0 / (attempt.order + 1)) : 5;

  if (attempt.error > allowed && length > 2 * shortest_) {
    rejected_ = true;
    rejected_range_ = std::max(rejected_range_, attempt.pooled.width());
    pace_.step = std::max(shortest_, length * std::max(factor, 0.1));
    return false;
  }
  // A jump that is faster than the clock can resolve takes a few such steps, and a blow-up all.
  if (length <= 2 * shortest_ && length < target_ - time_) pace_.trouble += 0.02;
  if (pace_.trouble >= 1) {
    throw Setback(Setback::Kind::bounds, too_fast, attempt.worst_cell);
  }
  pace_.trouble = std::max(0.0, pace_.trouble - 5e-4);
  next_peak_ = std::max(pace_.peak, attempt.pooled.most);
  // A step that was cut to land on a frame says nothing against the longer one.
  const double longest_next = rejected_ ? length : std::max(4 * length, pace_.step);
  pace_.step =
      std::min({length * factor, longest_next, longest_, stability_margin * attempt.stable_step});
  return true;
}

void StepControl::suffer(const Setback& setback) {
  const double length = interval().length;
  if (setback.kind == Setback::Kind::unstable) {
    pace_.step = std::min(stability_margin * setback.limit, 0.95 * length);
    if (pace_.step > 1e-9 * (schedule_.frames.back() - time_)) return;
    throw Setback(setback.kind,
                  "stable explicit steps are so short that the run would need more than 1e9 of "
                  "them; set time.scheme = \"implicit\"",
                  setback.cell);
  }
  rejected_ = true;
  pace_.trouble += setback.kind == Setback::Kind::bounds ? 0.015 : 0.003;
  pace_.step = length / 4;
  if (pace_.step < shortest_ && setback.kind == Setback::Kind::solver)
    throw Setback(setback.kind, too_fast, setback.cell);
  if (pace_.trouble >= 1 || pace_.step < shortest_) throw setback;
}

}  // namespace fluxwalk
