#pragma once

#include <array>
#include <vector>

#include "kernels/porous/bricks.hpp"
#include "kernels/porous/connectivity.hpp"
#include "kernels/porous/porous_walk.hpp"

namespace fluxwalk {

/// Walker's alias method: start i is kept with its threshold, and otherwise stands for its alias.
void weigh_starts(std::vector<PorousWalk::Start>& starts, std::vector<double> weights,
                  double total);

/// An image as walkers between two reservoirs need it: packed into bricks, with percolation
/// decided.
class PoreSpace {
 public:
  explicit PoreSpace(const Voxels& voxels, StopToken stop = {});

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::size_t dimensions() const { return dimensions_; }
  [[nodiscard]] const PoreCensus& census() const { return census_; }
  [[nodiscard]] const Bricks& bricks() const { return bricks_; }
  [[nodiscard]] const HopRates& hop_rates() const { return hop_rates_; }

  /// The relative diffusivity along `axis` if every walker were transmitted.
  [[nodiscard]] double diffusivity_per_transmission(std::size_t axis) const;

  [[nodiscard]] const std::vector<PorousWalk::Start>& starts(std::size_t axis) const {
    return starts_[axis];
  }

  /// All but the offsets into the table.
  [[nodiscard]] PorousWalk::AxisLayout layout(std::size_t axis) const;

 private:
  void find_starts(const Voxels& voxels, StopToken stop);
  void weigh_links(PorousWalk::AxisLayout& layout) const;

  Shape shape_;
  std::size_t dimensions_;
  std::vector<double> diffusivity_;
  std::array<double, 3> link_weights_;
  Bricks bricks_;
  HopRates hop_rates_;
  PoreCensus census_;
  std::array<std::vector<PorousWalk::Start>, 3> starts_;
  std::array<double, 3> face_diffusivity_{};  ///< summed over the starts
};

}  // namespace fluxwalk
