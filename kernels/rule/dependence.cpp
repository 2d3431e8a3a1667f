#include "kernels/rule/dependence.hpp"

#include <algorithm>

namespace fluxwalk {

Dependence::Dependence(const Rule& rule) : rule_(rule) {
  std::set<u32> holders;  // the variables in which something slow lingers
  const auto is_holder = [&](u32 leaf) { return holders.contains(leaf); };
  // Each pass can hand it on to one more variable.
  for (std::size_t pass = 0; pass < rule.variables.size(); ++pass) {
    const std::vector<bool> readers =
        readers_of([&](u32 leaf) { return leaf < rule_leaf::first_place || is_holder(leaf); });
    for (u32 i = 0; i < rule.variables.size(); ++i) {
      if (readers[rule.variables[i].next_value]) holders.insert(rule_leaf::first_variable + i);
    }
  }
  remembers_slow_ = readers_of(is_holder);
}

std::vector<bool> Dependence::readers_of(const std::function<bool(u32)>& is_wanted) const {
  std::vector<bool> readers;
  for (const FormulaNode& node : rule_.nodes) {
    bool reads = node.operation == Operation::variable && is_wanted(node.operands[0]);
    for (std::size_t i = 0; i < operand_count(node.operation); ++i)
      reads = reads || readers[node.operands[i]];
    readers.push_back(reads);
  }
  return readers;
}

bool Dependence::may_lag() const {
  return std::count(remembers_slow_.begin(), remembers_slow_.end(), true) > 0 ||
         std::ranges::any_of(std::array{0U, 1U, 2U},
                             [&](u32 axis) { return rule_.reads(rule_leaf::first_place + axis); });
}

std::string Dependence::lasting_trait() const {
  const auto is_read = [&](u32 wanted) {
    const std::vector<bool> readers = readers_of([&](u32 leaf) { return leaf == wanted; });
    return std::ranges::any_of(rule_.lines, [&](const Rule::Line& line) {
      return !line.is_in_start && readers[line.node];
    });
  };
  const std::vector<bool> is_drawn =
      readers_of([](u32 leaf) { return leaf < rule_leaf::first_constant; });
  for (u32 i = 0; i < rule_.variables.size(); ++i) {
    if (rule_.keeps(i) && is_drawn[rule_.variables[i].first_value] &&
        is_read(rule_leaf::first_variable + i))
      return rule_.variables[i].name;
  }
  for (u32 axis = 0; axis < rule_.moves.size(); ++axis) {
    if (!rule_.moves[axis] && is_read(rule_leaf::first_place + axis))
      return {'p', static_cast<char>('x' + axis)};
  }
  return "";
}

}  // namespace fluxwalk
