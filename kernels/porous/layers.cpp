#include "kernels/porous/layers.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/range.hpp"

namespace fluxwalk {
namespace {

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
                       unsigned marks, StopToken stop)
    : porosity(voxels.shape[axis]), diffusivity(voxels.shape[axis]) {
  std::size_t index = 0;
  for (Shape place{}; place[2] < voxels.shape[2]; ++place[2]) {
    stop.check();
    for (place[1] = 0; place[1] < voxels.shape[1]; ++place[1]) {
      for (place[0] = 0; place[0] < voxels.shape[0]; ++place[0], ++index) {
        if ((connectivity.marks[index] & marks) == 0) continue;
        porosity[place[axis]] += voxels.porosity_of(voxels.phase_at(index));
        diffusivity[place[axis]] += voxels.diffusivity_of(voxels.phase_at(index));
      }
    }
  }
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

}  // namespace fluxwalk
