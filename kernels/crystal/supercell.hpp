#pragma once
// A periodic box of whole cells, with the tables of its geometry that the walk reads.

#include "kernels/crystal/box.hpp"
#include "kernels/crystal/lattice.hpp"
#include "kernels/engine/batch.hpp"

namespace fluxwalk::crystal {

/// Appends the bytes of some values, from a multiple of 16 on, and returns where they start.
template <class T>
u32 append_words(std::vector<u32>& words, const std::vector<T>& values) {
  static_assert(sizeof(T) % sizeof(u32) == 0);
  const std::size_t start = (words.size() + 3) / 4 * 4;
  words.resize(start + std::span(values).size_bytes() / sizeof(u32));
  std::ranges::copy(std::as_bytes(std::span(values)),
                    std::as_writable_bytes(std::span(words).subspan(start)).begin());
  return static_cast<u32>(start);
}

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
