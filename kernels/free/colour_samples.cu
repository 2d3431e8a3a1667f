#include "kernels/engine/data_parallel.cuh"
#include "kernels/free/colour_samples.hpp"

namespace fluxwalk {
FLUXWALK_FOR_EACH_ON_GPU(AddTransmissions);
FLUXWALK_FOR_EACH_ON_GPU(TransmissionsToDiffusivities);
}  // namespace fluxwalk
