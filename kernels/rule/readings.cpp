#include "kernels/rule/readings.hpp"

#include <fmt/format.h>

#include <numbers>
#include <numeric>

namespace fluxwalk {
namespace {

/// The burst's bias may be this share of a quantity's error.
constexpr double share_of_bias = 0.5;

/// With more of its error in biases, no amount of work brings a quantity to the tolerance.
constexpr double largest_share_of_bias = 0.8;

/// A mean within this many standard errors of another may be the same.
constexpr double errors_of_chance = 5;

double sum_of(std::span<const double> numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), 0.0);
}

}  // namespace

Readings::Readings(const Sources& sources)
    : sources_(sources),
      first_(sources.plain.moments(0, Ensemble::all_groups, 0)),
      last_(sources.plain.moments(0, Ensemble::all_groups, last_checkpoint)),
      readings_(sources.question.quantities.size()) {
  take_samples();
  for (std::size_t q = 0; q < readings_.size(); ++q)
    find_biases(sources.question.quantities[q], readings_[q]);
}

void Readings::take_samples() {
  using Kind = Coefficient::Kind;
  const auto& [rule, question, tolerance, is_balanced, plain, responses, checks_windows] = sources_;
  std::vector<Response::Sample> samples(question.gradients.size());
  std::vector<double> parts(1 + samples.size());
  std::vector by_source(readings_.size(), std::vector<Spread>(parts.size()));
  for (u32 window = checks_windows ? 0 : last_window; window < windows; ++window) {
    for (u32 group = 0; group < plain.design.groups; ++group) {
      const Rates rates = plain.mean_rates(group, window);
      for (std::size_t i = 0; responses != nullptr && i < samples.size(); ++i)
        samples[i] = (*responses)[i].sample(group, window);
      for (std::size_t q = 0; q < readings_.size(); ++q) {
        std::ranges::fill(parts, 0);
        for (const auto& [kind, axis, other, weight] : question.quantities[q].parts) {
          if (kind == Kind::tensor) parts[0] += weight * rates.tensor[axis][other];
          if (kind == Kind::drift && !is_balanced) parts[0] += weight * rates.drift[axis];
          if (kind == Kind::response) parts[1 + other] += weight * samples[other].response[axis];
          if (kind == Kind::tensor_lag)
            parts[1 + other] += weight * samples[other].tensor_lag[axis];
          if (kind == Kind::tensor_change)
            parts[1 + other] += weight * samples[other].tensor_change[axis];
          if (kind == Kind::drift_change && !is_balanced)
            parts[1 + other] += weight * samples[other].drift_change[axis];
        }
        readings_[q].series[window].push_back(sum_of(parts));
        for (std::size_t i = 0; window == last_window && i < parts.size(); ++i)
          by_source[q][i].add(parts[i]);
      }
    }
  }
  for (std::size_t q = 0; q < readings_.size(); ++q) {
    for (const Spread& source : by_source[q])
      readings_[q].variances.push_back(source.error() * source.error());
  }
}

/// Each move is rounded a few times, by up to 2^-24 of itself, and may always be so the same way.
double Readings::rounding_of_move(std::size_t axis) const {
  const double ticks = ticks_at(0, sources_.plain.design.ticks);
  return 0x1p-23 *
         (std::sqrt(first_.covariance[axis][axis] / ticks) + std::abs(first_.mean[axis]) / ticks);
}

void Readings::find_biases(const Quantity& quantity, Reading& reading) const {
  using Kind = Coefficient::Kind;
  constexpr double accuracy_of_functions = 1e-6;
  const double tick = sources_.rule.rule.tick;
  const double value = spread_of(reading.series[last_window]).mean();
  double least_goal = 0;
  for (const auto& [kind, axis, other, weight] : quantity.parts) {
    if (kind == Kind::tensor) {
      // Rounding spreads the walkers by itself, and hides a spread that is smaller still.
      const double unresolved =
          std::abs(weight) * rounding_of_move(axis) * rounding_of_move(other) / tick;
      reading.rounding += accuracy_of_functions * std::abs(value) + unresolved;
      least_goal = 2 * unresolved;
    } else if (kind == Kind::drift && !sources_.is_balanced) {
      reading.rounding += std::abs(weight) * rounding_of_move(axis) / tick;
    } else if (kind == Kind::response && sources_.responses != nullptr) {
      reading.magnification_bias += std::abs(weight) * (*sources_.responses)[other].bias(axis);
    }
  }
  reading.goal = std::max(least_goal, goal_of(quantity, value));
  if (sources_.checks_windows)
    reading.burst_bias = remaining_bias(reading.series, 2 * reading.bias());
}

