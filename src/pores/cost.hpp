#pragma once
// What each way to measure a pore image is likely to cost.

#include "src/pores/method.hpp"

namespace fluxwalk {

/// For these axes of the image together; 0 on the grid.
double expected_pore_steps(PoreImage& image, const PoreMethod& method,
                           const SteadyQuestion& question);

/// A note if the apparent diffusivity at this time will take long.
std::optional<std::string> foretell_long_times(Engine& engine, const Sampling& sampling,
                                               const Voxels& voxels, double last_time);

/// Whether the grid method is worth a GPU, and fits into it. The numbers are the same either way.
bool solves_on_gpu(const Engine& engine, const Voxels& voxels, Tiling tiling);

/// A note if the grid method would give hopping walkers' answer much sooner, or if molecules will
/// take long. `how` says how the user asks for the grid.
std::optional<std::string> advise_on_cost(Engine& engine, PoreImage& image,
                                          const PoreMethod& method, const SteadyQuestion& question,
                                          const std::string& how);

}  // namespace fluxwalk
