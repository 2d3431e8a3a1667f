#pragma once

#include <string>

#include "kernels/formula/formula.hpp"
#include "macro/mesh/grid.hpp"
#include "macro/transport/variables.hpp"

namespace fluxwalk {

class Executor;

struct EvaluationPoint {
  Point position{};
  double time = 0;
  double concentration = 0;
  double porosity = 1;
};

/// A quantity that may vary: a formula of the numbered variables, with its name for messages.
struct Field {
  Formula formula{};
  std::string name{};

  static Field constant(double value, std::string name = "") {
    return {Formula(value), std::move(name)};
  }

  double operator()(const EvaluationPoint& at) const {
    return formula(std::array{at.position[0], at.position[1], at.position[2], at.time,
                              at.concentration, at.porosity});
  }

  [[nodiscard]] bool varies() const { return !formula.is_constant(); }
  /// The value of a field that does not vary, and else `otherwise`.
  [[nodiscard]] double constant_or(double otherwise) const {
    return varies() ? otherwise : formula({});
  }
  [[nodiscard]] bool is_zero() const { return constant_or(1) == 0; }

  [[nodiscard]] bool uses_position() const {
    return formula.uses(variable::x) || formula.uses(variable::x + 1) ||
           formula.uses(variable::x + 2);
  }
  [[nodiscard]] bool uses_time() const { return formula.uses(variable::time); }
  [[nodiscard]] bool uses_concentration() const { return formula.uses(variable::concentration); }
};

/// The field at each cell's centre at t = 0, on the threads of an executor of the host. The
/// concentrations and porosities are by cell, and may be empty if the field does not use them.
std::vector<double> values_at_centres(const Executor& host, const Field& field, const Grid& grid,
                                      std::span<const double> concentration = {},
                                      std::span<const double> porosity = {});

/// Each cell's material: one more than the number of the last region that holds its centre.
std::vector<u8> select_materials(const Executor& host, std::span<const Field> regions,
                                 const Grid& grid);

}  // namespace fluxwalk
