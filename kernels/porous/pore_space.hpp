#pragma once

#include <array>
#include <vector>

#include "base/stop_token.hpp"
#include "kernels/porous/porous_walk.hpp"
#include "kernels/porous/voxels.hpp"

namespace fluxwalk {

/// An image as the walkers need it: packed into bricks, with percolation decided.
class PoreSpace {
 public:
  explicit PoreSpace(const Voxels& voxels, StopToken stop = {});

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::size_t dimensions() const { return dimensions_; }

  /// The share of conducting voxels.
  [[nodiscard]] double porosity() const;

  /// The share of voxels in clusters that span an axis whose bit is set in `axes`.
  [[nodiscard]] double connected_porosity(unsigned axes) const;

  /// The mean of all voxels' relative diffusivity.
  [[nodiscard]] double mean_diffusivity() const { return mean_diffusivity_; }

  [[nodiscard]] bool percolates(std::size_t axis) const { return !starts_[axis].empty(); }

  /// The relative diffusivity along `axis` if every walker were transmitted.
  [[nodiscard]] double diffusivity_per_transmission(std::size_t axis) const;

  [[nodiscard]] const std::vector<u32>& bricks() const { return bricks_; }
  [[nodiscard]] const std::vector<PorousWalk::Start>& starts(std::size_t axis) const {
    return starts_[axis];
  }

  /// All but the offsets into the table.
  [[nodiscard]] PorousWalk::AxisLayout layout(std::size_t axis) const;

 private:
  [[nodiscard]] PorousWalk::Start locate(const Shape& voxel) const;
  void pack(const Voxels& voxels, StopToken stop);
  void find_starts(const Voxels& voxels, StopToken stop);
  void grade(PorousWalk::AxisLayout& layout) const;

  Shape shape_;
  std::size_t dimensions_;
  std::vector<double> diffusivity_;
  std::array<double, 3> edge_;
  bool graded_;
  std::array<u32, 3> brick_bits_;  ///< log2 of a brick's sides
  Shape brick_stride_{};
  std::vector<u32> bricks_;
  std::array<std::vector<PorousWalk::Start>, 3> starts_;
  std::array<double, 3> face_diffusivity_{};  ///< summed over the starts
  std::array<double, 8> share_by_spans_{};
  double mean_diffusivity_ = 0;
};

}  // namespace fluxwalk
