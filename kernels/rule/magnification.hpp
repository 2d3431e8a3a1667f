#pragma once
// Judges from trial twins whether a gradient is magnified as much as it may be. More gives less
// noise, but the response must stay proportional to the gradient.

#include "kernels/rule/diffusive_limit.hpp"

namespace fluxwalk {

/// The copies of a trial: tilted both ways, plain, and tilted both ways by a quarter as much.
inline constexpr std::array trial_tilts{1.0, -1.0, 0.0, 0.25, -0.25};
inline constexpr u32 groups_of_trial = 128;

/// The relative change in the variance that a tilt may cause. The response is then off by less than
/// that, and after the extrapolation by less than a quarter of its square.
double gentle_change(double tolerance);

/// The bursts in each group that a trial needs to see such a change.
double bursts_of_trial(double tolerance);

/// How strongly the tilt disturbs the walkers along these axes, where 1 is as much as it should.
double disturbance(const Ensemble& trial, const AxisSet& axes, double tolerance);

/// Whether the rule itself has stopped responding to more tilt, as tanh and sign do. If its whole
/// effect is weak, neither the variance nor the drift would show that.
bool saturates(const Ensemble& trial, const AxisSet& axes);

}  // namespace fluxwalk
