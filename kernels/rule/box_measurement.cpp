#include "kernels/rule/box_measurement.hpp"

#include <fmt/format.h>

#include <bit>
#include <numeric>

namespace fluxwalk {
namespace {

constexpr u32 fewest_groups = 64;
constexpr u32 groups_of_pilot = 16;

/// Scouts are followed for this many bursts, and for at least so many ticks.
constexpr u32 bursts_of_scouts = 16;
constexpr u32 fewest_ticks_of_scouts = 1U << 16;

/// The burst's bias may be this share of a quantity's error.
constexpr double share_of_bias = 0.5;

/// A round multiplies the bursts by at most this, so that little is lost if a test then fails.
constexpr double largest_growth = 8;

/// Each use of random numbers in a box. A response takes two, from `first_response` on.
enum Role : u32 { pilots, plain_walkers, balance_test, scouts, first_response };

}  // namespace

BoxMeasurement::BoxMeasurement(const CompiledRule& rule, const RuleOptions& options,
                               const Sampling& sampling, const RuleQuestion& question, u32 box)
    : rule_(rule),
      options_(options),
      sampling_(sampling),
      question_(question),
      box_(box),
      follows_plan_(question.plan.ticks > 0),
      ticks_(std::max(question.plan.ticks, shortest_burst)),
      plain_(rule, design(pilots, 0, false)) {
  for (const SlowInputs::Term& term : rule.inputs.terms())
    terms_.push_back(term.value(question.controls));
  for (std::size_t i = 0; i < question.gradients.size(); ++i)
    responses_.emplace_back(rule, question, question.gradients[i],
                            follows_plan_ ? question.plan.strengths.at(i) : 0);
  begin(follows_plan_ ? Stage::confirm : Stage::pilot);
}

u32 BoxMeasurement::groups_for(const Sampling& sampling) {
  return (fewest_groups + sampling.replicas - 1) / sampling.replicas * sampling.replicas;
}

Ensemble::Design BoxMeasurement::design(u32 role, u32 groups, bool with_mirror) const {
  constexpr u32 roles = 64;
  expect(role < roles, "a box has few gradients");
  std::vector<Ensemble::Copy> copies{{{terms_}}};
  if (with_mirror) copies.push_back({{terms_}, true});
  return {copies, ticks_, box_, static_cast<u32>(std::countr_zero(ticks_)) * roles + role,
          groups, centre_};
}

void BoxMeasurement::begin(Stage stage) {
  stage_ = stage;
  has_forecast_ = false;
  witnesses_.reset();
  const u32 groups = groups_for(sampling_);
  if (stage == Stage::pilot) {
    plain_ = Ensemble(rule_, design(pilots, groups_of_pilot, false));
  } else if (stage == Stage::confirm) {
    // A mirror image takes all the noise out of a drift that is merely added to the steps.
    plain_ = Ensemble(rule_, design(plain_walkers, groups, !options_.is_balanced));
    if (options_.is_balanced && !follows_plan_)
      witnesses_.emplace(rule_, design(balance_test, groups, true));
  } else if (stage == Stage::scout) {
    witnesses_.emplace(rule_, design(scouts, groups_of_pilot, false));
    witnesses_->design.ticks = std::min(
        options_.longest_burst, std::max(bursts_of_scouts * ticks_, fewest_ticks_of_scouts));
  } else {
    for (u32 i = 0; i < responses_.size(); ++i) {
      responses_[i].start({terms_, design(first_response + 2 * i, groups, false),
                           answer_.spreads[question_.gradients[i].axis], sampling_.tolerance});
    }
  }
}

std::vector<Ensemble*> BoxMeasurement::hungry_ensembles() {
  std::vector<Ensemble*> all{&plain_, witnesses_ ? &*witnesses_ : nullptr};
  for (Response& response : responses_) {
    for (Ensemble& pair : response.ensembles())
      all.push_back(stage_ == Stage::refine ? &pair : nullptr);
  }
  std::erase_if(all,
                [](const Ensemble* one) { return one == nullptr || one->steps_wanted() == 0; });
  return all;
}

std::vector<Ensemble*> BoxMeasurement::begin_round() {
  std::vector<Ensemble*> hungry = hungry_ensembles();
  double steps = 0;
  for (const Ensemble* ensemble : hungry) steps += ensemble->steps_wanted();
  steps_ += steps;
  steps_left_ = std::max(steps_left_, steps);
  return hungry;
}

void BoxMeasurement::review() {
  steps_left_ = 0;
  check_faults(plain_);
  if (witnesses_) check_faults(*witnesses_);
  const Moments last = plain_.moments(0, Ensemble::all_groups, last_checkpoint);
  for (std::size_t axis = 0; axis < 3; ++axis)
    answer_.spreads[axis] = std::sqrt(last.covariance[axis][axis]);
  switch (stage_) {
    // clang-format off
    case Stage::pilot: return review_pilot();
    case Stage::confirm: return review_confirmation();
    case Stage::scout: return review_scouts();
    default: return review_refinement();
      // clang-format on
  }
}

void BoxMeasurement::check_faults(const Ensemble& ensemble) {
  const RuleProgram& program = rule_.program;
  if (const std::size_t line = std::ranges::max(ensemble.faults); line > 0) {
    throw RunError(rule_.rule.lines.at(line - 1).description +
                   ", gives a value that is not a number, or that is infinite in single precision");
  }
  for (std::size_t table = 0; table < program.tables.size(); ++table) {
    if (ensemble.marked_share(static_cast<u32>(program.watched_variables.size() + table),
                              last_checkpoint) > 0)
      answer_.overrun_tables.insert(program.tables[table]->name());
  }
}

void BoxMeasurement::lengthen(const std::string& obstacle, u32 least_ticks) {
  if (ticks_ >= options_.longest_burst) {
    return finish(
        fmt::format("{}. If that ends later, raise {}.longest_burst", obstacle, rule_.rule.home));
  }
  if (steps_ >= sampling_.max_steps)
    return finish(obstacle + ". No more was tried, because sampling.max_steps was reached");
  ticks_ = std::max(2 * ticks_, least_ticks);
  begin(stage_ == Stage::pilot || stage_ == Stage::scout ? Stage::pilot : Stage::confirm);
}

void BoxMeasurement::review_pilot() {
  // Far from their centre, the sums of fourth powers would lose all their digits.
  constexpr double farthest_centre = 100;
  const Moments last = plain_.moments(0, Ensemble::all_groups, last_checkpoint);
  bool is_centred = true;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    is_centred &= std::abs(last.mean[axis] - centre_[axis] * ticks_) <=
                  farthest_centre * answer_.spreads[axis];
    centre_[axis] = last.mean[axis] / ticks_;
  }
  if (!std::exchange(has_centre_, true) && !is_centred) return begin(Stage::pilot);
  take_readings();
  if (const std::string obstacle = find_obstacle(); !obstacle.empty()) return lengthen(obstacle);
  begin(Stage::confirm);
}

