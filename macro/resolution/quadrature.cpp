#include "macro/resolution/quadrature.hpp"

#include <numeric>

#include "kernels/formula/structure.hpp"
#include "macro/transport/variables.hpp"

namespace fluxwalk {
namespace {

/// A straight edge takes a few dozen cuts, and a curved one as many as it is given. Features that
/// move are cut anew at every stage of a step.
constexpr std::size_t most_cuts = 60000;
constexpr std::size_t most_cuts_while_moving = 4000;

/// To keep those cuts few, their patches may bend this many times more, and take a third point.
constexpr double bend_while_moving = 6;
constexpr double negligible_while_moving = 1e-7;

/// A cell whose bend is below this share of the formula's size has a centre that is within a third
/// of that of its average.
constexpr double bend_for_centre = 1e-5;

/// Smooth cells are averaged only while that takes at most so many points.
constexpr double most_smooth_points = 4e6;

/// A large smooth patch is judged from about this many of its cells.
constexpr double cells_in_sample = 4096;

double axes_of(const Formula& formula) {
  return std::max(1, formula.uses(0) + formula.uses(1) + formula.uses(2));
}

SubdivisionGoal goal_of(const Formula& formula, Averaging::Cells cells, bool locally,
                        std::size_t budget) {
  // With a bend of 0.05 along each axis, two Gauss points are right to about 4e-5. With 0.005,
  // three are to 1e-10.
  if (cells == Averaging::Cells::exactly) return {budget, 0.005, 1e-12, locally};
  return {budget, cells == Averaging::Cells::rough ? 0.25 : 0.05 * axes_of(formula), 1e-10,
          locally};
}

/// A point of a rule along one axis.
struct Abscissa {
  std::size_t cell;
  double position;
  double weight;  ///< a share of that cell
};

/// How to lay points over the patches of one formula.
struct PointLayout {
  const Formula& formula;
  const Grid& grid;
  std::size_t order = 2;         ///< Gauss points along an axis
  bool by_half_cells = false;    ///< and with plain lengths, as resistances add
  double most_cells = infinity;  ///< along an axis of a patch; beyond that, a sample of them

  [[nodiscard]] int radial_power(std::size_t axis) const {
    if (axis > 0 || by_half_cells) return 0;
    return grid.geometry == Geometry::spherical     ? 2
           : grid.geometry == Geometry::cylindrical ? 1
                                                    : 0;
  }

  /// The integral of r^power over a range, in a form that loses no digits to a thin one.
  static double measure(const Range& range, int power) {
    const double middle = range.at(0.5);
    const double width = range.width();
    return width * (power == 2 ? middle * middle + width * width / 12 : power == 1 ? middle : 1);
  }

  [[nodiscard]] Range extent(std::size_t axis, std::size_t cell) const {
    return {grid.face(axis, cell), grid.face(axis, cell + 1)};
  }

  void add_stretch(std::size_t axis, std::size_t cell, const Range& stretch, std::size_t count,
                   std::vector<Abscissa>& all) const {
    struct GaussPoint {
      double offset, weight;
    };
    const double pair = 0.5 * std::numbers::inv_sqrt3;
    const double triple = std::sqrt(0.15);
    const double inner = std::sqrt((3 - std::sqrt(4.8)) / 28);
    const double outer = std::sqrt((3 + std::sqrt(4.8)) / 28);
    const double heavy = 18 + std::sqrt(30.0);
    const double light = 18 - std::sqrt(30.0);
    const std::array<std::array<GaussPoint, 4>, 4> rules{
        {{{{0, 1}}},
         {{{-pair, 1}, {pair, 1}}},
         {{{-triple, 5}, {0, 8}, {triple, 5}}},
         {{{-outer, light}, {-inner, heavy}, {inner, heavy}, {outer, light}}}}};
    const int power = radial_power(axis);
    double sum = 0;
    for (const auto& [offset, weight] : std::span(rules.at(count - 1)).first(count)) {
      const double position = stretch.at(0.5 + offset);
      all.push_back({cell, position, weight * std::pow(position, power)});
      sum += all.back().weight;
    }
    const double share = measure(stretch, power) / measure(extent(axis, cell), power);
    for (Abscissa& point : std::span(all).last(count)) point.weight *= share / sum;
  }

