#pragma once
// Carries a formula over the edges of its own domain, as sqrt(1 - c) has one at c = 1. Rounding
// errors cross such an edge, and so do the trial values of an iteration.

#include "kernels/formula/formula.hpp"

namespace fluxwalk {

/// The size that the formula would have if none of its terms cancelled. Its rounding error is a few
/// units in the last place of that.
Formula magnitude(const Formula& formula);

/// The same formula, in which an argument that only rounding has put outside its function's domain
/// counts as on the edge. So does a result below zero, if it is `never_negative`. Parts that use
/// any of the set of `unknowns` are left to `continued`.
Formula forgiving_rounding(const Formula& formula, u32 unknowns, bool never_negative);

struct ContinuedFormula {
  Formula value;  ///< It is the original, but for the last 1e-10 before each edge.
  Formula
      outside;  ///< Not zero where an argument is beyond an edge by more than an iteration errs.
};

/// Gives a formula values beyond the edges that the set of `unknowns` can cross. A root or a
/// logarithm goes on in a straight line, which leads Newton's method back. If it is `level`, it
/// stays at its last value, which keeps explicit steps stable.
ContinuedFormula continued(const Formula& formula, u32 unknowns, bool level);

}  // namespace fluxwalk
