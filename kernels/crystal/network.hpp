#pragma once
// A periodic network of conductances g on bonds with vectors d. Its corrector is the shift u of
// each node that makes
//
//   sum of g (d + u_to - u_from)^2
//
// least, along each axis. That least sum is the network's conductivity, and with the shifted
// positions a walker on the network has no bias on any node.
//
// The spanning tree of the strongest bonds shows where the network percolates. It also
// preconditions the solve, whatever the contrast, and bounds what is left of the sum.

#include <vector>

#include "kernels/crystal/unit_cell.hpp"

namespace fluxwalk::crystal {

class Network {
 public:
  struct Link {
    u32 from;
    u32 to;
    Vector3 vector;
    double conductance;  ///< positive
  };

  Network(u32 nodes, std::vector<Link> given);

  /// With only the links that are at least this strong, a path first crosses the crystal along each
  /// of these axes, as a set of bits, that any can. If none can, any direction counts. It is 0 in
  /// closed cages.
  [[nodiscard]] double critical_conductance(u32 axes) const;

  /// The vectors between the periodic images of a node that paths join. Some repeat.
  [[nodiscard]] std::vector<Vector3> windings() const;

  /// The links' vectors between the shifted nodes. The sum is within `accuracy` of its least.
  [[nodiscard]] std::vector<Vector3> corrected(double accuracy) const;

  /// The conductances may be changed. The tree stays, and then only serves less well.
  std::vector<Link> links;

 private:
  static constexpr u32 no_link = ~u32{0};

  struct Branch {
    u32 node;
    u32 parent;
    u32 link;  ///< to the parent, unless the node is a root
  };

  class Descent;

  u32 nodes_;
  std::vector<Branch> tree_;  ///< Each node comes after its parent.
  /// By link, when the nodes are shifted so that the tree's links have no length.
  std::vector<Vector3> windings_;
};

}  // namespace fluxwalk::crystal
