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

/// Finds the clusters of face-sharing conducting voxels, then visits every stretch in order.
/// Bit a of `spans` is set if its cluster touches both ends of axis a.
void visit_clusters(const Voxels& voxels, StopToken stop,
                    const std::function<void(const Stretch&, unsigned spans)>& visit);

}  // namespace fluxwalk
