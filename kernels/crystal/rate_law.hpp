#pragma once
// A hop's rate is prefactor exp(-E / kT). Each law gives an E for which the rates there and back
// have the ratio exp(-change of energy / kT), which is detailed balance.

#include "base/portable.hpp"

namespace fluxwalk::crystal {

enum class RateLaw : u8 { midpoint, metropolis, saddle };

/// E, from the mover's energy before and after the hop. It never falls as `barrier` or `after`
/// rises, and never rises with `before`.
template <class Energy>
FLUXWALK_INLINE Energy activation_energy(RateLaw law, Energy barrier, Energy before, Energy after) {
  if (law == RateLaw::saddle) return barrier - before;
  const Energy change = after - before;
  const Energy uphill = change > 0 ? change : 0;
  if (law == RateLaw::metropolis) return barrier + uphill;
  const Energy over_the_top = barrier + change / 2;
  return over_the_top > uphill ? over_the_top : uphill;
}

/// The hops whose E is at most some energy. It is the law turned round, so that a try is tested
/// again with one multiplication whenever the neighbours change.
struct Allowance {
  i32 weight_of_after;
  i32 most;

  /// The barrier and the mover's energies are even numbers.
  FLUXWALK_INLINE static Allowance of(RateLaw law, i32 barrier, i32 energy) {
    constexpr i32 never = -(1 << 30) - (1 << 29);
    const i32 left = energy - barrier;
    const i32 for_metropolis = left < 0 ? never : left;
    const i32 for_midpoint = energy < 0 ? never : 2 * left < energy ? 2 * left : energy;
    return {law == RateLaw::saddle ? 0 : 1, law == RateLaw::saddle       ? left
                                            : law == RateLaw::metropolis ? for_metropolis
                                                                         : for_midpoint};
  }

  [[nodiscard]] FLUXWALK_INLINE bool admits(i32 before, i32 after) const {
    return weight_of_after * after - before <= most;
  }
};

}  // namespace fluxwalk::crystal
