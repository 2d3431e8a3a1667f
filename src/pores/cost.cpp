#include "src/pores/cost.hpp"

#include <fmt/format.h>

#include "base/machine.hpp"
#include "kernels/porous/apparent.hpp"
#include "kernels/porous/hopping_tracers.hpp"
#include "kernels/porous/pore_gas.hpp"
#include "kernels/porous/porous.hpp"
#include "macro/mesh/grid.hpp"
#include "macro/voxel/voxel_solver.hpp"

namespace fluxwalk {
namespace {

/// Round figures, for a recent core and a large GPU.
constexpr double steps_per_second_of_core = 3e8;
constexpr double steps_per_second_of_gpu = 3e11;
constexpr double slowness_of_periodic_walk = 2;

constexpr double long_wait = 30;  // seconds

double hops_per_second(Engine& engine) {
  return engine.on_gpu() ? steps_per_second_of_gpu
                         : static_cast<double>(engine.pool().size()) * steps_per_second_of_core;
}

std::optional<std::string> foretell_long_flights(Engine& engine, PoreImage& image,
                                                 const PoreMethod& method,
                                                 const SteadyQuestion& question) {
  constexpr double flights_per_second_of_core = 5e6;

  if (engine.on_gpu()) return std::nullopt;
  const double seconds = expected_pore_steps(image, method, question) /
                         (flights_per_second_of_core * static_cast<double>(engine.pool().size()));
  if (seconds < long_wait) return std::nullopt;
  return fmt::format(
      "the molecules will take at least {} on this CPU; a GPU, a crop or a looser tolerance is "
      "quicker",
      format_duration(seconds));
}

}  // namespace

double expected_pore_steps(PoreImage& image, const PoreMethod& method,
                           const SteadyQuestion& question) {
  const Voxels& voxels = image.voxels();
  const PoreCensus& census = method.census(image);
  const unsigned open = census.percolating(set_of(question.axes));
  if (method.on_grid || open == 0) return 0;
  if (method.mean_free_path)
    return expected_gas_steps(question.sampling, voxels, census, *method.mean_free_path, open);
  if (method.periodic) {
    // By Bruggeman's law, the pores slow walkers by the root of the porosity.
    return expected_long_time_steps(HoppingTracers::scales_of(voxels), question.sampling, open) /
           std::sqrt(census.porosity());
  }
  double steps = 0;
  for (const std::size_t axis : question.axes)
    steps += expected_porous_steps(voxels.shape, census, axis, question.sampling);
  return steps;
}

std::optional<std::string> foretell_long_times(Engine& engine, const Sampling& sampling,
                                               const Voxels& voxels, double last_time) {
  const double seconds = expected_apparent_steps(sampling, voxels, last_time) *
                         slowness_of_periodic_walk / hops_per_second(engine);
  if (seconds < long_wait) return std::nullopt;
  return fmt::format(
      "the walkers will take about {} or more to reach the time {:g}, which is in the square of "
      "the voxel's unit of length, with a diffusivity of 1",
      format_duration(seconds), last_time);
}

bool solves_on_gpu(const Engine& engine, const Voxels& voxels, Tiling tiling) {
  constexpr std::size_t fewest_voxels = 32768;  // Below this, launches take longer than the host.
  constexpr double usable_share = 0.9;
  return engine.on_gpu() && voxels.count() >= fewest_voxels &&
         VoxelSolver::bytes_for(voxels.shape, tiling) <
             usable_share * static_cast<double>(engine.devices()[0]->free_bytes());
}

std::optional<std::string> advise_on_cost(Engine& engine, PoreImage& image,
                                          const PoreMethod& method, const SteadyQuestion& question,
                                          const std::string& how) {
  constexpr double voxels_per_second_of_core = 2e6;
  constexpr double voxels_per_second_of_gpu = 3e8;

  constexpr double slowness_with_layers = 6;
  constexpr double least_gain = 5;
  constexpr double least_wait = 1;  // seconds
  const Voxels& voxels = image.voxels();
  const auto count = static_cast<double>(voxels.count());
  if (method.mean_free_path) return foretell_long_flights(engine, image, method, question);
  if (method.on_grid || count > most_cells) return std::nullopt;
  const auto threads = static_cast<double>(engine.pool().size());
  const double slowness = question.follows_layers() ? slowness_with_layers
                          : method.periodic         ? slowness_of_periodic_walk
                                                    : 1;
  const double walking =
      expected_pore_steps(image, method, question) * slowness / hops_per_second(engine);
  if (walking < least_wait) return std::nullopt;
  const bool on_gpu = solves_on_gpu(engine, voxels, method.tiling());
  if (!on_gpu && VoxelSolver::bytes_for(voxels.shape, method.tiling()) > usable_memory())
    return std::nullopt;
  const auto solves =
      static_cast<double>(method.periodic ? voxels.dimensions() : question.axes.size());
  // A solve on the host is bound by its memory, and gains less from each further core.
  const double solving =
      solves * count /
      (on_gpu ? voxels_per_second_of_gpu : std::sqrt(threads) * voxels_per_second_of_core);
  if (walking < least_gain * solving) return std::nullopt;
  return fmt::format(
      "the walkers may take about {}; {} solves the same equations much sooner, and more precisely",
      format_duration(walking), how);
}

}  // namespace fluxwalk
