#include "src/input/diagnostics.hpp"

#include <fmt/format.h>

#include <cmath>

#include "kernels/formula/bounds.hpp"
#include "kernels/formula/term.hpp"
#include "macro/resolution/subdivision.hpp"
#include "macro/resolution/thin_features.hpp"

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

Diagnostic describe_region(const Case& setup, std::size_t species, std::size_t region) {
  const Field& selection = setup.problem.species[species].regions[region];
  const Grid& grid = setup.problem.grid;
  const Index stride{1, grid.cells[0], grid.cells[0] * grid.cells[1]};
  const auto holds = [&](std::size_t cell) {
    return setup.walkers[species].by_cell[cell] == region + 1;
  };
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
        fits = edge_fits(grid, selection, cell, axis);
      }
    }
    for (std::size_t axis = 0; axis < 3 && ++index[axis] == grid.cells[axis]; ++axis)
      index[axis] = 0;
  }
  std::string text =
      fmt::format("{} holds {} cell{}", selection.name.substr(0, selection.name.rfind('.')), cells,
                  cells > 1 ? "s" : "");
  for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
    text += fmt::format("; {} from {:g} to {:g}", axis_names[axis],
                        grid.face(axis, static_cast<std::size_t>(extent[axis].least)),
                        grid.face(axis, static_cast<std::size_t>(extent[axis].most) + 1));
    if (grid.dimensions > 1) continue;
    text += fmt::format(", a thickness of {:g}", thickness);
  }
  FormulaBuilder builder;
  const Term where = Term::of(builder, selection.formula);
  const Formula inside = where.with(Operation::both, where).formula();
  if (const std::optional<Point> thin = find_thin_feature(inside, grid, box_of(grid))) {
    return {fmt::format("{}; near {} it has a {} that holds no cell's centre, so that is lost, and "
                        "the grid errors may not show it; {}",
                        text, grid.describe(*thin), inside(*thin) != 0 ? "part" : "gap",
                        grid.how_to_refine()),
            true};
  }
  return {fits ? text : text + "; its edges have moved to the nearest cell faces", !fits};
}

Diagnostic describe_averaging(const AveragedFormula& formula, const Grid& grid) {
  constexpr double warned_doubt = 1e-3;
  if (formula.lost_at) {
    return {fmt::format(
                "{} has a feature thinner than a cell near {}. It is read at one point a "
                "cell, so the result and its errors leave that out; {} until cells fit inside it",
                formula.name, grid.describe(*formula.lost_at), grid.how_to_refine()),
            true};
  }
  if (formula.invalid_at) {
    return {fmt::format("{} is negative or not a number at {}, between the cells' centres, so it "
                        "cannot be averaged over the cells. It is read at the centres, and the "
                        "errors leave out whatever lies between them; correct the formula",
                        formula.name, grid.describe(*formula.invalid_at)),
            true};
  }
  std::string text =
      fmt::format("{} is averaged over the cells{}, because {}", formula.name,
                  formula.harmonic ? " (harmonically)" : "",
                  formula.centre_error > 0
                      ? fmt::format("their centres miss {} by {:.3g}%",
                                    formula.harmonic ? "its integral or that of its reciprocal"
                                                     : "its integral",
                                    100 * formula.centre_error)
                      : "a closed domain's steady state needs its exact integral");
  if (formula.distorted_at) {
    return {fmt::format("{}. Near {} it has a feature thinner than a cell. Where that slants, "
                        "curves or ends, averages close its gaps and lose its fast paths, and the "
                        "grid errors may not show it; {} until cells fit inside it",
                        text, grid.describe(*formula.distorted_at), grid.how_to_refine()),
            true};
  }
  if (formula.doubt <= warned_doubt) return {text, false};
  return {fmt::format("{}; it has so much detail that even the averages may miss it by {:.2g}%",
                      text, 100 * formula.doubt),
          true};
}

