#include "macro/closure/local_validity.hpp"

#include <fmt/format.h>

#include <numbers>

#include "kernels/formula/structure.hpp"
#include "macro/resolution/extremes.hpp"

namespace fluxwalk {
namespace {

/// The grid's length, and the run's duration, must be this many times what a walker remembers.
constexpr double least_separation = 10;

/// Over its memory, a walker may see a term change by this share of its range, on average.
constexpr double largest_change_in_memory = 0.1;

constexpr const char* remedy_for_jump =
    "Smooth that over several cells, as with tanh. Or, if c should be continuous there, give each "
    "side a region of its own";

bool jumps_across_seam(const LocalStates& states, const Formula& term, u32 axis) {
  constexpr int points = 64;
  constexpr double negligible = 1e-3;
  const Range& extent = states.box[axis];
  if (!states.problem.periodic_axes()[axis] || !term.uses(axis) ||
      extent.width() < (1 - negligible) * states.problem.grid.length[axis])
    return false;
  const double range = extremes_of(term, states.box).width();
  for (int n = 0; n < points; ++n) {
    std::vector<double> point = states.scattered_point(n);
    point[axis] = extent.least;
    const double first = term(point);
    point[axis] = extent.most;
    if (std::abs(term(point) - first) > negligible * range) return true;
  }
  return false;
}

/// The lags vary, so that they cannot keep time with an oscillation.
bool changes_within(const LocalStates& states, const Formula& term, double memory_time) {
  constexpr int samples = 1024;
  if (!term.uses(variable::time)) return false;
  double change = 0;
  for (int n = 0; n < samples; ++n) {
    std::vector<double> point = states.scattered_point(n);
    const double before = term(point);
    double& time = point[variable::time];
    time = std::min(states.box[variable::time].most, time + 2 * memory_time * n / samples);
    change += std::abs(term(point) - before) / samples;
  }
  return change > largest_change_in_memory * extremes_of(term, states.box).width();
}

}  // namespace

std::string describe_knudsen_number(double number) {
  return fmt::format(
      "the scales are not far apart, since what it reads changes the walkers' motion by {:.0f}% "
      "within the distance that they remember",
      100 * number);
}

bool LocalStates::reads(u32 variable) const {
  return std::ranges::any_of(inputs.controls,
                             [&](const Field& control) { return control.formula.uses(variable); });
}

std::vector<double> LocalStates::scattered_point(int n) const {
  std::vector<double> point;
  for (const Range& range : box)
    point.push_back(range.at(
        std::fmod(n * std::sqrt(std::numbers::pi + static_cast<double>(point.size())), 1)));
  return point;
}

std::string LocalStates::describe(std::span<const double> variables) const {
  std::string text;
  const auto add = [&](u32 number, std::string_view name) {
    if (reads(number))
      text += fmt::format("{} {} = {:.4g}", text.empty() ? " at" : ",", name, variables[number]);
  };
  for (u32 axis = 0; axis < axis_names.size(); ++axis) add(variable::x + axis, axis_names[axis]);
  add(variable::time, "t");
  for (u32 one = 0; one < problem.species.size(); ++one)
    add(variable_of(one), one == species ? "c" : problem.species[one].name);
  return text;
}

std::string obstacle_of_jumps(const LocalStates& states) {
  for (const Field& term : states.inputs.terms) {
    if (const auto jump = find_jump(term.formula, states.box, ~bit_of(variable::time)))
      return fmt::format("what it reads jumps{}. {}", states.describe(*jump), remedy_for_jump);
    for (u32 axis = 0; axis < states.problem.grid.dimensions; ++axis) {
      if (!jumps_across_seam(states, term.formula, axis)) continue;
      return fmt::format(
          "{} is periodic, but what the rule reads differs between the two ends, and so jumps "
          "there",
          axis_names[axis]);
    }
  }
  return "";
}

std::string obstacle_of_scales(const LocalStates& states, const LocalTable& table) {
  if (const auto& jump = table.jump()) {
    return fmt::format("its diffusivity jumps where control {} is {:.4g}. {}", jump->first + 1,
                       jump->second, remedy_for_jump);
  }
  const Grid& grid = states.problem.grid;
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
      return fmt::format("{}, and the grid, which is {:g} long, must be {:g} times that", start,
                         length, least_separation);
    if (const double cell = length / static_cast<double>(grid.cells[axis]); memory > cell)
      return fmt::format("{}, and the cells are only {:.3g} wide; use at most {:.0f} of them",
                         start, cell, std::floor(length / memory));
  }
  if (states.problem.schedule.steady) return "";
  if (const double end = states.box[variable::time].most; least_separation * memory_time > end) {
    return fmt::format(
        "a walker remembers for a time of {:.3g}, and the run, which ends at {:g}, must last {:g} "
        "times that",
        memory_time, end, least_separation);
  }
  for (const Field& shape : states.inputs.shapes) {
    if (!changes_within(states, shape.formula, memory_time)) continue;
    return fmt::format(
        "what it reads changes with t within a walker's memory of {:.3g}. For a quick drive, give "
        "the walker a clock of its own, as in phase = phase + omega*tick",
        memory_time);
  }
  return "";
}

}  // namespace fluxwalk
