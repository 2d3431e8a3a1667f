#pragma once
// Builds what brick_view.hpp reads.

#include <vector>

#include "base/stop_token.hpp"
#include "kernels/porous/brick_view.hpp"
#include "kernels/porous/voxels.hpp"

namespace fluxwalk {

/// An image packed into bricks. Solid voxels surround it.
struct Bricks {
  Bricks(const Voxels& voxels, StopToken stop);

  BrickLayout layout{};
  std::vector<u32> words;
};

/// A walker in phase p tries a random link, and crosses it into phase q with the probability
/// h(p, q) / (`pace` `storage[p]`), where h is the harmonic mean of their diffusivities. Walkers
/// then spread as `storage` dc/dt = div(D grad c) says.
struct HopRates {
  /// With each phase's porosity as its storage, for walks whose time matters.
  static HopRates in_real_time(const Voxels& voxels);

  /// No steady result depends on the storage. This one lets each phase always accept its best link,
  /// so that no steps are spent on waiting in a slow phase.
  static HopRates for_steady_state(const Voxels& voxels);

  std::vector<double> storage;  ///< by phase, from the solid on
  double pace = 0;              ///< the least that keeps every probability within 1
  std::vector<u32> words{};
};

/// Thresholds for a uniform word, which choose among these weights.
template <std::size_t Count>
std::array<u32, Count - 1> thresholds_of(std::array<double, Count> weights);

}  // namespace fluxwalk