void BoxMeasurement::review_confirmation() {
  const Rates rates =
      rates_of(witnesses_ ? *witnesses_ : plain_, Ensemble::all_groups, last_window);
  for (std::size_t axis = 0; axis < 3; ++axis)
    centre_[axis] =
        options_.is_balanced && question_.axes[axis] ? 0 : rates.drift[axis] * rule_.rule.tick;
  if (follows_plan_) return begin(Stage::refine);
  take_readings();
  if (const std::string obstacle = find_obstacle(); !obstacle.empty()) return lengthen(obstacle);
  if (witnesses_) check_balance(*witnesses_);
  begin(has_scouted_ || ticks_ >= options_.longest_burst ? Stage::refine : Stage::scout);
}

void BoxMeasurement::review_scouts() {
  const Ensemble& far = witnesses_ ? *witnesses_ : plain_;
  const std::string obstacle = obstacle_at_long_times(rule_, plain_, far, question_.axes);
  if (!obstacle.empty()) return lengthen(obstacle, far.design.ticks);
  has_scouted_ = true;
  begin(Stage::refine);
}

void BoxMeasurement::review_refinement() {
  bool are_ready = true;
  for (Response& response : responses_) {
    are_ready &= response.review();
    if (!response.failure().empty()) return finish(response.failure());
  }
  if (!are_ready) return;
  take_readings();
  if (const std::string obstacle = follows_plan_ ? "" : find_obstacle(); !obstacle.empty())
    return lengthen(obstacle);
  if (options_.is_balanced && !follows_plan_) check_balance(plain_);
  if (!plan_more_bursts()) finish("");
}

