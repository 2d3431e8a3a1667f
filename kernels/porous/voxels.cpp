#include "kernels/porous/voxels.hpp"

namespace fluxwalk {

std::array<double, 3> Voxels::link_weights() const {
  std::array<double, 3> weights{};
  for (std::size_t axis = 0; axis < dimensions(); ++axis) {
    const double ratio = edge[0] / edge[axis];
    weights[axis] = ratio * ratio;
  }
  return weights;
}

std::array<double, 3> Voxels::lengths() const {
  std::array<double, 3> all{};
  for (std::size_t axis = 0; axis < 3; ++axis)
    all[axis] = static_cast<double>(shape[axis]) * edge[axis] / edge[0];
  return all;
}

Voxels Voxels::cut(const Cutout& cutout) const {
  Voxels part{cutout.shape, {}, diffusivity, edge, porosity};
  for (std::size_t z = 0; z < part.shape[2]; ++z) {
    for (std::size_t y = 0; y < part.shape[1]; ++y) {
      const std::size_t first = index(cutout.first[0], cutout.first[1] + y, cutout.first[2] + z);
      const auto append = [&](auto& to, const auto& from) {
        to.insert(to.end(), from.data() + first, from.data() + first + part.shape[0]);
      };
      append(part.phase, phase);
      if (!level.empty()) append(part.level, level);
    }
  }
  return part;
}

}  // namespace fluxwalk
