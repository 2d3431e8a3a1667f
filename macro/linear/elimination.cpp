#include "macro/linear/elimination.hpp"

#include <Eigen/Core>
#include <Eigen/LU>
#include <vector>

#include "base/error.hpp"

namespace fluxwalk {
namespace {

using Eigen::Dynamic;
using Eigen::Index;

template <int Size>
using SpeciesBlock = Eigen::Matrix<double, Size, Size>;

/// Each node k is linked to the next, and to the last, at first only if it closes a ring. Once it
/// is eliminated, x_k = `own` + `by_next` x_(k+1) + `by_last` x_last.
template <int Size>
class Chain {
 public:
  Chain(const StencilMatrix& matrix, u32 member)
      : matrix_(matrix), member_(member), species_(Size == 1 ? 1 : matrix.species) {
    const Stencil& stencil = matrix.topology;
    while (axis_ + 1 < stencil.dimensions && stencil.count[axis_] == 1) ++axis_;
  }

  void solve(const double* right, double* solution) const {
    const u32 last = matrix_.topology.nodes - 1;
    const Index stride = matrix_.topology.nodes;
    using Stride = Eigen::InnerStride<>;
    const auto given = [&](u32 node) {
      return Eigen::Map<const Vector, 0, Stride>(right + node, species_, Stride(stride));
    };
    const auto x = [&](u32 node) {
      return Eigen::Map<Vector, 0, Stride>(solution + node, species_, Stride(stride));
    };
    std::vector<Block> by_next(last);
    std::vector<Block> by_last(last);

    Block last_excess = excess(last);
    Vector last_right = given(last);
    Block own_excess = excess(0);
    Vector own_right = given(0);
    Block to_last = links(matrix_.backward, last);
    Block from_last = links(matrix_.forward, last);
    for (u32 node = 0; node < last; ++node) {
      Block to_next = links(matrix_.forward, node);
      Block from_next = links(matrix_.backward, node);
      if (node + 1 == last) {
        to_last += to_next;
        from_last += from_next;
        to_next.setZero();
        from_next.setZero();
      }
      const Block inverse = Block(own_excess + to_next + to_last).inverse();
      const Vector own = inverse.lazyProduct(own_right);
      x(node) = own;
      by_next[node] = inverse.lazyProduct(from_next);
      by_last[node] = inverse.lazyProduct(from_last);
      last_excess += own_excess.lazyProduct(by_last[node]);
      last_right += to_last.lazyProduct(own);
      own_excess = Block(excess(node + 1) + own_excess.lazyProduct(by_next[node]));
      own_right = given(node + 1) + to_next.lazyProduct(own);
      to_last = Block(to_last.lazyProduct(by_next[node]));
      from_last = to_next.lazyProduct(by_last[node]);
    }
    x(last) = Block(last_excess.inverse()).lazyProduct(last_right);
    for (u32 node = last; node-- > 0;) {
      x(node) += by_next[node].lazyProduct(x(node + 1)) + by_last[node].lazyProduct(x(last));
    }
  }

 private:
  using Block = SpeciesBlock<Size>;
  using Vector = Eigen::Matrix<double, Size, 1>;

  [[nodiscard]] Block links(const Rows<double>& values, u32 node) const {
    const Stencil& stencil = matrix_.topology;
    Block block = Block::Zero(species_, species_);
    for (u32 one = 0; one < species_; ++one) {
      block(one, one) =
          values[member_][std::size_t{one} * stencil.entries() + axis_ * stencil.nodes + node];
    }
    return block;
  }

  [[nodiscard]] Block excess(u32 node) const {
    Block block = Block::Zero(species_, species_);
    for (u32 row = 0; row < species_; ++row) {
      for (u32 column = 0; Size != 1 && column < species_; ++column) {
        block(row, column) = matrix_.coupling[member_][matrix_.at(row * species_ + column, node)];
      }
      block(row, row) += matrix_.excess[member_][matrix_.at(row, node)];
    }
    return block;
  }

  const StencilMatrix& matrix_;
  u32 member_;
  u32 species_;
  u32 axis_ = 0;
};

template <int Size>
void invert_by_blocks(Index nodes, Index size, Eigen::Map<Eigen::MatrixXd> network,
                      Eigen::Map<Eigen::MatrixXd> inverse) {
  const auto columns = [&](auto&& matrix, Index first) {
    return matrix.template middleCols<Size>(first, size);
  };
  const auto rows = [&](auto&& matrix, Index first) {
    return matrix.template middleRows<Size>(first, size);
  };
  const Index unknowns = nodes * size;
  inverse.setIdentity();
  for (Index first = 0; first < unknowns; first += size) {
    const Index next = first + size;
    const Index later = unknowns - next;
    // These are the links to the later nodes, and then the excess.
    const auto outgoing = columns(network, first).bottomRows(later + size);
    SpeciesBlock<Size> pivot = SpeciesBlock<Size>::Zero(size, size);
    for (Index row = 0; row <= later; row += size) pivot += rows(outgoing, row);
    const SpeciesBlock<Size> scale = pivot.inverse();
    auto incoming = rows(network, first).rightCols(later);
    auto own = rows(inverse, first).leftCols(next);
    incoming = scale.lazyProduct(incoming).eval();
    own = scale.lazyProduct(own).eval();
    network.bottomRightCorner(later + size, later) += outgoing.lazyProduct(incoming);
    inverse.bottomLeftCorner(later, next) += outgoing.topRows(later).lazyProduct(own);
  }
  for (Index first = unknowns - size; first > 0; first -= size) {
    inverse.topRows(first) +=
        columns(network, first).topRows(first).lazyProduct(rows(inverse, first));
  }
}

}  // namespace

bool is_chain(const Stencil& stencil) {
  return std::find(stencil.count.begin(), stencil.count.end(), stencil.nodes) !=
         stencil.count.end();
}

void solve_chain(const StencilMatrix& matrix, u32 member, const double* right, double* solution) {
  expect(is_chain(matrix.topology), "a banded solve has one long axis");
  if (matrix.species == 1) {
    Chain<1>(matrix, member).solve(right, solution);
  } else {
    Chain<Dynamic>(matrix, member).solve(right, solution);
  }
}

void solve_block(u32 species, const double* block, const double* right, double* solution) {
  if (species == 1) {
    *solution = *block != 0 ? *right / *block : 0;
    return;
  }
  SpeciesBlock<Dynamic> matrix =
      Eigen::Map<const Eigen::MatrixXd>(block, species, species).transpose();
  Eigen::VectorXd given = Eigen::Map<const Eigen::VectorXd>(right, species);
  for (u32 row = 0; row < species; ++row) {
    // Species may differ by many powers of ten, which must not steer the choice of pivots.
    const double scale = matrix(row, row) != 0 ? 1 / matrix(row, row) : 0;
    matrix.row(row) *= scale;
    matrix(row, row) = 1;
    given[row] *= scale;
  }
  Eigen::Map<Eigen::VectorXd>(solution, species) =
      SpeciesBlock<Dynamic>(matrix.inverse()).lazyProduct(given);
}

void invert_network(u32 nodes, u32 species, double* network, double* inverse) {
  const Index unknowns = Index{nodes} * species;
  (species == 1 ? invert_by_blocks<1>
                : invert_by_blocks<Dynamic>)(nodes, species,
                                             {network, unknowns + species, unknowns},
                                             {inverse, unknowns, unknowns});
}

}  // namespace fluxwalk
