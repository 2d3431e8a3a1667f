#include "src/pores/method.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/machine.hpp"
#include "kernels/porous/layer_walkers.hpp"
#include "kernels/porous/pore_gas.hpp"
#include "macro/mesh/grid.hpp"
#include "macro/voxel/voxel_solver.hpp"
#include "src/pores/cost.hpp"

namespace fluxwalk {
namespace {

/// A few more cycles cost little, and keep a rough estimate of the error from mattering.
constexpr double loosest_grid_tolerance = 1e-4;

/// A field's error is about the root of the flow's.
constexpr double loosest_field_tolerance = 1e-9;

/// With a mean chord of fewer voxels than this, smooth walls are uncertain by over 5%.
constexpr double least_resolved_chord = 6;

/// Likewise if the blur changes the pores' volume by more than this share, as it does in narrow
/// tubes.
constexpr double largest_volume_change = 0.025;

/// Turns what has been found in each layer into shares of the whole.
class LayerReader {
 public:
  LayerReader(PoreImage& image, std::size_t axis, std::size_t layer_axis)
      : voxels_(image.voxels()),
        is_across_(axis == layer_axis),
        means_(voxels_, image.connectivity(Tiling::mirrored), layer_axis, 1U << axis,
               image.stop()) {}

  [[nodiscard]] const LayerMeans& means() const { return means_; }

  [[nodiscard]] FlowByLayer read(LayerValues values, double tolerance,
                                 double whole_diffusivity) const {
    // Dead ends can make a layer's mean concentration fall more slowly than in open fluid. A fall
    // ten times slower than in the fastest phase is taken for noise.
    const double least_density = 0.1 * whole_diffusivity / std::ranges::max(voxels_.diffusivity);
    DepthShares shares = is_across_ ? shares_of_resistance(values, means_, tolerance, least_density)
                                    : shares_of_conductance(values, tolerance);
    return {std::move(values), std::move(shares)};
  }

