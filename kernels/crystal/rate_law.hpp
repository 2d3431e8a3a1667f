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

}  // namespace fluxwalk::crystal