/// A drift that is left from the start is still falling, so its last change is allowed for.
void BoxMeasurement::check_balance(const Ensemble& ensemble) const {
  constexpr double errors_of_noise = 5;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    Spread drift;
    Spread change;
    for (u32 group = 0; question_.axes[axis] && group < ensemble.design.groups; ++group) {
      const double last = rates_of(ensemble, group, last_window).drift[axis];
      drift.add(last);
      change.add(last - rates_of(ensemble, group, last_window - 1).drift[axis]);
    }
    const double negligible = share_of_bias * goal_of({{}, Quantity::Floor::velocity, axis}, 0);
    const double transient = std::max(0.0, std::abs(change.mean()) - 2 * change.error());
    if (!question_.axes[axis] ||
        std::abs(drift.mean()) <= std::max(negligible, errors_of_noise * drift.error() + transient +
                                                           rounding_of_drift(axis)))
      continue;
    throw RunError(
        fmt::format("{0}.balanced is true, but where nothing varies the rule drifts along {1} at "
                    "{2:.4g} ± {3:.2g}; "
                    "remove that key, and the drift is measured",
                    rule_.rule.home, static_cast<char>('x' + axis), drift.mean(),
                    std::hypot(drift.error(), rounding_of_drift(axis))));
  }
}

Rates BoxMeasurement::rates_of(const Ensemble& ensemble, u32 group, u32 window) {
  Rates rates = ensemble.rates(0, group, window);
  if (ensemble.design.copies.size() == 1) return rates;
  const Rates image = ensemble.rates(1, group, window);
  for (std::size_t a = 0; a < 3; ++a) {
    rates.drift[a] = (rates.drift[a] + image.drift[a]) / 2;
    for (std::size_t b = 0; b < 3; ++b)
      rates.tensor[a][b] = (rates.tensor[a][b] + image.tensor[a][b]) / 2;
  }
  return rates;
}

double BoxMeasurement::length_along(std::size_t axis) const {
  return question_.lengths[axis] > 0 ? question_.lengths[axis] : answer_.spreads[axis];
}

/// Each move is rounded a few times, by up to 2^-24 of itself, and may always be so the same way.
double BoxMeasurement::rounding_of_drift(std::size_t axis) const {
  const Moments first = plain_.moments(0, Ensemble::all_groups, 0);
  const double ticks = ticks_at(0, plain_.design.ticks);
  return 0x1p-23 *
         (std::sqrt(first.covariance[axis][axis] / ticks) + std::abs(first.mean[axis]) / ticks) /
         rule_.rule.tick;
}

double BoxMeasurement::goal_of(const Quantity& quantity, double value) const {
  // This is B if the walkers diffuse, and still gives the size of the noise if they are confined.
  const auto diffusivity = [&](std::size_t axis) {
    return answer_.spreads[axis] * answer_.spreads[axis] / (2 * plain_.time_at(last_checkpoint));
  };
  const double own = diffusivity(quantity.axis);
  const double length = length_along(quantity.axis);
  double floor = infinity;
  if (quantity.floor == Quantity::Floor::diffusivity) {
    // On the diagonal the floor serves only where the response all but cancels B.
    floor =
        quantity.axis == quantity.other ? own / 4 : std::sqrt(own * diffusivity(quantity.other));
  } else if (quantity.floor == Quantity::Floor::velocity) {
    floor = own > 0 ? own / length : 0;
  } else if (quantity.floor == Quantity::Floor::response) {
    floor = std::max(own, std::abs(centre_[quantity.axis]) / rule_.rule.tick * length);
  } else if (quantity.floor == Quantity::Floor::induced) {
    floor = std::max(own > 0 ? own / (spreads_without_grid * length) : 0,
                     std::abs(centre_[quantity.axis]) / rule_.rule.tick);
  }
  return sampling_.tolerance * std::max(std::abs(value), floor);
}

