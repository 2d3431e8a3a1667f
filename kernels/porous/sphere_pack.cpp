#include "kernels/porous/sphere_pack.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "kernels/formula/elementary.hpp"

namespace fluxwalk {

Voxels sphere_pack(const Shape& shape, double radius, double porosity, std::uint64_t seed) {
  return graded_sphere_pack(shape, radius, porosity, porosity, seed);
}

Voxels graded_sphere_pack(const Shape& shape, double radius, double first, double last,
                          std::uint64_t seed) {
  const double porosity = (first + last) / 2;
  Voxels voxels{shape, std::vector<std::uint8_t>(shape[0] * shape[1] * shape[2], 1)};
  std::mt19937_64 generator(seed);
  const auto uniform = [&] { return static_cast<double>(generator() >> 11) * 0x1p-53; };
  const auto wanted = static_cast<std::size_t>(porosity * static_cast<double>(voxels.phase.size()));
  for (std::size_t open = voxels.phase.size(); open > wanted;) {
    std::array<double, 3> centre{};
    Shape low{};
    Shape high{1, 1, 1};
    for (std::size_t axis = 0; axis < voxels.dimensions(); ++axis) {
      const auto size = static_cast<double>(shape[axis]);
      centre[axis] = uniform() * (size + 2 * radius) - radius;
      low[axis] = static_cast<std::size_t>(std::clamp(centre[axis] - radius, 0.0, size));
      high[axis] = static_cast<std::size_t>(std::clamp(centre[axis] + radius + 1, 0.0, size));
    }
    if (first != last) {
      // The porosity is exp(-the spheres' number per volume times the volume of one).
      const double own =
          std::lerp(first, last, std::clamp(centre[0] / static_cast<double>(shape[0]), 0.0, 1.0));
      if (uniform() >= elementary::log(own) / elementary::log(std::min(first, last))) continue;
    }
    for (std::size_t z = low[2]; z < high[2]; ++z) {
      for (std::size_t y = low[1]; y < high[1]; ++y) {
        for (std::size_t x = low[0]; x < high[0]; ++x) {
          const double dx = static_cast<double>(x) - centre[0];
          const double dy = static_cast<double>(y) - centre[1];
          const double dz = static_cast<double>(z) - centre[2];
          if (dx * dx + dy * dy + dz * dz > radius * radius) continue;
          std::uint8_t& voxel = voxels.phase[(z * shape[1] + y) * shape[0] + x];
          open -= voxel;
          voxel = 0;
        }
      }
    }
  }
  return voxels;
}

}  // namespace fluxwalk
