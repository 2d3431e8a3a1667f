#pragma once
// The keys, and the ways to read them, that several models share.

#include "kernels/sampling.hpp"
#include "macro/closure/material.hpp"
#include "src/input/section.hpp"

namespace fluxwalk {

inline constexpr Key velocity_key{"walkers.velocity", "formulas", "", limits::signed_level,
                                  "Drift along each axis."};

inline constexpr Key tick_key{"walkers.tick", "number", "", limits::size,
                              "The time of one step. Free walkers may have it in place of "
                              "`diffusivity`, which is then step²/(2 tick)."};

inline constexpr Key sites_key{"walkers.sites", "number", "1", limits::size,
                               "The concentration of a full lattice."};

/// `dimensions` are the grid's, or 0 if there is none.
Velocity read_velocity(const Section& section, std::size_t dimensions);

/// All of `[sampling]` but the seed and the coupling.
Sampling read_sampling(const Section& section);

/// A count that a section has given. After a mistake, which has been reported, `otherwise` serves.
u32 whole(double number, u32 otherwise);

}  // namespace fluxwalk
