#include "kernels/porous/layers.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/range.hpp"

namespace fluxwalk {
namespace {

/// Calls `visit(index, place)` for each voxel.
template <class Visit>
void for_each_voxel(const Shape& shape, Visit visit) {
  std::size_t index = 0;
  for (std::size_t z = 0; z < shape[2]; ++z) {
    for (std::size_t y = 0; y < shape[1]; ++y) {
      for (std::size_t x = 0; x < shape[0]; ++x) visit(index++, Shape{x, y, z});
    }
  }
}

/// `points` has each row's share at evenly spaced depths, from 0 to 1. Noise and dead ends may make
/// it fall, and such points get no knot.
DepthShares choose_knots(const LayerValues& points, double tolerance, double least_density) {
  // At the default tolerance a piece's noise is then 8%, and about 0.001 at a point within it.
  const double longest_piece = std::min(6 * tolerance, 0.125);
  const double largest_miss = std::min(0.4 * tolerance, 0.02);
  const std::vector<double>& pooled = points[0];
  const std::size_t last = pooled.size() - 1;
  const auto depth = [&](std::size_t point) {
    return static_cast<double>(point) / static_cast<double>(last);
  };
  const auto slope = [&](std::size_t from, std::size_t to, double offset = 0) {
    return (pooled[to] + offset - pooled[from]) / (depth(to) - depth(from));
  };
  std::vector<std::size_t> knots{0};
  Range slopes{-infinity, infinity};  // of the lines from the last knot that pass near every point
  for (std::size_t point = 1; point < last; ++point) {
    const std::size_t knot = knots.back();
    slopes = {std::max(slopes.least, slope(knot, point, -largest_miss)),
              std::min(slopes.most, slope(knot, point, largest_miss))};
    const double next = slope(knot, point + 1);
    const bool can_go_on = next >= slopes.least && next <= slopes.most &&
                           (depth(point + 1) - depth(knot)) * (1 + next) <= longest_piece;
    if (can_go_on || std::min(slope(knot, point), slope(point, last)) < least_density) continue;
    knots.push_back(point);
    slopes = {-infinity, infinity};
  }
  knots.push_back(last);

  DepthShares result;
  for (const std::size_t knot : knots) result.depths.push_back(depth(knot));
  for (const std::vector<double>& row : points) {
    std::vector<double>& shares = result.shares.emplace_back(1, 0.0);
    for (std::size_t i = 1; i < knots.size(); ++i) {
      const double least = least_density * (result.depths[i] - result.depths[i - 1]);
      shares.push_back(shares.back() + std::max(row[knots[i]] - row[knots[i - 1]], least));
    }
    const double total = shares.back();
    for (double& share : shares) share /= total;
  }
  return result;
}

}  // namespace

LayerMeans::LayerMeans(const Voxels& voxels, const Connectivity& connectivity, std::size_t axis,
                       unsigned marks)
    : porosity(voxels.shape[axis]), diffusivity(voxels.shape[axis]) {
  for_each_voxel(voxels.shape, [&](std::size_t index, const Shape& place) {
    if ((connectivity.marks[index] & marks) == 0) return;
    porosity[place[axis]] += voxels.porosity_of(voxels.phase_at(index));
    diffusivity[place[axis]] += voxels.diffusivity_of(voxels.phase_at(index));
  });
  const double area = static_cast<double>(voxels.count()) / static_cast<double>(porosity.size());
  for (double& sum : porosity) sum /= area;
  for (double& sum : diffusivity) sum /= area;
}

double DepthShares::density(std::size_t row, double from, double to) const {
  const auto share_at = [&](double depth) {
    const auto high = static_cast<std::size_t>(
        std::upper_bound(depths.begin() + 1, depths.end() - 1, depth) - depths.begin());
    return std::lerp(shares[row][high - 1], shares[row][high],
                     (depth - depths[high - 1]) / (depths[high] - depths[high - 1]));
  };
  return (share_at(to) - share_at(from)) / (to - from);
}

DepthShares shares_of_resistance(const LayerValues& concentrations, const LayerMeans& means,
                                 double tolerance, double least_density) {
  LayerValues points;  // at the layers' faces and centres in turn
  for (const std::vector<double>& row : concentrations) {
    std::vector<double>& shares = points.emplace_back(std::vector{0.0, 1 - row[0]});
    for (std::size_t layer = 1; layer < row.size(); ++layer) {
      // The fall between two layers is shared as it would be if each were uniform.
      const double before = means.diffusivity[layer - 1];
      const double after = means.diffusivity[layer];
      shares.push_back(1 - std::lerp(row[layer - 1], row[layer], after / (before + after)));
      shares.push_back(1 - row[layer]);
    }
    shares.push_back(1);
  }
  return choose_knots(points, tolerance, least_density);
}

DepthShares shares_of_conductance(const LayerValues& flows, double tolerance) {
  // A layer may carry no flow at all. This keeps its diffusivity a positive number.
  constexpr double least_density = 1e-6;
  LayerValues at_faces;
  for (const std::vector<double>& row : flows) {
    std::vector<double>& shares = at_faces.emplace_back(1, 0.0);
    std::partial_sum(row.begin(), row.end(), std::back_inserter(shares));
    const double total = shares.back();
    // A blocked axis has no flow to share.
    for (std::size_t face = 0; face < shares.size(); ++face)
      shares[face] = total > 0 ? shares[face] / total
                               : static_cast<double>(face) / static_cast<double>(row.size());
  }
  return choose_knots(at_faces, tolerance, least_density);
}

std::optional<Grading> find_clear_grading(const Voxels& voxels, std::size_t axis) {
  // An analysis of variance. The image is cut into quarters along the axis, and columns across it.
  // Chance alone gives a ratio of variances above 10 once in 5000 times.
  constexpr std::size_t quarters = 4;
  constexpr std::size_t columns = 9;
  constexpr double least_ratio = 10;
  constexpr double least_difference = 0.1;
  const Shape& shape = voxels.shape;
  if (shape[axis] < quarters) return std::nullopt;
  std::array<std::vector<std::size_t>, 3> part_of;  // Their sum is a voxel's part.
  for (std::size_t a = 0, step = 1; a < 3; ++a) {
    const std::size_t parts = a == axis                  ? quarters
                              : a >= voxels.dimensions() ? 1
                              : voxels.dimensions() == 2 ? columns
                                                         : 3;
    for (std::size_t i = 0; i < shape[a]; ++i)
      part_of[a].push_back(i * parts / shape[a] * (a == axis ? columns : step));
    if (a != axis) step *= parts;
  }
  std::array<double, quarters * columns> sums{};
  std::array<double, quarters * columns> counts{};
  for_each_voxel(shape, [&](std::size_t index, const Shape& place) {
    const std::size_t part = part_of[0][place[0]] + part_of[1][place[1]] + part_of[2][place[2]];
    sums[part] += voxels.diffusivity_of(voxels.phase_at(index));
    ++counts[part];
  });

  std::array<double, quarters> of_quarter{};
  std::array<double, columns> of_column{};
  const auto used = static_cast<double>(
      std::count_if(counts.begin(), counts.begin() + columns, [](double n) { return n > 0; }));
  for (std::size_t part = 0; part < sums.size(); ++part) {
    if (counts[part] == 0) continue;  // A narrow image has fewer columns.
    of_quarter[part / columns] += sums[part] / counts[part] / used;
    of_column[part % columns] += sums[part] / counts[part] / quarters;
  }
  const double mean = std::accumulate(of_quarter.begin(), of_quarter.end(), 0.0) / quarters;
  double between = 0;
  double residual = 0;
  for (std::size_t part = 0; part < sums.size(); ++part) {
    if (counts[part] == 0) continue;
    const double effect = of_quarter[part / columns] - mean;
    const double rest = sums[part] / counts[part] - of_column[part % columns] - effect;
    between += effect * effect;
    residual += rest * rest;
  }
  const auto [lowest, highest] = std::ranges::minmax(of_quarter);
  if (highest - lowest <= least_difference * mean || between * (used - 1) < least_ratio * residual)
    return std::nullopt;
  return Grading{lowest, highest};
}

}  // namespace fluxwalk
