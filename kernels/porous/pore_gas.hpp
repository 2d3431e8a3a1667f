#pragma once
// The diffusivity of a gas in the pores of an image, from Knudsen flow to the continuum.

#include "kernels/porous/steady_tensor.hpp"

namespace fluxwalk {

/// Lengths are in the unit of the voxels' edges.
struct GasTransport {
  Tensor diffusivity_over_speed;  ///< per total area; NaN where it has no finite value
  Estimate mean_chord;            ///< NaN without pores
  unsigned endless_axes = 0;      ///< those of the axes asked for that have no finite value
  double volume_change =
      0;  ///< of the pores that carry the flow, by smoothing, as a share of their voxels' volume
};

/// Measures the rows of `axes`, a set of bits. The image has one phase, and `mean_free_path` may be
/// infinite.
GasTransport measure_gas_transport(Engine& engine, const Sampling& sampling, const Voxels& voxels,
                                   const Connectivity& connectivity, double mean_free_path,
                                   unsigned axes);

/// Before the chords are known, from the image's voxel faces.
double expected_gas_steps(const Sampling& sampling, const Voxels& voxels, const PoreCensus& census,
                          double mean_free_path, unsigned axes);

}  // namespace fluxwalk
