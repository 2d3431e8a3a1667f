#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace fluxwalk {

using Shape = std::array<std::size_t, 3>;

inline constexpr std::size_t most_phases = 15;
inline constexpr std::size_t most_grey_levels = 65535;
inline constexpr std::size_t longest_image_side = std::size_t{1} << 22;
inline constexpr double most_voxels = 1.5e10;

/// How an image goes on beyond its faces.
enum class Tiling { mirrored, periodic };

/// A box of voxels within an image.
struct Cutout {
  Shape first{};
  Shape shape{};
};

/// A segmented image, x varying fastest. One page makes it two-dimensional.
struct Voxels {
  Shape shape{};
  std::vector<std::uint8_t> phase;     ///< 0 is solid, and p conducts with `diffusivity[p - 1]`
  std::vector<double> diffusivity{1};  ///< per total area, relative to the open fluid
  std::array<double, 3> edge{1, 1, 1};
  std::vector<double> porosity{};  ///< of each phase; none if all of them are open
  /// A grey image has more phases than a byte can count. Their numbers are then here, and `phase`
  /// only tells the solid (0) from the rest (1).
  std::vector<std::uint16_t> level{};

  [[nodiscard]] std::size_t dimensions() const { return shape[2] == 1 ? 2 : 3; }
  [[nodiscard]] std::size_t count() const { return phase.size(); }
  [[nodiscard]] std::size_t index(std::size_t x, std::size_t y, std::size_t z) const {
    return (z * shape[1] + y) * shape[0] + x;
  }
  [[nodiscard]] const std::uint8_t* row(std::size_t y, std::size_t z) const {
    return &phase[index(0, y, z)];
  }

  [[nodiscard]] std::size_t phase_at(std::size_t voxel) const {
    return level.empty() ? phase[voxel] : level[voxel];
  }
  [[nodiscard]] double diffusivity_of(std::size_t number) const {
    return number == 0 ? 0 : diffusivity[number - 1];
  }
  [[nodiscard]] double porosity_of(std::size_t number) const {
    return number == 0 ? 0 : porosity.empty() ? 1 : porosity[number - 1];
  }
  [[nodiscard]] bool has_one_phase() const { return diffusivity.size() == 1; }

  /// The conductance of a link along each axis, relative to one along x; 0 for an axis that the
  /// image lacks.
  [[nodiscard]] std::array<double, 3> link_weights() const;

  /// Of the whole image, in units of a voxel's edge along x.
  [[nodiscard]] std::array<double, 3> lengths() const;

  [[nodiscard]] Voxels cut(const Cutout& cutout) const;
};

/// The diffusivity of a link between two voxels, whose halves are in series.
inline double harmonic_mean(double a, double b) { return 2 * a * b / (a + b); }

}  // namespace fluxwalk
