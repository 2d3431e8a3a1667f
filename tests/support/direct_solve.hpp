#pragma once

#include "kernels/porous/voxels.hpp"

namespace fluxwalk {

/// The relative diffusivity along `axis` by finite differences, sharing no code with the walkers.
double solve_directly(const Voxels& voxels, std::size_t axis);

}  // namespace fluxwalk
