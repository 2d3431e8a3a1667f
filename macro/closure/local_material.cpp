#include "macro/closure/local_material.hpp"

#include <fmt/format.h>

#include "kernels/engine/engine.hpp"
#include "macro/resolution/extremes.hpp"

namespace fluxwalk {
namespace {

std::string describe_range(const Range& range) {
  const std::string least = fmt::format("{:.3g}", range.least);
  const std::string most = fmt::format("{:.3g}", range.most);
  return least == most ? least : least + " to " + most;
}

}  // namespace

LocalMaterial::LocalMaterial(Engine& engine, const Problem& problem, u32 species,
                             const Sampling& sampling, std::shared_ptr<LocalSampler> sampler,
                             const LocalInputs& inputs, const std::array<Range, 3>& extent)
    : engine_(engine),
      sampling_(sampling),
      sampler_(std::move(sampler)),
      covered_{problem, species, inputs, std::vector<Range>(variable::first_series, {0, 0})},
      table_(inputs.controls.size(), problem.grid.dimensions, sampling) {
  std::ranges::copy(extent, covered_.box.begin());
  covered_.box[variable::time] = {0, problem.schedule.frames.back()};
}

void LocalMaterial::forget() {
  table_ = LocalTable(covered_.inputs.controls.size(), covered_.problem.grid.dimensions, sampling_);
}

/// An end that has been passed moves on by `margin` times the width, so that a table is seldom
/// measured again.
std::vector<Range> LocalMaterial::widened(std::span<const Range> concentrations,
                                          double margin) const {
  constexpr double least_width = 0.1;  // of the highest concentration
  constexpr double overshoot = 1e-6;   // of the width
  std::vector<Range> box = covered_.box;
  for (u32 species = 0; species < concentrations.size(); ++species) {
    if (!covered_.reads(covered_.variable_of(species))) continue;
    Range& own = box[covered_.variable_of(species)];
    const Range visited{std::max(concentrations[species].least, 0.0), concentrations[species].most};
    if (table_.is_empty()) {
      const double pad =
          visited.width() < least_width * visited.most ? margin * least_width * visited.most : 0;
      own = {visited.least - pad,
             visited.most > 0 ? visited.most + pad
                              : margin * covered_.problem.species[species].typical_concentration};
      continue;
    }
    // Rounding carries a field a little past its first extremes, which a table's slack covers.
    const double rounding = overshoot * own.width();
    const double reach =
        margin * (std::max(own.most, visited.most) - std::min(own.least, visited.least));
    if (visited.least < own.least - rounding)
      own.least = std::max(visited.least - reach, (1 - margin) * visited.least);
    if (visited.most > own.most + rounding) own.most = visited.most + reach;
  }
  return box;
}

bool LocalMaterial::cover(std::span<const Range> concentrations) {
  const auto is_same = [](const Range& a, const Range& b) {
    return a.least == b.least && a.most == b.most;
  };
  const std::vector<Range> needed = widened(concentrations, 0);
  if (!table_.is_empty() && std::ranges::equal(needed, covered_.box, is_same)) return false;
  // A margin may reach states that have no law, and that the run itself never visits.
  constexpr std::array margins{1.0, 0.1};
  for (const double margin : margins) {
    const std::vector<Range> box = widened(concentrations, margin);
    if (std::ranges::equal(box, needed, is_same)) break;
    try {
      return cover_box(box);
    } catch (const GpuError&) {
      throw;
    } catch (const RunError&) {
      continue;
    }
  }
  return cover_box(needed);
}

bool LocalMaterial::cover_box(const std::vector<Range>& box) {
  constexpr int points_checked = 64;
  const auto check = [&](std::span<const double> point) { (void)controls_at(point); };
  LocalStates states = covered_;
  states.box = box;
  for (int n = 0; n < points_checked; ++n) check(states.scattered_point(n));
  std::vector<Range> ranges;
  for (const Field& control : states.inputs.controls)
    ranges.push_back(extremes_of(control.formula, box, check));
  refuse_if(obstacle_of_jumps(states));
  const bool is_new = !table_.covers(ranges);
  if (is_new) {
    LocalTable table(engine_, *sampler_, request_for(states, ranges), ranges);
    refuse_if(obstacle_of_scales(states, table));
    table_ = std::move(table);
    report();
  }
  covered_.box = box;
  return is_new;
}

/// A control that follows the walkers' own concentration adds c du/dc times its response to their
/// diffusivity. That must have the tolerance too, however little the concentration varies.
LocalRequest LocalMaterial::request_for(const LocalStates& states,
                                        std::span<const Range> ranges) const {
  const Problem& problem = states.problem;
  const Range& own = states.box[variable::concentration];
  LocalRequest request{problem.grid, sampling_, {}};
  for (std::size_t k = 0; k < ranges.size(); ++k) {
    const Field& control = states.inputs.controls[k];
    const double change =
        ranges[k].width() *
        (control.uses_concentration() && own.width() > 0 ? own.most / own.width() : 1);
    for (u32 axis = 0; axis < problem.grid.dimensions; ++axis)
      request.changes[axis][k] =
          control.uses_species() || control.formula.uses(variable::x + axis) ? change : 0;
    if (problem.schedule.steady || !(control.uses_species() || control.uses_time())) continue;
    constexpr int samples = 1024;
    const Formula slope = derivative(control.formula, variable::time);
    double rate = 0;
    for (int n = 0; n < samples; ++n)
      rate += std::fmax(std::abs(slope(states.scattered_point(n))), 0) / samples;
    const double end = states.box[variable::time].most;
    request.changes_in_time[k] = control.uses_species() || rate == 0
                                     ? ranges[k].width()
                                     : std::min(ranges[k].width(), 2 * rate * end);
    request.rates_in_time[k] =
        control.uses_species() || rate == 0 ? std::max(rate, ranges[k].width() / end) : rate;
  }
  return request;
}

Controls LocalMaterial::controls_at(std::span<const double> variables) const {
  try {
    return sampler_->controls_at(variables);
  } catch (const RunError& error) {
    throw RunError(error.what() + covered_.describe(variables));
  }
}

Controls LocalMaterial::controls_at(const Point& place, double time,
                                    std::span<const double> concentrations) const {
  std::array<double, variable::first_series> variables{place[0], place[1], place[2], time};
  for (u32 species = 0; species < concentrations.size(); ++species)
    variables[covered_.variable_of(species)] = std::max(concentrations[species], 0.0);
  return controls_at(variables);
}

void LocalMaterial::refuse_if(const std::string& obstacle) const {
  if (obstacle.empty()) return;
  throw RunError(
      fmt::format("{} has no macroscopic law here, since the scales are not far apart: {}",
                  sampler_->name(), obstacle));
}

void LocalMaterial::report() const {
  Range warm_ups;
  Range magnifications;
  double memory = 0;
  for (const LocalMeasurement& node : table_.nodes()) {
    warm_ups.include(node.warm_up);
    if (node.magnification > 0) magnifications.include(node.magnification);
    for (const LocalLimits& limits : node.limits) memory = std::max(memory, limits.memory_length);
  }
  const std::size_t states = table_.nodes().size();
  engine_.listener.note(fmt::format(
      "{} was measured in {} state{}: a warm-up of {}, bursts of {} in all{}. A walker remembers "
      "its way over {:.3g}",
      sampler_->name(), states, states > 1 ? "s" : "", describe_range(warm_ups),
      describe_range({2 * warm_ups.least, 2 * warm_ups.most}),
      magnifications.most > 0
          ? fmt::format(", and gradients magnified {} times", describe_range(magnifications))
          : "",
      memory));
}

std::vector<LocalMeasurement> LocalMaterial::measure(std::vector<LocalState> states) {
  for (LocalState& state : states) state.plan = table_.plan_at(state.controls);
  return sampler_->measure(engine_, {covered_.problem.grid, sampling_, table_.changes()}, states);
}

std::vector<double> LocalMaterial::save() const {
  std::vector<double> saved = table_.save();
  for (const Range& range : covered_.box) saved.insert(saved.end(), {range.least, range.most});
  return saved;
}

void LocalMaterial::restore(std::span<const double> saved) {
  if (saved.size() < 2 * covered_.box.size())
    throw InputError("the checkpoint's measurements are of another case");
  const std::span<const double> ends = saved.last(2 * covered_.box.size());
  for (std::size_t i = 0; i < covered_.box.size(); ++i)
    covered_.box[i] = {ends[2 * i], ends[2 * i + 1]};
  table_.restore(saved.first(saved.size() - ends.size()));
}

}  // namespace fluxwalk