  [[nodiscard]] std::vector<Abscissa> along(const Patch& patch, u32 axis) const {
    if (!formula.uses(axis)) return {{0, elementary::not_a_number, 1}};
    const std::size_t count = (patch.varies & bit_of(axis)) != 0 ? order : 1;
    const auto [first, end] = cells_in(grid, axis, patch.box[axis]);
    const auto cells = static_cast<double>(end - first);
    const double taken = std::min(cells, most_cells);
    std::vector<Abscissa> all;
    for (std::size_t i = 0; static_cast<double>(i) < taken; ++i) {
      const std::size_t cell =
          first + static_cast<std::size_t>((static_cast<double>(i) + 0.5) * cells / taken);
      const Range own = extent(axis, cell);
      Range stretch{std::max(own.least, patch.box[axis].least),
                    std::min(own.most, patch.box[axis].most)};
      if (by_half_cells && (patch.cut & bit_of(axis)) == 0) {
        add_stretch(axis, cell, {stretch.least, own.at(0.5)}, count, all);
        stretch.least = own.at(0.5);
      }
      add_stretch(axis, cell, stretch, count, all);
    }
    for (Abscissa& point : all) point.weight *= cells / taken;
    return all;
  }

  /// Calls `visit(cell, position, weight)`. Along an axis that is not used, the cell is 0.
  template <class Visit>
  void for_each_point(const Patch& patch, Visit visit) const {
    const std::array lines{along(patch, 0), along(patch, 1), along(patch, 2)};
    for (const Abscissa& z : lines[2]) {
      for (const Abscissa& y : lines[1]) {
        for (const Abscissa& x : lines[0]) {
          visit(Index{x.cell, y.cell, z.cell}, Point{x.position, y.position, z.position},
                x.weight * y.weight * z.weight);
        }
      }
    }
  }
};

double number_or_zero(double value) { return std::isfinite(value) ? value : 0; }

/// Gathers points by cell. Those of one half cell at which the profile is the same become one, so a
/// formula that is constant in pieces takes a point for each piece, however many cuts found them.
class PointGatherer {
 public:
  PointGatherer(const PointLayout& layout, Quadrature& result) : layout_(layout), result_(result) {
    u32 entries = 1;
    for (u32 axis = 0; axis < 3; ++axis) {
      if (!layout.formula.uses(axis)) continue;
      result.stride[axis] = entries;
      entries *= static_cast<u32>(layout.grid.cells[axis]);
    }
    result.starts.assign(entries + 1, 0);
    result.cuts.assign(entries, 0);
  }

  void add(const Patch& patch) {
    layout_.for_each_point(patch, [&](const Index& cell, const Point& position, double weight) {
      // A whole, smooth cell has only these points and none to merge, so a count tells them apart.
      const double value = patch.cut == 0 && !patch.doubtful
                               ? static_cast<double>(entries_.size())
                               : number_or_zero(layout_.formula(position));
      Entry entry{0, 0, value, {position, weight}};
      for (u32 axis = 0; axis < 3; ++axis) {
        entry.cell += static_cast<u32>(cell[axis]) * result_.stride[axis];
        if (layout_.by_half_cells && position[axis] > layout_.grid.centre(axis, cell[axis]))
          entry.halves |= bit_of(axis);
      }
      result_.cuts[entry.cell] |= static_cast<u8>(patch.cut);
      entries_.push_back(entry);
    });
  }