double Readings::goal_of(const Quantity& quantity, double value) const {
  const double time = sources_.plain.time_at(last_checkpoint);
  // This is B if the walkers diffuse, and still gives the size of the noise if they are confined.
  const auto diffusivity = [&](std::size_t axis) {
    return last_.covariance[axis][axis] / (2 * time);
  };
  const std::size_t axis = quantity.axis;
  const double own = diffusivity(axis);
  const double given = sources_.question.lengths[axis];
  const double length = given > 0 ? given : std::sqrt(last_.covariance[axis][axis]);
  const double diffusive_speed = own > 0 ? own / length : 0;
  const double speed = sources_.is_balanced ? 0 : std::abs(last_.mean[axis]) / time;
  // On the diagonal the floor serves only where the response all but cancels B.
  constexpr double share_on_diagonal = 0.25;
  // A gradient that cannot be magnified as many times is measured that much less finely.
  double magnification = spreads_without_grid;
  for (const Coefficient& part : quantity.parts) {
    if (part.kind == Coefficient::Kind::response && sources_.responses != nullptr)
      magnification =
          std::clamp((*sources_.responses)[part.other].magnification(), 1.0, magnification);
  }
  double floor = infinity;
  switch (quantity.floor) {
    // clang-format off
    case Quantity::Floor::diffusivity:
      floor = axis == quantity.other ? share_on_diagonal * own : std::sqrt(own * diffusivity(quantity.other));
      break;
    case Quantity::Floor::velocity: floor = diffusive_speed; break;
    case Quantity::Floor::response: floor = std::max(own, speed * length); break;
    case Quantity::Floor::induced: floor = std::max(diffusive_speed / magnification, speed); break;
    case Quantity::Floor::length: floor = length; break;
    case Quantity::Floor::none: break;
      // clang-format on
  }
  return sources_.tolerance * std::max(std::abs(value), floor);
}

std::optional<std::size_t> Readings::unsettled_axis() const {
  for (std::size_t q = 0; q < readings_.size(); ++q) {
    const Reading& reading = readings_[q];
    if (reading.burst_bias >
        share_of_bias * std::max(reading.goal, spread_of(reading.series[last_window]).error()))
      return sources_.question.quantities[q].axis;
  }
  return std::nullopt;
}

std::optional<std::size_t> Readings::ageing_axis(const Ensemble& young, const Ensemble& old) const {
  using Floor = Quantity::Floor;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (!sources_.question.axes[axis]) continue;
    Spread drift;
    Spread diffusivity;
    for (u32 group = 0; group < old.design.groups; ++group) {
      const Rates before = young.rates(0, group, last_window);
      const Rates after = old.rates(0, group, last_window);
      drift.add(after.drift[axis] - before.drift[axis]);
      diffusivity.add(after.tensor[axis][axis] - before.tensor[axis][axis]);
    }
    const auto matters = [&](const Spread& change, Floor floor, double value, double rounding) {
      return std::abs(change.mean()) > errors_of_chance * change.error() + rounding +
                                           share_of_bias * goal_of({{}, floor, axis, axis}, value);
    };
    const Rates rates = young.rates(0, Ensemble::all_groups, last_window);
    const double rounding = 2 * rounding_of_move(axis) / sources_.rule.rule.tick;
    if (matters(drift, Floor::velocity, rates.drift[axis], rounding) ||
        matters(diffusivity, Floor::diffusivity, rates.tensor[axis][axis],
                rounding * rounding_of_move(axis)))
      return axis;
  }
  return std::nullopt;
}

