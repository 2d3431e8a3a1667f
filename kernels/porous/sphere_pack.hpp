#pragma once

#include "kernels/porous/voxels.hpp"

namespace fluxwalk {

/// Overlapping solid spheres (discs, on one page) at random places, which leave about `porosity`
/// open. The same seed gives the same image on every machine.
Voxels sphere_pack(const Shape& shape, double radius, double porosity, std::uint64_t seed);

/// The same with a porosity that runs straight from `first` to `last` along x.
Voxels graded_sphere_pack(const Shape& shape, double radius, double first, double last,
                          std::uint64_t seed);

}  // namespace fluxwalk
