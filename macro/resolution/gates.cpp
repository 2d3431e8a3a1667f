#include "macro/resolution/gates.hpp"

#include "kernels/formula/structure.hpp"
#include "macro/transport/variables.hpp"

namespace fluxwalk {
namespace {

constexpr std::size_t most_branches = 8;
constexpr u32 state_variables = bit_of(variable::time) | bit_of(variable::concentration);

/// By node. Each is a little below its bound, by a share of its own, so that no two cancel.
std::vector<double> open_values(const Formula& formula, Box states) {
  std::vector<double> values(formula.nodes().size());
  for (const double widening : {1.0, 10.0, 1e2, 1e6}) {
    states[variable::concentration].most *= widening;
    const std::vector<Enclosure> enclosures = bounds_by_node(formula, states);
    for (std::size_t node = 0; node < values.size(); ++node) {
      const auto [least, most] = enclosures[node].values;
      if (values[node] == 0) values[node] = -least > most ? least : most;
    }
  }
  for (std::size_t node = 0; node < values.size(); ++node) {
    if (values[node] == 0 || !std::isfinite(values[node])) values[node] = 1;
    values[node] *= 1 - std::fmod(static_cast<double>(node) * std::numbers::phi, 1) / 100;
  }
  return values;
}

/// Below any other operation, t and c move a feature and do not only scale it, as in sin(x - t).
bool passes_gates(Operation operation) {
  using enum Operation;
  constexpr std::array passing{negate, add, subtract, multiply, divide, both, either, select};
  return std::find(passing.begin(), passing.end(), operation) != passing.end();
}

}  // namespace

std::vector<Formula> with_gates_open(const Formula& formula, const Box& states) {
  const std::vector<u32> uses = variables_by_node(formula);
  const std::vector<double> open = open_values(formula, states);
  const auto is_gate = [&](std::size_t node) {
    return uses[node] != 0 && (uses[node] & ~state_variables) == 0;
  };
  FormulaBuilder builder;
  const std::vector<u32> copies = builder.copy(formula.nodes());
  std::vector<std::vector<u32>> branches(copies.size());  // of each node
  for (std::size_t node = 0; node < copies.size(); ++node) {
    const Operation operation = formula.nodes()[node].operation;
    const auto [a, b, c] = formula.nodes()[node].operands;
    std::vector<u32>& own = branches[node];
    if (is_gate(node)) {
      own = {builder.constant(open[node])};
    } else if (!passes_gates(operation)) {
      own = {copies[node]};
    } else if (operation == Operation::select && is_gate(a)) {
      own = branches[b];
      own.insert(own.end(), branches[c].begin(), branches[c].end());
      std::erase_if(own, [&](u32 branch) { return builder.is_constant(branch, 0); });
      own.resize(std::clamp<std::size_t>(own.size(), 1, most_branches), builder.constant(0));
    } else {
      const auto count = std::max({branches[a].size(), branches[b].size(), branches[c].size()});
      for (std::size_t i = 0; i < count; ++i) {
        const auto pick = [&](u32 operand) {
          return branches[operand][i % branches[operand].size()];
        };
        own.push_back(builder.operation(operation, pick(a), pick(b), pick(c)));
      }
    }
  }
  std::vector<Formula> opened;
  for (const u32 branch : branches.back()) {
    if (branch != copies.back()) opened.push_back(builder.formula(branch));
  }
  return opened;
}

}  // namespace fluxwalk
