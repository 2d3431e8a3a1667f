#pragma once

#include <span>
#include <vector>

#include "macro/mesh.hpp"

namespace fluxwalk {

/// Where the entries of a mesh's matrix lie, by compressed rows. All solutions share it.
struct Pattern {
  explicit Pattern(const Mesh& mesh);

  std::vector<int> row_start;
  std::vector<int> column;
  std::vector<int> diagonal;  ///< the entry of each row
  std::vector<int> mirror;    ///< of entry (i, j), the entry (j, i)
  std::vector<int> of_link;   ///< the entry (low, high) of each link between cells
};

/// Solves `entries` x = `right` in place, for an M-matrix, and returns the iterations taken. The
/// caller judges the answer by its own residual.
std::size_t solve_linear(const Pattern& pattern, std::span<const double> entries,
                         std::span<double> right);

}  // namespace fluxwalk
