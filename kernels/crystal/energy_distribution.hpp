#pragma once
// The distribution of a site's energies over its draws, by quadrature.
//
// The draws' ranges are first cut wherever an energy jumps, which interval arithmetic finds however
// rare the sites beyond are. Each part then gets its exact probability, and points that crowd into
// its tails.

#include <map>

#include "kernels/crystal/crystal.hpp"

namespace fluxwalk::crystal {

/// The scatter of so many quadratures, which are shifted against one another, gives their error.
inline constexpr u32 independent_rules = 8;

/// The energies of all species, in kT, with weights that add up to 1.
using EnergyDistribution = std::map<BySpecies, double>;

EnergyDistribution energy_distribution(const Crystal& crystal, u32 kind, double kT, u32 rule,
                                       std::size_t points);

}  // namespace fluxwalk::crystal