Diagnostic describe_faces(const Grid& grid, std::size_t axis) {
  const Range widths = grid.widths(axis);
  return {fmt::format("grid.{} has {} cell{}, {} wide", axis_names[axis], grid.cells[axis],
                      grid.cells[axis] > 1 ? "s" : "",
                      widths.most > 1.001 * widths.least
                          ? fmt::format("from {:.3g} to {:.3g}", widths.least, widths.most)
                          : fmt::format("{:.3g}", widths.least)),
          false};
}

/// Names the solubilities that are likely not what was meant.
void diagnose_solubilities(const Problem& problem, const std::vector<Material>& materials,
                           const std::string& home, std::vector<Diagnostic>& diagnostics) {
  constexpr double suspicious_ratio = 1e9;
  Box box = box_of(problem.grid);
  box[variable::time] = {0, problem.schedule.frames.back()};
  Range given;
  for (const Material& material : materials) {
    const Enclosure enclosure = bounds(material.solubility.formula, box);
    given.include(enclosure.values);
    if ((enclosure.jumps & variable::places) != 0 && materials.size() > 1) {
      diagnostics.push_back({material.solubility.name +
                                 " jumps with place, but a solubility acts only where two "
                                 "regions meet; make each layer a region",
                             true});
    }
  }
  for (std::size_t number = 0; number < materials.size(); ++number) {
    const bool is_default = materials[number].solubility.name.empty();
    if (!is_default || given.most < suspicious_ratio) continue;
    diagnostics.push_back(
        {fmt::format("{}{}walkers has no solubility, so it takes 1 where another has {:.3g}, and "
                     "all but seals that off; give it one",
                     home, number > 0 ? fmt::format("region.{}.", number - 1) : "", given.most),
         true});
  }
}

void diagnose_walkers(const Case& setup, std::size_t number, std::vector<Diagnostic>& diagnostics) {
  const Species& species = setup.problem.species[number];
  const std::vector<Material> materials = setup.walkers[number].materials();
  const std::string home = species.name.empty() ? "" : fmt::format("species.{}.", species.name);
  for (std::size_t side = 0; side < species.sides.size(); ++side) {
    const double outwards = side % 2 == 0 ? -1 : 1;
    const auto may_leave = [&](const Material& material) {
      return outwards * material.velocity.along[side / 2].constant_or(outwards) > 0 ||
             (material.local && material.local->may_drift);
    };
    if (species.sides[side].kind != Side::Kind::outflow ||
        std::ranges::any_of(materials, may_leave))
      continue;
    diagnostics.push_back(
        {fmt::format(
             "{}boundary.{} is an outflow, but nothing drifts towards it, so it acts as closed",
             home, side_names[side]),
         true});
  }
  diagnose_solubilities(setup.problem, materials, home, diagnostics);
  if (materials.size() == 1 &&
      (materials[0].solubility.constant_or(0) != 1 || materials[0].solubility_exponent != 1)) {
    diagnostics.push_back(
        {home + "walkers has a solubility, which acts only where two regions meet. A side's value "
                "is a concentration, so write the law there, as in value = \"S*sqrt(p)\"",
         true});
  }
}

}  // namespace

std::vector<Diagnostic> diagnose(const Case& setup) {
  const Problem& problem = setup.problem;
  std::vector<Diagnostic> diagnostics;
  for (const std::string& note : setup.notes) diagnostics.push_back({note, false});
  for (const std::string& caveat : setup.caveats) diagnostics.push_back({caveat, true});
  for (std::size_t axis = 0; axis < problem.grid.dimensions; ++axis) {
    if (!problem.grid.faces[axis].empty())
      diagnostics.push_back(describe_faces(problem.grid, axis));
  }
  for (std::size_t species = 0; species < problem.species.size(); ++species) {
    for (std::size_t region = 0; region < problem.species[species].regions.size(); ++region)
      diagnostics.push_back(describe_region(setup, species, region));
  }
  for (const AveragedFormula& formula : setup.averaged)
    diagnostics.push_back(describe_averaging(formula, problem.grid));
  for (std::size_t species = 0; species < problem.species.size(); ++species)
    diagnose_walkers(setup, species, diagnostics);
  return diagnostics;
}

}  // namespace fluxwalk
