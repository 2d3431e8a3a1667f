#pragma once
// The kernels that compare solutions on different grids. Values lie with x varying fastest.

#include "macro/mesh/mesh_view.hpp"
#include "macro/transport/totals.hpp"

namespace fluxwalk {

/// A place to interpolate to, and the nodes that may serve: `first` to `end` - 1.
struct InterpolationTarget {
  double position;
  u32 nearest;
  u32 first;
  u32 end;
};

/// Interpolates along one axis by a cubic. Of the runs of four nodes that hold the nearest, it
/// takes the one with the least third difference, so that it does not reach across a jump or a kink
/// (Harten's essentially non-oscillatory rule). An item is a value of the result.
struct InterpolateAlongAxis {
  const double* nodes;
  const InterpolationTarget* targets;
  u32 node_count;
  u32 target_count;
  u32 stride;  ///< between neighbours along the axis, in both arrays
  const double* from;
  double* to;

  FLUXWALK_INLINE void operator()(u32 /*member*/, u32 item) const {
    const u32 row = item / stride;
    const auto [position, nearest, first, end] = targets[row % target_count];
    const double* values =
        from + std::size_t{row / target_count} * node_count * stride + item % stride;
    double best = values[std::size_t{nearest} * stride];
    double least_roughness = infinity;
    const u32 count = position == nodes[nearest] ? 0 : std::min(end - first, 4U);
    for (u32 start = std::max(nearest + 1, first + count) - count;
         start <= nearest && start + count <= end; ++start) {
      // These become Newton's divided differences.
      std::array<double, 4> terms{};
      for (u32 i = 0; i < count; ++i) terms[i] = values[std::size_t{start + i} * stride];
      for (u32 order = 1; order < count; ++order) {
        for (u32 i = count - 1; i >= order; --i)
          terms[i] = (terms[i] - terms[i - 1]) / (nodes[start + i] - nodes[start + i - order]);
      }
      double value = 0;
      double reach = 1;
      for (u32 i = 0; i < count; ++i) {
        value += terms[i] * reach;
        reach *= position - nodes[start + i];
      }
      // The error goes with `reach`, which favours a run that has the target in its middle.
      const double roughness = std::abs(terms[count - 1] * reach);
      if (!(roughness < least_roughness)) continue;
      least_roughness = roughness;
      best = value;
    }
    to[item] = best;
  }
};

/// An item is a value.
struct CompareValues {
  struct Total {
    Range reference;
    Range other;
    double difference = 0;

    FLUXWALK_INLINE void include(const Total& more) {
      reference.include(more.reference);
      other.include(more.other);
      difference = std::max(difference, more.difference);
    }
  };

  const double* reference;
  const double* other;

  FLUXWALK_INLINE void operator()(u32 /*member*/, u32 i, Total& total) const {
    total.include(
        {{reference[i], reference[i]}, {other[i], other[i]}, std::abs(other[i] - reference[i])});
  }
};

/// Adds `factor` times the largest difference among a value and its neighbours. A difference that
/// changes sign passes through zero, though seldom just where the true error does.
struct AddDifferences {
  Coordinates count;
  const double* reference;
  const double* other;
  double factor;
  double* errors;

  FLUXWALK_INLINE void operator()(u32 /*member*/, u32 i) const {
    const auto difference = [&](u32 at) { return std::abs(other[at] - reference[at]); };
    double largest = difference(i);
    u32 stride = 1;
    for (u32 axis = 0; axis < 3; stride *= count[axis++]) {
      const u32 index = i / stride % count[axis];
      if (index > 0) largest = std::max(largest, difference(i - stride));
      if (index + 1 < count[axis]) largest = std::max(largest, difference(i + stride));
    }
    errors[i] += factor * largest;
  }
};

}  // namespace fluxwalk
