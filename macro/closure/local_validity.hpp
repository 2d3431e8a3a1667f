#pragma once
// Tests of whether a local law holds in a run: the walkers' own scales must be far below those of
// the grid, of the run, and of what they read. Each gives the reason why they are not, or nothing.

#include "macro/closure/local_table.hpp"
#include "macro/closure/material.hpp"
#include "macro/transport/problem.hpp"

namespace fluxwalk {

inline constexpr const char* too_steep_for_law =
    "the gradient is so steep that the drift is no longer proportional to it";
inline constexpr const char* clusters_without_law =
    "the walkers drift up their own gradient faster than they diffuse down it, so they would "
    "gather in clusters that no grid resolves";

/// Of one that is too large.
std::string describe_knudsen_number(double number);

/// All the states that a material has in a run.
struct LocalStates {
  const Problem& problem;
  u32 species;
  const LocalInputs& inputs;
  std::vector<Range> box;  ///< by variable

  [[nodiscard]] u32 variable_of(u32 any_species) const {
    return any_species == species ? variable::concentration : variable::first_species + any_species;
  }
  [[nodiscard]] bool reads(u32 variable) const;

  /// Point n of a sequence that fills the box evenly.
  [[nodiscard]] std::vector<double> scattered_point(int n) const;

  /// Such as " at x = 0.5, c = 2", with only the variables that matter.
  [[nodiscard]] std::string describe(std::span<const double> variables) const;
};

/// What walkers do at a jump depends on details that no gradient shows.
std::string obstacle_of_jumps(const LocalStates& states);

/// For a table that covers the states.
std::string obstacle_of_scales(const LocalStates& states, const LocalTable& table);

}  // namespace fluxwalk
