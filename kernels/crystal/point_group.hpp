#pragma once
// The rotations and reflections that map a crystal onto itself. Hops and energies depend only on
// kinds of site and on distances, so every measured tensor has this symmetry too. Averaging over it
// removes noise: in a cubic crystal each box gives three samples of one number.

#include "kernels/crystal/lattice.hpp"

namespace fluxwalk::crystal {

class PointGroup {
 public:
  /// It finds all the operations of a cell whose edges are as short as they can be, and else some.
  explicit PointGroup(const Lattice& lattice);

  /// The mean of R T R^T over the operations R, for a tensor in the first three channels.
  [[nodiscard]] Products average(const Products& tensor) const;

  /// Whether every tensor is the same along these two axes.
  [[nodiscard]] bool makes_alike(u32 axis, u32 other) const;

 private:
  std::array<Products, product_count> weights_{};  ///< by the result's entry, then the tensor's
};

}  // namespace fluxwalk::crystal
