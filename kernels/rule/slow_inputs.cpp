#include "kernels/rule/slow_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace fluxwalk {
namespace {

/// A typical draw, and a typical share of a period. No common function has a zero there.
constexpr double typical_share = 0.37;

/// A directed graph with whole capacities, for the method of Ford and Fulkerson.
class FlowNetwork {
 public:
  static constexpr int unlimited = 1 << 20;

  explicit FlowNetwork(std::size_t vertices) : spare_(vertices) {}
  void link(u32 from, u32 to, int capacity) { spare_[from][to] = capacity; }

  /// Sends all the flow that fits, and returns the vertices that the source can still reach. The
  /// links that leave them are the smallest cut, and of those the nearest to the source.
  std::vector<bool> saturate(u32 source, u32 sink) {
    for (;;) {
      reached_.assign(spare_.size(), false);
      if (!send_one_unit(source, sink)) return reached_;
    }
  }

 private:
  bool send_one_unit(u32 from, u32 sink) {
    if (from == sink) return true;
    reached_[from] = true;
    for (auto& [to, spare] : spare_[from]) {
      if (spare == 0 || reached_[to] || !send_one_unit(to, sink)) continue;
      --spare;
      ++spare_[to][from];
      return true;
    }
    return false;
  }

  std::vector<std::map<u32, int>> spare_;
  std::vector<bool> reached_;
};

}  // namespace

SlowInputs::SlowInputs(const Rule& rule, const Dependence& dependence) : rule_(rule) {
  for (const auto& [operation, operands, value, table] : rule.nodes) {
    Pace pace = Pace::constant;
    if (operation == Operation::variable && operands[0] < rule_leaf::first_constant)
      pace = operands[0] < rule_leaf::first_place ? Pace::slow : Pace::fast;
    for (std::size_t i = 0; i < operand_count(operation); ++i)
      pace = std::max(pace, paces_[operands[i]]);
    paces_.push_back(pace);
  }
  find_terms();
  const std::vector<u32> nodes = find_controls();
  for (const u32 node : nodes) controls_.push_back({node, formula_of(node, {})});
  for (Term& term : terms_) {
    term.value = formula_of(term.node, nodes);
    term.of_slow_variables = formula_of(term.node, {});
    for (u32 control = 0; term.varies && control < nodes.size(); ++control)
      term.slopes.push_back(derivative(term.value, control));
  }
  for (const u32 node : find_shapes(dependence))
    shapes_.push_back({formula_of(node, nodes), formula_of(node, {})});
  std::set<u32> checked;
  for (const Rule::Line& line : rule.lines) {
    if (!is_fast(line.node)) checked.insert(line.node);
  }
  for (const Term& term : terms_) {
    if (!term.varies) checked.insert(term.node);
  }
  for (const u32 node : checked) must_be_finite_.push_back({node, formula_of(node, {})});
}

void SlowInputs::find_terms() {
  std::set<u32> read_by_walkers;
  for (u32 node = 0; node < rule_.nodes.size(); ++node) {
    const FormulaNode& own = rule_.nodes[node];
    if (is_fast(node) && operand_count(own.operation) > 0)
      read_by_walkers.insert(own.operands.begin(), own.operands.end());
  }
  for (const Rule::Variable& variable : rule_.variables)
    read_by_walkers.insert({variable.first_value, variable.next_value});
  for (const std::optional<u32>& move : rule_.moves) {
    if (move) read_by_walkers.insert(*move);
  }
  for (const u32 node : read_by_walkers) {
    if (!is_fast(node) && rule_.nodes[node].table == nullptr)
      terms_.push_back({node, paces_[node] == Pace::slow, Formula()});
  }
}

/// This is the smallest cut between the terms and the slow variables. Node n is the link from
/// vertex 2n to vertex 2n + 1, and only such links can be cut.
std::vector<u32> SlowInputs::find_controls() const {
  const auto count = static_cast<u32>(rule_.nodes.size());
  const u32 source = 2 * count;
  const u32 sink = source + 1;
  FlowNetwork network(sink + 1);
  for (const Term& term : terms_) {
    if (term.varies) network.link(source, 2 * term.node, FlowNetwork::unlimited);
  }
  for (u32 node = 0; node < count; ++node) {
    if (paces_[node] != Pace::slow) continue;
    const FormulaNode& own = rule_.nodes[node];
    network.link(2 * node, 2 * node + 1, 1);
    if (own.operation == Operation::variable)
      network.link(2 * node + 1, sink, FlowNetwork::unlimited);
    for (std::size_t i = 0; i < operand_count(own.operation); ++i)
      network.link(2 * node + 1, 2 * own.operands[i], FlowNetwork::unlimited);
  }
  const std::vector<bool> reached = network.saturate(source, sink);
  std::vector<u32> cut;
  for (u32 node = 0; node < count; ++node) {
    const std::size_t entrance = std::size_t{2} * node;
    if (paces_[node] == Pace::slow && reached[entrance] && !reached[entrance + 1])
      cut.push_back(node);
  }
  return cut;
}

