#pragma once
// In a channel nothing can pass a slow bond, so resistances add. With disorder a few rare bonds may
// then have most of the resistance, and boxes that are short, and mostly have none of them, would
// agree with one another on a wrong value.

#include "kernels/crystal/medium.hpp"

namespace fluxwalk::crystal {

class Bottlenecks {
 public:
  Bottlenecks() = default;

  /// `mobility` is the ideal gas's, on one sample.
  Bottlenecks(const Medium& medium, double kT, const IdealGasOptions& gas, const Products& mobility,
              Generator generator);

  /// The relative variance of the resistance of a channel across this box. It bounds the relative
  /// bias of the box's mobility. It is 0 if particles can go round a slow bond within the box.
  [[nodiscard]] double variance_across(const Supercell& box) const;

 private:
  [[nodiscard]] bool has_channels(const Supercell& box) const;

  UnitCell cell_;
  double anisotropy_ = 1;        ///< the mobility across the channels over that along them
  double averaging_length_ = 0;  ///< of a channel whose resistance has a relative variance of 1
};

}  // namespace fluxwalk::crystal