void BoxMeasurement::take_readings() {
  constexpr double rounding_of_tensor = 1e-6;
  using Kind = Coefficient::Kind;
  const u32 groups = plain_.design.groups;
  const std::size_t sources = 1 + (stage_ == Stage::refine ? responses_.size() : 0);
  readings_.assign(question_.quantities.size(), {});
  std::vector<std::vector<Spread>> by_source(readings_.size(), std::vector<Spread>(sources));
  std::vector<Response::Sample> samples(responses_.size());
  std::vector<double> parts;
  for (u32 window = follows_plan_ ? last_window : 0; window < windows; ++window) {
    for (u32 group = 0; group < groups; ++group) {
      const Rates rates = rates_of(plain_, group, window);
      for (std::size_t i = 0; i + 1 < sources; ++i)
        samples[i] = responses_[i].sample(group, window);
      for (std::size_t q = 0; q < readings_.size(); ++q) {
        parts.assign(1 + responses_.size(), 0);
        for (const auto& [kind, axis, other, weight] : question_.quantities[q].parts) {
          if (kind == Kind::tensor) parts[0] += weight * rates.tensor[axis][other];
          if (kind == Kind::drift && !options_.is_balanced) parts[0] += weight * rates.drift[axis];
          if (kind == Kind::response) parts[1 + other] += weight * samples[other].response[axis];
          if (kind == Kind::drift_change && !options_.is_balanced)
            parts[1 + other] += weight * samples[other].drift_change[axis];
        }
        readings_[q].series[window].push_back(std::accumulate(parts.begin(), parts.end(), 0.0));
        for (std::size_t i = 0; window == last_window && i < sources; ++i)
          by_source[q][i].add(parts[i]);
      }
    }
  }
  for (std::size_t q = 0; q < readings_.size(); ++q) {
    Reading& reading = readings_[q];
    const double value = spread_of(reading.series[last_window]).mean();
    for (const Spread& source : by_source[q])
      reading.variances.push_back(source.error() * source.error());
    for (const auto& [kind, axis, other, weight] : question_.quantities[q].parts) {
      if (kind == Kind::tensor) reading.rounding += rounding_of_tensor * std::abs(value);
      if (kind == Kind::drift && !options_.is_balanced)
        reading.rounding += std::abs(weight) * rounding_of_drift(axis);
      if (kind == Kind::response && sources > 1)
        reading.magnification_bias += std::abs(weight) * responses_[other].bias(axis);
    }
    reading.goal = goal_of(question_.quantities[q], value);
    if (!follows_plan_)
      reading.burst_bias =
          remaining_bias(reading.series, 2 * (reading.rounding + reading.magnification_bias));
  }
}

std::string BoxMeasurement::find_obstacle() const {
  if (std::string obstacle = obstacle_to_diffusion(rule_, plain_, question_.axes);
      !obstacle.empty())
    return obstacle;
  for (std::size_t q = 0; q < readings_.size(); ++q) {
    const Reading& reading = readings_[q];
    if (reading.burst_bias >
        share_of_bias * std::max(reading.goal, spread_of(reading.series[last_window]).error()))
      return describe_unsettled(plain_, question_.quantities[q].axis);
  }
  return "";
}

