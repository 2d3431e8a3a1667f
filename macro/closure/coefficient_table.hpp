#pragma once

#include <vector>

#include "macro/closure/sampler.hpp"
#include "macro/closure/table_view.hpp"

namespace fluxwalk {

/// A model's measured coefficients over occupancy, for every solution. They are linear between
/// nodes, and intervals are halved where a run needs it.
class CoefficientTable {
 public:
  struct Node {
    double occupancy;
    bool settled;  ///< the interval above it needs no halving
    Measurement measured;
  };

  /// Of the material and the axis that `boxes` names.
  CoefficientTable(Engine& engine, Sampler& sampler, const Sampling& sampling,
                   const BoxState& boxes)
      : engine_(engine), sampler_(sampler), sampling_(sampling), boxes_(boxes) {}

  /// Measures these occupancies themselves, in one batch, and leaves the table as it is.
  [[nodiscard]] std::vector<Node> measure(const std::vector<double>& occupancies) const;

  /// Makes the table accurate over these occupancies, and returns whether it has changed.
  bool cover(const Range& range);

  [[nodiscard]] Coefficients interpolate(std::size_t solution, double occupancy) const;

  /// Copies the table into the executor's memory, where it stays until the next call.
  TableView upload(const Executor& executor);

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }

  /// For each node: its occupancy, whether it is settled, and both coefficients of each solution.
  [[nodiscard]] std::vector<double> save() const;
  void restore(std::span<const double> saved);

 private:
  void halve(const std::vector<std::size_t>& intervals);
  void integrate();

  Engine& engine_;
  Sampler& sampler_;
  Sampling sampling_;
  BoxState boxes_;
  std::vector<Node> nodes_;
  std::vector<double> starts_;  ///< of the intervals
  std::vector<TablePiece> pieces_;
  Array<double> uploaded_starts_;
  Array<TablePiece> uploaded_pieces_;
};

}  // namespace fluxwalk
