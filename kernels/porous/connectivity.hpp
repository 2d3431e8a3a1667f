#pragma once
// How much of an image is pore, and which pores lead across it.

#include <vector>

#include "base/portable.hpp"
#include "kernels/porous/clusters.hpp"

namespace fluxwalk {

/// A set of axes has bit a for axis a.
inline constexpr unsigned all_axes = 7;

/// The totals of an image's clusters. A porous phase counts by its own porosity.
class PoreCensus {
 public:
  void add(const Voxels& voxels, const Stretch& stretch, unsigned spans);

  [[nodiscard]] double porosity() const;

  /// Of the clusters that span any of these axes.
  [[nodiscard]] double connected_porosity(unsigned axes) const;

  [[nodiscard]] bool percolates(std::size_t axis) const {
    return connected_porosity(1U << axis) > 0;
  }

  /// Those of these axes that some cluster spans.
  [[nodiscard]] unsigned percolating(unsigned axes) const;

  /// Whether each cluster that spans one of these axes spans them all.
  [[nodiscard]] bool spans_together(unsigned axes) const;

  /// The mean of all voxels' relative diffusivity.
  [[nodiscard]] double mean_diffusivity() const { return diffusivity_ / voxels_; }

 private:
  std::array<double, 8> volume_by_spans_{};  ///< by the set of axes that a cluster spans
  double diffusivity_ = 0;
  double voxels_ = 1;
};

/// The census, with what it has found at each voxel.
struct Connectivity {
  static constexpr u8 conducts = 8;
  static constexpr u8 anchors = 16;  ///< One voxel of each cluster has this mark.

  Connectivity(const Voxels& voxels, Tiling how, StopToken stop = {});

  Tiling tiling;
  PoreCensus census;
  std::vector<u8> marks;  ///< by voxel: the axes that its cluster spans, and the bits above
};

}  // namespace fluxwalk
