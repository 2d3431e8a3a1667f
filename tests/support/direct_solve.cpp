#include "tests/support/direct_solve.hpp"

#include <Eigen/SparseCholesky>

namespace fluxwalk {

double solve_directly(const Voxels& voxels, std::size_t axis) {
  const Shape& shape = voxels.shape;
  const Shape stride{1, shape[0], shape[0] * shape[1]};
  const auto count = static_cast<int>(voxels.phase.size());
  const auto diffusivity = [&](std::size_t i) {
    return voxels.phase[i] > 0 ? voxels.diffusivity[voxels.phase[i] - 1U] : 0;
  };
  std::vector<Eigen::Triplet<double>> entries;
  Eigen::VectorXd inlet = Eigen::VectorXd::Zero(count);
  for (std::size_t i = 0; i < voxels.phase.size(); ++i) {
    const auto row = static_cast<int>(i);
    entries.emplace_back(row, row, 1e-13);  // for sealed pores
    for (std::size_t along = 0; along < 3 && diffusivity(i) > 0; ++along) {
      const double per_area = 1 / (voxels.edge[along] * voxels.edge[along]);
      const std::size_t place = i / stride[along] % shape[along];
      const bool last = place + 1 == shape[along];
      if (along == axis && place == 0)
        entries.emplace_back(row, row, inlet[row] = 2 * diffusivity(i) * per_area);
      if (along == axis && last) entries.emplace_back(row, row, 2 * diffusivity(i) * per_area);
      if (last || diffusivity(i + stride[along]) == 0) continue;
      const auto next = static_cast<int>(i + stride[along]);
      const double link = 2 * per_area / (1 / diffusivity(i) + 1 / diffusivity(i + stride[along]));
      entries.insert(entries.end(), {{row, row, link}, {next, next, link}, {next, row, -link}});
    }
  }
  Eigen::SparseMatrix<double> matrix(count, count);
  matrix.setFromTriplets(entries.begin(), entries.end());
  const Eigen::VectorXd field =
      Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>>(matrix).solve(inlet);
  const double length = static_cast<double>(shape[axis]) * voxels.edge[axis];
  return (inlet.sum() - inlet.dot(field)) * length * length / count;
}

}  // namespace fluxwalk
