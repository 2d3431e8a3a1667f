#pragma once
// The flux through a face of the grid, from the flux law and what the closure has measured. A face
// between two cells is two half cells in series, and a face on a side is one.

#include "macro/transport/interface_law.hpp"
#include "macro/transport/local_face.hpp"

namespace fluxwalk {

/// What the faces of a species may have. A kernel that need not allow for more is much quicker.
enum class FaceKind {
  symmetric,             ///< conductances that no concentration changes, and nothing else
  any_measurement,       ///< also drift, tables and observed fluxes
  follows_concentration  ///< also a base diffusivity that is a formula of c, jumps of c, and local
                         ///< laws
};

/// A base diffusivity's average over a half cell. Resistances add along the axis, so that is the
/// harmonic mean. But where all that is thin in the cell lies along the axis, as a fast channel or
/// a parallel barrier does, conductances add. `at(position)` gives the value at one point.
template <class At>
FLUXWALK_INLINE MeanDiffusivity average_over_half(const AverageView::Cell& points,
                                                  const HalfCell& half, double centre, At at) {
  const bool in_parallel = points.cuts != 0 && (points.cuts >> half.axis & 1) == 0;
  MeanDiffusivity sum{0};
  double weights = 0;
  for (u32 i = 0; i < points.count; ++i) {
    const auto& [position, weight] = points.points[i];
    const bool in_series = !in_parallel && !std::isnan(position[half.axis]);
    if (half.end == 0 ? position[half.axis] > centre : position[half.axis] < centre) continue;
    const MeanDiffusivity one = at(position);
    if (in_series && one.value == 0) return {0};
    const double factor = in_series ? weight / one.value / one.value : weight;
    sum = {sum.value + (in_series ? weight / one.value : weight * one.value),
           sum.by_low + (one.by_low != 0 ? factor * one.by_low : 0),
           sum.by_high + (one.by_high != 0 ? factor * one.by_high : 0)};
    weights += weight;
  }
  if (in_parallel || std::isnan(points.points[0].position[half.axis]))
    return {sum.value / weights, sum.by_low / weights, sum.by_high / weights};
  const double mean = weights / sum.value;
  return {mean, sum.by_low * mean / sum.value, sum.by_high * mean / sum.value};
}

template <FaceKind Kind>
struct FaceLaw : FaceInputs {
  /// The coefficients of the flux law in a half cell.
  struct Stretch {
    MeanDiffusivity conductance;
    double velocity;
    u32 axis;
  };

  [[nodiscard]] FLUXWALK_INLINE const MaterialView& material(u32 cell) const {
    return closure.materials[closure.cell_material[cell]];
  }

  FLUXWALK_INLINE MeanDiffusivity diffusivity(std::size_t solution, const HalfCell& half,
                                              double low, double high, Fault& fault) const {
    if constexpr (Kind == FaceKind::follows_concentration) {
      if (material(half.cell).diffusivity_uses_species)
        return integrate(solution, half, low, high, fault);
    }
    return {base[half]};
  }

  [[nodiscard]] FLUXWALK_INLINE double velocity(const HalfCell& half) const {
    if (base.velocities == nullptr) return material(half.cell).velocity[half.axis];
    return base.velocities[std::size_t{2 * half.axis + half.end} * mesh.cells() + half.cell];
  }

  /// Other species count as a place does, with the values that they have in the cell.
  FLUXWALK_OUTLINE MeanDiffusivity integrate(std::size_t solution, HalfCell half, double low,
                                             double high, Fault& fault) const {
    const u32 number = closure.cell_material[half.cell];
    Interpreter<pack_width> interpreter(base.programs[number]);
    const double* others = solutions.concentration[solution - solutions.first_solution] + half.cell;
    for (u32 one = 0; solutions.species > 1 && one < solutions.species; ++one)
      interpreter.set_all_lanes(variable::first_species + one,
                                others[std::size_t{one} * mesh.cells()]);
    if (!closure.materials[number].diffusivity_uses_own_species) high = low;
    const Coordinates place = mesh.place_of(half.cell);
    const auto at = [&](const double* position) {
      set_place(interpreter, mesh, place, position);
      return mean_diffusivity(interpreter, low, high, base.turning_points, number, half.cell,
                              fault);
    };
    const AverageView::Cell points = base.averages[number][place];
    if (points.count == 0) return at(nullptr);
    return average_over_half(points, half, mesh.centre[half.axis][half.index],
                             [&](const auto& position) { return at(position.data()); });
  }

  /// A half cell along x has half its cell's depths, and one along y or z has them all.
  [[nodiscard]] FLUXWALK_INLINE double depth_factor(std::size_t solution, const DepthView& depth,
                                                    const HalfCell& half) const {
    const u32 x = half.cell % mesh.stencil.count[0];
    const double from = half.axis == 0 && half.end == 1 ? mesh.centre[0][x] : mesh.face[0][x];
    const double to = half.axis == 0 && half.end == 0 ? mesh.centre[0][x] : mesh.face[0][x + 1];
    return depth.factor(solution, half.axis, from, to);
  }

