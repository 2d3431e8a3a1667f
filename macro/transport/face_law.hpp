#pragma once
// The flux through a face of the grid, from the flux law and what the closure has measured. A face
// between two cells is two half cells in series, and a face on a side is one.

#include "macro/closure/closure_view.hpp"
#include "macro/mesh/mesh_view.hpp"
#include "macro/transport/mean_diffusivity.hpp"

namespace fluxwalk {

/// From a cell's centre to one of its faces.
struct HalfCell {
  u32 cell;
  u32 axis;
  u32 index;  ///< of the cell along that axis
};

/// What the faces of a species may have. A kernel that need not allow for more is much quicker.
enum class FaceKind {
  symmetric,             ///< conductances that no concentration changes, and nothing else
  any_measurement,       ///< also drift, tables and observed fluxes
  follows_concentration  ///< also a base diffusivity that is a formula of c
};

template <FaceKind Kind>
struct FaceLaw {
  MeshView mesh;
  ClosureView closure;
  const double* base_diffusivity;  ///< by cell, where it does not depend on c
  const ProgramView* programs;     ///< of the base diffusivity, by material

  /// The coefficients of the flux law in a half cell.
  struct Stretch {
    MeanDiffusivity conductance;
    double velocity;
  };

  [[nodiscard]] FLUXWALK_INLINE const MaterialView& material(u32 cell) const {
    return closure.materials[closure.cell_material[cell]];
  }

  FLUXWALK_INLINE MeanDiffusivity diffusivity(u32 cell, double low, double high,
                                              Fault& fault) const {
    if constexpr (Kind == FaceKind::follows_concentration) {
      if (material(cell).diffusivity_uses_concentration) return integrate(cell, low, high, fault);
    }
    return {base_diffusivity[cell]};
  }

  FLUXWALK_OUTLINE MeanDiffusivity integrate(u32 cell, double low, double high,
                                             Fault& fault) const {
    const u32 number = closure.cell_material[cell];
    Interpreter<pack_width> interpreter(programs[number]);
    const Coordinates place = mesh.place_of(cell);
    for (u32 axis = 0; axis < 3; ++axis)
      interpreter.set_all_lanes(variable::x + axis, mesh.centre[axis][place[axis]]);
    return mean_diffusivity(interpreter, low, high, number, cell, fault);
  }

  [[nodiscard]] FLUXWALK_INLINE Stretch stretch(std::size_t solution, const HalfCell& half,
                                                u32 site, const MeanDiffusivity& base) const {
    const MaterialView& own = material(half.cell);
    if (closure.face_sites == nullptr) site = own.site[half.axis];
    const auto measured = [&](const Rows<const double>& factors) FLUXWALK_INLINE_LAMBDA {
      return own.flux_share *
             (factors.data == nullptr || site == no_site ? 1 : factors[solution][site]);
    };
    const double factor =
        measured(closure.diffusivity_factor) * mesh.per_half_width[half.axis][half.index];
    return {
        {factor * base.value, factor * base.by_low, factor * base.by_high},
        Kind == FaceKind::symmetric ? 0 : measured(closure.drift_factor) * own.velocity[half.axis]};
  }

  [[nodiscard]] FLUXWALK_INLINE FaceSites sites(u32 face) const {
    return closure.face_sites != nullptr ? closure.face_sites[face] : FaceSites{};
  }

  /// Through one material.
  [[nodiscard]] FLUXWALK_INLINE static FaceFlux through(std::size_t solution,
                                                        const MaterialView& own,
                                                        const Stretch& stretch, double low,
                                                        double high) {
    if (Kind != FaceKind::symmetric && own.table.intervals > 0)
      return through_table(solution, own, stretch, low, high);
    return fitted_flux(Potentials::of_independent_walkers(low),
                       Potentials::of_independent_walkers(high), stretch.conductance.value,
                       stretch.velocity);
  }

  [[nodiscard]] FLUXWALK_OUTLINE static FaceFlux through_table(std::size_t solution,
                                                               const MaterialView& own,
                                                               Stretch stretch, double low,
                                                               double high) {
    return fitted_flux(own.table.read(solution, low, own.capacity),
                       own.table.read(solution, high, own.capacity), stretch.conductance.value,
                       stretch.velocity);
  }

