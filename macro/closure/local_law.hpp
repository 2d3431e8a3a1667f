#pragma once
// The flux law of independent walkers whose coefficients follow the local state, as kernels read
// it:
//
//   J = (drift + sum over k of response_k du_k/dx) c - diffusivity dc/dx.
//
// The controls u_k are formulas of place, time and concentrations. Each coefficient is a function
// of them alone, and is a cubic along each of them between the nodes of a table.

#include <array>
#include <cmath>

#include "base/range.hpp"

namespace fluxwalk {

inline constexpr u32 most_controls = 4;
using Controls = std::array<double, most_controls>;

/// On a face, the controls are read this share of a half cell inside it. A formula may change its
/// branch just there, where another material begins.
inline constexpr double local_inset = 1e-6;

/// The law is refused where, within the distance that a walker remembers, a gradient changes its
/// motion by more than this share.
inline constexpr double largest_knudsen_number = 0.25;

/// That share: the memory length, over the length on which the velocity that gradients cause, or
/// the diffusivity's own gradient, would change the concentration e-fold.
FLUXWALK_INLINE double knudsen_number(double memory_length, double induced_velocity,
                                      double gradient_of_diffusivity, double diffusivity) {
  return diffusivity > 0
             ? memory_length *
                   std::max(std::abs(induced_velocity), std::abs(gradient_of_diffusivity)) /
                   diffusivity
             : 0;
}

/// Along one axis.
struct LocalCoefficients {
  static constexpr u32 diffusivity = 0;
  static constexpr u32 drift = 1;
  static constexpr u32 first_response = 2;

  std::array<double, first_response + most_controls> values{};

  FLUXWALK_INLINE double& operator[](std::size_t number) { return values[number]; }
  FLUXWALK_INLINE double operator[](std::size_t number) const { return values[number]; }
  FLUXWALK_INLINE void add(double weight, const LocalCoefficients& other) {
    for (u32 i = 0; i < values.size(); ++i) values[i] += weight * other.values[i];
  }
};

/// Where the law ends, along one axis.
struct LocalLimits {
  double memory_length = 0;
  double memory_time = 0;
  /// The gradient of each control beyond which the response was seen not to be linear.
  Controls steepest{infinity, infinity, infinity, infinity};
};

/// Lagrange's polynomial through some nodes about a point, as a weight for each.
struct NodeWeights {
  static constexpr u32 cubic = 4;
  static constexpr u32 quintic = 6;

  u32 first = 0;
  u32 count = 1;
  u32 nearest = 0;
  std::array<double, quintic> value{1};
  std::array<double, quintic> slope{};

  /// Beyond half an interval past either end, the polynomial stays level.
  FLUXWALK_INLINE static NodeWeights at(const double* nodes, u32 size, double position,
                                        u32 points) {
    NodeWeights all;
    if (size == 1) return all;
    const double inside = std::min(std::max(position, 1.5 * nodes[0] - 0.5 * nodes[1]),
                                   1.5 * nodes[size - 1] - 0.5 * nodes[size - 2]);
    u32 interval = 0;
    for (u32 high = size - 1; high - interval > 1;) {
      const u32 middle = (interval + high) / 2;
      (nodes[middle] <= inside ? interval : high) = middle;
    }
    all.count = std::min(points, size);
    all.first = std::min(std::max(interval + 1, all.count / 2) - all.count / 2, size - all.count);
    all.nearest = interval + (2 * inside > nodes[interval] + nodes[interval + 1] ? 1 : 0);
    const double* own = nodes + all.first;
    for (u32 i = 0; i < all.count; ++i) {
      double weight = 1;
      double rise = 0;
      for (u32 j = 0; j < all.count; ++j) {
        if (j == i) continue;
        const double inverse = 1 / (own[i] - own[j]);
        rise = (rise * (inside - own[j]) + weight) * inverse;
        weight *= (inside - own[j]) * inverse;
      }
      all.value[i] = weight;
      all.slope[i] = inside == position ? rise : 0;
    }
    return all;
  }
};

/// A table with a node at every combination of its controls' nodes. The first control varies
/// fastest.
struct LocalLawView {
  u32 controls = 0;
  u32 axes = 0;
  u32 size = 0;  ///< its nodes; 0 for a material without such a law
  /// The row after the replicas. It has solution 0 with the nodes' biases added, and is read by
  /// quintics, so its difference from row 0 shows the table's errors.
  std::size_t second_reading = 0;
  std::array<u32, most_controls> counts{};
  std::array<const double*, most_controls> positions{};
  const LocalCoefficients* coefficients = nullptr;  ///< by row, then by node, then by axis
  const LocalLimits* limits = nullptr;              ///< by node, then by axis

  struct Reading {
    LocalCoefficients value;
    std::array<LocalCoefficients, most_controls> slopes;  ///< by control
    const LocalLimits* limits;                            ///< of the nearest node
  };

  [[nodiscard]] FLUXWALK_INLINE Reading read(std::size_t row, u32 axis, const Controls& at) const {
    std::array<NodeWeights, most_controls> weights;
    u32 combinations = 1;
    std::size_t nearest = 0;
    for (u32 k = controls; k-- > 0;) {
      weights[k] =
          NodeWeights::at(positions[k], counts[k], at[k],
                          row == second_reading ? +NodeWeights::quintic : +NodeWeights::cubic);
      combinations *= weights[k].count;
      nearest = nearest * counts[k] + weights[k].nearest;
    }
    Reading sum{{}, {}, limits + nearest * axes + axis};
    for (u32 combination = 0; combination < combinations; ++combination) {
      double weight = 1;
      Controls rises{1, 1, 1, 1};
      std::size_t node = 0;
      for (u32 k = controls, rest = combination; k-- > 0; rest /= weights[k].count) {
        const u32 i = rest % weights[k].count;
        node = node * counts[k] + weights[k].first + i;
        weight *= weights[k].value[i];
        for (u32 by = 0; by < controls; ++by)
          rises[by] *= by == k ? weights[k].slope[i] : weights[k].value[i];
      }
      const LocalCoefficients& own = coefficients[(row * size + node) * axes + axis];
      sum.value.add(weight, own);
      for (u32 by = 0; by < controls; ++by) sum.slopes[by].add(rises[by], own);
    }
    return sum;
  }
};

}  // namespace fluxwalk
