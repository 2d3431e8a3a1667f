#include "kernels/rule/response.hpp"

#include <numeric>

#include "kernels/rule/magnification.hpp"

namespace fluxwalk {
namespace {

constexpr u32 all_groups = Ensemble::all_groups;
constexpr int most_trials = 30;

/// The shifted twins stand this many magnified spreads to either side.
constexpr double shift_in_spreads = 0.5;

/// A tick's move must change a term by this share of itself, which is 32 units in its last place.
constexpr double least_resolved_change = 0x1p-19;

/// Rounding leaves this share of B in a response that is measured at a strength of 1.
constexpr double rounding_of_response = 1e-6;

/// The search starts where a term changes by this share of itself, or for a term near 0, at this
/// share of the strongest.
constexpr double first_change = 0.2;
constexpr double first_share_of_strongest = 1e-3;

/// The strength falls by this factor if it is plainly too much.
constexpr double retreat = 0.25;

}  // namespace

Response::Response(const CompiledRule& rule, const RuleQuestion& question,
                   const ControlGradient& gradient, double strength)
    : rule_(rule),
      question_(question),
      gradient_(gradient),
      strength_(strength),
      is_searching_(strength == 0) {
  for (const SlowInputs::Term& term : rule.inputs.terms()) {
    double change = 0;
    for (std::size_t control = 0; control < term.slopes.size(); ++control) {
      if (gradient.changes[control] != 0)
        change += term.slopes[control](question.controls) * gradient.changes[control];
    }
    // A slope is infinite only at the edge of a function's domain, as that of sqrt(c) is at 0.
    changes_.push_back(std::isfinite(change) ? change : 0);
  }
}

void Response::start(Setting setting) {
  setting_ = std::move(setting);
  ensembles_.clear();
  Range sizes;  // of the terms, as multiples of their changes
  for (std::size_t i = 0; i < changes_.size(); ++i) {
    if (changes_[i] != 0) sizes.include(std::abs(setting_.terms[i] / changes_[i]));
  }
  if (setting_.spread == 0 || sizes.most < 0) return;
  const double weakest = least_resolved_change * std::sqrt(setting_.design.ticks) * sizes.least;
  allowed_strengths_ = {weakest, std::max(weakest, strongest(sizes.most))};
  if (strength_ == 0)
    strength_ =
        std::max(first_change * sizes.most, first_share_of_strongest * allowed_strengths_.most);
  strength_ = std::clamp(strength_, allowed_strengths_.least, allowed_strengths_.most);
  make_ensembles();
}

/// More strength than this would be of no use, since the fewest bursts then reach the tolerance.
double Response::strongest(double term_size) const {
  constexpr double error_at_unit_strength = 0.2;  // of B, with the fewest bursts
  const double on_grid = error_at_unit_strength / setting_.tolerance;
  if (question_.lengths[gradient_.axis] > 0) return on_grid;
  // Without a grid, only the term's own size tells the scale of a change in time.
  if (gradient_.is_in_time)
    return on_grid * std::max(term_size, spreads_without_grid * reach() * rule_.rule.tick);
  return on_grid *
         (gradient_.length > 0 ? spreads_without_grid * setting_.spread / gradient_.length : 1);
}

double Response::steepness() const {
  if (ensembles_.empty()) return infinity;
  return strength_ / reach() / (gradient_.is_in_time ? rule_.rule.tick : 1);
}

/// Curvature in the value matters only over the long spread of a burst, and not to a real walker.
double Response::steepest() const {
  return gradient_.is_in_time || (has_seen_curvature_ && is_adaptive_) ? steepness() : infinity;
}

/// Both arguments are shares of the strength.
Ensemble::Copy Response::twin(double tilt, double shift) const {
  BoxView view{setting_.terms, changes_, gradient_.axis, setting_.design.centre[gradient_.axis]};
  if (gradient_.is_in_time) view = {setting_.terms, changes_, BoxView::no_axis, -1};
  for (std::size_t i = 0; i < changes_.size(); ++i) {
    view.slopes[i] *= tilt * strength_ / reach();
    view.values[i] += shift * strength_ * shift_in_spreads * changes_[i] -
                      (gradient_.is_in_time ? view.slopes[i] * crossing() : 0);
  }
  return {view};
}

void Response::make_ensembles() {
  Ensemble::Design design = setting_.design;
  ensembles_.clear();
  shares_ = {};
  if (is_searching_) {
    design.copies.clear();
    for (const double tilt : trial_tilts) design.copies.push_back(twin(tilt, 0));
    design.groups = groups_of_trial;
    design.stream ^= 1;  // The search must not choose on the numbers that are then measured.
    ensembles_.emplace_back(rule_, design).want(bursts_of_trial(setting_.tolerance));
    return;
  }
  for (const double share : {1.0, 0.5}) {
    design.copies = {twin(share, 0), twin(-share, 0)};
    ensembles_.emplace_back(rule_, design);
    design.copies = {twin(0, share), twin(0, -share)};
    ensembles_.emplace_back(rule_, design);
  }
}

/// Where the rule is smooth, the pairs' noises largely cancel, as long as all have the same bursts.
/// Where twins part, they do not, and each pair's bursts then go as its noise.
void Response::share_out_bursts() {
  constexpr double cancelling = 0.7;  // of the variance that independent pairs would give
  const std::size_t axis = gradient_.axis;
  std::array<Spread, pairs> alone;
  Spread together;
  for (u32 group = 0; group < setting_.design.groups; ++group) {
    const Parts full = parts(0, group, last_window);
    const Parts half = parts(1, group, last_window);
    const std::array terms{-full.by_tilt[axis], full.by_shift[axis], 4 * half.by_tilt[axis],
                           -4 * half.by_shift[axis]};
    for (std::size_t pair = 0; pair < pairs; ++pair) alone[pair].add(terms[pair]);
    together.add(terms[0] + terms[1] + terms[2] + terms[3]);
  }
  double variance = 0;
  double largest = 0;
  for (const Spread& one : alone) {
    variance += one.error() * one.error();
    largest = std::max(largest, one.error());
  }
  const bool cancels = together.error() * together.error() <= cancelling * variance;
  for (std::size_t pair = 0; pair < pairs; ++pair)
    shares_[pair] = cancels ? 1 : alone[pair].error() / largest;
}

double Response::bursts() const {
  u64 most = 0;
  for (const Ensemble& pair : ensembles_) most = std::max(most, pair.bursts);
  return static_cast<double>(most);
}

double Response::steps_per_burst() const {
  return ensembles_.empty() ? 0
                            : std::accumulate(shares_.begin(), shares_.end(), 0.0) *
                                  ensembles_[0].steps_per_round();
}

void Response::want(double bursts) {
  for (std::size_t pair = 0; pair < ensembles_.size(); ++pair)
    ensembles_[pair].want(std::ceil(shares_[pair] * bursts));
}

void Response::change_strength(double factor) {
  if (++trials_ > most_trials || (factor < 1 && strength_ <= allowed_strengths_.least)) {
    failure_ =
        "the drift is not proportional to the gradient that causes it, even for the weakest that "
        "single precision holds. Smooth a response that is a step; and if a field has a large "
        "constant part, take that out";
  }
  strength_ = std::clamp(factor * strength_, allowed_strengths_.least, allowed_strengths_.most);
  // What was too strong once is not tried again.
  if (factor < 1) allowed_strengths_.most = strength_;
  make_ensembles();
}

bool Response::review() {
  if (ensembles_.empty()) return true;
  // The magnified gradient has carried a term out of some function's domain.
  if (std::ranges::any_of(ensembles_,
                          [](const Ensemble& one) { return std::ranges::max(one.faults) > 0; })) {
    change_strength(retreat);
    return false;
  }
  if (is_searching_) return review_search();
  if (bursts() == 1) share_out_bursts();
  return gradient_.is_in_time || review_linearity();
}

bool Response::review_search() {
  constexpr Range right{0.6, 1.2};
  constexpr double largest_factor = 8;
  AxisSet axes = question_.axes;
  axes[gradient_.axis] = true;
  const double seen = disturbance(ensembles_[0], axes, setting_.tolerance);
  if (seen <= right.most && saturates(ensembles_[0], axes)) {
    has_seen_curvature_ = true;
    change_strength(retreat);
  } else if (seen <= right.most && (seen >= right.least || strength_ >= allowed_strengths_.most)) {
    is_searching_ = false;
    make_ensembles();
  } else {
    change_strength(std::clamp(right.at(0.5) / seen, 1 / largest_factor, largest_factor));
  }
  return false;
}

Response::Parts Response::parts(u32 level, u32 group, u32 window) const {
  const auto rates = [&](std::size_t copy) {
    return ensembles_[std::size_t{2} * level + copy / 2].rates(copy % 2, group, window);
  };
  const std::array twins{rates(0), rates(1), rates(2), rates(3)};
  const double apart = 2 * strength_ / (level + 1);
  Parts all{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    all.by_tilt[axis] = (twins[0].drift[axis] - twins[1].drift[axis]) * reach() / apart;
    all.by_shift[axis] =
        (twins[2].tensor[axis][gradient_.axis] - twins[3].tensor[axis][gradient_.axis]) /
        (apart * shift_in_spreads);
    all.drift_change[axis] =
        (twins[2].drift[axis] - twins[3].drift[axis]) / (apart * shift_in_spreads);
    if (!gradient_.is_in_time) continue;
    // A window in which the ramp is off the box's value shows that too, which is no response to its
    // slope.
    const double off = ensembles_[std::size_t{2} * level].middle_of(group, window) - crossing();
    const auto change = [&](std::size_t first) {
      return twins[first].tensor[axis][axis] - twins[first + 1].tensor[axis][axis];
    };
    all.by_tilt[axis] = (all.by_tilt[axis] - off * all.drift_change[axis]) * rule_.rule.tick;
    all.tensor_lag[axis] =
        (change(0) * reach() - off * change(2) / shift_in_spreads) / apart * rule_.rule.tick;
    all.by_shift[axis] = 0;
  }
  return all;
}

Response::Sample Response::sample(u32 group, u32 window) const {
  if (!is_measuring()) return {};
  const Parts full = parts(0, group, window);
  const Parts half = parts(1, group, window);
  Sample extrapolated{.tensor_lag = full.tensor_lag,
                      .tensor_change = full.by_shift,
                      .drift_change = full.drift_change};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    extrapolated.response[axis] = (4 * (half.by_tilt[axis] - half.by_shift[axis]) -
                                   (full.by_tilt[axis] - full.by_shift[axis])) /
                                  3;
  }
  return extrapolated;
}

