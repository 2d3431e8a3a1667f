#pragma once

#include <functional>

#include "kernels/porous/voxels.hpp"

namespace fluxwalk {

/// The image whose voxel at x, y and z has this phase.
inline Voxels drawn(const Shape& shape,
                    const std::function<int(std::size_t, std::size_t, std::size_t)>& phase) {
  Voxels voxels{shape, {}};
  for (std::size_t i = 0; i < shape[0] * shape[1] * shape[2]; ++i) {
    voxels.phase.push_back(static_cast<std::uint8_t>(
        phase(i % shape[0], i / shape[0] % shape[1], i / (shape[0] * shape[1]))));
  }
  return voxels;
}

}  // namespace fluxwalk
