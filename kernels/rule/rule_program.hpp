#pragma once
// Turns a rule's tree into instructions. No number of the rule is in them: all are parameters, so
// one program serves every value of the constants, and every box.

#include "kernels/rule/instructions.hpp"
#include "kernels/rule/slow_inputs.hpp"

namespace fluxwalk {

/// What the walkers of one copy of a box read of the slow inputs. A term's value is `values` +
/// `slopes` (displacement along `axis` - `drift` * ticks).
struct BoxView {
  std::vector<double> values;    ///< by term
  std::vector<double> slopes{};  ///< by term; empty if all are 0
  static constexpr std::size_t no_axis = 3;
  std::size_t axis = 0;
  double drift = 0;  ///< in a tick
};

struct RuleProgram {
  struct Parameter {
    enum class Kind : u8 { number, term, slope, weight, drift, period, inverse_period };
    Kind kind;
    std::size_t index = 0;  ///< of the term or the axis
    double number = 0;

    bool operator==(const Parameter&) const = default;
  };

  /// The rule and its inputs must outlive this.
  RuleProgram(const Rule& of_rule, const SlowInputs& of_inputs);

  /// Appends the parameters of a copy. Throws a `RunError` if single precision cannot hold one.
  void append_parameters(const BoxView& view, std::vector<float>& all) const;

  [[nodiscard]] RuleProgramView view() const;

  const Rule& rule;
  const SlowInputs& inputs;
  std::vector<Parameter> parameters;
  std::vector<RuleInstruction> start;
  std::vector<RuleInstruction> advance;
  std::vector<RuleInstruction> mark;
  u32 registers = 0;
  OutputRegisters outputs{};
  std::vector<std::size_t> axes;  ///< those along which the rule moves, in the order of the sums

  /// The first marks say whether each of these variables has changed since the last checkpoint.
  std::vector<std::size_t> watched_variables;
  /// The next say whether each of these has been read beyond an end.
  std::vector<std::shared_ptr<const DataTable>> tables;
  /// The last says whether the walker is exactly where it started.
  [[nodiscard]] u32 mark_of_unmoved() const {
    return static_cast<u32>(watched_variables.size() + tables.size());
  }

  std::shared_ptr<const std::vector<u32>> table_words;  ///< as `single::look_up` reads them
};

}  // namespace fluxwalk
