#pragma once

#include <memory>

#include "macro/closure/closure.hpp"
#include "macro/mesh/mesh.hpp"
#include "macro/resolution/averages.hpp"
#include "macro/transport/problem.hpp"

namespace fluxwalk {

/// What every part of the solver works on: a problem in an executor's memory, and its closures.
struct System {
  /// `species_closures` has a null one for each species that stays where it is. All the arguments
  /// must outlive this.
  System(const Executor& own_executor, const Problem& own_problem, const Mesh& own_mesh,
         std::vector<Closure*> species_closures);

  [[nodiscard]] std::vector<std::vector<Material>> materials() const;  ///< by species

  /// Writes the initial field of all species as one solution, in the executor's memory.
  void load_initial_field(double* solution) const;

  [[nodiscard]] u32 species() const { return static_cast<u32>(closures.size()); }
  [[nodiscard]] u32 cells() const { return mesh.cells(); }

  /// One species' part of vectors that hold them all.
  template <class T>
  [[nodiscard]] Rows<T> part(Rows<T> rows, std::size_t of_species) const {
    return rows.skip(of_species * cells());
  }

  const Executor& executor;
  const Problem& problem;
  const Mesh& mesh;
  std::vector<Closure*> closures;
  ClosureTraits traits;      ///< of them all
  bool sources_use_species;  ///< whether any source depends on any concentration
  bool sources_can_feed_back;
  std::vector<double> capacity;  ///< by species: the highest concentration that fits
  RowArray porosity;             ///< a row for each species
  RowArray storage;              ///< porosity times volume, likewise

  /// Where the formulas of one species are read.
  struct FormulaAverages {
    FormulaAverages(const Executor& executor, const Grid& grid, const Species& species);

    bool have_moving_features;
    Averages source;
    std::deque<Averages> sides;
    std::deque<Averages> diffusivities;  ///< by material; it may be empty
    Array<double> turning_points;        ///< of the diffusivities, as `mean_diffusivity` takes them
  };
  std::deque<FormulaAverages> averages;  ///< by species
};

/// Whether any source depends on any concentration.
bool sources_use_species(const Problem& problem);

/// A species' source with its own concentration under the number that all species know it by.
Formula source_of(const Problem& problem, u32 species);

/// The set of variables that are the species' concentrations.
inline constexpr u32 species_variables = ((1U << most_species) - 1) << variable::first_species;

}  // namespace fluxwalk