/// If a part is r (1 + a + a^2) at the full strength, the two levels differ by 3 r a / 4, and the
/// extrapolation leaves r a^2 / 4.
bool Response::review_linearity() {
  constexpr double errors_of_noise = 3;
  constexpr double negligible = 1e-3;  // of B, at a strength of 1
  std::array<std::array<Spread, 2>, 3> differences;
  for (u32 group = 0; group < ensembles_[0].design.groups; ++group) {
    const Parts full = parts(0, group, last_window);
    const Parts half = parts(1, group, last_window);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      differences[axis][0].add(full.by_tilt[axis] - half.by_tilt[axis]);
      differences[axis][1].add(full.by_shift[axis] - half.by_shift[axis]);
    }
  }
  const Parts half = parts(1, all_groups, last_window);
  const double scale =
      setting_.spread * setting_.spread / (2 * ensembles_[0].time_at(last_checkpoint) * strength_);
  constexpr double dominant = 5;
  is_adaptive_ = std::abs(half.by_tilt[gradient_.axis]) >
                 std::max(dominant * std::abs(half.by_shift[gradient_.axis]), negligible * scale);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double size = std::max(std::abs(half.by_tilt[axis]), std::abs(half.by_shift[axis]));
    biases_[axis] = rounding_of_response * scale;
    for (const Spread& difference : differences[axis]) {
      const double beyond_noise =
          std::abs(difference.mean()) - errors_of_noise * difference.error();
      if (!question_.axes[axis] || beyond_noise <= 0) continue;
      const double curvature = 4 * beyond_noise / (3 * std::max(size, beyond_noise));
      if (curvature > gentle_change(setting_.tolerance) && beyond_noise > negligible * scale) {
        has_seen_curvature_ = true;
        change_strength(curvature > 2 * gentle_change(setting_.tolerance) ? retreat
                                                                          : std::sqrt(retreat));
        return false;
      }
      biases_[axis] += size * curvature * curvature / 4;
    }
  }
  return true;
}

}  // namespace fluxwalk
