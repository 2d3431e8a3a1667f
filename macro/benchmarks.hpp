#pragma once
// Times the grid's kernels and its linear solver, on a cube with slow inclusions.

#include <string>
#include <vector>

#include "kernels/engine/executor.hpp"

namespace fluxwalk {

/// Bytes count each array that a kernel must read or write, once.
struct KernelBandwidth {
  std::string name;
  double bytes_per_second;
  double copy_bytes_per_second;  ///< of a plain copy, read and written
};

/// On a cube of `side` cells along each axis. Each measurement lasts about `seconds`.
std::vector<KernelBandwidth> benchmark_stencils(const Executor& executor, u32 side, double seconds);

struct SolveTiming {
  double seconds;  ///< with the planning of the hierarchy
  u32 iterations;
  double inflow;  ///< which another solver of the same equations can be held to
};

/// One solve from zero, to an error of 1e-10.
SolveTiming benchmark_solve(const Executor& executor, u32 side);

}  // namespace fluxwalk
