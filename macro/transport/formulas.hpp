#pragma once

#include "macro/closure/material.hpp"
#include "macro/transport/problem.hpp"

namespace fluxwalk {

/// One of the formulas that a run reads as it goes, and where it applies.
struct PlacedFormula {
  const Field* field;
  std::size_t species;  ///< a reaction's is the first that it changes
  std::optional<std::size_t> side{};
  std::optional<std::size_t> material{};
};

/// Those that are not constants. `materials` are by species, and both must outlive the result.
inline std::vector<PlacedFormula> varying_formulas(
    const Problem& problem, const std::vector<std::vector<Material>>& materials) {
  std::vector<PlacedFormula> all;
  for (std::size_t number = 0; number < problem.species.size(); ++number) {
    const Species& species = problem.species[number];
    all.push_back({&species.source, number});
    for (std::size_t material = 0; material < materials.at(number).size(); ++material) {
      const Material& own = materials[number][material];
      all.push_back({&own.diffusivity, number, {}, material});
      all.push_back({&own.kT, number, {}, material});
      for (const Field& velocity : own.velocity.along)
        all.push_back({&velocity, number, {}, material});
      for (std::size_t i = 0; own.local && i < own.local->shapes.size(); ++i)
        all.push_back({&own.local->shapes[i], number, {}, material});
      if (materials[number].size() > 1) all.push_back({&own.solubility, number, {}, material});
    }
    for (std::size_t side = 0; side < species.sides.size(); ++side) {
      all.push_back({&species.sides[side].value, number, side});
      all.push_back({&species.sides[side].transfer, number, side});
    }
  }
  for (const Reaction& reaction : problem.reactions)
    all.push_back({&reaction.rate, reaction.first_species()});
  std::erase_if(all, [](const PlacedFormula& one) { return !one.field->varies(); });
  return all;
}

}  // namespace fluxwalk
