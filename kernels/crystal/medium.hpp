#pragma once
// A crystal that is ready to be measured: its lattice, its symmetry, and its boxes of each size.

#include <deque>
#include <mutex>

#include "kernels/crystal/ideal_gas.hpp"
#include "kernels/crystal/point_group.hpp"

namespace fluxwalk::crystal {

class Medium {
 public:
  /// Throws a `CrystalError`.
  explicit Medium(Crystal crystal)
      : lattice(std::move(crystal)),
        ladder(lattice),
        symmetry(lattice),
        connections(lattice, ~0U),
        is_single_file(lattice.is_single_file()) {}

  /// It is built when it is first asked for.
  [[nodiscard]] const Supercell& box(u32 rung) const {
    const std::lock_guard lock(mutex_);
    while (boxes_.size() <= rung)
      boxes_.emplace_back(lattice, ladder, static_cast<u32>(boxes_.size()));
    return boxes_[rung];
  }

  /// A bias of the box's size falls by this factor from one rung to the next. It goes as one over
  /// the sites that a particle can reach.
  [[nodiscard]] double rung_ratio() const { return 1 << std::max(connections.dimensions, 1U); }

  const Lattice lattice;
  const BoxLadder ladder;
  const PointGroup symmetry;
  const Connections connections;
  const bool is_single_file;

 private:
  mutable std::mutex mutex_;
  mutable std::deque<Supercell> boxes_;
};

}  // namespace fluxwalk::crystal
