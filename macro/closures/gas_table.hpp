#pragma once

#include <vector>

#include "kernels/lattice_gas/lattice_gas.hpp"
#include "macro/problem.hpp"

namespace fluxwalk {

/// A lattice gas's measured coefficients over occupancy, for every solution. The diffusivity and
/// the agility are linear between nodes, and intervals are halved where a run needs it.
class GasTable {
 public:
  struct Node {
    double occupancy;
    bool settled;  ///< the interval above it needs no halving
    std::vector<GasCoefficients> by_solution;
  };

  /// The table's functions at one occupancy, with their derivatives.
  struct Reading {
    double potential;  ///< the integral of the diffusivity from 0
    double diffusivity;
    double agility;
    double mobility;
    double mobility_slope;
    double variation;  ///< rises at least as fast as the mobility changes
    double variation_slope;
  };

  GasTable(Engine& engine, const Gas& gas, const Sampling& sampling);

  /// Makes the table accurate over these occupancies, and returns whether it has changed.
  bool cover(const Range& range);

  /// Beyond [0, 1], the potential goes on in a straight line.
  [[nodiscard]] Reading read(std::size_t solution, double occupancy) const;

  /// Measures nodes that are not in the table.
  [[nodiscard]] std::vector<Node> measure(const std::vector<double>& occupancies) const;

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] std::vector<double> save() const;
  void restore(const std::vector<double>& saved);

 private:
  /// One interval of one solution, from its lower node.
  struct Piece {
    GasCoefficients start;
    GasCoefficients slope;
    double potential;
    double variation;  ///< The reading adds `direction` * mobility + `steepest` * offset.
    double direction;  ///< of the mobility; 0 where it turns
    double steepest;   ///< of its slopes where it turns; else 0
  };

  void halve(const std::vector<std::size_t>& intervals);
  void integrate();

  Engine& engine_;
  Gas gas_;
  Sampling sampling_;
  std::vector<Node> nodes_;
  std::vector<double> starts_;              ///< of the intervals
  std::vector<std::vector<Piece>> pieces_;  ///< by solution
};

}  // namespace fluxwalk
