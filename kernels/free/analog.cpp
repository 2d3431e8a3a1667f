#include "kernels/free/analog.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "kernels/free/analog_walk.hpp"

namespace fluxwalk {
namespace {

/// Drift makes the diffusive part high by Pe^2 / 12 of itself, with Pe the box's Peclet number.
constexpr double highest_peclet = 0.2;
constexpr double longest_box_in_steps = 0x1p24;

/// The drift of one tick, in steps.
double drift_of(const AnalogRule& rule, const AnalogState& state) {
  return state.velocity * rule.step / (2 * state.diffusivity);
}

/// The box's length in steps, shortened to fit its cell, its drift, and a profile above zero.
double box_length(const AnalogRule& rule, const AnalogState& state) {
  const double drift = std::abs(drift_of(rule, state));
  const double wanted = rule.box > 0 ? rule.box : rule.count / state.concentration;
  const double to_zero = state.concentration / std::abs(state.gradient * rule.step);
  return std::min({wanted / rule.step, state.longest_box / rule.step, longest_box_in_steps,
                   highest_peclet / (2 * drift), 2 * (to_zero - 1 - drift)});
}

bool is_still(const AnalogState& state) {
  return state.concentration == 0 || state.diffusivity == 0;
}

u32 tilt_of(double rise, double mean) {
  const double tilt = mean > 0 ? std::clamp(rise / (2 * mean), -1.0, 1.0) : 0;
  return static_cast<u32>(std::llround(tilt * (0x1p31 - 1)));
}

struct Layout {
  AnalogWalk::Box box;
  u32 copies;                    ///< lanes that share one buffer
  double flux_per_displacement;  ///< times the tallied ticks
};

/// Lengths are in steps from the box's middle, and the profile is relative to its value there.
Layout lay_out(const AnalogRule& rule, const AnalogState& state) {
  if (const std::string obstacle = analog_obstacle(rule, state); !obstacle.empty()) {
    throw RunError(obstacle);
  }
  const double wanted_length = box_length(rule, state);
  const double step = std::floor(0x1p30 / wanted_length);
  const double units = std::floor(step * wanted_length);
  const double length = units / step;
  const double drift = drift_of(rule, state);
  const double slope = state.gradient * rule.step / state.concentration;

  const auto profile = [&](double side, double depth) {
    return std::max(0.0, 1 + slope * side * (length + depth) / 2);
  };
  const auto walkers = [&](double side, double depth) {
    return rule.count / length * depth * profile(side, depth);
  };
  const double fullest = std::max(walkers(-1, 1 + drift), walkers(1, 1 - drift));
  const u32 copies = std::bit_ceil(static_cast<u32>(fullest / AnalogWalk::fullest_buffer) + 1);
  const auto buffer = [&](double side, double depth) {
    const double mean = walkers(side, depth) / copies;
    return AnalogWalk::Source{static_cast<u32>(mean), threshold_of(mean - std::floor(mean)),
                              tilt_of(slope * depth, profile(side, depth))};
  };
  const double whole_drift = std::floor(drift * step);
  return {{.id = state.id,
           .replica = state.replica,
           .length = static_cast<u32>(units),
           .step = static_cast<u32>(step),
           .drift = static_cast<u32>(static_cast<i32>(whole_drift)),
           .drift_fraction = threshold_of(drift * step - whole_drift),
           .stride = 0,
           .tilt = tilt_of(slope * length, 1),
           .low = buffer(-1, 1 + drift),
           .high = buffer(1, 1 - drift)},
          copies,
          state.concentration / rule.count * 2 * state.diffusivity / (rule.step * step)};
}

/// Also gives the walker steps of each state.
std::vector<double> run_boxes(Engine& engine, const AnalogRule& rule,
                              std::span<const AnalogState> states, std::vector<u64>& steps) {
  std::vector<AnalogWalk::Box> boxes;
  std::vector<Layout> layouts;
  boxes.reserve(states.size());
  layouts.reserve(states.size());
  // Enough lanes that each stays short.
  u32 lanes = std::max(32U, std::bit_ceil(static_cast<u32>(u64{rule.count} * rule.ticks >> 18)));
  for (const AnalogState& state : states) {
    if (is_still(state)) continue;
    layouts.push_back(lay_out(rule, state));
    lanes = std::max(lanes, layouts.back().copies);
  }
  for (Layout& layout : layouts) {
    layout.box.stride = lanes / layout.copies;
    boxes.push_back(layout.box);
  }

  // Launches of a bounded size bound the memory, and the wait after a signal.
  const AnalogWalk::Settings settings{rule.count, rule.ticks, rule.ticks / 10};
  const std::size_t most_boxes = (std::size_t{1} << 22) / lanes;
  std::vector<AnalogWalk::Tally> tallies;
  std::vector<double> fluxes(states.size());
  steps.assign(states.size(), 0);
  std::size_t box = 0;
  for (std::size_t i = 0; i < states.size(); ++i) {
    if (is_still(states[i])) {
      // Without diffusion nothing is random, and drift alone is left.
      fluxes[i] = states[i].velocity * states[i].concentration;
      continue;
    }
    if (box % most_boxes == 0) {
      engine.run<AnalogWalk>(
          {settings, std::min(most_boxes, boxes.size() - box), &boxes[box], lanes}, tallies);
    }
    const AnalogWalk::Tally& tally = tallies[box % most_boxes];
    fluxes[i] = layouts[box++].flux_per_displacement * static_cast<double>(tally.displacement) /
                (settings.ticks - settings.warm_up);
    steps[i] = tally.steps;
    engine.count_steps(tally.steps);
  }
  return fluxes;
}

}  // namespace

std::string analog_obstacle(const AnalogRule& rule, const AnalogState& state) {
  if (is_still(state) || box_length(rule, state) >= 1 - 1e-9) return "";
  const char* cause =
      std::abs(drift_of(rule, state)) > highest_peclet / 2
          ? "the drift of one tick is more than a tenth of a step"
          : "the box would be shorter than a step, or its profile would fall below zero";
  return fmt::format(
      "walkers.step = {:g} is too long for the analog estimator at concentration {:g} and "
      "gradient {:g}: {}; shorten the step, or use the colour estimator",
      rule.step, state.concentration, state.gradient, cause);
}

std::vector<double> run_analog(Engine& engine, const AnalogRule& rule,
                               std::span<const AnalogState> states) {
  std::vector<u64> steps;
  return run_boxes(engine, rule, states, steps);
}

std::vector<Estimate> estimate_analog(Engine& engine, const AnalogRule& rule,
                                      const Sampling& sampling,
                                      std::span<const AnalogState> states) {
  constexpr double first_runs = 64;
  const double nominal_steps = static_cast<double>(rule.count) * rule.ticks;
  const double longest_round = std::clamp(2e11 / nominal_steps, first_runs, 0x1p18) /
                               std::max(1.0, static_cast<double>(states.size()) / 8);
  std::vector<Spread> spreads(states.size());
  std::vector<double> spent(states.size());
  std::vector<double> planned(
      states.size(),
      std::clamp(std::floor(sampling.max_steps / (1.1 * nominal_steps)), 2.0, first_runs));
  std::vector<Estimate> estimates(states.size());

  for (std::vector<AnalogState> runs;; runs.clear()) {
    std::vector<std::size_t> owners;
    for (std::size_t i = 0; i < states.size(); ++i) {
      const double more = std::min(planned[i] - spreads[i].count(), std::ceil(longest_round));
      owners.insert(owners.end(), static_cast<std::size_t>(more), i);
    }
    if (owners.empty()) break;
    for (const std::size_t owner : owners) {
      runs.push_back(states[owner]);
      runs.back().id = static_cast<u32>(runs.size() - 1);
    }
    std::vector<u64> steps;
    const std::vector<double> fluxes = run_boxes(engine, rule, runs, steps);
    engine.advance();
    for (std::size_t run = 0; run < runs.size(); ++run) {
      spreads[owners[run]].add(fluxes[run]);
      spent[owners[run]] += static_cast<double>(steps[run]);
    }

    double all_done = 0;
    double all_planned = 0;
    for (std::size_t i = 0; i < states.size(); ++i) {
      const double done = spreads[i].count();
      if (done >= planned[i]) {
        const double diffusive =
            std::abs(spreads[i].mean() - states[i].velocity * states[i].concentration);
        const bool measurable = !is_still(states[i]) && states[i].gradient != 0;
        const double relative = diffusive > 0 ? spreads[i].error() / diffusive : 1;
        estimates[i] = {spreads[i].mean(), spreads[i].error(),
                        !measurable || (relative <= sampling.tolerance && done >= first_runs)};
        if (!estimates[i].converged) {
          // A mean that is mostly noise says little about the work ahead, so growth is bounded.
          const double more =
              std::clamp(further_work(done, relative, sampling.tolerance), 1.0, 15 * done);
          const double affordable = (sampling.max_steps - spent[i]) / (1.01 * spent[i] / done);
          planned[i] += std::max(0.0, std::min(std::ceil(more), std::floor(affordable)));
        }
      }
      all_done += done;
      all_planned += planned[i];
    }
    engine.measured_fraction = all_done / all_planned;
  }
  for (const Estimate& estimate : estimates) engine.count_unconverged(estimate.converged ? 0 : 1);
  return estimates;
}

}  // namespace fluxwalk
