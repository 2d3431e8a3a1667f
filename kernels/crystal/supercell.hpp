#pragma once
// A periodic box of whole cells, with the tables of its geometry that the walk reads.

#include "kernels/crystal/box.hpp"
#include "kernels/crystal/lattice.hpp"
#include "kernels/engine/batch.hpp"

namespace fluxwalk::crystal {

/// The sizes that boxes may have. Each rung has edges twice as long as the one before.
struct BoxLadder {
  /// Throws a `CrystalError` unless there are at least two.
  explicit BoxLadder(const Lattice& lattice);

  CellShift smallest;  ///< in cells
  u32 rungs = 0;
};

/// Sites and bonds are numbered by cell, and then as in the lattice.
class Supercell {
 public:
  Supercell(const Lattice& lattice, const BoxLadder& ladder, u32 rung);

  u32 cells = 1;
  std::vector<BoxBond> bonds;
  double affected_bonds = 0;  ///< by a change on one site, on average
  BoxShape shape{};
  Table geometry;
};

}  // namespace fluxwalk::crystal
