#pragma once
// The analog estimator of free walkers: an open box that sees the concentration, gradient and drift
// as they are, and reports the flux.

#include <limits>
#include <span>
#include <string>
#include <vector>

#include "kernels/engine/engine.hpp"
#include "kernels/sampling.hpp"

namespace fluxwalk {

struct AnalogRule {
  double step = 0;
  u32 count = 500;
  u32 ticks = 2000;
  double box = 0;  ///< its length; 0 for count / concentration, so that a walker is a particle
};

struct AnalogState {
  double concentration = 0;
  double gradient = 0;
  double diffusivity = 0;  ///< step^2 / (2 tick)
  double velocity = 0;
  double longest_box = std::numeric_limits<double>::infinity();
  u32 id = 0;  ///< with `replica`, chooses the random streams
  u32 replica = 0;
};

/// Why no box of at least one step fits the state, with the remedy; empty if one does.
std::string analog_obstacle(const AnalogRule& rule, const AnalogState& state);

/// The flux from one run of each state's box, in the engine's current round.
std::vector<double> run_analog(Engine& engine, const AnalogRule& rule,
                               std::span<const AnalogState> states);

/// The flux at each state, repeated until its diffusive part is within the tolerance.
std::vector<Estimate> estimate_analog(Engine& engine, const AnalogRule& rule,
                                      const Sampling& sampling,
                                      std::span<const AnalogState> states);

}  // namespace fluxwalk
