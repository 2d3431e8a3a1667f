#pragma once
// A node with arithmetic of its own, so that rules which build formulas read as they do on paper.

#include "kernels/formula/formula.hpp"

namespace fluxwalk {

/// Terms that are exactly zero are left out, and so never multiply an infinite factor.
struct Term {
  FormulaBuilder* builder;
  u32 node;

  /// A copy of a whole formula.
  static Term of(FormulaBuilder& builder, const Formula& formula) {
    return {&builder, builder.copy(formula.nodes()).back()};
  }

  [[nodiscard]] bool is(double value) const { return builder->is_constant(node, value); }
  [[nodiscard]] Term number(double value) const { return {builder, builder->constant(value)}; }
  [[nodiscard]] Term under(Operation operation) const { return with(operation, *this); }
  [[nodiscard]] Term with(Operation operation, Term other) const {
    return {builder, builder->operation(operation, node, other.node)};
  }
  [[nodiscard]] Term selects(Term if_true, Term if_false) const {
    if (if_true.node == if_false.node) return if_true;
    return {builder, builder->operation(Operation::select, node, if_true.node, if_false.node)};
  }
  [[nodiscard]] Formula formula() const { return builder->formula(node); }
};

inline Term operator-(Term a) { return a.is(0) ? a : a.under(Operation::negate); }
inline Term operator+(Term a, Term b) {
  return a.is(0) ? b : b.is(0) ? a : a.with(Operation::add, b);
}
inline Term operator-(Term a, Term b) {
  return a.is(0) ? -b : b.is(0) ? a : a.with(Operation::subtract, b);
}
inline Term operator/(Term a, Term b) {
  return a.is(0) || b.is(1) ? a : a.with(Operation::divide, b);
}
inline Term operator*(Term a, Term b) {
  return a.is(0) || b.is(1) ? a : b.is(0) || a.is(1) ? b : a.with(Operation::multiply, b);
}

}  // namespace fluxwalk
