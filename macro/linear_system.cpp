#include "macro/linear_system.hpp"

#include <Eigen/IterativeLinearSolvers>
#include <Eigen/SparseCore>
#include <algorithm>
#include <numeric>

#include "base/interrupt.hpp"

namespace fluxwalk {
namespace {

using Matrix = Eigen::SparseMatrix<double, Eigen::RowMajor>;

/// Modified incomplete LU without fill, as an Eigen preconditioner. For this stencil only the
/// pivots differ from the matrix. In one dimension the factors are exact.
class ModifiedLu {
 public:
  void factor(const Pattern& pattern, const double* entries) {
    // The share of the dropped fill that goes to the pivot. All of it would keep the column sums,
    // and leave a closed domain nearly singular.
    constexpr double relaxation = 0.97;
    start_ = pattern.row_start.data();
    column_ = pattern.column.data();
    diagonal_ = pattern.diagonal.data();
    entries_ = entries;
    const int* mirror = pattern.mirror.data();
    const auto rows = static_cast<int>(pattern.diagonal.size());
    inverse_pivot_.resize(rows);
    Eigen::VectorXd below(rows);  // the sum of a column's entries under the diagonal
    for (int row = 0; row < rows; ++row) {
      double pivot = entries[diagonal_[row]];
      for (int entry = start_[row]; entry < diagonal_[row]; ++entry) {
        const int earlier = column_[entry];
        pivot -= entries[mirror[entry]] * inverse_pivot_[earlier] *
                 (entries[entry] + relaxation * (below[earlier] - entries[entry]));
      }
      inverse_pivot_[row] = 1 / std::max(pivot, 1e-15 * entries[diagonal_[row]]);
      below[row] = 0;
      for (int entry = diagonal_[row] + 1; entry < start_[row + 1]; ++entry) {
        below[row] += entries[mirror[entry]];
      }
    }
  }

  template <class Any>
  void compute(const Any& /*matrix*/) {}
  static Eigen::ComputationInfo info() { return Eigen::Success; }

  [[nodiscard]] const Eigen::VectorXd& solve(const Eigen::VectorXd& right) const {
    check_interrupt();
    const auto rows = static_cast<int>(right.size());
    result_.resize(rows);
    for (int row = 0; row < rows; ++row) {
      double sum = right[row];
      for (int entry = start_[row]; entry < diagonal_[row]; ++entry) {
        sum -= entries_[entry] * result_[column_[entry]];
      }
      result_[row] = sum * inverse_pivot_[row];
    }
    for (int row = rows - 1; row >= 0; --row) {
      double sum = 0;
      for (int entry = start_[row + 1] - 1; entry > diagonal_[row]; --entry) {
        sum += entries_[entry] * result_[column_[entry]];
      }
      result_[row] -= sum * inverse_pivot_[row];
    }
    return result_;
  }

 private:
  const int* start_ = nullptr;
  const int* column_ = nullptr;
  const int* diagonal_ = nullptr;
  const double* entries_ = nullptr;
  Eigen::VectorXd inverse_pivot_;
  mutable Eigen::VectorXd result_;
};

}  // namespace

Pattern::Pattern(const Mesh& mesh) : row_start(mesh.cells + 1), diagonal(mesh.cells) {
  const auto inner = std::span(mesh.links).first(mesh.inner_links);
  const std::size_t width = 2 * mesh.grid.dimensions + 1;
  // Each row starts as `width` copies of its diagonal, some of which neighbours replace.
  column.resize(width * mesh.cells);
  std::vector<std::uint8_t> used(mesh.cells);
  for (std::size_t i = 0; i < column.size(); ++i) column[i] = static_cast<int>(i / width);
  for (const Link& link : inner) {
    column[link.low * width + used[link.low]++] = static_cast<int>(link.high);
    column[link.high * width + used[link.high]++] = static_cast<int>(link.low);
  }
  int* end = column.data();
  for (std::size_t row = 0; row < mesh.cells; ++row) {
    int* first = &column[row * width];
    std::sort(first, first + width);
    const int* last = std::unique(first, first + width);
    while (first != last) *end++ = *first++;
    row_start[row + 1] = static_cast<int>(end - column.data());
  }
  column.resize(static_cast<std::size_t>(row_start.back()));

  const auto find = [&](std::size_t row, std::size_t other) {
    return static_cast<int>(std::find(column.begin() + row_start[row], column.end(), other) -
                            column.begin());
  };
  mirror.reserve(column.size());
  for (std::size_t row = 0; row < mesh.cells; ++row) {
    diagonal[row] = find(row, row);
    while (std::ssize(mirror) < row_start[row + 1]) {
      mirror.push_back(find(static_cast<std::size_t>(column[mirror.size()]), row));
    }
  }
  of_link.reserve(inner.size());
  for (const Link& link : inner) of_link.push_back(find(link.low, link.high));
}

std::size_t solve_linear(const Pattern& pattern, std::span<const double> entries,
                         std::span<double> right) {
  const Eigen::Index rows = std::ssize(right);
  const Eigen::Map<const Matrix> matrix(rows, rows, std::ssize(entries), pattern.row_start.data(),
                                        pattern.column.data(), entries.data());
  Eigen::Map<Eigen::VectorXd> vector(right.data(), rows);
  // Scaled, so that squares neither overflow nor vanish in any units.
  const double scale = vector.lpNorm<Eigen::Infinity>();
  if (scale == 0) return 0;
  const Eigen::VectorXd scaled = vector / scale;

  Eigen::BiCGSTAB<Matrix, ModifiedLu> solver(matrix);
  solver.preconditioner().factor(pattern, entries.data());
  solver.setTolerance(1e-10).setMaxIterations(1000);
  vector = solver.solve(scaled);
  vector *= scale;
  return static_cast<std::size_t>(solver.iterations());
}

}  // namespace fluxwalk
