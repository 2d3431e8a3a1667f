#include "kernels/rule/rule.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace fluxwalk {
namespace {

const std::vector<std::string> move_names{"dx", "dy", "dz"};
const std::vector<std::string> place_names{"px", "py", "pz"};
const std::map<std::string, Draw> draw_names{
    {"uniform", Draw::uniform}, {"normal", Draw::normal}, {"coin", Draw::coin}};

/// While a line is parsed, the name that node n has been assigned to is this variable plus n.
constexpr u32 first_assigned = 1U << 20;

constexpr const char* blanks = " \t\r";

bool is_among(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

/// Reads the lines in order, and keeps the node that each name stands for at present.
class RuleReader {
 public:
  RuleReader(const RuleText& text, Definitions definitions, Scope slow)
      : definitions_(std::move(definitions)), scope_(std::move(slow)) {
    rule_.tick = text.tick;
    rule_.period = text.period;
    rule_.home = text.home;
    for (const auto& [name, value] : std::exchange(definitions_.constants, {}))
      scope_.variables[name] = add_constant(value);
    scope_.locals["tick"] = add_constant(text.tick);
    for (u32 axis = 0; axis < place_names.size(); ++axis) {
      if (axis < text.period.size()) {
        scope_.locals[place_names[axis]] = rule_leaf::first_place + axis;
      } else {
        scope_.withheld[place_names[axis]] = fmt::format(
            "that is the place in a repeating cell, and {}.period gives that cell no "
            "length along {}",
            text.home, place_names[axis].back());
      }
      scope_.withheld[move_names[axis]] =
          "it has no value yet; give it one on an earlier line, or in start to remember it";
    }
    for (const auto& [name, kind] : draw_names)
      scope_.draws[name] = [this, draw = kind] { return add_draw(draw); };
  }
  RuleReader(const RuleReader&) = delete;
  RuleReader& operator=(const RuleReader&) = delete;
  ~RuleReader() = default;

  Rule read(const RuleText& text) {
    read_lines(text.start, true);
    rule_.draws_in_start = rule_.draws.size();
    for (u32 number = 0; number < rule_.variables.size(); ++number) {
      Rule::Variable& variable = rule_.variables[number];
      variable.first_value = node_of(variable.name);
      assign(variable.name, builder_.variable(rule_leaf::first_variable + number));
    }
    read_lines(text.rule, false);
    for (Rule::Variable& variable : rule_.variables) variable.next_value = node_of(variable.name);
    for (std::size_t axis = 0; axis < move_names.size(); ++axis) {
      if (scope_.locals.contains(move_names[axis])) rule_.moves[axis] = node_of(move_names[axis]);
    }
    if (rule_.moves == decltype(rule_.moves){}) {
      throw RuleError(
          "assigns none of dx, dy and dz, so the walker would never move; write a line "
          "such as dx = 0.01*coin()",
          false);
    }
    for (const auto& [name, line] : unread_) {
      rule_.warnings.push_back(fmt::format(
          "nothing reads {}, which is assigned in {}; the walker moves by dx, dy and dz", name,
          rule_.lines[line].description));
    }
    rule_.nodes = builder_.nodes();
    return std::move(rule_);
  }

 private:
  u32 add_constant(double value) {
    rule_.constants.push_back(value);
    return rule_leaf::first_constant + static_cast<u32>(rule_.constants.size() - 1);
  }

  u32 add_draw(Draw kind) {
    if (rule_.draws.size() == most_rule_draws)
      throw InputError(
          fmt::format("a rule and its start may have at most {} draws", most_rule_draws));
    rule_.draws.push_back(kind);
    return rule_leaf::first_draw + static_cast<u32>(rule_.draws.size() - 1);
  }

  [[nodiscard]] u32 node_of(const std::string& name) const {
    return scope_.locals.at(name) - first_assigned;
  }
  void assign(const std::string& name, u32 node) { scope_.locals[name] = first_assigned + node; }

  void read_lines(const std::string& text, bool is_start) {
    std::size_t number = 0;
    for (std::string line : split(text, '\n')) {
      ++number;
      line.erase(std::min(line.find('#'), line.size()));
      line.erase(line.find_last_not_of(blanks) + 1);
      if (line.empty()) continue;
      try {
        read_line(line, number, is_start);
      } catch (const FormulaError& error) {
        throw RuleError(fmt::format("line {}, column {}: {}{}", number, error.offset + 1,
                                    error.what(), point_at(line, error.offset)),
                        is_start);
      }
    }
  }

  /// The part of a line about an offset, and under it a caret.
  static std::string point_at(const std::string& line, std::size_t offset) {
    constexpr std::size_t reach = 60;
    const std::size_t first = offset - std::min(offset, reach);
    std::string shown = line.substr(first, 2 * reach);
    std::ranges::replace_if(
        shown, [](char letter) { return letter < ' ' || letter > '~'; }, ' ');
    return fmt::format("\n      {}\n      {:>{}}", shown, '^', offset - first + 1);
  }

  void read_line(const std::string& line, std::size_t number, bool is_start) {
    const std::size_t indent = line.find_first_not_of(blanks);
    if (rule_.lines.size() == most_rule_lines) {
      throw FormulaError(
          fmt::format("a rule and its start may have at most {} lines", most_rule_lines), indent);
    }
    const std::size_t equals = line.find('=');
    std::string name = line.substr(indent, equals - indent);
    name.erase(name.find_last_not_of(blanks) + 1);
    if (const std::size_t semicolon = line.find(';'); semicolon != std::string::npos)
      throw FormulaError("write each assignment on a line of its own, without a ;", semicolon);
    if (equals == std::string::npos || !is_name(name) || line[equals + 1] == '=') {
      throw FormulaError(
          "each line is a name of ASCII letters, digits and _, then one =, and a formula, as in "
          "angle = angle + normal()",
          indent);
    }
    if (const std::string meaning = meaning_of(name); !meaning.empty()) {
      throw FormulaError(
          fmt::format("{} is {}, so it cannot be assigned; choose another name", name, meaning),
          indent);
    }
    if (is_start && !scope_.locals.contains(name)) {
      if (rule_.variables.size() == most_rule_variables) {
        throw FormulaError(
            fmt::format("a walker may have at most {} variables", most_rule_variables), indent);
      }
      rule_.variables.push_back({name, 0, 0});
    }
    const u32 node = parse_value(line, equals + 1);
    if (!scope_.locals.contains(name) && !is_among(move_names, name))
      unread_[name] = rule_.lines.size();
    assign(name, node);
    rule_.lines.push_back({node, is_start,
                           fmt::format("line {} of {}.{}, \"{:.100}\"", number, rule_.home,
                                       is_start ? "start" : "rule", line.substr(indent))});
  }

  /// What the name already stands for; empty if it is free, or the walker's own.
  [[nodiscard]] std::string meaning_of(const std::string& name) const {
    if (is_among(move_names, name)) return "";
    if (is_among(place_names, name))
      return "the walker's place in its cell, which dx, dy and dz move";
    if (name == "tick") return "the time of a pass";
    if (name == "pi") return "a number";
    if (is_function(name) || draw_names.contains(name)) return "a function";
    if (definitions_.fields.contains(name)) return "a field";
    if (definitions_.tables.contains(name)) return "a table";
    if (name == "x" || name == "y" || name == "z")
      return fmt::format("a coordinate, which d{} moves", name);
    if (!scope_.variables.contains(name)) return "";
    return scope_.variables.at(name) >= rule_leaf::first_constant ? "a constant"
           : name == "t"                                          ? "the time"
                                                                  : "a concentration";
  }

  /// Adds the formula that starts at this offset to the tree, and returns its node.
  u32 parse_value(const std::string& line, std::size_t start) {
    // Blanks stand in for the name, so that the parser counts columns as the user does.
    const std::string text = std::string(start, ' ') + line.substr(start);
    Formula formula;
    try {
      formula = parse_in_scope(text, definitions_, scope_, &rule_.warnings);
    } catch (const FormulaError&) {
      throw;
    } catch (const InputError& error) {
      throw FormulaError(error.what(), start);
    }
    for (const std::string& name : names_in(text)) unread_.erase(name);

    std::vector<u32> numbers;
    for (const FormulaNode& node : formula.nodes()) {
      const auto [a, b, c] = node.operands;
      numbers.push_back(
          node.operation == Operation::variable && a >= first_assigned ? a - first_assigned
          : operand_count(node.operation) == 0
              ? builder_.copy({&node, 1})[0]
              : builder_.operation(node.operation, numbers[a], numbers[b], numbers[c]));
    }
    if (builder_.nodes().size() > most_rule_operations) {
      throw FormulaError(fmt::format("with their fields written out, a rule and its start may have "
                                     "at most {} operations",
                                     most_rule_operations),
                         start);
    }
    return numbers.back();
  }

  Definitions definitions_;
  Scope scope_;
  FormulaBuilder builder_;
  Rule rule_;
  std::map<std::string, std::size_t> unread_;  ///< with the line that first assigned each
};

}  // namespace

bool Rule::reads(u32 leaf) const {
  return std::ranges::any_of(nodes, [&](const FormulaNode& node) {
    return node.operation == Operation::variable && node.operands[0] == leaf;
  });
}

const Rule::Line& Rule::line_of(u32 node) const {
  std::vector<bool> needs(nodes.size());
  needs[node] = true;
  for (std::size_t i = node + 1; i < nodes.size(); ++i) {
    needs[i] = operand_count(nodes[i].operation) > 0 &&
               std::ranges::any_of(nodes[i].operands, [&](u32 operand) { return needs[operand]; });
  }
  const auto found =
      std::ranges::find_if(lines, [&](const Line& line) { return needs[line.node]; });
  return found != lines.end() ? *found : lines.back();
}

Rule parse_rule(const RuleText& text, const Definitions& definitions, const Scope& slow) {
  return RuleReader(text, definitions, slow).read(text);
}

}  // namespace fluxwalk