  /// Puts a box's own flux in the place of the law's, or else adds the derivatives that come from
  /// the conductance. `change` has what those multiply.
  [[nodiscard]] FLUXWALK_INLINE FaceFlux finished(std::size_t solution, u32 face, FaceFlux flux,
                                                  const MeanDiffusivity& change, double low,
                                                  double high) const {
    if (Kind != FaceKind::symmetric && closure.observed.data != nullptr) {
      const Observation& seen = closure.observed[solution][face];
      if (seen.has_box) {
        flux.flux = seen.flux + net_flow(flux.by_low, -flux.by_high, low - seen.state.low,
                                         high - seen.state.high);
      }
    } else if constexpr (Kind == FaceKind::follows_concentration) {
      flux.by_low += flux.by_conductance * change.by_low;
      flux.by_high += flux.by_conductance * change.by_high;
    }
    return flux;
  }

  /// Through a half cell, whose face has this number. `low` and `high` are in the axis's order.
  FLUXWALK_INLINE FaceFlux across_half(std::size_t solution, u32 face, const HalfCell& half,
                                       double low, double high, Fault& fault) const {
    const Stretch only =
        stretch(solution, half, sites(face).low, diffusivity(half.cell, low, high, fault));
    return finished(solution, face, through(solution, material(half.cell), only, low, high),
                    only.conductance, low, high);
  }

  /// From the centre of one cell to that of the next.
  FLUXWALK_INLINE FaceFlux across(std::size_t solution, const HalfCell& near, const HalfCell& far,
                                  double low, double high, Fault& fault) const {
    const u32 face = near.axis * mesh.cells() + near.cell;
    const MaterialView& own = material(near.cell);
    const bool alike = closure.cell_material[near.cell] == closure.cell_material[far.cell];
    const MeanDiffusivity near_base = diffusivity(near.cell, low, high, fault);
    const MeanDiffusivity far_base = alike && !own.diffusivity_uses_position
                                         ? near_base
                                         : diffusivity(far.cell, low, high, fault);
    const FaceSites both = sites(face);
    const Stretch first = stretch(solution, near, both.low, near_base);
    const Stretch second = stretch(solution, far, both.high, far_base);
    const MeanDiffusivity& a = first.conductance;
    const MeanDiffusivity& b = second.conductance;

    const bool drifts =
        Kind != FaceKind::symmetric && (first.velocity != 0 || second.velocity != 0);
    if (drifts && own.table.intervals == 0 && !(alike && a.value == b.value)) {
      MeanDiffusivity change{0};
      const FaceFlux flux = joined(first, second, low, high, change);
      return finished(solution, face, flux, change, low, high);
    }
    // Resistances add. Each half's share of their sum is also how much its conductance matters.
    const double share = a.value == b.value ? 0.5 : b.value / (a.value + b.value);
    const double other = 1 - share;
    const Stretch whole{{a.value * share, share * share * a.by_low + other * other * b.by_low,
                         share * share * a.by_high + other * other * b.by_high},
                        first.velocity};
    return finished(solution, face, through(solution, own, whole, low, high), whole.conductance,
                    low, high);
  }

  /// Through two unlike stretches of independent walkers with drift. Each flux is linear, so the
  /// concentration at which they meet can be eliminated.
  FLUXWALK_OUTLINE static FaceFlux joined(Stretch first, Stretch second, double low, double high,
                                          MeanDiffusivity& change) {
    const auto weights = [](const Stretch& stretch) {
      return fitted_flux(Potentials::of_independent_walkers(1),
                         Potentials::of_independent_walkers(0), stretch.conductance.value,
                         stretch.velocity);
    };
    const FaceFlux a = weights(first);
    const FaceFlux b = weights(second);
    const double meeting = b.by_low - a.by_high;
    if (meeting == 0) return {0, 0, 0};
    const double onward = b.by_low / meeting;
    const double back = -a.by_high / meeting;
    const double middle = (a.by_low * low - b.by_high * high) / meeting;
    const double by_first = onward * a.by_conductance * (low - middle);
    const double by_second = back * b.by_conductance * (middle - high);
    if constexpr (Kind == FaceKind::follows_concentration) {
      change = {0, by_first * first.conductance.by_low + by_second * second.conductance.by_low,
                by_first * first.conductance.by_high + by_second * second.conductance.by_high};
    }
    return {net_flow(a.by_low * onward, -b.by_high * back, low, high), a.by_low * onward,
            b.by_high * back, 1};
  }
};

}  // namespace fluxwalk
