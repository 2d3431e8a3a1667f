#include "macro/error/other_grids.hpp"

#include <map>

#include "macro/transport/formulas.hpp"

namespace fluxwalk {
namespace {

/// A refined grid may have this many cells. Explicit steps must then be four times shorter too.
constexpr std::size_t most_refined_cells = 4096;
constexpr std::size_t most_refined_cells_in_a_row = 8192;
constexpr std::size_t most_refined_cells_if_explicit = 1024;
constexpr std::size_t most_refined_cells_in_a_row_if_explicit = 64;

/// An axis that would be left with fewer cells, or with more than this share, is refined instead.
constexpr std::size_t fewest_coarsened_cells = 6;
constexpr double largest_coarsened_share = 0.67;

/// The faces of one axis that must be kept, each with its true place as a number of cells.
using KeptFaces = std::map<std::size_t, double>;

/// Whether the solution can vary along the axis, so that its cells can cause an error.
bool varies_along(const Problem& problem, const std::vector<std::vector<Material>>& materials,
                  u32 axis) {
  bool varies = false;
  const auto note = [&](const Field& field) { varies |= field.formula.uses(axis); };
  for (const PlacedFormula& formula : varying_formulas(problem, materials)) note(*formula.field);
  const bool periodic = problem.periodic_axes()[axis];
  for (std::size_t number = 0; number < problem.species.size(); ++number) {
    const Species& species = problem.species[number];
    varies |= !species.initial_formula;
    note(species.initial_formula.value_or(Field{}));
    std::ranges::for_each(species.regions, note);
    std::ranges::for_each(species.material_porosities, note);
    for (const Material& material : materials[number])
      varies |= material.may_drift_along(axis) && !periodic;
    for (const std::size_t side : {2 * axis, 2 * axis + 1})
      varies |= !periodic && species.sides[side].kind != Side::Kind::closed;
  }
  return varies;
}

/// Where the material changes between the centres of a cell and the one before it, as a number of
/// cells along the axis. The line on which it looks is `aside` by this share of a cell.
double edge_before(const Grid& grid, std::span<const Field> regions, std::size_t cell,
                   std::size_t axis, double aside) {
  constexpr int halvings = 40;
  const Index place = grid.index_of(cell);
  const std::size_t index = place[axis];
  Point point = grid.position(cell);
  for (std::size_t other = 0; other < grid.dimensions; ++other)
    point[other] += aside * static_cast<double>(other + 1) * grid.width(other, place[other]);
  const auto material = [&](double offset) {
    point[axis] = grid.face(axis, index) + offset * grid.width(axis, index - (offset < 0 ? 1 : 0));
    return material_at(regions, point);
  };
  Range offsets{-0.5, 0.5};
  const u8 before = material(offsets.least);
  for (int halving = 0; halving < halvings; ++halving)
    (material(offsets.at(0.5)) == before ? offsets.least : offsets.most) = offsets.at(0.5);
  return static_cast<double>(index) + offsets.at(0.5);
}

/// Adds the planes at which the material changes. Returns whether it also changes elsewhere.
bool find_planes(const Grid& grid, std::span<const Field> regions, std::span<const u8> materials,
                 std::size_t axis, KeptFaces& kept) {
  // Both are shares of a cell. A flat edge stays in its place when the line moves aside.
  constexpr double same_place = 1e-9;
  constexpr double small_move = 3e-3;
  struct Changes {
    std::size_t count = 0;
    std::array<std::size_t, 2> cells{};  ///< the first and the last
  };
  const std::size_t stride = axis == 0 ? 1 : grid.cells[0] * (axis == 2 ? grid.cells[1] : 1);
  const std::size_t count = grid.cells[axis];
  std::vector<Changes> planes(count);
  for (std::size_t run = 0; run < materials.size(); run += stride * count) {
    for (std::size_t face = 1; face < count; ++face) {
      Changes& own = planes[face];
      for (std::size_t cell = run + face * stride; cell < run + (face + 1) * stride; ++cell) {
        if (materials[cell] == materials[cell - stride]) continue;
        own.cells = {own.count++ == 0 ? cell : own.cells[0], cell};
      }
    }
  }
  // To keep many small planes would leave nothing to coarsen.
  const auto crossed = static_cast<std::size_t>(std::count_if(
      planes.begin(), planes.end(), [](const Changes& own) { return own.count > 0; }));
  const bool has_few = 4 * crossed <= count;
  bool has_staircase = false;
  for (std::size_t face = 1; face < count; ++face) {
    const Changes& own = planes[face];
    if (own.count == 0) continue;
    const double edge = edge_before(grid, regions, own.cells[0], axis, 0);
    const bool is_kept =
        (has_few || 2 * own.count * count >= materials.size()) &&
        std::all_of(own.cells.begin(), own.cells.end(), [&](std::size_t cell) {
          return std::abs(edge_before(grid, regions, cell, axis, small_move) - edge) < same_place;
        });
    const auto on_face = static_cast<double>(face);
    if (is_kept) kept.emplace(face, std::abs(edge - on_face) > same_place ? edge : on_face);
    has_staircase |= !is_kept;
  }
  return has_staircase;
}

std::size_t coarsened(std::size_t cells) { return (cells + 1) / 2; }

/// Gives one axis `recount(n)` cells in place of each stretch of n.
template <class Recount>
void regrid(const Grid& own, std::size_t axis, const KeptFaces& kept, Recount recount,
            OtherGrid& other) {
  std::vector<double> faces{own.face(axis, 0)};
  other.seams[axis] = {{0, 0}};
  for (auto low = kept.begin(), high = std::next(low); high != kept.end(); ++low, ++high) {
    const std::size_t cells = recount(high->first - low->first);
    for (std::size_t i = 1; i <= cells; ++i) {
      const double place =
          std::lerp(low->second, high->second, static_cast<double>(i) / static_cast<double>(cells));
      const std::size_t cell = std::min(static_cast<std::size_t>(place), own.cells[axis] - 1);
      faces.push_back(std::lerp(own.face(axis, cell), own.face(axis, cell + 1),
                                place - static_cast<double>(cell)));
    }
    other.seams[axis].push_back({faces.size() - 1, high->first});
  }
  if (kept.size() == 2 && own.faces[axis].empty()) {
    other.grid.cells[axis] = faces.size() - 1;
  } else {
    other.grid.set_faces(axis, std::move(faces));
  }
}

}  // namespace

std::vector<OtherGrid> choose_other_grids(const Problem& problem,
                                          const std::vector<std::vector<Material>>& materials,
                                          std::span<const std::span<const u8>> cell_materials) {
  const Grid& grid = problem.grid;
  std::vector<u32> axes;
  std::array<KeptFaces, 3> kept;
  bool has_staircase = false;
  for (u32 axis = 0; axis < grid.dimensions; ++axis) {
    if (!varies_along(problem, materials, axis)) continue;
    axes.push_back(axis);
    kept[axis] = {{0, 0}, {grid.cells[axis], static_cast<double>(grid.cells[axis])}};
    for (std::size_t species = 0; species < cell_materials.size(); ++species) {
      const std::vector<Field>& regions = problem.species[species].regions;
      if (!regions.empty())
        has_staircase |= find_planes(grid, regions, cell_materials[species], axis, kept[axis]);
    }
  }
  const std::size_t most =
      problem.schedule.is_implicit()
          ? (grid.dimensions == 1 ? most_refined_cells_in_a_row : most_refined_cells)
          : (grid.dimensions == 1 ? most_refined_cells_in_a_row_if_explicit
                                  : most_refined_cells_if_explicit);
  const bool refines_all = grid.cell_count() << axes.size() <= most;

  std::array<OtherGrid, 2> both{
      {{grid, {}, true, has_staircase}, {grid, {}, false, has_staircase}}};
  for (const u32 axis : axes) {
    OtherGrid trial = both[1];
    regrid(grid, axis, kept[axis], coarsened, trial);
    const std::size_t left = trial.grid.cells[axis];
    if (refines_all || left < fewest_coarsened_cells ||
        static_cast<double>(left) >
            largest_coarsened_share * static_cast<double>(grid.cells[axis])) {
      regrid(
          grid, axis, kept[axis], [](std::size_t cells) { return 2 * cells; }, both[0]);
    } else {
      both[1] = std::move(trial);
    }
  }
  std::vector<OtherGrid> chosen;
  for (OtherGrid& other : both) {
    if (other.grid.cells != grid.cells) chosen.push_back(std::move(other));
  }
  return chosen;
}

}  // namespace fluxwalk
