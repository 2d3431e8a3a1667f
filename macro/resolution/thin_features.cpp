#include "macro/resolution/thin_features.hpp"

#include "kernels/formula/structure.hpp"
#include "macro/transport/field.hpp"

namespace fluxwalk {
namespace {

constexpr double least_contrast = 2;
constexpr SubdivisionGoal goal_in_place{
    .budget = 3000, .gentle = 0.25, .negligible = 1e-10, .locally = true};
constexpr SubdivisionGoal goal_in_concentration{.budget = 1500, .gentle = 0.1, .negligible = 1e-15};

/// A peak or a dip is narrow if the patch at its tip is below this share of the concentration.
constexpr double narrow_share = 0.05;
constexpr std::size_t most_turning_points = 32;

/// The formula's range over the centres of a point's cell and its neighbours.
Range range_around(const Formula& formula, const Grid& grid, const Point& point) {
  std::array<std::vector<double>, 3> centres{{{0}, {0}, {0}}};
  for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
    const std::size_t cell = grid.cell_at(axis, point[axis]);
    centres[axis] = {grid.centre(axis, cell)};
    if (cell > 0) centres[axis].push_back(grid.centre(axis, cell - 1));
    if (cell + 1 < grid.cells[axis]) centres[axis].push_back(grid.centre(axis, cell + 1));
  }
  Range range;
  for (const double x : centres[0]) {
    for (const double y : centres[1]) {
      for (const double z : centres[2]) range.include(formula(Point{x, y, z}));
    }
  }
  return range;
}

struct Sample {
  double concentration;
  double width;  ///< of its patch
  double value;
  bool jumps;
};

/// One for each patch, in rising order. Of a level stretch, only the widest is kept.
std::vector<Sample> sample_along_concentration(const Formula& part, double typical) {
  std::vector<Sample> samples;
  Box box;
  box.fill({0, 0});
  Range& range = box[variable::concentration];
  for (const double highest : {1.0, 1e2, 1e4, 1e6}) {
    range = {range.most, highest * typical};
    for (const Patch& patch : subdivide(part, box, nullptr, goal_in_concentration)) {
      const BoxPoint middle = point_in(patch.box, 0.5);
      samples.push_back({middle[variable::concentration],
                         patch.box[variable::concentration].width(), part(middle),
                         bounds(part, patch.box).jumps != 0});
    }
  }
  std::ranges::sort(samples, {}, &Sample::concentration);
  std::vector<Sample> kept;
  for (const Sample& sample : samples) {
    if (kept.empty() || kept.back().value != sample.value || kept.back().jumps || sample.jumps)
      kept.push_back(sample);
    if (sample.width > kept.back().width) kept.back() = sample;
  }
  return kept;
}

}  // namespace

std::optional<Point> find_thin_feature(const Formula& formula, const Grid& grid,
                                       const Box& within) {
  for (const Patch& patch : subdivide(formula, within, &grid, goal_in_place)) {
    if (patch.cut == 0) continue;
    const BoxPoint middle = point_in(patch.box, 0.5);
    const Point point{middle[0], middle[1], middle[2]};
    const double value = formula(point);
    const Range around = range_around(formula, grid, point);
    if (value > least_contrast * around.most || least_contrast * value < around.least) return point;
  }
  return std::nullopt;
}

std::vector<double> narrow_turning_points(const Formula& formula, double typical) {
  std::vector<Sample> turns;
  for (const Formula& part : parts_in(formula, variable::concentration)) {
    if (variables_by_node(part).back() != bit_of(variable::concentration)) continue;
    std::vector<Sample> samples = sample_along_concentration(part, typical);
    std::ranges::copy_if(samples, std::back_inserter(turns), &Sample::jumps);
    std::erase_if(samples, std::mem_fn(&Sample::jumps));
    for (std::size_t i = 1; i + 1 < samples.size(); ++i) {
      const auto [concentration, width, value, jumps] = samples[i];
      const double before = value - samples[i - 1].value;
      const double after = samples[i + 1].value - value;
      const bool turns_here = (before > 0 && after < 0) || (before < 0 && after > 0);
      if (turns_here && width < narrow_share * std::max(concentration, typical))
        turns.push_back(samples[i]);
    }
  }
  std::ranges::sort(turns, {}, &Sample::width);
  turns.resize(std::min(turns.size(), most_turning_points));
  std::vector<double> concentrations;
  for (const Sample& turn : turns) concentrations.push_back(turn.concentration);
  std::ranges::sort(concentrations);
  return concentrations;
}

}  // namespace fluxwalk
