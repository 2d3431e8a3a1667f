// Compiles the kernels of a pore image's finite differences for the GPU.

#include "kernels/engine/data_parallel.cuh"
#include "macro/voxel/voxel_kernels.hpp"

namespace fluxwalk {

FLUXWALK_FOR_EACH_ON_GPU(WriteVoxelLinks);
FLUXWALK_FOR_EACH_ON_GPU(PoseVoxelProblem);
FLUXWALK_REDUCE_ON_GPU(SumDissipation);
FLUXWALK_FOR_EACH_ON_GPU(AddDeviation);

}  // namespace fluxwalk