  [[nodiscard]] FLUXWALK_INLINE Stretch stretch(std::size_t solution, const HalfCell& half,
                                                u32 site, const MeanDiffusivity& given) const {
    const MaterialView& own = material(half.cell);
    if (closure.face_sites == nullptr) site = own.site[half.axis];
    const auto measured = [&](const Rows<const double>& factors,
                              double of_guide) FLUXWALK_INLINE_LAMBDA {
      if (solution == closure.guide) return own.flux_share * of_guide;
      return own.flux_share *
             (factors.data == nullptr || site == no_site ? 1 : factors[solution][site]);
    };
    double factor = measured(closure.diffusivity_factor, own.guide_factor[half.axis]) *
                    mesh.per_half_width[half.axis][half.index];
    if (Kind != FaceKind::symmetric && own.depth[half.axis].table != nullptr)
      factor *= depth_factor(solution, own.depth[half.axis], half);
    return {{factor * given.value, factor * given.by_low, factor * given.by_high},
            Kind == FaceKind::symmetric ? 0 : measured(closure.drift_factor, 1) * velocity(half),
            half.axis};
  }

  [[nodiscard]] FLUXWALK_INLINE FaceSites sites(u32 face) const {
    return closure.face_sites != nullptr ? closure.face_sites[face] : FaceSites{};
  }

  [[nodiscard]] FLUXWALK_INLINE bool has_local_law(u32 cell) const {
    return Kind == FaceKind::follows_concentration && closure.local_laws != nullptr &&
           closure.local_laws[closure.cell_material[cell]].size > 0;
  }

  /// Through one material.
  [[nodiscard]] FLUXWALK_INLINE FaceFlux through(std::size_t solution, const MaterialView& own,
                                                 const Stretch& stretch, double low,
                                                 double high) const {
    if (Kind != FaceKind::symmetric && own.table.intervals > 0)
      return through_table(table_row(solution) + stretch.axis * own.table.rows_per_axis, own,
                           stretch, low, high);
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
    if (Kind != FaceKind::symmetric && closure.observed.data != nullptr &&
        solution != closure.guide) {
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

  /// Through a half cell, whose face has this number. `low` and `high` are in the axis's order. A
  /// face that `holds_back` the drift may have a layer piled against it.
  FLUXWALK_INLINE FaceFlux across_half(std::size_t solution, u32 face, const HalfCell& half,
                                       double low, double high, bool holds_back,
                                       Fault& fault) const {
    if (has_local_law(half.cell))
      return through_local_law(*this, solution, face, half, half, low, high, holds_back, fault);
    Stretch only =
        stretch(solution, half, sites(face).low, diffusivity(solution, half, low, high, fault));
    const double towards = half.end == 1 ? only.velocity : -only.velocity;
    if (holds_back && towards > 0) {
      const MaterialView& own = material(half.cell);
      const double occupancy = std::min((half.end == 1 ? low : high) / own.capacity, 1.0);
      const double response =
          own.table.intervals > 0 ? own.table.compressibility(table_row(solution), occupancy) : 1;
      allow_for_wall_layer(only.conductance, towards * response, occupancy);
    }
    return finished(solution, face, through(solution, material(half.cell), only, low, high),
                    only.conductance, low, high);
  }

  /// From the centre of one cell to that of the next.
  FLUXWALK_INLINE FaceFlux across(std::size_t solution, const HalfCell& near, const HalfCell& far,
                                  double low, double high, Fault& fault) const {
    const u32 face = near.axis * mesh.cells() + near.cell;
    const MaterialView& own = material(near.cell);
    const bool alike = closure.cell_material[near.cell] == closure.cell_material[far.cell];
    if constexpr (Kind == FaceKind::follows_concentration) {
      if (!alike && (own.has_own_activity || material(far.cell).has_own_activity ||
                     has_local_law(near.cell) || has_local_law(far.cell)))
        return across_interface(solution, face, near, far, low, high, fault);
      if (has_local_law(near.cell))
        return through_local_law(*this, solution, face, near, far, low, high, false, fault);
    }
    const MeanDiffusivity near_base = diffusivity(solution, near, low, high, fault);
    const MeanDiffusivity far_base = alike && !own.diffusivity_differs_by_cell
                                         ? near_base
                                         : diffusivity(solution, far, low, high, fault);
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
                        first.velocity,
                        first.axis};
    return finished(solution, face, through(solution, own, whole, low, high), whole.conductance,
                    low, high);
  }

  /// Between two materials whose concentrations differ where they meet, or whose laws do.
  FLUXWALK_OUTLINE FaceFlux across_interface(std::size_t solution, u32 face, HalfCell near,
                                             HalfCell far, double low, double high,
                                             Fault& fault) const {
    const auto solvent = [&](const HalfCell& half, double concentration) {
      constexpr Range positive{smallest_concentration, infinity};
      const u32 number = closure.cell_material[half.cell];
      Interpreter<1> interpreter(base.face_programs[number]);
      set_place_on_face(interpreter, mesh, half);
      interpreter.run();
      const double solubility = fault.check(interpreter.output(3)[0], positive,
                                            first_solubility_field + number, half.cell);
      return Solvent{closure.materials[number], table_row(solution), solubility, concentration};
    };
    std::array<Fault, 2> last{};  // Only the last values tried have to be in the formulas' domains.
    const auto through_half = [&](const HalfCell& half, u32 site, double from, double to) {
      last[half.end] = {};
      if (has_local_law(half.cell))
        return through_local_law(*this, solution, face, half, half, from, to, false,
                                 last[half.end]);
      const Stretch only =
          stretch(solution, half, site, diffusivity(solution, half, from, to, last[half.end]));
      return finished(solution, face, through(solution, material(half.cell), only, from, to),
                      only.conductance, from, to);
    };
    const FaceFlux flux = flux_through_interface(
        solvent(near, low), solvent(far, high),
        [&](double on_face) { return through_half(near, sites(face).low, low, on_face); },
        [&](double on_face) { return through_half(far, sites(face).high, on_face, high); });
    fault.include(last[0]);
    fault.include(last[1]);
    return flux;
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
