#include "macro/voxel/voxel_solver.hpp"

#include "macro/mesh/grid.hpp"

namespace fluxwalk {

double VoxelSolver::bytes_for(const Shape& shape, Tiling tiling) {
  // The matrix and the vectors take 85 bytes for each voxel. The hierarchy and its planning take up
  // to 215 more, if every voxel conducts.
  const double per_voxel = tiling == Tiling::periodic ? 316 : 300;
  return per_voxel * static_cast<double>(shape[0]) * static_cast<double>(shape[1]) *
         static_cast<double>(shape[2]);
}

VoxelSolver::VoxelSolver(const Executor& executor, const Voxels& voxels,
                         const Connectivity& connectivity, unsigned axes)
    : executor_(executor),
      voxels_(voxels),
      connectivity_(connectivity),
      axes_(connectivity.census.percolating(axes)),
      phase_(executor, voxels.phase),
      level_(executor, voxels.level),
      marks_(executor, connectivity.marks),
      diffusivities_(executor, diffusivities_by_phase(voxels)),
      links_(executor, 1, voxels.dimensions() * voxels.count()),
      excess_(executor, 1, voxels.count()),
      residual_(executor, 1, voxels.count()),
      solver_(executor, hierarchy_, 1) {
  expect(static_cast<double>(voxels.count()) <= most_cells,
         "the voxels can be numbered in 32 bits");
  network_ = {stencil_of(voxels, connectivity.tiling),
              phase_.data(),
              level_.data(),
              marks_.data(),
              diffusivities_.data(),
              voxels.link_weights(),
              0};
  matrix_ = {{1, true, links_.rows(), links_.rows(), excess_.rows(), {}}, network_.stencil};
}

/// The hierarchy follows the strong links. Where those are all alike, one that is planned without
/// the reservoirs serves every axis. Otherwise it must know them, or it might tie a fast island to
/// a fast voxel that a reservoir holds.
void VoxelSolver::pose(u32 axis) {
  constexpr double most_contrast_for_one_plan = 16;
  const bool periodic = network_.stencil.periodic[0];
  // Between reservoirs, a cluster that touches neither would have no level.
  const unsigned spanned =
      periodic || connectivity_.census.spans_together(axes_) ? axes_ : 1U << axis;
  const bool is_new = std::exchange(network_.spanned, spanned) != spanned;
  const bool is_mild = contrast() <= most_contrast_for_one_plan;
  const bool needs_hierarchy = LinearSolver::needs_hierarchy(matrix_);
  if (is_new)
    executor_.for_each(one_member, voxels_.count(),
                       WriteVoxelLinks{network_, links_[0], excess_[0]});
  if (needs_hierarchy && is_mild && is_new) hierarchy_.plan(executor_, matrix_);
  executor_.for_each(one_member, voxels_.count(),
                     PoseVoxelProblem{network_, axis, nullptr, excess_[0], residual_[0]});
  if (needs_hierarchy && !is_mild && (is_new || !periodic)) hierarchy_.plan(executor_, matrix_);
}

double VoxelSolver::dissipation(u32 a, const double* first, u32 b, const double* second) const {
  return executor_
      .reduce(one_member, voxels_.count(), SumDissipation{network_, {a, b}, {first, second}})[0]
      .sum;
}

double VoxelSolver::per_dissipation(u32 a, u32 b) const {
  const std::array<double, 3>& edge = voxels_.edge;
  return edge[a] / edge[0] * (edge[b] / edge[0]) / static_cast<double>(voxels_.count());
}

/// Between the strongest link that there may be and the weakest.
double VoxelSolver::contrast() const {
  const auto [slowest, fastest] = std::ranges::minmax(voxels_.diffusivity);
  const auto [weakest, strongest] =
      std::ranges::minmax(std::span(network_.link_weights).first(voxels_.dimensions()));
  return fastest / slowest * strongest / weakest;
}

Estimate VoxelSolver::solve(u32 axis, double tolerance) {
  // A solve follows the dissipation by subtraction. Where it falls by many powers of ten, as across
  // a very slow layer, the digits run out, and the solve begins again from what it has found.
  constexpr int most_beginnings = 6;
  // The sum itself is good to about this share.
  constexpr double rounding = 1e-14;
  expect((axes_ >> axis & 1) != 0, "the axis was announced, and percolates");
  pose(axis);
  last_axis_ = axis;
  RowArray& deviation = deviations_[place_of(axis)];
  deviation.resize(executor_, 1, voxels_.count());

  Estimate sum{dissipation(axis, nullptr, axis, nullptr), 0, false};
  for (int beginning = 0; beginning < most_beginnings && !sum.converged; ++beginning) {
    const bool is_first = beginning == 0;
    if (!is_first) {
      executor_.for_each(one_member, voxels_.count(),
                         PoseVoxelProblem{network_, axis, deviation[0], excess_[0], residual_[0]});
      correction_.resize(executor_, 1, voxels_.count());
    }
    ByMember<LinearGoal> goals;
    goals[0].relative = tolerance;
    goals[0].energy = sum.value;
    goals[0].caution = std::sqrt(contrast());
    const LinearReport report =
        solver_.solve(matrix_, one_member, residual_.rows(),
                      (is_first ? deviation : correction_).rows(), goals)[0];
    if (!is_first)
      executor_.for_each(one_member, voxels_.count(), AddDeviation{correction_[0], deviation[0]});
    iterations_ += report.iterations;
    sum.value = dissipation(axis, deviation[0], axis, deviation[0]);
    sum.error = std::clamp(report.error, rounding * sum.value, sum.value);
    sum.converged = report.converged && sum.error <= std::max(tolerance, rounding) * sum.value;
  }
  const double factor = per_dissipation(axis, axis);
  return solved_[axis] = {factor * sum.value, factor * sum.error, sum.converged};
}

Estimate VoxelSolver::cross_term(u32 a, u32 b) const {
  expect(network_.stencil.periodic[0], "only a periodic image has cross terms");
  // Its error is the product of two solutions' errors, which Cauchy and Schwarz bound.
  return {per_dissipation(a, b) * dissipation(a, deviations_[a][0], b, deviations_[b][0]),
          std::sqrt(solved_[a].error * solved_[b].error),
          solved_[a].converged && solved_[b].converged};
}

VoxelField VoxelSolver::field() const {
  return {voxels_, connectivity_, last_axis_,
          executor_.download(deviations_[place_of(last_axis_)][0], voxels_.count())};
}

}  // namespace fluxwalk
