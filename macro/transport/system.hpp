#pragma once

#include <memory>

#include "macro/closure/closure.hpp"
#include "macro/mesh/mesh.hpp"
#include "macro/transport/problem.hpp"

namespace fluxwalk {

/// What every part of the solver works on: a problem in an executor's memory, and its closures.
struct System {
  /// `species_closures` has a null one for each species that stays where it is. All the arguments
  /// must outlive this.
  System(const Executor& own_executor, const Problem& own_problem, const Mesh& own_mesh,
         std::vector<Closure*> species_closures);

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
  ClosureTraits traits;          ///< of them all
  bool sources_use_species;      ///< whether any source depends on any concentration
  std::vector<double> capacity;  ///< by species: the highest concentration that fits
  RowArray porosity;             ///< a row for each species
  RowArray storage;              ///< porosity times volume, likewise
};

/// Whether any source depends on any concentration.
bool sources_use_species(const Problem& problem);

}  // namespace fluxwalk
