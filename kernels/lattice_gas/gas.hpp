#pragma once

#include <cmath>
#include <string>

#include "rng/word.hpp"

namespace fluxwalk {

/// The walk rule of a lattice gas. Units: the lattice spacing, a lone particle's hop rate, and kT.
struct Gas {
  u32 dimensions = 3;
  double interaction = 0;
  double trap_fraction = 0;
  double trap_depth = 0;

  [[nodiscard]] bool has_traps() const { return trap_fraction > 0 && trap_depth > 0; }

  /// Of a particle on a site of this kind: its occupied neighbours, plus 8 on a trap. Its hop rate
  /// is exp(energy).
  [[nodiscard]] double energy(u32 kind) const {
    return interaction * (kind % 8) - (kind >= 8 ? trap_depth : 0);
  }

  /// Whether hops remember: otherwise the bias of all possible hops is always zero.
  [[nodiscard]] bool has_memory() const {
    return dimensions > 1 && (interaction != 0 || has_traps());
  }

  /// The size of interaction at which the gas orders or separates. A chain does neither, and its
  /// limit keeps the correlations short.
  [[nodiscard]] double interaction_limit() const {
    return dimensions == 1 ? 6 : dimensions == 2 ? 1.763 : 0.887;
  }
};

inline constexpr double deepest_trap = 12;
inline constexpr double rarest_traps = 1e-4;
/// Of fraction * exp(depth), which is how much longer than a hop the boxes must wait.
inline constexpr double strongest_trapping = 3000;

}  // namespace fluxwalk
