#pragma once
// The steady diffusion tensor of tracers, from how fast their mean square displacement M grows.
//
// At long times M(t) = 2 D t + a constant, so D is estimated by the slope
//
//   s(T) = (M(2 T) - M(T)) / (2 T),
//
// with M averaged over all the origins along each walk. Two conditions set the window T.
//
// The walkers must have spread across the image: 2 s T >= L^2 / 4 along each axis. Before that, a
// wall that they have not met yet makes a false plateau. After it, the image's slowest mode has
// decayed by e^-1.2 or more, and shows in the second condition.
//
// What is left of the approach must be small. It falls as 1 / T in a straight tube or a random
// plane, and faster otherwise. So b = |s(T / 4) - s(T)| / 3 bounds it. The window doubles while b
// is large, and the error that is reported is that of sampling and b together.

#include "kernels/porous/tracers.hpp"
#include "kernels/sampling.hpp"

namespace fluxwalk {

/// By row, and then by column.
using Tensor = std::array<std::array<PorousEstimate, 3>, 3>;

/// Multiplies the value, the error and the replicas.
PorousEstimate scaled(PorousEstimate estimate, double factor);
Tensor scaled(Tensor tensor, double factor);

/// Adds an error that all the replicas share. A run takes its errors from their spread, so they are
/// moved apart until they show it.
PorousEstimate with_shared_error(PorousEstimate estimate, double error);

/// For tracers whose rare events would go unseen in shorter walks, or in fewer.
struct LeastSampling {
  double window = 0;
  double walkers = 0;
};

/// In the tracers' own units. The diagonal terms of `axes`, a set of bits, meet the tolerance.
/// Tracers must be able to go on without end along each of those.
Tensor measure_long_time_tensor(Engine& engine, const Sampling& sampling, Tracers& tracers,
                                unsigned axes, const LeastSampling& least = {});

/// The steps that this takes if the walkers are as fast as their first guess.
double expected_long_time_steps(const Tracers::Scales& scales, const Sampling& sampling,
                                unsigned axes);

}  // namespace fluxwalk
