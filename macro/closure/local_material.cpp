#include "macro/closure/local_material.hpp"

#include <fmt/format.h>

#include <numbers>

#include "kernels/engine/engine.hpp"
#include "kernels/formula/structure.hpp"
#include "macro/resolution/extremes.hpp"

namespace fluxwalk {
namespace {

/// The grid's length, and the run's duration, must be this many times what a walker remembers.
constexpr double least_separation = 10;

/// Over its memory, a walker may see a term change by this share of its range, on average.
constexpr double largest_change_in_memory = 0.1;

std::string describe_range(const Range& range) {
  const std::string least = fmt::format("{:.3g}", range.least);
  const std::string most = fmt::format("{:.3g}", range.most);
  return least == most ? least : least + " to " + most;
}

/// Point n of a sequence that fills the box evenly.
std::vector<double> scattered_point(const std::vector<Range>& box, int n) {
  std::vector<double> point;
  for (const Range& range : box)
    point.push_back(range.at(
        std::fmod(n * std::sqrt(std::numbers::pi + static_cast<double>(point.size())), 1)));
  return point;
}

}  // namespace

LocalMaterial::LocalMaterial(Engine& engine, const Problem& problem, u32 species,
                             const Sampling& sampling, std::shared_ptr<LocalSampler> sampler,
                             LocalInputs inputs, const std::array<Range, 3>& extent)
    : engine_(engine),
      problem_(problem),
      species_(species),
      sampling_(sampling),
      sampler_(std::move(sampler)),
      inputs_(std::move(inputs)),
      box_(variable::first_series, {0, 0}),
      table_(inputs_.controls.size(), problem.grid.dimensions, sampling) {
  std::ranges::copy(extent, box_.begin());
  box_[variable::time] = {0, problem.schedule.frames.back()};
  for (const Field& control : inputs_.controls) used_ |= control.variables();
}

void LocalMaterial::forget() {
  table_ = LocalTable(inputs_.controls.size(), problem_.grid.dimensions, sampling_);
}

/// An end that has been passed moves on by `margin` times the width, so that a table is seldom
/// measured again.
std::vector<Range> LocalMaterial::widened(std::span<const Range> concentrations,
                                          double margin) const {
  constexpr double least_width = 0.1;  // of the highest concentration
  std::vector<Range> box = box_;
  for (u32 species = 0; species < concentrations.size(); ++species) {
    if ((used_ & bit_of(variable_of(species))) == 0) continue;
    Range& own = box[variable_of(species)];
    const Range visited{std::max(concentrations[species].least, 0.0), concentrations[species].most};
    if (table_.is_empty()) {
      const double pad =
          visited.width() < least_width * visited.most ? margin * least_width * visited.most : 0;
      own = {visited.least - pad, visited.most > 0
                                      ? visited.most + pad
                                      : margin * problem_.species[species].typical_concentration};
      continue;
    }
    // Rounding carries a field a little past its first extremes, which a table's slack covers.
    const double rounding = 1e-6 * own.width();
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
  if (!table_.is_empty() && std::ranges::equal(needed, box_, is_same)) return false;
  // A margin may reach states that have no law, and that the run itself never visits.
  for (const double margin : {1.0, 0.1}) {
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
  for (int n = 0; n < points_checked; ++n) check(scattered_point(box, n));
  std::vector<Range> ranges;
  for (const Field& control : inputs_.controls)
    ranges.push_back(extremes_of(control.formula, box, check));
  check_smoothness(box);
  const bool is_new = !table_.covers(ranges);
  if (is_new) {
    LocalTable table(engine_, *sampler_, {problem_.grid, sampling_, typical_changes(box, ranges)},
                     ranges);
    check_scales(table, box);
    table_ = std::move(table);
    report();
  }
  box_ = box;
  return is_new;
}

/// A control that follows the walkers' own concentration adds c du/dc times its response to their
/// diffusivity. That must have the tolerance too, however little the concentration varies.
std::array<Controls, 3> LocalMaterial::typical_changes(const std::vector<Range>& box,
                                                       std::span<const Range> ranges) const {
  std::array<Controls, 3> changes{};
  for (std::size_t k = 0; k < ranges.size(); ++k) {
    const Field& control = inputs_.controls[k];
    const Range& own = box[variable::concentration];
    const double change =
        ranges[k].width() *
        (control.uses_concentration() && own.width() > 0 ? own.most / own.width() : 1);
    for (u32 axis = 0; axis < problem_.grid.dimensions; ++axis)
      changes[axis][k] =
          control.uses_species() || control.formula.uses(variable::x + axis) ? change : 0;
  }
  return changes;
}

Controls LocalMaterial::controls_at(std::span<const double> variables) const {
  try {
    return sampler_->controls_at(variables);
  } catch (const RunError& error) {
    throw RunError(error.what() + describe(variables));
  }
}

Controls LocalMaterial::controls_at(const Point& place, double time,
                                    std::span<const double> concentrations) const {
  std::array<double, variable::first_series> variables{place[0], place[1], place[2], time};
  for (u32 species = 0; species < concentrations.size(); ++species)
    variables[variable_of(species)] = std::max(concentrations[species], 0.0);
  return controls_at(variables);
}

/// Such as " at x = 0.5, c = 2", with only the variables that matter.
std::string LocalMaterial::describe(std::span<const double> variables) const {
  std::string text;
  const auto add = [&](u32 number, std::string_view name) {
    if ((used_ & bit_of(number)) != 0)
      text += fmt::format("{} {} = {:.4g}", text.empty() ? " at" : ",", name, variables[number]);
  };
  for (u32 axis = 0; axis < axis_names.size(); ++axis) add(variable::x + axis, axis_names[axis]);
  add(variable::time, "t");
  for (u32 species = 0; species < problem_.species.size(); ++species)
    add(variable_of(species), species == species_ ? "c" : problem_.species[species].name);
  return text;
}

void LocalMaterial::refuse(const std::string& reason) const {
  throw RunError(
      fmt::format("{} has no macroscopic law here, since the scales are not far apart: {}",
                  sampler_->name(), reason));
}

/// What walkers do at a jump depends on details that no gradient shows.
void LocalMaterial::check_smoothness(const std::vector<Range>& box) const {
  constexpr int points_on_seam = 64;
  constexpr double least_jump = 1e-3;
  for (const Field& term : inputs_.terms) {
    if (const auto jump = find_jump(term.formula, box, ~bit_of(variable::time))) {
      refuse(fmt::format(
          "what it reads jumps{}. Smooth that over several cells, as with tanh, or give "
          "each side a region of its own",
          describe(*jump)));
    }
    for (u32 axis = 0; axis < problem_.grid.dimensions; ++axis) {
      const bool wraps = problem_.periodic_axes()[axis] &&
                         box[axis].width() > (1 - least_jump) * problem_.grid.length[axis];
      if (!wraps || !term.formula.uses(axis)) continue;
      const double range = extremes_of(term.formula, box).width();
      for (int n = 0; n < points_on_seam; ++n) {
        std::vector<double> point = scattered_point(box, n);
        point[axis] = box[axis].least;
        const double first = term.formula(point);
        point[axis] = box[axis].most;
        if (std::abs(term.formula(point) - first) > least_jump * range) {
          refuse(
              fmt::format("{} is periodic, but what the rule reads differs between the two ends, "
                          "and so jumps there",
                          axis_names[axis]));
        }
      }
    }
  }
}

void LocalMaterial::check_scales(const LocalTable& table, const std::vector<Range>& box) const {
  const Grid& grid = problem_.grid;
  double memory_time = 0;
  for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
    double memory = 0;
    for (const LocalMeasurement& node : table.nodes()) {
      memory = std::max(memory, node.limits[axis].memory_length);
      memory_time = std::max(memory_time, node.limits[axis].memory_time);
    }
    const double length = grid.length[axis];
    const std::string start =
        fmt::format("along {} a walker remembers its way over {:.3g}", axis_names[axis], memory);
    if (least_separation * memory > length)
      refuse(fmt::format("{}, and the grid, which is {:g} long, must be {:g} times that", start,
                         length, least_separation));
    if (const double cell = length / static_cast<double>(grid.cells[axis]); memory > cell)
      refuse(fmt::format("{}, and the cells are only {:.3g} wide; use at most {:.0f} of them",
                         start, cell, std::floor(length / memory)));
  }
  if (problem_.schedule.steady) return;
  const double end = box[variable::time].most;
  if (least_separation * memory_time > end) {
    refuse(
        fmt::format("a walker remembers for a time of {:.3g}, and the run, which ends at {:g}, "
                    "must last {:g} times that",
                    memory_time, end, least_separation));
  }
  // The lags vary, so that they cannot keep time with an oscillation.
  constexpr int samples = 1024;
  for (const Field& term : inputs_.terms) {
    double change = 0;
    for (int n = 0; term.uses_time() && n < samples; ++n) {
      std::vector<double> point = scattered_point(box, n);
      const double before = term.formula(point);
      point[variable::time] = std::min(end, point[variable::time] + 2 * memory_time * n / samples);
      change += std::abs(term.formula(point) - before) / samples;
    }
    if (change > 0 && change > largest_change_in_memory * extremes_of(term.formula, box).width()) {
      refuse(fmt::format(
          "what it reads changes with t within a walker's memory of {:.3g}. For a quick drive, "
          "give the walker a clock of its own, as in phase = phase + omega*tick",
          memory_time));
    }
  }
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
  return sampler_->measure(engine_, {problem_.grid, sampling_, table_.changes()}, states);
}

std::vector<double> LocalMaterial::save() const {
  std::vector<double> saved = table_.save();
  for (const Range& range : box_) saved.insert(saved.end(), {range.least, range.most});
  return saved;
}

void LocalMaterial::restore(std::span<const double> saved) {
  if (saved.size() < 2 * box_.size())
    throw InputError("the checkpoint's measurements are of another case");
  const std::span<const double> ends = saved.last(2 * box_.size());
  for (std::size_t i = 0; i < box_.size(); ++i) box_[i] = {ends[2 * i], ends[2 * i + 1]};
  table_.restore(saved.first(saved.size() - ends.size()));
}

}  // namespace fluxwalk