/// Typical values say nothing of what follows a test on the walker, or its memory of something
/// slow. So the shapes are the last nodes before those, and the whole lines that have none.
std::set<u32> SlowInputs::find_shapes(const Dependence& dependence) const {
  std::set<u32> found;
  for (const Term& term : terms_) {
    if (term.varies) found.insert(term.node);
  }
  std::vector<bool> varies;
  std::vector<bool> is_opaque;
  const auto note = [&](u32 node) {
    if (is_fast(node) && varies[node] && !is_opaque[node]) found.insert(node);
  };
  for (u32 node = 0; node < rule_.nodes.size(); ++node) {
    using enum Operation;
    const Operation operation = rule_.nodes[node].operation;
    const auto operands = std::span(rule_.nodes[node].operands).first(operand_count(operation));
    const bool is_step =
        operation >= less || operation == sign || operation == floor || operation == ceil;
    varies.push_back(paces_[node] == Pace::slow ||
                     std::ranges::any_of(operands, [&](u32 one) { return varies[one]; }));
    is_opaque.push_back(dependence.remembers_slow(node) ||
                        (is_step && is_fast(node) && varies[node]) ||
                        std::ranges::any_of(operands, [&](u32 one) { return is_opaque[one]; }));
    if (is_opaque[node]) std::ranges::for_each(operands, note);
  }
  for (const Rule::Line& line : rule_.lines) note(line.node);
  return found;
}

Formula SlowInputs::formula_of(u32 result, std::span<const u32> leaves) const {
  FormulaBuilder builder;
  std::vector<u32> numbers;
  for (u32 number = 0; number <= result; ++number) {
    const FormulaNode& node = rule_.nodes[number];
    const auto [a, b, c] = node.operands;
    if (const auto leaf = std::ranges::find(leaves, number); leaf != leaves.end()) {
      numbers.push_back(builder.variable(static_cast<u32>(leaf - leaves.begin())));
    } else if (node.operation == Operation::variable && a >= rule_leaf::first_constant) {
      numbers.push_back(builder.constant(rule_.constants[a - rule_leaf::first_constant]));
    } else if (node.operation == Operation::variable && a >= rule_leaf::first_draw) {
      numbers.push_back(builder.constant(
          rule_.draws[a - rule_leaf::first_draw] == Draw::coin ? 1 : typical_share));
    } else if (node.operation == Operation::variable && a >= rule_leaf::first_variable) {
      numbers.push_back(numbers[rule_.variables[a - rule_leaf::first_variable].first_value]);
    } else if (node.operation == Operation::variable && a >= rule_leaf::first_place) {
      numbers.push_back(builder.constant(typical_share * rule_.period[a - rule_leaf::first_place]));
    } else if (operand_count(node.operation) == 0) {
      numbers.push_back(builder.copy({&node, 1})[0]);
    } else {
      numbers.push_back(builder.operation(node.operation, numbers[a], numbers[b], numbers[c]));
    }
  }
  return builder.formula(numbers.back());
}

std::vector<double> SlowInputs::terms_at(std::span<const double> controls) const {
  std::vector<double> values;
  for (const Term& term : terms_) values.push_back(term.value(controls));
  return values;
}

std::vector<double> SlowInputs::controls_at(std::span<const double> slow_variables) const {
  const auto finite_value = [&](const Control& control) {
    const double value = control.value(slow_variables);
    if (std::isfinite(value)) return value;
    throw RunError(
        fmt::format("{}, gives {}", rule_.line_of(control.node).description,
                    std::isnan(value) ? "a value that is not a number" : "an infinite value"));
  };
  std::ranges::for_each(must_be_finite_, finite_value);
  std::vector<double> values;
  for (const Control& control : controls_) values.push_back(finite_value(control));
  return values;
}

}  // namespace fluxwalk
