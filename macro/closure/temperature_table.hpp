#pragma once
// A model's coefficients over occupancy and, if its kT varies in time, over that too.
//
// Each layer is a table at one kT. At a fixed occupancy the logarithm of each coefficient is a
// cubic in 1/kT, which is exact for Arrhenius's law. As within a layer, a quintic gives a second
// reading, and layers are added until the two agree.

#include "macro/closure/closure.hpp"
#include "macro/closure/coefficient_table.hpp"

namespace fluxwalk {

/// Holds every value that a formula of time takes from 0 to `end`, and little more.
Range range_in_time(const Field& field, double end);

class TemperatureTable {
 public:
  /// A table at this kT.
  using MakeLayer = std::function<std::unique_ptr<CoefficientTable>(double kT)>;

  /// `sampling` must outlive this.
  TemperatureTable(const Range& temperatures, const Sampling& sampling, MakeLayer make_layer);

  [[nodiscard]] bool has_layers() const { return layers_.size() > 1; }

  /// By rising kT.
  [[nodiscard]] const std::vector<std::unique_ptr<CoefficientTable>>& layers() const {
    return layers_;
  }
  [[nodiscard]] CoefficientTable& first() const { return *layers_[0]; }

  /// Makes the table accurate over these occupancies, and returns whether it has changed.
  bool cover(const Range& occupancies);

  /// The table at one kT, which stays in `memory`.
  TableView upload_at(double kT, const Executor& executor, UploadedTable& memory) const;

  /// With one layer, that layer's own.
  [[nodiscard]] std::vector<double> save() const;

  /// From nothing, it forgets all that was measured.
  void restore(std::span<const double> saved);

 private:
  /// Lagrange's, for so many layers about a kT. The others have 0.
  [[nodiscard]] std::vector<double> weights_at(double kT, std::size_t points) const;
  [[nodiscard]] bool needs_halving(std::size_t gap, double kT, const Range& occupancies) const;
  void lay_first_layers();
  void choose_corners();

  Range temperatures_;
  const Sampling& sampling_;
  MakeLayer make_layer_;
  std::vector<std::unique_ptr<CoefficientTable>> layers_;
  Range covered_;  ///< the occupancies for which the layers are known to be enough

  /// The occupancies between which every layer is nearly straight.
  std::vector<double> corners_;
  std::vector<Coefficients> logarithms_;  ///< by row, then by corner, then by layer
};

}  // namespace fluxwalk
