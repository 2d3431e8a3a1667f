// Compiles the kernels of frames for the GPU.

#include "kernels/engine/data_parallel.cuh"
#include "macro/error/frame_kernels.hpp"

namespace fluxwalk {
FLUXWALK_FOR_EACH_ON_GPU(GatherSolution<ConcentrationOfCell>);
FLUXWALK_FOR_EACH_ON_GPU(GatherSolution<FluxOfFace>);
FLUXWALK_REDUCE_ON_GPU(SumAmount);
}  // namespace fluxwalk
