#pragma once
// How far molecules fly between the walls of an image, when they meet no other molecule.

#include "kernels/porous/molecules.hpp"

namespace fluxwalk {

struct Chords {
  /// In units of a voxel's edge along x. It is 4 times the pores' volume over their surface, and
  /// infinite without a wall.
  Estimate mean;

  /// The axes along which a whole plane of directions is free of walls, as in a slit. The share of
  /// flights longer than l then falls as 1 / l, and not as 1 / l^2 or faster. The diffusivity sums
  /// that share over l, and so has no finite value unless molecules also meet one another.
  unsigned endless_axes = 0;

  /// Otherwise that share is at most this over l^2, among the longest flights. So walks of length T
  /// miss at most this over T of the diffusivity per pore area.
  double tail = 0;
};

/// In all the pores, sealed ones too, of which there must be some.
Chords measure_chords(Engine& engine, const Sampling& sampling, const Voxels& voxels,
                      const SmoothWalls& walls, double mean_free_path);

}  // namespace fluxwalk
