#pragma once

#include <optional>

#include "macro/closure/closure_view.hpp"
#include "macro/transport/field.hpp"

namespace fluxwalk {

/// A drift, which may vary with place and time.
struct Velocity {
  Velocity(double x = 0, double y = 0, double z = 0)
      : along{Field::constant(x), Field::constant(y), Field::constant(z)} {}

  [[nodiscard]] bool is_zero() const { return std::ranges::all_of(along, &Field::is_zero); }
  [[nodiscard]] bool varies() const { return std::ranges::any_of(along, &Field::varies); }
  [[nodiscard]] Point at(const EvaluationPoint& point) const {
    return {along[0](point), along[1](point), along[2](point)};
  }

  std::array<Field, 3> along;
};

/// What the walkers of a local law (local_law.hpp) read, as formulas of a problem's variables.
struct LocalInputs {
  std::vector<Field> controls;
  std::vector<Field> terms;   ///< what they see of the controls
  std::vector<Field> shapes;  ///< the terms, and what typical walkers make of them
  bool may_drift;
};

/// What the grid needs to know of one kind of walkers, besides their measurements.
struct Material {
  Field diffusivity;  ///< The base diffusivity: measured ones are relative to it.
  Velocity velocity{};
  /// The flux per total area over the law's flux. It is the porosity, unless what the boxes
  /// measure, or the base coefficients, are per total area already.
  double flux_share = 1;
  double capacity = infinity;  ///< the highest concentration that fits

  /// Its activity is `solubility` times the pressure to the power `solubility_exponent`.
  Field solubility = Field::constant(1);
  double solubility_exponent = 1;

  /// Its boxes are told this, and if it varies in time its table has a layer for each of some
  /// values.
  Field kT = Field::constant(1);

  /// If it has these, its boxes measure all its coefficients, and the base ones are not used.
  std::optional<LocalInputs> local{};

  /// Whether its boxes also measure how its diffusivity varies along x.
  bool is_graded = false;

  [[nodiscard]] bool has_local_law_of_species() const {
    return local && std::ranges::any_of(local->controls, &Field::uses_species);
  }
  [[nodiscard]] bool may_drift_along(std::size_t axis) const {
    return !velocity.along[axis].is_zero() || (local && local->may_drift);
  }

  /// Whether its concentration is anything but that pressure.
  [[nodiscard]] bool has_own_activity() const {
    return solubility.constant_or(0) != 1 || solubility_exponent != 1 || capacity < infinity;
  }

  [[nodiscard]] MaterialView view() const {
    const u32 used = diffusivity.variables();
    return {velocity.varies() ? Point{} : velocity.at({}),
            flux_share,
            capacity,
            solubility_exponent,
            has_own_activity(),
            (used & (variable::places | variable::numbered_species)) != 0,
            diffusivity.uses_species(),
            diffusivity.uses_concentration()};
  }
};

/// Whether the concentration may jump where two of a species' materials meet.
inline bool meet_by_activity(std::span<const Material> materials) {
  return materials.size() > 1 && std::ranges::any_of(materials, &Material::has_own_activity);
}

inline bool any_drifts(std::span<const Material> materials) {
  return std::ranges::any_of(materials, [](const Material& one) {
    return one.may_drift_along(0) || one.may_drift_along(1) || one.may_drift_along(2);
  });
}

}  // namespace fluxwalk
