#include "kernels/rule/diffusive_limit.hpp"

#include <fmt/format.h>

namespace fluxwalk {
namespace {

constexpr u32 pooled = Ensemble::all_groups;

/// A difference counts beyond this many standard errors. A false alarm only doubles the burst.
constexpr double significant = 3.5;

/// A false alarm of the scouts makes the burst hundreds of times longer, so they must be surer.
constexpr double significant_for_scouts = 6;

/// The slowest shrinking of the changes that is extrapolated, which leaves 9 times the last one.
constexpr double slowest_decay = 0.9;

/// Beyond this excess kurtosis, a few walkers carry the variance, and its error is not reliable.
constexpr double largest_excess = 0.5;

/// Of a Gaussian's sample.
double error_of_excess(const Ensemble& ensemble) { return std::sqrt(24 / ensemble.walkers()); }

double variance_at(const Ensemble& ensemble, u32 checkpoint, std::size_t axis) {
  return ensemble.moments(0, pooled, checkpoint).covariance[axis][axis];
}

bool is_ballistic(const Ensemble& ensemble, std::size_t axis) {
  constexpr Range near_fourfold{3.4, 4.6};
  return std::ranges::all_of(std::array{last_checkpoint - 1, last_checkpoint}, [&](u32 checkpoint) {
    const double growth =
        variance_at(ensemble, checkpoint, axis) / variance_at(ensemble, checkpoint - 1, axis);
    return growth > near_fourfold.least && growth < near_fourfold.most;
  });
}

/// The excess kurtosis of a sum of independent steps falls as one over their number. That of a
/// mixture of slow and fast walkers stays.
bool is_gaussian(const Ensemble& ensemble, std::size_t axis) {
  const double last = ensemble.moments(0, pooled, last_checkpoint).excess_kurtosis[axis];
  const double earlier = ensemble.moments(0, pooled, last_checkpoint - 2).excess_kurtosis[axis];
  const double noise = (significant + 1) * error_of_excess(ensemble);
  return std::abs(last) <= noise + std::min(largest_excess, std::abs(earlier) / 2);
}

std::string obstacle_along(const CompiledRule& rule, const Ensemble& ensemble, u32 axis,
                           bool is_asked) {
  constexpr double stalled_growth =
      4.0 / 3;  // of the variance over a doubling, which diffusion doubles
  constexpr double periods_of_drift = 4;
  const Moments last = ensemble.moments(0, pooled, last_checkpoint);
  const double variance = last.covariance[axis][axis];
  if (variance == 0) return "";
  const bool has_stalled =
      variance < stalled_growth * variance_at(ensemble, last_checkpoint - 1, axis);
  const double period = rule.rule.reads(rule_leaf::first_place + axis) ? rule.rule.period[axis] : 0;
  const bool has_crossed =
      variance >= period * period || std::abs(last.mean[axis]) >= periods_of_drift * period;
  if (is_asked && !is_gaussian(ensemble, axis) && has_crossed && !has_stalled)
    return describe_unsettled(ensemble, axis);
  // Across a channel the walkers need only have filled it.
  if (is_asked ? has_crossed && !has_stalled : has_crossed || has_stalled) return "";
  return fmt::format(
      "the walkers are confined along {}, or have not yet crossed their barriers: after {} ticks "
      "they have spread over {:.3g}, {}",
      axis_letter(axis), ensemble.design.ticks, std::sqrt(variance),
      has_crossed ? "and hardly spread any more" : fmt::format("in a cell of {:g}", period));
}

/// Once a variable has forgotten its start, the share of walkers in which it changes between two
/// checkpoints no longer grows with the time between them.
std::string obstacle_of_variables(const CompiledRule& rule, const Ensemble& shorter, u32 checkpoint,
                                  const Ensemble& longer) {
  constexpr double levelled_growth = 1.25;
  for (u32 mark = 0; mark < rule.program.watched_variables.size(); ++mark) {
    const double share = longer.marked_share(mark, last_checkpoint);
    const double noise = std::sqrt(share * (1 - share) / longer.walkers());
    if (share <= levelled_growth * shorter.marked_share(mark, checkpoint) + significant * noise)
      continue;
    return fmt::format(
        "the variable {} changes so seldom that the walkers have not forgotten their start after "
        "{} ticks",
        rule.rule.variables[rule.program.watched_variables[mark]].name, shorter.design.ticks);
  }
  return "";
}

/// A walk on a lattice also comes back to its start, but at most half as often after four times as
/// long.
std::string obstacle_of_stuck_walkers(const CompiledRule& rule, const Ensemble& ensemble) {
  constexpr double slowest_fall = 0.7;
  const double share = ensemble.marked_share(rule.program.mark_of_unmoved(), last_checkpoint);
  const double earlier = ensemble.marked_share(rule.program.mark_of_unmoved(), last_checkpoint - 2);
  if (share == 1 ||
      share <= slowest_fall * earlier + significant * std::sqrt(share / ensemble.walkers()))
    return "";
  return fmt::format(
      "after {} ticks {:.2g}% of the walkers have not moved. If they start inside an obstacle, let "
      "them walk out of it",
      ensemble.design.ticks, 100 * share);
}

}  // namespace

Spread spread_of(std::span<const double> samples) {
  Spread spread;
  for (const double sample : samples) spread.add(sample);
  return spread;
}

double remaining_bias(const WindowSeries& series, double rounding) {
  std::array<Spread, windows - 1> changes;
  for (std::size_t w = 0; w < changes.size(); ++w) {
    for (std::size_t group = 0; group < series[w].size(); ++group)
      changes[w].add(series[w + 1][group] - series[w][group]);
  }
  const auto size_of = [&](std::size_t w) { return std::abs(changes[w].mean()); };
  for (std::size_t w = changes.size(); w-- > 0;) {
    if (size_of(w) <= significant * changes[w].error() + rounding) continue;
    double decay = slowest_decay;
    if (w > 0) decay = std::fmin(decay, size_of(w) / size_of(w - 1));
    if (w + 1 < changes.size()) {
      const double onward = std::max(changes[w + 1].mean() / changes[w].mean(), 0.0);
      decay = std::min(decay, onward + changes[w + 1].error() / size_of(w));
    }
    double next = size_of(w);
    for (; w < changes.size(); ++w) next *= decay;
    return next / (1 - decay);
  }
  return 0;
}

std::string describe_unsettled(const Ensemble& ensemble, std::size_t axis) {
  const u32 ticks = ensemble.design.ticks;
  if (is_ballistic(ensemble, axis)) {
    return fmt::format(
        "the motion along {} stays ballistic: after {} ticks its variance still grows as the "
        "square of time",
        axis_letter(axis), ticks);
  }
  if (!is_gaussian(ensemble, axis)) {
    return fmt::format(
        "the motion along {} has heavy tails, or the walkers differ for good: after {} ticks their "
        "displacements have an excess kurtosis of {:.2g}, where a Gaussian has 0",
        axis_letter(axis), ticks,
        ensemble.moments(0, pooled, last_checkpoint).excess_kurtosis[axis]);
  }
  return fmt::format(
      "the motion along {} has not settled: after {} ticks its rates still change, and its "
      "variance "
      "grows as time to the power {:.2f}",
      axis_letter(axis), ticks,
      std::log2(variance_at(ensemble, last_checkpoint, axis) / variance_at(ensemble, 1, axis)) /
          (last_checkpoint - 1));
}

std::string obstacle_to_diffusion(const CompiledRule& rule, const Ensemble& ensemble,
                                  const AxisSet& axes) {
  std::string obstacle = obstacle_of_variables(rule, ensemble, last_checkpoint - 1, ensemble);
  if (obstacle.empty()) obstacle = obstacle_of_stuck_walkers(rule, ensemble);
  for (u32 axis = 0; obstacle.empty() && axis < axes.size(); ++axis)
    obstacle = obstacle_along(rule, ensemble, axis, axes[axis]);
  return obstacle;
}

std::string obstacle_at_long_times(const CompiledRule& rule, const Ensemble& ensemble,
                                   const Ensemble& scouts, const AxisSet& axes) {
  const Rates expected = ensemble.rates(0, pooled, last_window);
  // Of a variance, and of its growth over the second half of a burst.
  const double relative_error = std::sqrt(2 / scouts.walkers() + 6 / ensemble.walkers());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const double diffusivity = expected.tensor[axis][axis];
    const Moments first = scouts.moments(0, pooled, 0);
    // The last three checkpoints are far enough beyond the first to be as precise as a variance.
    for (u32 checkpoint = checkpoints - 3; axes[axis] && checkpoint < checkpoints; ++checkpoint) {
      const Moments late = scouts.moments(0, pooled, checkpoint);
      const double time = scouts.time_at(checkpoint) - scouts.time_at(0);
      const double seen = (late.covariance[axis][axis] - first.covariance[axis][axis]) / (2 * time);
      const double drift = (late.mean[axis] - first.mean[axis]) / time;
      constexpr double least_change_of_drift = 0.01;
      const double error_of_drift =
          std::sqrt(2 * diffusivity *
                    (1 / (time * scouts.walkers()) +
                     1 / (ensemble.time_at(last_window) * ensemble.walkers())));
      if (std::abs(seen - diffusivity) >
              significant_for_scouts * relative_error * std::max(seen, diffusivity) ||
          std::abs(drift - expected.drift[axis]) >
              significant_for_scouts * error_of_drift + least_change_of_drift * std::abs(drift))
        return describe_unsettled(scouts, axis);
    }
  }
  return obstacle_of_variables(rule, ensemble, last_checkpoint, scouts);
}

