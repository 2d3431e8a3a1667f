#include "kernels/porous/pore_space.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "kernels/sampling.hpp"

namespace fluxwalk {

void weigh_starts(std::vector<PorousWalk::Start>& starts, std::vector<double> weights,
                  double total) {
  std::vector<u32> light;
  std::vector<u32> heavy;
  for (u32 i = 0; i < starts.size(); ++i) {
    weights[i] *= static_cast<double>(starts.size()) / total;
    (weights[i] < 1 ? light : heavy).push_back(i);
    starts[i].alias = i;
  }
  while (!light.empty() && !heavy.empty()) {
    const u32 small = light.back();
    const u32 large = heavy.back();
    light.pop_back();
    starts[small].keep_below = threshold_of(weights[small]);
    starts[small].alias = large;
    weights[large] -= 1 - weights[small];
    if (weights[large] < 1) {
      heavy.pop_back();
      light.push_back(large);
    }
  }
}

PoreSpace::PoreSpace(const Voxels& voxels, StopToken stop)
    : shape_(voxels.shape),
      dimensions_(voxels.dimensions()),
      diffusivity_(voxels.diffusivity),
      link_weights_(voxels.link_weights()),
      bricks_(voxels, stop),
      hop_rates_(HopRates::for_steady_state(voxels)) {
  find_starts(voxels, stop);
}

void PoreSpace::find_starts(const Voxels& voxels, StopToken stop) {
  std::array<std::vector<double>, 3> weights;
  visit_clusters(
      voxels, Tiling::mirrored, stop, [&](const Stretch& stretch, const PoreCluster& cluster) {
        census_.add(voxels, stretch, cluster.spans);
        const Shape first{stretch.begin, stretch.y, stretch.z};
        for (std::size_t axis = 0; axis < dimensions_; ++axis) {
          if (first[axis] != 0 || (cluster.spans >> axis & 1) == 0) continue;
          for (std::size_t x = stretch.begin; x < (axis == 0 ? 1 : stretch.end); ++x) {
            const std::array voxel{static_cast<u32>(x), static_cast<u32>(stretch.y),
                                   static_cast<u32>(stretch.z)};
            starts_[axis].push_back({bricks_.layout.brick_of(voxel),
                                     bricks_.layout.local_of(voxel) | PorousWalk::present, 0, 0});
            weights[axis].push_back(
                voxels.diffusivity_of(voxels.phase_at(voxels.index(x, stretch.y, stretch.z))));
          }
        }
      });
  for (std::size_t axis = 0; axis < dimensions_; ++axis) {
    if (starts_[axis].size() >= std::size_t{1} << 29) {
      throw InputError("a face of the image has more than 2^29 pore voxels; crop it");
    }
    face_diffusivity_[axis] = std::accumulate(weights[axis].begin(), weights[axis].end(), 0.0);
    if (bricks_.layout.voxel_bits > 1)
      weigh_starts(starts_[axis], weights[axis], face_diffusivity_[axis]);
  }
}

double PoreSpace::diffusivity_per_transmission(std::size_t axis) const {
  const auto length = static_cast<double>(shape_[axis]);
  const double face = static_cast<double>(shape_[0] * shape_[1] * shape_[2]) / length;
  return 2 * face_diffusivity_[axis] * length / face;
}

PorousWalk::AxisLayout PoreSpace::layout(std::size_t axis) const {
  PorousWalk::AxisLayout layout{};
  layout.start_count = static_cast<u32>(starts_[axis].size());
  layout.length = static_cast<u32>(shape_[axis]);
  layout.axis = static_cast<u32>(axis);
  layout.dimensions = static_cast<u32>(dimensions_);
  layout.voxel_bits = bricks_.layout.voxel_bits;
  const std::array<u32, 3>& side_bits = bricks_.layout.side_bits;
  u32 shift = 0;
  for (std::size_t a = 0; a < dimensions_; shift += side_bits[a++]) {
    const u32 step = (1U << shift) + (a == axis ? 1U << PorousWalk::depth_shift : 0);
    const u32 mask = ((1U << side_bits[a]) - 1) << shift | ~0U << PorousWalk::depth_shift;
    const u32 brick_step = bricks_.layout.stride[a];
    layout.moves[2 * a] = {0 - step, mask, 0 - brick_step};
    layout.moves[2 * a + 1] = {step, mask, brick_step};
  }
  weigh_links(layout);
  return layout;
}

void PoreSpace::weigh_links(PorousWalk::AxisLayout& layout) const {
  const auto [x, y, z] = link_weights_;
  layout.axis_below = thresholds_of(link_weights_);
  layout.end_axis_below = thresholds_of(std::array{x, y, z, link_weights_[layout.axis]});
  if (layout.voxel_bits == 16) return;

  // These are the probabilities of `HopRates::for_steady_state`, for each pair of a few phases.
  for (std::size_t from = 0; from < diffusivity_.size(); ++from) {
    for (std::size_t to = 0; to < diffusivity_.size(); ++to) {
      layout.accept_below[16 * (from + 1) + to + 1] = threshold_of(
          harmonic_mean(diffusivity_[from], diffusivity_[to]) / hop_rates_.storage[from + 1]);
    }
  }
}

}  // namespace fluxwalk
