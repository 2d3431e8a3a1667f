#include "macro/time/step_control.hpp"

#include <cmath>

namespace fluxwalk {
namespace {

/// The shortest step is what the time's last digits can resolve, or at t = 0 this share of the way
/// to the next frame.
constexpr double shortest_of_time = 1e-14;
constexpr double shortest_of_target = 1e-40;

/// The first step tried is this share of the way to the first frame.
constexpr double first_share_of_way = 0.125;

/// An error below this share of the concentration is rounding.
constexpr double rounding_error = 1e-13;

/// A field that grows from nothing has the same relative error at any step. This share of the range
/// that a rejected, longer attempt reached then serves as its scale.
constexpr double share_of_rejected_range = 1e-3;

/// The next step aims this far below the length that would just meet the tolerance, and is at most
/// so many times longer or shorter than the last.
constexpr double safety = 0.85;
constexpr double most_growth = 4;
constexpr double most_shrinkage = 10;
constexpr double shrinkage_after_failure = 4;
constexpr double shrinkage_when_unstable = 0.95;

/// What each event adds to the trouble, of which 1 ends the run. A jump that is faster than the
/// time can resolve takes a few of the shortest steps, and a blow-up takes them for ever.
constexpr double trouble_of_shortest_step = 0.02;
constexpr double nearly_shortest = 32;
constexpr double trouble_at_bounds = 0.015;
constexpr double trouble_in_solver = 0.003;
constexpr double relief_of_good_step = 5e-4;

constexpr double most_explicit_steps = 1e9;

constexpr const char* too_fast =
    "the concentration changes faster than any step can follow, as in a blow-up; if a formula "
    "jumps "
    "at some value of c, smooth it, as with tanh";

}  // namespace

StepControl::StepControl(const Schedule& schedule, Timeline& timeline, double longest, double time,
                         Pace pace)
    : schedule_(schedule),
      error_floor_(timeline.error_floor()),
      longest_(longest),
      time_(time),
      pace_(std::move(pace)),
      rejected_ranges_(pace_.peaks.size()) {
  expect(time < schedule.frames.back(), "a frame lies ahead");
  target_ = *std::upper_bound(schedule.frames.begin(), schedule.frames.end(), time);
  shortest_ = std::max(shortest_of_time * time, shortest_of_target * target_);
  const auto& breaks = schedule.breaks;
  const auto next = std::upper_bound(breaks.begin(), breaks.end(), time * (1 + same_time));
  from_break_ = next != breaks.begin() && *(next - 1) >= time * (1 - same_time);
  to_break_ = next != breaks.end() && *next <= target_ * (1 + same_time);
  if (to_break_ && *next < target_ * (1 - same_time)) target_ = *next;
  if (pace_.step == 0)
    pace_.step = std::isfinite(schedule.max_step) ? longest : (target_ - time) * first_share_of_way;
  pace_.step = std::clamp(pace_.step, std::min(shortest_, longest), longest);

  const Timeline::Outlook outlook = timeline.ahead(time, std::min(pace_.step, target_ - time));
  resolving_ = outlook.longest;
  from_break_ |= outlook.from_break;
  if (outlook.next_break > target_ * (1 + same_time)) return;
  if (!outlook.unresolved.empty()) {
    throw StepFailure(StepFailure::Kind::bounds,
                      describe_unresolved(outlook.unresolved, outlook.next_break), 0);
  }
  to_break_ = true;
  if (outlook.next_break < target_ * (1 - same_time)) target_ = outlook.next_break;
}

Interval StepControl::interval() const {
  // Equal steps up to the target leave no sliver, and rounding must not add one more.
  constexpr double rounding_of_count = 1e-9;
  const double left = target_ - time_;
  const double step = std::min(pace_.step, resolving_);
  return shortened(left / std::max(1.0, std::ceil(left / step - rounding_of_count)));
}

Interval StepControl::shortened(double length) const {
  Interval interval{time_, length, time_, 0};
  interval.last = end_of(interval);
  const double clearance = std::min(clearance_of_break * interval.last, length / 4);
  if (from_break_) interval.first += clearance;
  if (to_break_ && interval.last == target_) interval.last -= clearance;
  return interval;
}

double StepControl::end_of(const Interval& interval) const {
  return interval.length >= target_ - time_ ? target_ : std::min(target_, time_ + interval.length);
}

StepControl::Step StepControl::find_step(
    const std::function<Attempt(const Interval&)>& make_attempt, const Cover& cover) {
  for (double stable_step = infinity;;) {
    const Interval tried = interval();
    Attempt attempt;
    try {
      attempt = make_attempt(tried);
    } catch (const StepFailure& failure) {
      shorten_after(failure);
      if (failure.kind == StepFailure::Kind::unstable)
        stable_step = std::min(stable_step, failure.limit);
      continue;
    }
    std::vector<Range> visited;
    for (const Attempt::OfSpecies& species : attempt.species) visited.push_back(species.visited);
    if (!cover(visited) && accepts(attempt))
      return {tried, attempt.order, std::min(stable_step, attempt.stable_step)};
  }
}

bool StepControl::accepts(const Attempt& attempt) {
  const double length = interval().length;
  double margin = infinity;  // the least, over the species, of the allowed error over the error
  std::size_t worst_cell = 0;
  for (std::size_t species = 0; species < attempt.species.size(); ++species) {
    const Attempt::OfSpecies& own = attempt.species[species];
    const double range =
        std::max(own.guide.width(), share_of_rejected_range * rejected_ranges_[species]);
    const double allowed =
        schedule_.tolerance * range + rounding_error * own.guide.most +
        vanished_share * pace_.peaks[species] +
        error_floor_.in_step(species, {time_, time_ + length}, pace_.peaks[species]);
    for (const auto& [error, limit] :
         {std::pair(own.error, allowed), std::pair(own.edge_error, schedule_.tolerance)}) {
      if (error.size == 0 || limit / error.size >= margin) continue;
      margin = limit / error.size;
      worst_cell = error.cell;
    }
  }
  const double factor =
      margin < infinity ? safety * std::pow(margin, 1.0 / (attempt.order + 1)) : most_growth + 1;

  if (margin < 1 && length > 2 * shortest_) {
    rejected_ = true;
    for (std::size_t species = 0; species < attempt.species.size(); ++species) {
      rejected_ranges_[species] =
          std::max(rejected_ranges_[species], attempt.species[species].guide.width());
    }
    pace_.step = std::max(shortest_, length * std::max(factor, 1 / most_shrinkage));
    return false;
  }
  if (length <= nearly_shortest * shortest_ && length < target_ - time_)
    pace_.trouble += trouble_of_shortest_step;
  if (pace_.trouble >= 1) throw StepFailure(StepFailure::Kind::bounds, too_fast, worst_cell);
  pace_.trouble = std::max(0.0, pace_.trouble - relief_of_good_step);
  for (std::size_t species = 0; species < attempt.species.size(); ++species) {
    pace_.peaks[species] = std::max(pace_.peaks[species], attempt.species[species].guide.most);
  }
  // A step that was cut to land on a frame says nothing against the longer one.
  const double longest_next = rejected_ ? length : std::max(most_growth * length, pace_.step);
  pace_.step =
      std::min({length * factor, longest_next, longest_, stability_margin * attempt.stable_step});
  return true;
}

void StepControl::shorten_after(const StepFailure& failure) {
  const double length = interval().length;
  if (failure.kind == StepFailure::Kind::unstable) {
    pace_.step = std::min(stability_margin * failure.limit, shrinkage_when_unstable * length);
    if (pace_.step * most_explicit_steps > schedule_.frames.back() - time_) return;
    throw StepFailure(failure.kind,
                      "stable explicit steps are so short that the run would need more than 1e9 of "
                      "them; set time.scheme = \"implicit\"",
                      failure.cell);
  }
  rejected_ = true;
  pace_.trouble +=
      failure.kind == StepFailure::Kind::bounds ? trouble_at_bounds : trouble_in_solver;
  pace_.step = length / shrinkage_after_failure;
  if (pace_.step < shortest_ && failure.kind == StepFailure::Kind::solver)
    throw StepFailure(failure.kind, too_fast, failure.cell);
  if (pace_.trouble >= 1 || pace_.step < shortest_) throw failure;
}

}  // namespace fluxwalk