/// An ensemble with the variance v after the work w does best with a share of the allowed variance
/// that goes as sqrt(v w).
bool BoxMeasurement::plan_more_bursts() {
  constexpr double margin = 1.25;  // as in `further_work`
  constexpr double largest_share_of_bias = 0.8;
  std::vector bursts{static_cast<double>(plain_.bursts)};
  std::vector work{bursts[0] * plain_.steps_per_round()};
  for (const Response& response : responses_)
    work.push_back(bursts.emplace_back(response.bursts()) * response.steps_per_burst());
  std::vector<double> factors(work.size(), 1);
  has_forecast_ = true;
  answer_.caveat.clear();
  for (std::size_t q = 0; q < readings_.size(); ++q) {
    const auto& [series, variances, rounding, burst_bias, magnification_bias, goal] = readings_[q];
    const double bias = rounding + burst_bias + magnification_bias;
    double allowed = goal * goal - bias * bias;
    if (bias > largest_share_of_bias * goal) {
      allowed = bias * bias;
      answer_.caveat = rounding > magnification_bias
                           ? fmt::format(
                                 "single precision cannot give the drift to this tolerance, since "
                                 "it is so small a part of "
                                 "a step; loosen sampling.tolerance, lengthen the tick, or set "
                                 "{}.balanced = true if there is no drift",
                                 rule_.rule.home)
                           : "the response to a gradient cannot be measured to this tolerance; "
                             "loosen sampling.tolerance";
    }
    if (std::accumulate(variances.begin(), variances.end(), 0.0) <= allowed) continue;
    double sum = 0;
    for (std::size_t i = 0; i < work.size(); ++i) sum += std::sqrt(variances[i] * work[i]);
    for (std::size_t i = 0; i < work.size(); ++i) {
      if (variances[i] == 0) continue;
      const double factor = margin * std::sqrt(variances[i] / work[i]) * sum / allowed;
      if (i == 0 && factor > factors[0]) {
        const Spread drift = spread_of(series[last_window]);
        would_gain_from_balance_ = question_.quantities[q].floor == Quantity::Floor::velocity &&
                                   std::abs(drift.mean()) < 4 * drift.error();
      }
      factors[i] = std::max(factors[i], factor);
    }
  }
  for (std::size_t i = 0; i < work.size(); ++i) steps_left_ += (factors[i] - 1) * work[i];
  would_gain_from_balance_ &= (factors[0] - 1) * work[0] > steps_left_ / 2;
  answer_.converged = steps_left_ == 0 && answer_.caveat.empty();
  if (steps_left_ == 0) return false;

  const double affordable = std::clamp((sampling_.max_steps - steps_) / steps_left_, 0.0, 1.0);
  steps_left_ *= affordable;
  for (std::size_t i = 0; i < work.size(); ++i) {
    const double wanted = bursts[i] * std::min(1 + affordable * (factors[i] - 1), largest_growth);
    const double whole = affordable < 1 ? std::floor(wanted) : std::ceil(wanted);
    i == 0 ? plain_.want(whole) : responses_[i - 1].want(whole);
  }
  return !hungry_ensembles().empty();
}

void BoxMeasurement::finish(const std::string& why_no_law) {
  if (!why_no_law.empty()) {
    take_readings();
    answer_.converged = false;
  }
  answer_.why_no_law = why_no_law;
  answer_.plan.ticks = plain_.design.ticks;
  answer_.burst = plain_.time_at(last_checkpoint);
  for (const Response& response : responses_) {
    answer_.plan.strengths.push_back(response.strength());
    answer_.steepest.push_back(response.steepest());
  }
  for (std::size_t axis = 0; axis < 3; ++axis)
    answer_.memories[axis] = memory_of(rule_, plain_, axis);
  for (const Reading& reading : readings_) {
    const std::vector<double>& groups = reading.series[last_window];
    RuleAnswer::Value& value = answer_.values.emplace_back();
    value.value = spread_of(groups).mean();
    value.sampling_error =
        std::sqrt(std::accumulate(reading.variances.begin(), reading.variances.end(), 0.0));
    value.bias = reading.rounding + reading.burst_bias + reading.magnification_bias;
    const std::size_t each = groups.size() / sampling_.replicas;
    for (std::size_t replica = 0; why_no_law.empty() && replica < sampling_.replicas; ++replica)
      value.replicas.push_back(spread_of(std::span(groups).subspan(replica * each, each)).mean());
  }
  stage_ = Stage::done;
}

}  // namespace fluxwalk
