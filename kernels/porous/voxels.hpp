#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace fluxwalk {

using Shape = std::array<std::size_t, 3>;

inline constexpr std::size_t most_phases = 15;
inline constexpr std::size_t longest_image_side = std::size_t{1} << 22;
inline constexpr double most_voxels = 1.5e10;

/// A segmented image, x varying fastest. One page makes it two-dimensional.
struct Voxels {
  Shape shape{};
  std::vector<std::uint8_t> phase;     ///< 0 is solid, and p conducts with `diffusivity[p - 1]`
  std::vector<double> diffusivity{1};  ///< relative to the open fluid
  std::array<double, 3> edge{1, 1, 1};

  [[nodiscard]] std::size_t dimensions() const { return shape[2] == 1 ? 2 : 3; }
  [[nodiscard]] const std::uint8_t* row(std::size_t y, std::size_t z) const {
    return &phase[(z * shape[1] + y) * shape[0]];
  }
};

}  // namespace fluxwalk
