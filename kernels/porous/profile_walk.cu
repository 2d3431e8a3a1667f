// Compiles the kernels of a depth profile for the GPU.

#include "kernels/engine/data_parallel.cuh"
#include "kernels/porous/profile_walk.hpp"

namespace fluxwalk {

FLUXWALK_FOR_EACH_ON_GPU(WalkThroughLayers);
FLUXWALK_FOR_EACH_ON_GPU(SumLayers);

}  // namespace fluxwalk
