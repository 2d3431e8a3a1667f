#pragma once
// Walkers that start evenly in the pores of an endless image, and are followed as they spread. The
// image is mirrored or periodic, and displacements are unfolded.

#include <span>

#include "base/range.hpp"
#include "kernels/engine/engine.hpp"

namespace fluxwalk {

/// In units of a voxel's edge along x.
using Displacement = std::array<float, 3>;

/// About what a large GPU holds at once.
inline constexpr std::size_t most_tracers = 131072;

/// The host's work on walkers is shared out, and summed, in groups of this size.
inline constexpr std::size_t tracers_per_task = 1024;

/// A stretch of walking, in legs of equal time.
struct Legs {
  static constexpr u32 most = 16;

  double time;  ///< of each
  u32 count = 1;
  Range progress{0, 0};  ///< the engine's `measured_fraction`, before and after
};

class Tracers {
 public:
  /// What an estimator needs to plan its walks, in the walkers' own unit of time.
  struct Scales {
    std::array<double, 3> image_length{};
    double open_diffusivity = 0;  ///< a first guess, which may well be too high
    double shortest_time = 0;     ///< Every walk lasts a multiple of this.
    double steps_per_time = 0;
  };

  Tracers() = default;
  Tracers(const Tracers&) = delete;
  Tracers& operator=(const Tracers&) = delete;
  virtual ~Tracers() = default;

  [[nodiscard]] virtual Scales scales() const = 0;

  /// Replaces the walkers by so many new ones, in equilibrium.
  virtual void release(Engine& engine, std::size_t count) = 0;

  /// Lets each walker go on, and writes how far it moves: by walker, and then by leg.
  virtual void advance(Engine& engine, const Legs& legs, std::span<Displacement> moved) = 0;
};

}  // namespace fluxwalk
