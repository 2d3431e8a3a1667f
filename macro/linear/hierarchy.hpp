#pragma once
// The levels of the multigrid: which nodes move as one, and which aggregates are neighbours.
//
// Aggregates follow the strong links, by repeated pairing in the manner of Notay's AGMG. So they
// are blocks of 2 x 2 x 2 cells in a uniform material, lines across thin cells and along a fast
// drift, and never join two fast islands. Replicas differ only by their noise, so the hierarchy of
// one matrix serves them all.

#include <deque>

#include "macro/linear/pairing_kernels.hpp"

namespace fluxwalk {

/// A level with no more nodes than this is solved exactly. The coarsest levels are cycled most
/// often, so a larger grid can afford a larger inverse in their place.
u32 most_nodes_solved_exactly(const StencilMatrix& finest);

class Hierarchy {
 public:
  struct Level {
    Graph graph;
    Aggregates aggregates;  ///< of the next finer level's nodes
  };

  /// Builds the levels anew from member 0 of the matrix, and from nothing else.
  void plan(const Executor& executor, const StencilMatrix& matrix);

  /// The coarser levels, finest first. There may be none, and the last may still be large, if the
  /// excess of its nodes outweighs their links.
  [[nodiscard]] const std::vector<Level>& levels() const { return levels_; }

 private:
  /// The nodes that enter or leave a pass.
  struct Network {
    Array<double> weight;
    Array<u32> key;
    Array<u32> partner;
    Array<double> pile;
    Array<u32> row_start;
    Array<u32> neighbour;
    CoarseValues values;
    GraphMatrix matrix;

    void resize(const Executor& executor, u32 nodes, u32 species);
    [[nodiscard]] PairingNodes nodes() const {
      return {weight.data(), key.data(), partner.data(), pile.data()};
    }
  };

  struct LevelStorage {
    Array<u32> parent;
    Array<u32> children;
    Array<u32> row_start;
    Array<u32> neighbour;
  };

  void number_cells(const Executor& executor, const Stencil& stencil);

  /// Returns the network of the new level's nodes, or null if coarsening ends here.
  template <class Topology>
  Network* add_level(const Executor& executor, const Matrix<Topology>& matrix,
                     const Network& nodes);

  /// Returns the network of the pairs, and leaves their parents and children in the scratch arrays.
  template <class Topology>
  Network& pair_up(const Executor& executor, const Matrix<Topology>& matrix, const Network& nodes);

  std::vector<Level> levels_;
  std::deque<LevelStorage> storage_;
  u32 exact_nodes_ = 0;
  bool flat_ = false;  ///< whether the grid has only two long axes
  double worst_measure_ = 0;

  Network cells_;
  std::array<Network, 2> networks_;  ///< Each pass reads one and writes the other.
  Array<u32> choice_;
  Array<u32> number_;
  Array<u32> pair_parent_;
  Array<u32> pair_children_;
  Array<u32> earlier_children_;
  Array<u32> room_start_;
  Array<u32> listed_;
};

}  // namespace fluxwalk
