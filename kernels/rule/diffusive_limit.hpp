#pragma once
// Tests of whether a burst is long enough that its walkers diffuse, as the flux law assumes.
// One doubling of the burst cannot tell: a plateau behind a barrier and a power law both look
// level.

#include "kernels/rule/ensemble.hpp"
#include "kernels/sampling.hpp"

namespace fluxwalk {

using AxisSet = std::array<bool, 3>;

/// One quantity, as each group has measured it in each window.
using WindowSeries = std::array<std::vector<double>, windows>;

Spread spread_of(std::span<const double> samples);

/// How far the last window may still be from the limit of long bursts. The changes from window to
/// window are taken to shrink by a constant factor, as they do under a power law. Under exponential
/// forgetting they shrink faster, so this is then too large. Changes below `rounding` are none.
double remaining_bias(const WindowSeries& series, double rounding);

// Each of the next three gives the reason why the walkers do not yet diffuse along these axes, or
// nothing. The reason is worded for bursts that cannot be made any longer.

/// From the shape of the displacements, the barriers of the cell, and the walkers' variables.
std::string obstacle_to_diffusion(const CompiledRule& rule, const Ensemble& ensemble,
                                  const AxisSet& axes);

/// When something has a `remaining_bias` that is too large.
std::string describe_unsettled(const Ensemble& ensemble, std::size_t axis);

/// Compares the rates of `ensemble` with those of a few walkers that were followed much longer.
std::string obstacle_at_long_times(const CompiledRule& rule, const Ensemble& ensemble,
                                   const Ensemble& scouts, const AxisSet& axes);

/// The time and the distance over which a walker remembers. The flux law holds on larger scales.
struct Memory {
  double time = 0;
  double length = 0;
};

/// `least_time` is a memory that only a gradient shows.
Memory memory_of(const CompiledRule& rule, const Ensemble& ensemble, std::size_t axis,
                 double least_time);

}  // namespace fluxwalk
