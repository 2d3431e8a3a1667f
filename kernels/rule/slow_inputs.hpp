#pragma once
// The part of a rule that is the same for all the walkers at one place and time.
//
// A term is a largest part of the tree that reads nothing of the walker, such as `speed*tick`. The
// host works the terms out in double precision, and the walkers get only their values and slopes.
//
// The controls are the fewest nodes through which place, time and concentrations reach the terms.
// If a rule reads them only through the field `signal`, that is its one control, however many
// variables the field has. So its coefficients are a function of the controls alone.

#include "kernels/rule/dependence.hpp"

namespace fluxwalk {

class SlowInputs {
 public:
  struct Term {
    u32 node;
    bool varies;                    ///< whether any control reaches it
    Formula value;                  ///< of the controls
    std::vector<Formula> slopes{};  ///< by control, if it varies
    Formula of_slow_variables{};
  };

  struct Control {
    u32 node;
    Formula value;  ///< of the slow variables
  };

  /// How something that the walkers work out follows the slow inputs, with typical values for all
  /// that is the walker's own. In f(x + step) the only term is x, and the shape is that of f.
  struct Shape {
    Formula of_controls;
    Formula of_slow_variables;
  };

  /// The rule must outlive this.
  SlowInputs(const Rule& rule, const Dependence& dependence);

  [[nodiscard]] const std::vector<Term>& terms() const { return terms_; }
  [[nodiscard]] const std::vector<Control>& controls() const { return controls_; }

  /// They include the terms that vary.
  [[nodiscard]] const std::vector<Shape>& shapes() const { return shapes_; }

  /// Whether the node depends on a draw, on a variable of the walker or on its place in the cell.
  [[nodiscard]] bool is_fast(u32 node) const { return paces_[node] == Pace::fast; }

  /// The controls for these values of the slow variables. Throws a `RunError` that names the line
  /// if one of them, a constant term or a line that reads nothing of the walker is not finite.
  [[nodiscard]] std::vector<double> controls_at(std::span<const double> slow_variables) const;

  [[nodiscard]] std::vector<double> terms_at(std::span<const double> controls) const;

 private:
  enum class Pace : u8 { constant, slow, fast };

  void find_terms();
  [[nodiscard]] std::vector<u32> find_controls() const;
  [[nodiscard]] std::set<u32> find_shapes(const Dependence& dependence) const;

  /// A node as a formula, with numbers for the constants and for what is fast, and variable i for
  /// the node `leaves[i]`.
  [[nodiscard]] Formula formula_of(u32 result, std::span<const u32> leaves) const;

  const Rule& rule_;
  std::vector<Pace> paces_;  ///< by node
  std::vector<Term> terms_;
  std::vector<Control> controls_;
  std::vector<Shape> shapes_;
  std::vector<Control> must_be_finite_;  ///< whole lines, and the terms that do not vary
};

}  // namespace fluxwalk
