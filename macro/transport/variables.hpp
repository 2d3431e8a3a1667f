#pragma once

#include "kernels/formula/interpreter.hpp"
#include "macro/linear/matrix.hpp"

/// The numbers of the variables in the formulas of a problem.
namespace fluxwalk::variable {

inline constexpr u32 x = 0;  ///< y and z follow
inline constexpr u32 time = 3;
inline constexpr u32 concentration = 4;  ///< of the species at hand
inline constexpr u32 porosity = 5;
inline constexpr u32 first_species = 6;  ///< The concentration of each species follows.

static_assert(first_species + most_species <= most_variables);

}  // namespace fluxwalk::variable
