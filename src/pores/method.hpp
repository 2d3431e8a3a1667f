#pragma once
// The ways to measure a pore image, behind one question and one answer. `tortuosity`, `flux` and
// `run` all come through here.

#include <functional>
#include <optional>

#include "kernels/porous/long_time.hpp"
#include "kernels/porous/pore_image.hpp"
#include "macro/voxel/voxel_field.hpp"

namespace fluxwalk {

struct PoreMethod {
  bool on_grid = false;  ///< by multigrid, and not by walkers
  bool periodic = false;
  /// Of molecules in flight, which then take the place of hopping walkers. It may be infinite.
  std::optional<double> mean_free_path{};

  [[nodiscard]] Tiling tiling() const { return periodic ? Tiling::periodic : Tiling::mirrored; }

  /// Whether walkers hop from one reservoir to the other.
  [[nodiscard]] bool counts_transmissions() const {
    return !on_grid && !periodic && !mean_free_path;
  }

  /// From what this method derives from the image anyway.
  [[nodiscard]] const PoreCensus& census(PoreImage& image) const {
    return counts_transmissions() ? image.space()->census() : image.connectivity(tiling()).census;
  }
};

/// Throws an `InputError` if the method cannot take this image.
void require_fit(const PoreMethod& method, const Voxels& voxels);

/// With bit a for axis a.
unsigned set_of(std::span<const std::size_t> axes);

struct SteadyQuestion {
  std::vector<std::size_t> axes;  ///< of the image
  Sampling sampling;
  /// For each axis of the image: the one across whose layers its flow is followed, if any. The
  /// image must then lie between reservoirs.
  std::array<std::optional<std::size_t>, 3> layer_axes{};
  std::function<void(const VoxelField&)> take_field{};  ///< for each axis, on the grid

  [[nodiscard]] bool follows_layers() const {
    return std::ranges::any_of(layer_axes, [](const auto& one) { return one.has_value(); });
  }
};

/// The flow along one axis, layer by layer.
struct FlowByLayer {
  LayerValues values;  ///< mean concentrations across the layers, and flows along them
  DepthShares shares;
  bool converged = true;
};

struct SteadyAnswer {
  /// Per total area. It is relative to the open fluid, or for molecules a diffusivity over their
  /// speed. Between reservoirs only the diagonal is known. Where it has no finite value it is NaN.
  Tensor tensor{};
  Estimate mean_chord{};                               ///< for molecules
  std::array<std::optional<FlowByLayer>, 3> layers{};  ///< by axis, if it percolates
  u32 cycles = 0;                                      ///< of the multigrid
  std::vector<std::string> caveats{};
};

/// Counts its steps, and the estimates that have reached `max_steps`, in the engine. Throws a
/// `RunError` if the multigrid does not converge.
SteadyAnswer measure_steady(Engine& engine, PoreImage& image, const PoreMethod& method,
                            const SteadyQuestion& question);

/// Why a gas has no finite diffusivity along these axes.
std::string describe_endless_flights(unsigned axes);

}  // namespace fluxwalk