 private:
  const Voxels& voxels_;
  bool is_across_;
  LayerMeans means_;
};

SteadyAnswer count_transmissions(Engine& engine, PoreImage& image, const SteadyQuestion& question) {
  const Sampling& sampling = question.sampling;
  std::vector<ImageAxis> image_axes;
  for (const std::size_t axis : question.axes) image_axes.push_back({image.space(), axis});
  const std::vector<PorousEstimate> estimates = PorousSampler(image_axes).measure(engine, sampling);
  SteadyAnswer answer;
  for (std::size_t i = 0; i < estimates.size(); ++i) {
    const std::size_t axis = question.axes[i];
    answer.tensor[axis][axis] = estimates[i];
    const std::optional<std::size_t>& layer_axis = question.layer_axes[axis];
    if (!layer_axis || !image.space()->census().percolates(axis)) continue;
    const LayerReader reader(image, axis, *layer_axis);
    WalkedLayers walked =
        walk_through_layers(engine, sampling, image.voxels(), image.connectivity(Tiling::mirrored),
                            image_axes[i], *layer_axis, reader.means());
    engine.count_unconverged(walked.converged ? 0 : 1);
    answer.tensor[axis][axis].converged &= walked.converged;
    answer.layers[axis] = reader.read(std::move(walked.values), sampling.tolerance,
                                      std::max(estimates[i].value, estimates[i].error));
    answer.layers[axis]->converged = walked.converged && walked.missed_share == 0;
    if (walked.missed_share > 0) {
      answer.caveats.push_back(fmt::format(
          "along {} the walkers have missed up to {:.0f}% of a layer's pores, which lie in or "
          "behind much slower phases. The profile gives those the concentration of the rest, which "
          "is not in its errors; the grid method misses none",
          axis_names[axis], 100 * walked.missed_share));
    }
  }
  return answer;
}

SteadyAnswer follow_tracers(Engine& engine, PoreImage& image, const PoreMethod& method,
                            const SteadyQuestion& question) {
  const Voxels& voxels = image.voxels();
  const Connectivity& connectivity = image.connectivity(method.tiling());
  SteadyAnswer answer;
  unsigned axes = set_of(question.axes);
  if (method.mean_free_path) {
    GasTransport gas = measure_gas_transport(engine, question.sampling, voxels, connectivity,
                                             *method.mean_free_path, axes);
    answer.tensor = std::move(gas.diffusivity_over_speed);
    answer.mean_chord = gas.mean_chord;
    axes &= ~gas.endless_axes;
    const double longest_edge =
        *std::max_element(voxels.edge.begin(), voxels.edge.begin() + voxels.dimensions());
    const double chord = gas.mean_chord.value / longest_edge;
    if (chord < least_resolved_chord || std::abs(gas.volume_change) > largest_volume_change) {
      answer.caveats.push_back(fmt::format(
          "the image hardly shows where its walls are: the mean chord is {:.2g} times a voxel's "
          "longest edge, and smoothing changes the pores' volume by {:+.1f}%. The result may be "
          "off by 5% or more, which is not in its error. Use a finer image",
          chord, 100 * gas.volume_change));
    }
  } else {
    answer.tensor = measure_hopping_tensor(engine, question.sampling, voxels, connectivity, axes);
  }
  for (const u32 axis : Members{axes})
    engine.count_unconverged(answer.tensor[axis][axis].converged ? 0 : 1);
  return answer;
}

SteadyAnswer solve_on_grid(Engine& engine, PoreImage& image, const PoreMethod& method,
                           const SteadyQuestion& question) {
  const Voxels& voxels = image.voxels();
  const Connectivity& connectivity = image.connectivity(method.tiling());
  const Members wanted{set_of(question.axes)};
  // A row of the tensor needs the solutions along all the axes.
  const Members solved{connectivity.census.percolating(method.periodic ? all_axes : wanted.bits)};
  const bool needs_fields = question.take_field || question.follows_layers();
  const double tolerance = std::min(
      question.sampling.tolerance, needs_fields ? loosest_field_tolerance : loosest_grid_tolerance);

  SteadyAnswer answer;
  for (const u32 axis : wanted) {
    answer.tensor[axis][axis].replicas.resize(question.sampling.replicas);
    if (question.take_field && !solved.has(axis))
      question.take_field({voxels, connectivity, axis, {}});
  }
  if ((solved & wanted).empty()) return answer;
  const bool on_gpu = solves_on_gpu(engine, voxels, method.tiling());
  if (!on_gpu) {
    require_memory(VoxelSolver::bytes_for(voxels.shape, method.tiling()),
                   "a solve of this image on the grid", "crop it, or use walkers");
  }
  const Executor executor = on_gpu ? engine.gpu_executor() : engine.host_executor();
  VoxelSolver solver(executor, voxels, connectivity, solved.bits);
  double done = 0;
  for (const u32 axis : solved) {
    const Estimate own = solver.solve(axis, tolerance);
    if (!own.converged) {
      throw RunError(fmt::format(
          "the multigrid has not converged along {} in {} cycles, and stands at {:.3g} ± {:.1g}; "
          "lessen the contrast between the phases, or use walkers",
          axis_names[axis], solver.iterations(), own.value, own.error));
    }
    answer.tensor[axis][axis] = {own, std::vector(question.sampling.replicas, own.value)};
    engine.measured_fraction = ++done / solved.count();
    if (!needs_fields || !wanted.has(axis)) continue;
    const VoxelField field = solver.field();
    if (question.take_field) question.take_field(field);
    if (const std::optional<std::size_t>& layer_axis = question.layer_axes[axis]) {
      answer.layers[axis] =
          LayerReader(image, axis, *layer_axis)
              .read({*layer_axis == axis ? field.mean_concentrations()
                                         : field.flows_within_layers(*layer_axis)},
                    0, own.value);
    }
  }
  for (const u32 a : method.periodic ? solved : Members{}) {
    for (const u32 b : solved) {
      if (a < b) answer.tensor[a][b] = answer.tensor[b][a] = {solver.cross_term(a, b)};
    }
  }
  answer.cycles = solver.iterations();
  return answer;
}

}  // namespace

unsigned set_of(std::span<const std::size_t> axes) {
  unsigned set = 0;
  for (const std::size_t axis : axes) set |= 1U << axis;
  return set;
}

void require_fit(const PoreMethod& method, const Voxels& voxels) {
  if (method.on_grid && static_cast<double>(voxels.count()) > most_cells)
    throw InputError(fmt::format(
        "the grid method takes up to {:g} voxels; crop the image, or use walkers", most_cells));
  if (method.on_grid && method.mean_free_path)
    throw InputError("no finite differences describe molecules in flight");
  if (method.mean_free_path &&
      (!voxels.has_one_phase() || voxels.diffusivity_of(1) != 1 || voxels.porosity_of(1) != 1))
    throw InputError(
        "molecules fly only in open pores, so every phase must have a diffusivity and a porosity "
        "of 1");
}

SteadyAnswer measure_steady(Engine& engine, PoreImage& image, const PoreMethod& method,
                            const SteadyQuestion& question) {
  if (method.on_grid) return solve_on_grid(engine, image, method, question);
  if (method.counts_transmissions()) return count_transmissions(engine, image, question);
  return follow_tracers(engine, image, method, question);
}

std::string describe_endless_flights(unsigned axes) {
  std::vector<std::string_view> names;
  for (const u32 axis : Members{axes}) names.push_back(axis_names[axis]);
  return fmt::format(
      "along {} molecules can fly without end within a plane of the image, as in a slit, so pure "
      "Knudsen flow has no finite diffusivity; give a mean free path, or crop the open layer away",
      fmt::join(names, " and "));
}

}  // namespace fluxwalk
