#pragma once
// What the nodes and the variables of a rule depend on, over any number of ticks.

#include "kernels/rule/rule.hpp"

namespace fluxwalk {

class Dependence {
 public:
  /// The rule must outlive this.
  explicit Dependence(const Rule& rule);

  /// Whether the node reads a variable in which something slow of an earlier tick lingers.
  [[nodiscard]] bool remembers_slow(u32 node) const { return remembers_slow_[node]; }

  /// Whether a walker can lag behind what it reads: through such a variable, or its place in the
  /// cell.
  [[nodiscard]] bool may_lag() const;

  /// The name of something that the start draws or takes from the place, that the rule reads, and
  /// that never changes; empty if there is none. The walkers are then of many kinds, which have no
  /// one law.
  [[nodiscard]] std::string lasting_trait() const;

 private:
  /// By node: whether it reads a leaf of the tree that `is_wanted`, within one tick.
  [[nodiscard]] std::vector<bool> readers_of(const std::function<bool(u32 leaf)>& is_wanted) const;

  const Rule& rule_;
  std::vector<bool> remembers_slow_;
};

}  // namespace fluxwalk
