#pragma once
// Whether an image changes so much with depth that one diffusivity cannot stand for it.

#include <optional>

#include "kernels/porous/voxels.hpp"

namespace fluxwalk {

/// The lowest and the highest mean diffusivity of the voxels in an image's parts along an axis.
struct Grading {
  double lowest;
  double highest;
  const char* parts;  ///< "quarters" or "layers"
};

/// Finds that if the quarters differ by a tenth, and by far more than parts of one quarter do. Or
/// if a few dense layers, such as a skin, hold over a tenth of the layers' resistance in series.
std::optional<Grading> find_clear_grading(const Voxels& voxels, std::size_t axis);

}  // namespace fluxwalk
