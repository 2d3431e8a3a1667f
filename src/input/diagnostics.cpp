#include "src/input/diagnostics.hpp"

#include <fmt/format.h>

#include <cmath>

namespace fluxwalk {
namespace {

/// Whether the edge of the region lies on the low face of a cell, or nowhere between the centres.
bool edge_fits(const Grid& grid, const Field& where, std::size_t cell, std::size_t axis) {
  const auto inside = [&](double offset) {
    Point point = grid.position(cell);
    // An offset of a half is the face, and one of 1 the centre of the cell before.
    const std::size_t index = grid.index_of(cell)[axis];
    point[axis] -= std::min(offset, 0.5) * grid.width(axis, index) +
                   std::max(offset - 0.5, 0.0) * grid.width(axis, index - 1);
    return where({point}) != 0;
  };
  return inside(0) == inside(0.499) && inside(0.501) == inside(1);
}

Diagnostic describe_region(const Case& setup, std::size_t region) {
  const Grid& grid = setup.problem.grid;
  const Index stride{1, grid.cells[0], grid.cells[0] * grid.cells[1]};
  const auto holds = [&](std::size_t cell) { return setup.cell_walkers[cell] == region + 1; };
  std::array<Range, 3> extent;  // of the cells' indices
  std::size_t cells = 0;
  bool fits = true;
  double thickness = 0;
  Index index{};
  for (std::size_t cell = 0; cell < grid.cell_count(); ++cell) {
    cells += holds(cell) ? 1U : 0U;
    if (grid.dimensions == 1 && holds(cell)) thickness += grid.width(0, cell);
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
      if (holds(cell)) extent[axis].include(static_cast<double>(index[axis]));
      if (fits && index[axis] > 0 && holds(cell) != holds(cell - stride[axis])) {
        fits = edge_fits(grid, setup.regions[region], cell, axis);
      }
    }
    for (std::size_t axis = 0; axis < 3 && ++index[axis] == grid.cells[axis]; ++axis)
      index[axis] = 0;
  }
  std::string text = fmt::format("region.{} holds {} cell{}", region, cells, cells > 1 ? "s" : "");
  for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
    text += fmt::format("; {} from {:g} to {:g}", axis_names[axis],
                        grid.face(axis, static_cast<std::size_t>(extent[axis].least)),
                        grid.face(axis, static_cast<std::size_t>(extent[axis].most) + 1));
    if (grid.dimensions > 1) continue;
    text += fmt::format(", a thickness of {:g}", thickness);
  }
  return {fits ? text : text + "; its edges have moved to the nearest cell faces", !fits};
}

/// The first time at which the field jumps, other than at a break; or 0. A jump is a difference
/// that survives halving the interval down to rounding.
double first_jump(const Field& field, EvaluationPoint at, const Schedule& schedule) {
  // A jump counts if it is this share of the field's range, and more than rounding.
  constexpr double noticeable_of_range = 1e-3;
  constexpr double rounding = 1e-9;
  constexpr double shortest_interval = 1e-12;
  const auto value = [&](double time) {
    at.time = time;
    return field(at);
  };
  // Both counts of intervals are prime, so as not to fall into step with a periodic formula.
  const std::size_t intervals = field.uses_position() ? 10007 : 100003;
  const auto time_of = [&](std::size_t i) {
    return schedule.frames.back() *
           std::lerp(rounding, 1 - rounding,
                     static_cast<double>(i) / static_cast<double>(intervals));
  };
  std::vector<double> values(intervals + 1);
  Range range;
  for (std::size_t i = 0; i <= intervals; ++i) range.include(values[i] = value(time_of(i)));
  const double noticeable = noticeable_of_range * range.width() + rounding * std::abs(range.most);
  for (std::size_t i = 0; i < intervals; ++i) {
    std::array times{time_of(i), time_of(i + 1)};
    std::array ends{values[i], values[i + 1]};
    while (std::abs(ends[1] - ends[0]) > noticeable) {
      const auto [before, after] = times;
      const double middle = (before + after) / 2;
      if (after - before <= shortest_interval * after) {
        const auto next = std::lower_bound(schedule.breaks.begin(), schedule.breaks.end(),
                                           before * (1 - rounding));
        if (next != schedule.breaks.end() && *next <= after * (1 + rounding)) break;
        return middle;
      }
      const double between = value(middle);
      const std::size_t replaced =
          std::abs(between - ends[0]) > std::abs(ends[1] - between) ? 1 : 0;
      times[replaced] = middle;
      ends[replaced] = between;
    }
  }
  return 0;
}

void look_for_jump(const Problem& problem, const Field& field, std::optional<std::size_t> side,
                   std::vector<Diagnostic>& diagnostics) {
  if (!field.uses_time()) return;
  const Grid& grid = problem.grid;
  const std::size_t places =
      field.uses_position() ? std::min<std::size_t>(grid.cell_count(), 31) : 1;
  for (std::size_t place = 0; place < places; ++place) {
    const std::size_t cell = (2 * place + 1) * grid.cell_count() / (2 * places);
    const double concentration =
        problem.species[0].initial[cell] > 0 ? problem.species[0].initial[cell] : 1;
    const double time = first_jump(field,
                                   {side ? grid.position_on(*side, cell) : grid.position(cell), 0,
                                    concentration, problem.species[0].porosity[cell]},
                                   problem.schedule);
    if (time == 0) continue;
    diagnostics.push_back(
        {fmt::format("{} jumps at t = {:.9g}, which is not in time.breaks; list all "
                     "its jumps there, on and off, or steps may blur or miss them",
                     field.name, time),
         true});
    return;
  }
}

}  // namespace

std::vector<Diagnostic> diagnose(const Case& setup) {
  const Problem& problem = setup.problem;
  std::vector<Diagnostic> diagnostics;
  if (!setup.caveat.empty()) diagnostics.push_back({setup.caveat, true});
  for (std::size_t region = 0; region < setup.regions.size(); ++region)
    diagnostics.push_back(describe_region(setup, region));
  look_for_jump(problem, setup.species().source, {}, diagnostics);
  for (const auto& walkers : setup.walkers)
    look_for_jump(problem, walkers->material.diffusivity, {}, diagnostics);
  for (std::size_t side = 0; side < setup.species().sides.size(); ++side) {
    look_for_jump(problem, setup.species().sides[side].value, side, diagnostics);
    look_for_jump(problem, setup.species().sides[side].transfer, side, diagnostics);
    const double outwards = side % 2 == 0 ? -1 : 1;
    if (setup.species().sides[side].kind == Side::Kind::outflow &&
        std::none_of(setup.walkers.begin(), setup.walkers.end(), [&](const auto& walkers) {
          return outwards * walkers->material.velocity[side / 2] > 0;
        })) {
      diagnostics.push_back(
          {fmt::format(
               "boundary.{} is an outflow, but nothing drifts towards it, so it acts as closed",
               side_names[side]),
           true});
    }
  }
  return diagnostics;
}

}  // namespace fluxwalk
