#include "macro/resolution/subdivision.hpp"

#include <queue>

#include "kernels/formula/structure.hpp"

namespace fluxwalk {
namespace {

/// Bounds are taken this share of a coordinate inside a patch, so that a jump which lies on a
/// cell's face to rounding belongs to neither cell. No patch is cut much below that.
constexpr double inset_of_coordinate = 2e-15;
constexpr double narrowest_of_coordinate = 2e-14;
constexpr double narrowest_of_whole = 1e-30;

/// Whatever stays within this share of the formula's size is level.
constexpr double level_share = 1e-12;

/// A cut through many cells at once counts as one for every so many of them.
constexpr std::size_t cells_per_cut = 4;

class Subdivider {
 public:
  Subdivider(const Formula& formula, const Box& whole, const Grid* grid)
      : formula_(formula), whole_(whole), grid_(grid) {
    for (u32 axis = 0; axis < box_axes; ++axis)
      curvatures_[axis] = derivative(derivative(formula, axis), axis);
  }

  std::vector<Patch> run(const SubdivisionGoal& goal) {
    const auto matters_less = [](const Patch& a, const Patch& b) {
      return a.stray * a.share < b.stray * b.share;
    };
    std::priority_queue<Patch, std::vector<Patch>, decltype(matters_less)> open(matters_less);
    open.push(examined({whole_}));
    double mean = open.top().size;
    std::vector<Patch> done;
    for (std::size_t cuts = 0; !open.empty();) {
      Patch patch = open.top();
      open.pop();
      const double size = goal.locally ? patch.least : std::max(patch.least, mean);
      const bool resolved =
          patch.bend <= goal.gentle * size || patch.stray <= level_share * size ||
          patch.stray * patch.share <= goal.negligible * (goal.locally ? patch.least : mean);
      if (resolved || patch.next_axis == box_axes || cuts >= goal.budget) {
        patch.doubtful = !resolved && patch.next_axis != box_axes;
        done.push_back(patch);
        continue;
      }
      double gained = -patch.size * patch.share;
      for (const Patch& half : halves(patch)) {
        gained += half.size * half.share;
        open.push(half);
      }
      mean = std::max(0.0, mean + gained);
      cuts += 1 + (cells_along(patch, patch.next_axis) == 1 ? cells_of(patch) / cells_per_cut : 0);
    }
    return done;
  }

 private:
  [[nodiscard]] std::size_t cells_along(const Patch& patch, u32 axis) const {
    if (grid_ == nullptr || axis >= grid_->dimensions || !formula_.uses(axis)) return 1;
    const auto [first, end] = cells_in(*grid_, axis, patch.box[axis]);
    return end - first;
  }

  [[nodiscard]] std::size_t cells_of(const Patch& patch) const {
    return cells_along(patch, 0) * cells_along(patch, 1) * cells_along(patch, 2);
  }

  /// The width of the cells that the range covers; without cells, that of the whole box.
  [[nodiscard]] double cell_width(u32 axis, const Range& range) const {
    if (grid_ == nullptr || axis >= grid_->dimensions) return whole_[axis].width();
    const auto [first, end] = cells_in(*grid_, axis, range);
    return std::max(grid_->width(axis, first), grid_->width(axis, end - 1));
  }

  [[nodiscard]] Patch examined(Patch patch) const {
    Box inner = patch.box;
    for (Range& range : inner) {
      const double inset = std::min(inset_of_coordinate * range.size(), range.width() / 4);
      range = {range.least + inset, range.most - inset};
    }
    const Enclosure enclosure = bounds(formula_, inner);
    const Range& values = enclosure.values;
    const auto size_at = [&](double share) {
      const double value = std::abs(formula_(point_in(patch.box, share)));
      return std::isfinite(value) ? value : 0;
    };
    // A thin peak that one sample happens to hit must not pass for the size of the whole patch.
    patch.size = std::min(size_at(0.31), size_at(0.73));
    patch.least = std::min(patch.size, std::max({0.0, values.least, -values.most}));
    patch.varies = enclosure.varies;

    // A parabola strays from its chord by an eighth of its curvature times the length squared.
    patch.bend = enclosure.breaks != 0 ? infinity : 0;
    patch.next_axis = box_axes;
    std::pair<double, double> best{-1, 0};
    for (u32 axis = 0; axis < box_axes; ++axis) {
      const Range& range = patch.box[axis];
      if (((enclosure.breaks != 0 ? enclosure.breaks : enclosure.varies) & bit_of(axis)) == 0)
        continue;
      const double cell = cell_width(axis, range);
      const double length = std::min(range.width(), cell);
      const double bend = enclosure.breaks != 0 ? infinity
                                                : bounds(curvatures_[axis], inner).values.size() *
                                                      length * length / 8;
      patch.bend += bend;
      // Over many cells the bounds are loose, so the width counts as well as the bend.
      const double cells = range.width() / cell;
      const std::pair merit{bend * std::max(1.0, cells * cells), cells};
      const double narrowest = std::max(narrowest_of_coordinate * range.size(),
                                        narrowest_of_whole * whole_[axis].width());
      if (range.width() <= narrowest || !(merit > best)) continue;
      best = merit;
      patch.next_axis = axis;
    }
    const double spread = values.least <= values.most ? values.width() : 0;
    patch.stray = std::fmin(std::fmin(spread, patch.bend), std::numeric_limits<double>::max());
    return patch;
  }

  [[nodiscard]] std::array<Patch, 2> halves(const Patch& patch) const {
    const u32 axis = patch.next_axis;
    const Range& range = patch.box[axis];
    double middle = range.at(0.5);
    std::array both{patch, patch};
    if (const std::size_t cells = cells_along(patch, axis); cells > 1) {
      middle = grid_->face(axis, cells_in(*grid_, axis, range)[0] + cells / 2);
    } else {
      both[0].cut = both[1].cut = patch.cut | bit_of(axis);
    }
    both[0].box[axis].most = both[1].box[axis].least = middle;
    for (Patch& half : both) {
      half.share *= half.box[axis].width() / range.width();
      half = examined(half);
    }
    return both;
  }

  const Formula& formula_;
  Box whole_;
  const Grid* grid_;
  std::array<Formula, box_axes> curvatures_;
};

}  // namespace

Box box_of(const Grid& grid) {
  Box box;
  box.fill({0, 0});
  for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
    box[axis] = {grid.face(axis, 0), grid.face(axis, grid.cells[axis])};
  return box;
}

BoxPoint point_in(const Box& box, double share) {
  BoxPoint point;
  for (u32 axis = 0; axis < box_axes; ++axis) point[axis] = box[axis].at(share);
  return point;
}

std::array<std::size_t, 2> cells_in(const Grid& grid, std::size_t axis, const Range& range) {
  const std::size_t first = grid.cell_at(axis, range.least);
  const std::size_t last = grid.cell_at(axis, range.most);
  return {first, last > first && grid.face(axis, last) == range.most ? last : last + 1};
}

std::vector<Patch> subdivide(const Formula& formula, const Box& whole, const Grid* grid,
                             const SubdivisionGoal& goal) {
  return Subdivider(formula, whole, grid).run(goal);
}

}  // namespace fluxwalk
