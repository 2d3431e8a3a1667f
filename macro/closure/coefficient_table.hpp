#pragma once
// A model's measured coefficients over occupancy, for every solution.
//
// Nodes lie on a scale that the model gives, on which no feature is narrow. Between them the
// logarithm of each coefficient is a cubic in that scale. A quintic gives a second reading, and the
// difference between the two is the interpolation's error. An interval that a run visits is halved
// until that is below its nodes' own errors. Few nodes can hide a bend from both readings, so the
// second also has what it would miss of the model's sketch. Kernels get both readings as many short
// straight pieces.

#include <vector>

#include "macro/closure/sampler.hpp"
#include "macro/closure/table_view.hpp"

namespace fluxwalk {

/// Lagrange's weights for the polynomial through so many `points` about one interval of some
/// positions. The other positions get 0.
std::vector<double> lagrange_weights(std::span<const double> positions, std::size_t interval,
                                     double position, std::size_t points);

/// Whether a difference between two readings, by solution, is more than its noise and than `least`.
bool is_beyond_noise(std::span<const double> differences, double least);

/// Appends a row of straight pieces between these occupancies, which run from 0 to 1.
void append_pieces(std::vector<TablePiece>& pieces, std::span<const double> corners,
                   const std::function<Coefficients(std::size_t corner)>& coefficients_at);

class CoefficientTable {
 public:
  /// The points of the two readings.
  static constexpr std::size_t cubic = 4;
  static constexpr std::size_t quintic = 6;

  struct Node {
    double occupancy;
    double position;  ///< on the scale
    Measurement measured;
    Coefficients sketched{};
    bool is_settled = false;  ///< With the present nodes, the interval above needs no halving.
  };

  /// Of the material and the axis that `boxes` names. `sampling` must outlive this. Unless it
  /// `has_activity`, the activity coefficient is neither refined for nor given to kernels.
  CoefficientTable(Engine& engine, Sampler& sampler, const Sampling& sampling,
                   const BoxState& boxes, bool has_activity = false);

  /// Measures these occupancies themselves, in one batch, and leaves the table as it is. Throws a
  /// `RunError` if one has no law.
  [[nodiscard]] std::vector<Node> measure(const std::vector<double>& occupancies) const;

  /// Makes the table accurate over these occupancies, and returns whether it has changed.
  bool cover(const Range& range);

  /// There is a row for each solution up to the last replica. The one after those is the second
  /// reading of solution 0, with the nodes' biases added. Each further axis has the same rows
  /// again.
  [[nodiscard]] Coefficients interpolate(std::size_t row, double occupancy) const;

  /// Copies the table into the executor's memory, where it stays until the next call.
  TableView upload(const Executor& executor);

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const std::vector<double>& starts() const { return starts_; }
  [[nodiscard]] double kT() const { return boxes_.kT; }
  [[nodiscard]] u32 axes() const { return scale_.axes; }
  [[nodiscard]] u32 rows_per_axis() const { return axes() > 1 ? sampling_.replicas + 2 : 0; }

  /// Minus the number of coefficients, and for each node its occupancy, minus its bias, and the
  /// coefficients of each solution, or NaNs where there is no law. Format 1 had no first number and
  /// only the coefficients in use, and a flag in place of the bias, which reads as none.
  [[nodiscard]] std::vector<double> save() const;
  void restore(std::span<const double> saved);

 private:
  static constexpr std::array all_coefficients{
      &Coefficients::diffusivity, &Coefficients::reduced_mobility,
      &Coefficients::activity_coefficient, &Coefficients::y_over_x, &Coefficients::z_over_x};

  [[nodiscard]] double position_of(double occupancy) const;
  [[nodiscard]] Node node_at(double occupancy, Measurement measured) const;
  /// Like `measure`, but a node without a law only says why.
  [[nodiscard]] std::vector<Node> try_to_measure(const std::vector<double>& occupancies) const;
  [[nodiscard]] std::vector<double> missing_first_nodes(const Range& range) const;
  [[nodiscard]] std::vector<double> missing_middles(const Range& range);

  /// The nearest occupancies on either side that have no law, or infinities.
  [[nodiscard]] Range lawless_about(const Range& range) const;
  /// Takes out the occupancies beyond those, and adds some that still enclose the range.
  void keep_to_one_phase(std::vector<double>& missing, const Range& range) const;
  [[nodiscard]] bool needs_halving(std::size_t interval) const;

  /// The polynomial through so many `points` about an interval. With `biased`, the nodes are moved
  /// by their biases.
  [[nodiscard]] Coefficients read(std::size_t solution, std::size_t interval, double position,
                                  std::size_t points, bool biased = false) const;
  [[nodiscard]] std::size_t pieces_in(std::size_t interval) const;
  /// Returns whether they all have a law. Throws a `RunError` if one within the range has none.
  bool add(const std::vector<double>& occupancies, const Range& range);
  void integrate();

  Engine& engine_;
  Sampler& sampler_;
  const Sampling& sampling_;
  BoxState boxes_;
  TableScale scale_;
  std::vector<double Coefficients::*> coefficients_;  ///< those in use
  std::vector<Node> nodes_;
  std::vector<double> lawless_;  ///< occupancies, as where two phases coexist
  std::vector<double> starts_;   ///< of the pieces
  std::vector<TablePiece> pieces_;
  Array<double> uploaded_starts_;
  Array<TablePiece> uploaded_pieces_;
};

}  // namespace fluxwalk
