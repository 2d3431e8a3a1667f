#pragma once
// A walk rule of the user's own, as one tree of operations. docs/rules.md has the language.

#include <optional>
#include <string>

#include "kernels/formula/parser.hpp"

namespace fluxwalk {

// These limits hold for `start` and `rule` together.
inline constexpr std::size_t most_rule_lines = 64;
inline constexpr std::size_t most_rule_variables = 16;
inline constexpr std::size_t most_rule_draws = 32;
inline constexpr std::size_t most_rule_operations = 1000;

enum class Draw : u8 { uniform, normal, coin };

/// The numbers of the variables in a rule's tree. Those below the first are the slow variables, as
/// the caller's scope has numbered them.
namespace rule_leaf {
inline constexpr u32 first_place = 1000;     ///< px, py and pz
inline constexpr u32 first_variable = 1100;  ///< the walker's own, as they are before the tick
inline constexpr u32 first_draw = 1200;
/// Named constants stay variables, so that the tree does not depend on their values.
inline constexpr u32 first_constant = 2000;
}  // namespace rule_leaf

struct RuleText {
  std::string rule;
  std::string start{};
  double tick = 1;
  std::vector<double> period{};
  std::string home = "walkers";  ///< the dotted name of its table, for messages
};

struct Rule {
  struct Line {
    u32 node;
    bool is_in_start;
    std::string description;  ///< such as: line 2 of walkers.rule, "dx = coin()"
  };

  struct Variable {
    std::string name;
    u32 first_value;  ///< These are nodes.
    u32 next_value;
  };

  std::vector<FormulaNode> nodes;  ///< Operands come before their operation.
  std::vector<Line> lines;         ///< those of `start`, and then those of `rule`
  std::vector<Variable> variables;
  std::array<std::optional<u32>, 3> moves;  ///< the nodes of dx, dy and dz
  std::vector<Draw> draws;
  std::size_t draws_in_start = 0;
  std::vector<double> constants;
  double tick = 1;
  std::vector<double> period;
  std::string home;
  std::vector<std::string> warnings;

  /// Whether any line depends on the variable with this number.
  [[nodiscard]] bool reads(u32 leaf) const;

  /// Whether no line changes the walker's variable with this number.
  [[nodiscard]] bool keeps(u32 variable) const {
    return nodes[variables[variable].next_value] ==
           FormulaNode{Operation::variable, {rule_leaf::first_variable + variable}};
  }

  /// The first line whose value needs the node.
  [[nodiscard]] const Line& line_of(u32 node) const;
};

/// A mistake in one of a rule's two texts. The message has its line and its column.
class RuleError : public InputError {
 public:
  RuleError(const std::string& message, bool in_start)
      : InputError(message), is_in_start(in_start) {}
  bool is_in_start;
};

/// `slow` has the variables that vary on the scale of the grid. Throws a `RuleError`.
Rule parse_rule(const RuleText& text, const Definitions& definitions, const Scope& slow);

}  // namespace fluxwalk
