#pragma once
// The steady tensor of an image that is tiled without end, per unit of total area.

#include "kernels/porous/connectivity.hpp"
#include "kernels/porous/long_time.hpp"

namespace fluxwalk {

/// The rows of `axes`, a set of bits. `measure(spanned)` gives them for the clusters that span
/// those axes, and is called once if they are all the same clusters. Sealed pores would only add
/// noise. A term with an axis that no cluster spans is exactly 0.
Tensor measure_by_clusters(const PoreCensus& census, unsigned axes, u32 replicas,
                           const std::function<Tensor(unsigned spanned)>& measure);

/// Of hopping walkers, relative to the open fluid.
Tensor measure_hopping_tensor(Engine& engine, const Sampling& sampling, const Voxels& voxels,
                              const Connectivity& connectivity, unsigned axes);

}  // namespace fluxwalk
