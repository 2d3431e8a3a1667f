#include "kernels/porous/connectivity.hpp"

#include <algorithm>
#include <numeric>

#include "base/machine.hpp"

namespace fluxwalk {

void PoreCensus::add(const Voxels& voxels, const Stretch& stretch, unsigned spans) {
  voxels_ = static_cast<double>(voxels.count());
  if (voxels.has_one_phase()) {
    const auto length = static_cast<double>(stretch.end - stretch.begin);
    volume_by_spans_[spans] += length * voxels.porosity_of(1);
    diffusivity_ += length * voxels.diffusivity_of(1);
    return;
  }
  // Each stretch is summed first, so that billions of voxels lose no digits that matter.
  double volume = 0;
  double diffusivity = 0;
  for (std::size_t x = stretch.begin; x < stretch.end; ++x) {
    const std::size_t phase = voxels.phase_at(voxels.index(x, stretch.y, stretch.z));
    volume += voxels.porosity_of(phase);
    diffusivity += voxels.diffusivity_of(phase);
  }
  volume_by_spans_[spans] += volume;
  diffusivity_ += diffusivity;
}

double PoreCensus::porosity() const {
  return std::accumulate(volume_by_spans_.begin(), volume_by_spans_.end(), 0.0) / voxels_;
}

double PoreCensus::connected_porosity(unsigned axes) const {
  double volume = 0;
  for (unsigned one = 0; one <= all_axes; ++one)
    volume += (one & axes) != 0 ? volume_by_spans_[one] : 0;
  return volume / voxels_;
}

unsigned PoreCensus::percolating(unsigned axes) const {
  unsigned spanned = 0;
  for (unsigned one = 0; one <= all_axes; ++one) spanned |= volume_by_spans_[one] > 0 ? one : 0;
  return spanned & axes;
}

bool PoreCensus::spans_together(unsigned axes) const {
  for (unsigned one = 0; one <= all_axes; ++one) {
    if (volume_by_spans_[one] > 0 && (one & axes) != 0 && (one & axes) != axes) return false;
  }
  return true;
}

Connectivity::Connectivity(const Voxels& voxels, Tiling how, StopToken stop) : tiling(how) {
  constexpr double bytes_per_voxel = 2.5;  // for the voxels, their marks, and the walkers' bricks
  require_memory(bytes_per_voxel * static_cast<double>(voxels.count()),
                 "this method, on this image,", "crop it");
  marks.resize(voxels.count());
  visit_clusters(voxels, tiling, stop, [&](const Stretch& stretch, const PoreCluster& cluster) {
    census.add(voxels, stretch, cluster.spans);
    u8* first = &marks[voxels.index(stretch.begin, stretch.y, stretch.z)];
    std::fill_n(first, stretch.end - stretch.begin, static_cast<u8>(cluster.spans | conducts));
    if (cluster.starts_here) *first |= anchors;
  });
}

}  // namespace fluxwalk