/// The variance is 2 D (t - lag) at long times, where the lag is the velocity's correlation time.
/// Jumps that are rare have no lag, but an excess kurtosis of about three times their wait over t.
Memory memory_of(const CompiledRule& rule, const Ensemble& ensemble, std::size_t axis,
                 double least_time) {
  constexpr double excess_of_one_wait = 3;
  const Rates rates = ensemble.rates(0, pooled, last_window);
  const double diffusivity = std::max(rates.tensor[axis][axis], 0.0);
  // This is three standard errors of the diffusivity.
  const double relative_noise = 3 * std::sqrt(6 / ensemble.walkers());
  double time = std::max(rule.rule.tick, least_time);
  for (u32 checkpoint = 0; diffusivity > 0 && checkpoint < checkpoints; ++checkpoint) {
    const Moments moments = ensemble.moments(0, pooled, checkpoint);
    const double now = ensemble.time_at(checkpoint);
    const double lag = std::abs(moments.covariance[axis][axis] / (2 * diffusivity) - now);
    const double excess =
        std::min(moments.excess_kurtosis[axis] - 2 * significant * error_of_excess(ensemble),
                 excess_of_one_wait);
    time = std::max({time, lag - relative_noise * now, excess * now / excess_of_one_wait});
  }
  const double speed = std::abs(rates.drift[axis]);
  const double period =
      rule.rule.reads(rule_leaf::first_place + static_cast<u32>(axis)) && rule.rule.moves[axis]
          ? rule.rule.period[axis]
          : 0;
  const double crossing = period > 0 ? period * period / (2 * diffusivity + speed * period) : 0;
  return {std::isfinite(crossing) ? std::max(time, crossing) : time,
          std::max({std::sqrt(2 * diffusivity * time), speed * time, period})};
}

}  // namespace fluxwalk
