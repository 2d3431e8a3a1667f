#pragma once
// Whether a formula of place is read at the cells' centres, or averaged over the cells.

#include <optional>

#include "kernels/formula/formula.hpp"
#include "macro/transport/variables.hpp"

namespace fluxwalk {

struct Averaging {
  enum class Cells {
    none,
    rough,  ///< only those with a jump, a kink or a feature thinner than they are
    all,
    exactly  ///< all, and to nearly all digits, since a steady balance depends on it
  };

  Cells cells = Cells::none;

  /// A formula of place that has every feature of the averaged one. It uses t only if they move.
  Formula profile{};

  /// The moments of the run at which the profile's features have been looked for.
  std::vector<double> times{};

  /// The formula itself, if kernels want nothing from the points but its plain mean.
  std::optional<Formula> integrand{};

  /// A diffusivity is averaged over half cells, and its profile is of its reciprocal.
  bool is_diffusivity = false;

  /// Along an axis of a patch. A companion takes one more, so the rule's error shows as grid error.
  std::size_t gauss_points = 2;

  [[nodiscard]] bool is_used() const { return cells != Cells::none; }
  [[nodiscard]] bool moves() const { return is_used() && profile.uses(variable::time); }
};

}  // namespace fluxwalk
