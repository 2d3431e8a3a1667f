#pragma once

#include <functional>

#include "base/stop_token.hpp"
#include "kernels/porous/voxels.hpp"

namespace fluxwalk {

/// Conducting voxels [begin, end) of one row.
struct Stretch {
  std::size_t begin;
  std::size_t end;
  std::size_t y;
  std::size_t z;
};

/// What is known of the cluster to which a stretch belongs.
struct PoreCluster {
  /// Bit a is set if it goes on without end along axis a. In a mirrored image it must touch both
  /// ends of that axis, and in a periodic one it must meet a copy of itself that is shifted along
  /// it.
  unsigned spans;
  bool starts_here;  ///< whether this is its first stretch
};

/// Finds the clusters of face-sharing conducting voxels, then visits every stretch in order.
void visit_clusters(const Voxels& voxels, Tiling tiling, StopToken stop,
                    const std::function<void(const Stretch&, const PoreCluster&)>& visit);

}  // namespace fluxwalk
