#pragma once
// Exact solves on the host, in Eigen's blocks of one row and column for each species.
//
// Both eliminate one node after another, and hand its links and its excess on to the nodes that
// remain. A pivot is then the sum of a node's excess and links, as in the algorithm of Grassmann,
// Taksar and Heyman. For one species nothing is ever subtracted, so no contrast costs a digit.

#include "macro/linear/matrix.hpp"

namespace fluxwalk {

/// Whether at most one axis has more than one node, which makes the matrix banded.
bool is_chain(const Stencil& stencil);

/// Solves one member of a chain, which may be a ring. The matrix and the vectors are on the host.
void solve_chain(const StencilMatrix& matrix, u32 member, const double* right, double* solution);

/// Solves one block, stored row after row. An unknown whose diagonal entry is zero gets zero.
void solve_block(u32 species, const double* block, const double* right, double* solution);

/// Inverts a small dense network, whose unknowns are by node and then by species. Column j of
/// `network` holds the links out of unknown j to all the others, and below them its column of its
/// node's excess block. Both matrices are stored column after column, and `network` is used up.
void invert_network(u32 nodes, u32 species, double* network, double* inverse);

}  // namespace fluxwalk