  void finish() {
    std::stable_sort(entries_.begin(), entries_.end(),
                     [](const Entry& a, const Entry& b) { return a.key() < b.key(); });
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (i > 0 && entries_[i].key() == entries_[i - 1].key()) {
        result_.points.back().weight += entries_[i].point.weight;
      } else {
        result_.points.push_back(entries_[i].point);
        ++result_.starts[entries_[i].cell + 1];
      }
    }
    std::partial_sum(result_.starts.begin(), result_.starts.end(), result_.starts.begin());
  }

 private:
  struct Entry {
    u32 cell;
    u32 halves;
    double value;
    AveragePoint point;

    [[nodiscard]] std::tuple<u32, u32, double> key() const { return {cell, halves, value}; }
  };

  const PointLayout& layout_;
  Quadrature& result_;
  std::vector<Entry> entries_;
};

}  // namespace

Quadrature make_quadrature(const Averaging& averaging, const Grid& grid, double time) {
  using Cells = Averaging::Cells;
  const Formula profile = substituted(averaging.profile, variable::time, time);
  Quadrature result;
  if (!averaging.is_used() || profile.is_constant()) return result;
  SubdivisionGoal goal = goal_of(profile, averaging.cells, averaging.is_diffusivity, most_cuts);
  std::size_t order = averaging.cells == Cells::exactly ? 3U : averaging.gauss_points;
  if (averaging.moves()) {
    goal = {most_cuts_while_moving, bend_while_moving * goal.gentle, negligible_while_moving,
            goal.locally};
    ++order;
  }
  const std::vector<Patch> patches = subdivide(profile, box_of(grid), &grid, goal);

  const PointLayout layout{profile, grid, order, averaging.is_diffusivity};
  double smooth_points = 1;
  for (u32 axis = 0; axis < 3; ++axis) {
    if (!profile.uses(axis)) continue;
    smooth_points *=
        static_cast<double>(grid.cells[axis] * layout.order * (layout.by_half_cells ? 2 : 1));
  }
  const bool takes_smooth = averaging.cells != Cells::rough && smooth_points <= most_smooth_points;
  double mean = 0;
  for (const Patch& patch : patches) mean += patch.size * patch.share;

  PointGatherer gatherer(layout, result);
  for (const Patch& patch : patches) {
    const double size = averaging.is_diffusivity ? patch.least : mean;
    const double noticed = averaging.cells == Cells::exactly ? 0 : bend_for_centre * size;
    const bool taken = patch.cut != 0 || patch.doubtful || (takes_smooth && patch.stray > noticed);
    if (taken) gatherer.add(patch);
    // Bounds can be infinite where values are not. The errors of patches have either sign.
    const double stray = std::min(patch.stray, std::max(patch.size, mean / patch.share));
    if ((patch.doubtful || !taken) && mean > 0)
      result.doubt = std::hypot(result.doubt, stray * patch.share / mean);
  }
  gatherer.finish();
  return result;
}

CentreError error_of_centres(const Formula& formula, const Grid& grid, const Box& within,
                             std::size_t share) {
  const double axes = axes_of(formula);
  const PointLayout layout{formula, grid, 2, false,
                           std::round(std::pow(cells_in_sample, 1 / axes))};
  const SubdivisionGoal goal =
      goal_of(formula, Averaging::Cells::all, false, most_cuts / 2 / share);
  CentreError total;
  for (const Patch& patch : subdivide(formula, within, &grid, goal)) {
    layout.for_each_point(patch, [&](const Index& cell, const Point& position, double weight) {
      Point centre{};
      for (u32 axis = 0; axis < 3; ++axis) {
        if (!formula.uses(axis)) continue;
        centre[axis] = grid.centre(axis, cell[axis]);
        const int power = layout.radial_power(axis);
        weight *= PointLayout::measure(layout.extent(axis, cell[axis]), power) /
                  PointLayout::measure(within[axis], power);
      }
      const double value = number_or_zero(formula(position));
      total.error += weight * (number_or_zero(formula(centre)) - value);
      total.size += weight * std::abs(value);
    });
  }
  return total;
}

}  // namespace fluxwalk
