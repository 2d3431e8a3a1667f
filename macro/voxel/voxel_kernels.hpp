#pragma once
// The finite differences of a pore image. An item is a voxel.
//
// A link between two voxels conducts with the harmonic mean of their diffusivities, and a reservoir
// is half a voxel beyond the image's face. The concentration is a straight fall of 1 for each voxel
// along one axis, plus a deviation u. That is the unknown: it is 0 at the reservoirs, or periodic.
//
// The solution makes the dissipation least, which is the sum over the links of their conductance
// times the square of their fall. That sum is the flow. So any approximation gives too much, and by
// only the square of its own error.

#include "kernels/porous/connectivity.hpp"
#include "macro/linear/matrix.hpp"

namespace fluxwalk {

struct VoxelNetwork {
  Stencil stencil;
  const u8* phase;
  const u16* level;             ///< as in `Voxels`; null unless the image is grey
  const u8* marks;              ///< as in `Connectivity`
  const double* diffusivities;  ///< by phase, from the solid on
  std::array<double, 3> link_weights;
  u32 spanned;  ///< Only the clusters that span one of these axes take part.

  [[nodiscard]] FLUXWALK_INLINE bool takes_part(u32 voxel) const {
    return (marks[voxel] & spanned) != 0;
  }
  [[nodiscard]] FLUXWALK_INLINE double diffusivity(u32 voxel) const {
    return diffusivities[level != nullptr ? level[voxel] : phase[voxel]];
  }
  [[nodiscard]] FLUXWALK_INLINE std::array<u32, 3> place_of(u32 voxel) const {
    const u32 row = voxel / stencil.count[0];
    const u32 page = row / stencil.count[1];
    return {voxel - row * stencil.count[0], row - page * stencil.count[1], page};
  }

  /// What lies beyond a face of a voxel that takes part.
  struct Link {
    double conductance;
    u32 other;  ///< `no_node` beyond the image's face, unless it is periodic
  };

  /// The reservoirs are at the ends of the axis `driven`, if it is below 3.
  [[nodiscard]] FLUXWALK_INLINE Link link(u32 voxel, u32 place, u32 axis, bool up,
                                          u32 driven) const {
    const u32 last = stencil.count[axis] - 1;
    const u32 stride = stencil.stride[axis];
    const double own = diffusivity(voxel);
    const bool is_end = place == (up ? last : 0);
    if (is_end && !stencil.periodic[axis])
      return {axis == driven ? 2 * own * link_weights[axis] : 0, no_node};
    const u32 step = is_end ? 0 - last * stride : stride;
    const u32 other = up ? voxel + step : voxel - step;
    const double theirs = diffusivity(other);
    const double mean = own == theirs ? own : theirs == 0 ? 0 : 2 * own * theirs / (own + theirs);
    return {mean * link_weights[axis], other};
  }

  /// How far the concentration falls from a voxel to the other end of one of its links. A null
  /// deviation is 0 everywhere.
  [[nodiscard]] FLUXWALK_INLINE static double fall(const double* deviation, u32 voxel,
                                                   const Link& link, u32 axis, bool up,
                                                   u32 driven) {
    const double straight = axis != driven ? 0 : link.other == no_node ? 0.5 : 1;
    const double own = deviation == nullptr
                           ? 0
                           : deviation[voxel] - (link.other == no_node ? 0 : deviation[link.other]);
    return up ? own + straight : own - straight;
  }
};

inline constexpr u32 no_axis = 3;

/// Writes the matrix of an image without reservoirs. A voxel that takes no part is held at 0.
struct WriteVoxelLinks {
  VoxelNetwork network;
  double* links;
  double* excess;

  FLUXWALK_INLINE void operator()(u32 /*member*/, u32 voxel) const {
    const bool takes_part = network.takes_part(voxel);
    const std::array<u32, 3> place = network.place_of(voxel);
    FLUXWALK_UNROLL
    for (u32 axis = 0; axis < 3; ++axis) {
      if (axis == network.stencil.dimensions) break;
      const bool has_link = takes_part && network.stencil.count[axis] > 1;
      links[std::size_t{axis} * network.stencil.nodes + voxel] =
          has_link ? network.link(voxel, place[axis], axis, true, no_axis).conductance : 0;
    }
    excess[voxel] = takes_part ? 0 : 1;
  }
};

/// Adds the reservoirs to that matrix, and writes the flow that each voxel gains.
struct PoseVoxelProblem {
  VoxelNetwork network;
  u32 driven;
  const double* deviation;
  double* excess;
  double* residual;

  FLUXWALK_INLINE void operator()(u32 /*member*/, u32 voxel) const {
    double held = 1;
    double gain = 0;
    if (network.takes_part(voxel)) {
      // A periodic cluster has no level of its own. Its gains add up to 0, so tying one of its
      // voxels down draws no flow.
      const bool is_tied =
          network.stencil.periodic[0] && (network.marks[voxel] & Connectivity::anchors) != 0;
      held = is_tied ? network.diffusivity(voxel) : 0;
      const std::array<u32, 3> place = network.place_of(voxel);
      FLUXWALK_UNROLL
      for (u32 face = 0; face < 6; ++face) {
        const u32 axis = face / 2;
        const bool up = face % 2 == 1;
        if (axis >= network.stencil.dimensions || (deviation == nullptr && axis != driven))
          continue;
        const VoxelNetwork::Link link = network.link(voxel, place[axis], axis, up, driven);
        gain -= link.conductance * VoxelNetwork::fall(deviation, voxel, link, axis, up, driven);
        if (link.other == no_node) held += link.conductance;
      }
    }
    excess[voxel] = held;
    residual[voxel] = gain;
  }
};

/// Sums conductance times one solution's fall times another's. For one solution twice, that is its
/// dissipation. For two axes of a periodic image, it is their term of the tensor.
struct SumDissipation {
  struct Total {
    double sum = 0;
    FLUXWALK_INLINE void include(const Total& other) { sum += other.sum; }
  };

  VoxelNetwork network;
  std::array<u32, 2> driven;
  std::array<const double*, 2> deviations;

  FLUXWALK_INLINE void operator()(u32 /*member*/, u32 voxel, Total& total) const {
    if (!network.takes_part(voxel)) return;
    const std::array<u32, 3> place = network.place_of(voxel);
    const auto add = [&](u32 axis, bool up) FLUXWALK_INLINE_LAMBDA {
      const VoxelNetwork::Link link = network.link(voxel, place[axis], axis, up, driven[0]);
      total.sum += link.conductance *
                   VoxelNetwork::fall(deviations[0], voxel, link, axis, up, driven[0]) *
                   VoxelNetwork::fall(deviations[1], voxel, link, axis, up, driven[1]);
    };
    FLUXWALK_UNROLL
    for (u32 axis = 0; axis < 3; ++axis) {
      if (axis == network.stencil.dimensions) break;
      add(axis, true);
      if (place[axis] == 0 && !network.stencil.periodic[axis]) add(axis, false);
    }
  }
};

struct AddDeviation {
  const double* correction;
  double* deviation;

  FLUXWALK_INLINE void operator()(u32 /*member*/, u32 voxel) const {
    deviation[voxel] += correction[voxel];
  }
};

}  // namespace fluxwalk
