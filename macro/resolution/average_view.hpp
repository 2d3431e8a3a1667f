#pragma once
// The points at which kernels read a formula to get its average over a cell or over a side's face.

#include "macro/mesh/mesh_view.hpp"

namespace fluxwalk {

struct AveragePoint {
  std::array<double, 3> position;  ///< NaN along an axis that the formula does not use
  double weight;                   ///< Those of a cell add up to 1.
};

/// A cell without points is read at its centre.
struct AverageView {
  /// Cells that differ only along axes which the formula does not use share an entry.
  Coordinates stride{};
  const u32* starts = nullptr;  ///< by entry, among the points; null if no cell has any
  const AveragePoint* points = nullptr;
  const u8* cuts = nullptr;  ///< by entry: the set of axes across which the cell has thin features

  struct Cell {
    const AveragePoint* points = nullptr;
    u32 count = 0;
    u32 cuts = 0;
  };

  [[nodiscard]] FLUXWALK_INLINE Cell operator[](const Coordinates& place) const {
    if (starts == nullptr) return {};
    const u32 entry = place[0] * stride[0] + place[1] * stride[1] + place[2] * stride[2];
    return {points + starts[entry], starts[entry + 1] - starts[entry], cuts[entry]};
  }
};

}  // namespace fluxwalk
