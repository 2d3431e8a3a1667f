#pragma once
// Chooses, once and on the run's own grid, which formulas of place are averaged over the cells. A
// formula is read at the centres while they give its integral within 0.1% of that of its size.

#include "macro/closure/closure.hpp"
#include "macro/transport/problem.hpp"

namespace fluxwalk {

/// A formula that needs averaging, and why.
struct AveragedFormula {
  std::string name;
  double centre_error;  ///< over the integral of its size; 0 if a steady balance is the reason
  bool harmonic;
  double doubt = 0;  ///< what may be left of that error
  /// Where it has a value that is not allowed. It then stays at the centres after all.
  std::optional<Point> invalid_at{};
  /// Where a diffusivity has a thin feature, if those do not all run along the axes.
  std::optional<Point> distorted_at{};
  /// Where a velocity or what a rule reads, which are never averaged, has a thin feature.
  std::optional<Point> lost_at{};
};

/// Sets how the initial field is read, and adds to `averaged` if it is not at the centres.
void choose_initial_averaging(const Grid& grid, Species& species,
                              std::vector<AveragedFormula>& averaged);

/// The same for the source, the sides and the materials' diffusivities. The initial field must be
/// there. `cell_material` has each cell's number among `materials`.
void choose_averaging(const Problem& problem, Species& species, std::span<const Material> materials,
                      std::span<const u8> cell_material, std::vector<AveragedFormula>& averaged);

/// The same for the reactions, and for each material's porosity.
void choose_reaction_averaging(Problem& problem, std::vector<AveragedFormula>& averaged);
void choose_porosity_averaging(const Grid& grid, Species& species,
                               std::span<const u8> cell_material,
                               std::vector<AveragedFormula>& averaged);

/// Each cell's porosity, from that of its material.
std::vector<double> cell_porosities(const Executor& host, const Grid& grid, const Species& species,
                                    std::span<const u8> cell_material);

/// Each cell's value of a formula at t = 0.
std::vector<double> initial_values(const Executor& host, const Grid& grid, const Field& formula,
                                   const Averaging& averaging);

}  // namespace fluxwalk
