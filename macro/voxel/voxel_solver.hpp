#pragma once
// Solves the finite differences of a pore image, with the multigrid that solves a run's grid.

#include "kernels/sampling.hpp"
#include "macro/linear/linear_solver.hpp"
#include "macro/voxel/voxel_field.hpp"

namespace fluxwalk {

class VoxelSolver {
 public:
  /// In the executor's memory.
  static double bytes_for(const Shape& shape, Tiling tiling);

  /// A mirrored image has reservoirs and walls. `axes`, a set of bits, are those that will be
  /// solved. The image and its connectivity must outlive the solver.
  VoxelSolver(const Executor& executor, const Voxels& voxels, const Connectivity& connectivity,
              unsigned axes);

  /// The relative diffusivity along an axis that percolates. Its error is an estimate of how much
  /// too high it still is, which is brought within `tolerance` of the value.
  Estimate solve(u32 axis, double tolerance);

  /// A term of a periodic image's tensor, once both its axes have been solved.
  [[nodiscard]] Estimate cross_term(u32 a, u32 b) const;

  /// Of the axis that was solved last.
  [[nodiscard]] VoxelField field() const;

  /// The multigrid cycles so far.
  [[nodiscard]] u32 iterations() const { return iterations_; }

 private:
  /// Makes the matrix, its hierarchy and the right side, for a deviation of 0.
  void pose(u32 axis);
  [[nodiscard]] double contrast() const;
  [[nodiscard]] double dissipation(u32 a, const double* first, u32 b, const double* second) const;
  /// The relative diffusivity over that sum.
  [[nodiscard]] double per_dissipation(u32 a, u32 b) const;
  /// Without periodic sides, no solution is needed once the next has begun.
  [[nodiscard]] std::size_t place_of(u32 axis) const {
    return network_.stencil.periodic[0] ? axis : 0;
  }

  const Executor& executor_;
  const Voxels& voxels_;
  const Connectivity& connectivity_;
  unsigned axes_;

  Array<u8> phase_;
  Array<u16> level_;
  Array<u8> marks_;
  Array<double> diffusivities_;
  VoxelNetwork network_{};

  RowArray links_;
  RowArray excess_;
  RowArray residual_;
  RowArray correction_;
  std::array<RowArray, 3> deviations_;
  std::array<Estimate, 3> solved_{};
  StencilMatrix matrix_;
  Hierarchy hierarchy_;
  LinearSolver solver_;
  u32 last_axis_ = 0;
  u32 iterations_ = 0;
};

}  // namespace fluxwalk
