#pragma once
// A feature in place may show only in some states, as in (t > 1) * layer(x) * (c > 2), and no few
// samples of t and c are sure to find one. So a formula is also looked at with all its gates open.
// A gate is a part that depends on t or c, and not on place.

#include "macro/resolution/subdivision.hpp"

namespace fluxwalk {

/// The formula with each gate at about the largest size that it has within `states`, or at higher
/// concentrations if it is zero there. Where a gate selects, each branch gives a formula of its
/// own. There are none if the formula has no gate.
std::vector<Formula> with_gates_open(const Formula& formula, const Box& states);

}  // namespace fluxwalk
