#pragma once
// What walkers between two reservoirs show of each layer of an image.

#include "kernels/porous/layers.hpp"
#include "kernels/porous/porous.hpp"

namespace fluxwalk {

struct WalkedLayers {
  LayerValues values;
  bool converged;
  /// The largest share of a layer's pores that walkers have surely missed, or 0. Those pores lie in
  /// or behind much slower phases, and are given the mean concentration of the rest.
  double missed_share = 0;
};

/// Walkers cross the image along `image_axis`, which percolates. If that is `layer_axis`, the
/// values are the layers' mean concentrations between reservoirs at 1 and 0, each to the tolerance.
/// They are weighted by porosity, over the clusters that span the axis, whose means are given.
/// Otherwise the values are proportional to the flows along the layers.
WalkedLayers walk_through_layers(Engine& engine, const Sampling& sampling, const Voxels& voxels,
                                 const Connectivity& connectivity, const ImageAxis& image_axis,
                                 std::size_t layer_axis, const LayerMeans& means);

}  // namespace fluxwalk