/// A drift that is left from the start is still falling, so its last change is allowed for.
void Readings::check_balance(const Ensemble& walkers) const {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (!sources_.question.axes[axis]) continue;
    Spread drift;
    Spread change;
    for (u32 group = 0; group < walkers.design.groups; ++group) {
      const double last = walkers.mean_rates(group, last_window).drift[axis];
      drift.add(last);
      change.add(last - walkers.mean_rates(group, last_window - 1).drift[axis]);
    }
    const double negligible = share_of_bias * goal_of({{}, Quantity::Floor::velocity, axis}, 0);
    const double transient = std::max(0.0, std::abs(change.mean()) - 2 * change.error());
    const double rounding = rounding_of_move(axis) / sources_.rule.rule.tick;
    if (std::abs(drift.mean()) <=
        std::max(negligible, errors_of_chance * drift.error() + transient + rounding))
      continue;
    throw RunError(
        fmt::format("{}.balanced is true, but where nothing varies the rule drifts along {} at "
                    "{:.4g} ± {:.2g}; remove that key, and the drift is measured",
                    sources_.rule.rule.home, axis_letter(axis), drift.mean(),
                    std::hypot(drift.error(), rounding)));
  }
}

/// A source with the variance v after the work w does best with a share of the allowed variance
/// that goes as sqrt(v w).
Readings::Demand Readings::demand(std::span<const double> work) const {
  Demand all{std::vector<double>(work.size(), 1), ""};
  for (std::size_t q = 0; q < readings_.size(); ++q) {
    const Reading& reading = readings_[q];
    const std::vector<double>& variances = reading.variances;
    const double bias = reading.bias();
    const bool is_out_of_reach = bias > largest_share_of_bias * reading.goal;
    const double allowed =
        is_out_of_reach ? bias * bias : reading.goal * reading.goal - bias * bias;
    if (is_out_of_reach && reading.rounding > reading.magnification_bias) {
      all.caveat = fmt::format(
          "single precision cannot reach this tolerance, as when a drift is a tiny part of a step; "
          "loosen sampling.tolerance, lengthen the tick, or set {}.balanced = true if there is no "
          "drift",
          sources_.rule.rule.home);
    } else if (is_out_of_reach) {
      all.caveat =
          "the response to a gradient cannot be measured to this tolerance; loosen "
          "sampling.tolerance";
    }
    if (sum_of(variances) <= allowed) continue;
    double sum = 0;
    for (std::size_t i = 0; i < work.size(); ++i) sum += std::sqrt(variances[i] * work[i]);
    for (std::size_t i = 0; i < work.size(); ++i) {
      if (variances[i] == 0) continue;
      const double error = std::sqrt(variances[i]);
      const double share = error * std::sqrt(work[i]) / sum;
      const double factor = 1 + further_work(1, error, std::sqrt(share * allowed));
      if (i == 0 && factor > all.factors[0]) {
        const Spread drift = spread_of(reading.series[last_window]);
        all.would_gain_from_balance =
            sources_.question.quantities[q].floor == Quantity::Floor::velocity &&
            std::abs(drift.mean()) < errors_of_chance * drift.error();
      }
      all.factors[i] = std::max(all.factors[i], factor);
    }
  }
  return all;
}

/// A response that relaxes exponentially has all but 1 / e of its size after its memory time.
double Readings::response_time() const {
  double time = 0;
  for (const Reading& reading : readings_) {
    const Spread last = spread_of(reading.series[last_window]);
    if (!sources_.checks_windows || reading.variances[0] > 0 || std::isinf(reading.goal) ||
        std::abs(last.mean()) <= errors_of_chance * last.error() + reading.goal)
      continue;
    for (u32 window = 0; window < last_window; ++window) {
      const Spread early = spread_of(reading.series[window]);
      if (std::abs(early.mean() - last.mean()) >
          std::abs(last.mean()) / std::numbers::e + errors_of_chance * early.error())
        time = std::max(time, sources_.plain.time_at(window));
    }
  }
  return time;
}

std::vector<RuleAnswer::Value> Readings::values(std::size_t replicas) const {
  std::vector<RuleAnswer::Value> all;
  for (const Reading& reading : readings_) {
    const std::span<const double> groups = reading.series[last_window];
    all.push_back({spread_of(groups).mean(), std::sqrt(sum_of(reading.variances)), reading.bias()});
    for (std::size_t replica = 0; replica < replicas; ++replica) {
      const std::size_t each = groups.size() / replicas;
      all.back().replicas.push_back(spread_of(groups.subspan(replica * each, each)).mean());
    }
  }
  return all;
}

}  // namespace fluxwalk
