#include "src/parameters/remarks.hpp"

#include <fmt/format.h>

#include <cmath>

namespace fluxwalk {
namespace {

/// Whether the edge of the region lies on the low face of a cell, or nowhere between the centres.
bool edge_fits(const Grid& grid, const Field& where, std::size_t cell, std::size_t axis) {
  const auto inside = [&](double offset) {
    Point point = grid.position(cell);
    point[axis] -= offset * grid.spacing(axis);
    return where({point}) != 0;
  };
  return inside(0) == inside(0.499) && inside(0.501) == inside(1);
}

Remark describe_region(const Case& setup, std::size_t region) {
  const Grid& grid = setup.problem.grid;
  const Index stride{1, grid.cells[0], grid.cells[0] * grid.cells[1]};
  const auto holds = [&](std::size_t cell) { return setup.cell_walkers[cell] == region + 1; };
  std::array<Range, 3> extent;
  std::size_t cells = 0;
  bool fits = true;
  for (std::size_t cell = 0; cell < grid.cell_count(); ++cell) {
    const Index index = grid.index_of(cell);
    cells += holds(cell) ? 1U : 0U;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
      if (holds(cell))
        extent[axis].include(Range{grid.face(axis, index[axis]), grid.face(axis, index[axis] + 1)});
      if (fits && index[axis] > 0 && holds(cell) != holds(cell - stride[axis])) {
        fits = edge_fits(grid, setup.regions[region], cell, axis);
      }
    }
  }
  std::string text = fmt::format("region.{} holds {} cell{}", region, cells, cells > 1 ? "s" : "");
  for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
    text += fmt::format("; {} from {:g} to {:g}", axis_names[axis], extent[axis].least,
                        extent[axis].most);
    if (grid.dimensions > 1) continue;
    text += fmt::format(", a thickness of {:g}", static_cast<double>(cells) * grid.spacing(0));
  }
  return {fits ? text : text + "; its edges have moved to the nearest cell faces", !fits};
}

/// The first time at which the field jumps, other than at a break; or 0. A jump is a difference
/// that survives halving the interval down to rounding.
double first_jump(const Field& field, Circumstance at, const Schedule& schedule) {
  const auto value = [&](double time) {
    at.time = time;
    return field(at);
  };
  const double end = schedule.frames.back();
  std::vector<double> times(field.uses_position ? 10008 : 100004);
  for (std::size_t i = 0; i < times.size(); ++i) {
    times[i] = end * std::lerp(1e-9, 1 - 1e-9,
                               static_cast<double>(i) / static_cast<double>(times.size() - 1));
  }
  Range range;
  for (const double time : times) range.include(value(time));
  const double noticeable = 1e-3 * range.width() + 1e-9 * std::abs(range.most);
  for (std::size_t i = 1; i < times.size(); ++i) {
    double before = times[i - 1];
    double after = times[i];
    while (std::abs(value(after) - value(before)) > noticeable) {
      const double middle = (before + after) / 2;
      if (after - before <= 1e-12 * after) {
        const auto next =
            std::lower_bound(schedule.breaks.begin(), schedule.breaks.end(), before * (1 - 1e-9));
        if (next != schedule.breaks.end() && *next <= after * (1 + 1e-9)) break;
        return middle;
      }
      const bool early =
          std::abs(value(middle) - value(before)) > std::abs(value(after) - value(middle));
      (early ? after : before) = middle;
    }
  }
  return 0;
}

void look_for_jump(const Problem& problem, const Field& field, std::optional<std::size_t> side,
                   std::vector<Remark>& remarks) {
  if (!field.uses_time) return;
  const Grid& grid = problem.grid;
  const std::size_t places = field.uses_position ? std::min<std::size_t>(grid.cell_count(), 31) : 1;
  for (std::size_t place = 0; place < places; ++place) {
    const std::size_t cell = (2 * place + 1) * grid.cell_count() / (2 * places);
    const double concentration = problem.initial[cell] > 0 ? problem.initial[cell] : 1;
    const double time = first_jump(field,
                                   {side ? grid.position_on(*side, cell) : grid.position(cell), 0,
                                    concentration, problem.porosity[cell]},
                                   problem.schedule);
    if (time == 0) continue;
    remarks.push_back({fmt::format("{} jumps at t = {:.9g}, which is not in time.breaks; list all "
                                   "its jumps there, on and off, or steps may blur or miss them",
                                   field.name, time),
                       true});
    return;
  }
}

}  // namespace

std::vector<Remark> remarks_on(const Case& setup) {
  const Problem& problem = setup.problem;
  std::vector<Remark> remarks;
  if (!setup.caveat.empty()) remarks.push_back({setup.caveat, true});
  for (std::size_t region = 0; region < setup.regions.size(); ++region)
    remarks.push_back(describe_region(setup, region));
  look_for_jump(problem, problem.source, {}, remarks);
  for (const Walkers& walkers : setup.walkers)
    look_for_jump(problem, walkers.diffusivity, {}, remarks);
  for (std::size_t side = 0; side < problem.sides.size(); ++side) {
    look_for_jump(problem, problem.sides[side].value, side, remarks);
    look_for_jump(problem, problem.sides[side].transfer, side, remarks);
    const double outwards = side % 2 == 0 ? -1 : 1;
    if (problem.sides[side].kind == Side::Kind::outflow &&
        std::none_of(setup.walkers.begin(), setup.walkers.end(), [&](const Walkers& walkers) {
          return outwards * walkers.velocity[side / 2] > 0;
        })) {
      remarks.push_back(
          {fmt::format(
               "boundary.{} is an outflow, but nothing drifts towards it, so it acts as closed",
               side_names[side]),
           true});
    }
  }
  return remarks;
}

}  // namespace fluxwalk
