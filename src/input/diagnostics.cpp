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
        fits = edge_fits(grid, setup.species().regions[region], cell, axis);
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

Diagnostic describe_averaging(const AveragedFormula& formula) {
  constexpr double warned_doubt = 1e-3;
  std::string text = fmt::format(
      "{} is averaged over the cells{}, because {}", formula.name,
      formula.harmonic ? " (harmonically)" : "",
      formula.centre_error > 0
          ? fmt::format("their centres miss {} by {:.3g}%",
                        formula.harmonic ? "the integral of its reciprocal" : "its integral",
                        100 * formula.centre_error)
          : "a closed domain's steady state needs its exact integral");
  if (formula.doubt <= warned_doubt) return {text, false};
  return {fmt::format("{}; it has so much detail that even the averages may miss it by {:.2g}%",
                      text, 100 * formula.doubt),
          true};
}

}  // namespace

std::vector<Diagnostic> diagnose(const Case& setup) {
  std::vector<Diagnostic> diagnostics;
  for (const std::string& caveat : setup.caveats) diagnostics.push_back({caveat, true});
  for (std::size_t region = 0; region < setup.species().regions.size(); ++region)
    diagnostics.push_back(describe_region(setup, region));
  for (const AveragedFormula& formula : setup.averaged)
    diagnostics.push_back(describe_averaging(formula));
  for (std::size_t side = 0; side < setup.species().sides.size(); ++side) {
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
