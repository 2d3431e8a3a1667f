#pragma once
// A landscape and its corrected steps, compiled into the words that a box reads.

#include "kernels/crystal/ideal_gas.hpp"

namespace fluxwalk::crystal {

/// An energy in kT, or the logarithm of a rate, as a box's integer. It is even, so that the
/// midpoint law halves a change exactly.
i32 fixed_energy(double energy);
double real_energy(i32 energy);

struct Sample {
  Sample(const Lattice& lattice, const Landscape& landscape, const IdealGas& gas, u32 axis);

  std::vector<u32> words;
  SampleLayout layout{};
  Channels step_units{};  ///< lengths
  double true_step_unit = 0;
  i32 highest_log_rate;  ///< No hop is faster in any configuration.
};

}  // namespace fluxwalk::crystal
