#pragma once
// Cuts a box into patches on which a formula holds no surprise. The cuts follow the formula's
// bounds over each patch, so a feature is found however thin it is, as no sampling could promise.

#include <vector>

#include "kernels/formula/bounds.hpp"
#include "macro/mesh/grid.hpp"

namespace fluxwalk {

/// The variables x, y, z, t and c, which have these numbers in the formulas of a problem.
inline constexpr u32 box_axes = 5;
using Box = std::array<Range, box_axes>;
using BoxPoint = std::array<double, box_axes>;

/// The whole grid, at t = 0 and c = 0.
Box box_of(const Grid& grid);

/// The point at this share of every edge.
BoxPoint point_in(const Box& box, double share);

/// The first cell that a range covers along an axis, and one more than the last.
std::array<std::size_t, 2> cells_in(const Grid& grid, std::size_t axis, const Range& range);

struct Patch {
  Box box;
  double share = 1;       ///< of the whole box's volume
  double size = 0;        ///< of the formula, from two samples
  double least = 0;       ///< The formula's size is at least this.
  double stray = 0;       ///< Within a cell, the formula is no further than this from a plane.
  double bend = 0;        ///< The same from its curvature alone; infinite at a kink or a jump.
  u32 varies = 0;         ///< the set of axes on which the formula depends here
  u32 cut = 0;            ///< those along which the patch is only part of a cell
  u32 next_axis = 0;      ///< the best one to cut
  bool doubtful = false;  ///< The budget ran out before it was resolved.
};

struct SubdivisionGoal {
  std::size_t budget;  ///< of cuts
  double gentle;       ///< A patch may bend by this share of the formula's size,
  double negligible;   ///< or leave this share of the integral in doubt.
  bool locally =
      false;  ///< whether that size is the patch's own, and not also the whole box's mean
};

/// If there is a `grid`, a patch is whole cells or part of one along each axis. Axes that the
/// formula does not use are not cut. Values that are not numbers count as zero.
std::vector<Patch> subdivide(const Formula& formula, const Box& whole, const Grid* grid,
                             const SubdivisionGoal& goal);

}  // namespace fluxwalk
