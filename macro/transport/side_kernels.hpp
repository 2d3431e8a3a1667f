#pragma once
// The kernels of the sides, for one species. They join each side's condition to the flux through
// the half cell behind it. An item is a face of a side.

#include "macro/transport/face_law.hpp"
#include "macro/transport/side_kind.hpp"

namespace fluxwalk {

/// What passes through one face of a side.
struct Crossing {
  double outward = 0;  ///< flux per area
  double slope = 0;    ///< its derivative by the concentration in the cell
  double surface = 0;  ///< the concentration on the side
};

/// A fault's `field` is a material's number for its diffusivity, or else this plus twice a side's
/// number for its value, and one more for its transfer.
inline constexpr u32 first_side_field = 256;

struct SideConditions {
  FaceLaw<FaceKind::follows_concentration> law;
  std::array<SideKind, 6> kinds;
  std::array<ProgramView, 6> programs;  ///< each with the outputs value and transfer
  double capacity;

  /// The half cell's flux, with `low` meaning the cell and `high` the surface.
  FLUXWALK_OUTLINE FaceFlux outward(std::size_t solution, const SideFace& face, double inside,
                                    double surface, Fault& fault) const {
    const u32 number =
        law.mesh.stencil.entries() + law.mesh.side_face_number(face.side, face.place);
    const bool high = face.is_high_end();
    const FaceFlux flux =
        law.across_half(solution, number, {face.cell, face.axis(), face.place[face.axis()]},
                        high ? inside : surface, high ? surface : inside, fault);
    return high ? flux : FaceFlux{-flux.flux, -flux.by_high, -flux.by_low};
  }

  /// Finds the surface value at which the half cell's flux is `fixed` + `transfer` * surface, by
  /// Newton's method within a bracket. The excess of that flux falls as the surface value rises.
  FLUXWALK_INLINE Crossing match(std::size_t solution, const SideFace& face, double inside,
                                 double fixed, double transfer, Fault& fault) const {
    constexpr int most_iterations = 60;
    constexpr double tolerance = 1e-11;
    // Drift against a wall piles matter into a layer thinner than a cell, in which the fitted
    // profile would grow exponentially with the cell's size. Its rise is cut off at this factor.
    constexpr double steepest_pile = 20;

    Range bracket{-infinity, infinity};
    Crossing crossing{fixed + transfer * inside, transfer, inside};
    for (int iteration = 0; iteration < most_iterations; ++iteration) {
      const FaceFlux half = outward(solution, face, inside, crossing.surface, fault);
      const double excess = half.flux - fixed - transfer * crossing.surface;
      const bool piled = transfer == 0 && -half.by_high < half.by_low / steepest_pile;
      const double response = piled ? half.by_low / steepest_pile : transfer - half.by_high;
      if (!(response > 0)) return transfer > 0 ? crossing : Crossing{fixed, 0, crossing.surface};
      const double change = excess / response;
      (excess > 0 ? bracket.least : bracket.most) = crossing.surface;
      crossing.surface += change;
      crossing.slope = half.by_low * transfer / response;
      // Of the two equal forms, the one with the smaller coefficient rounds less.
      crossing.outward = transfer > -half.by_high ? half.flux + half.by_high * change
                                                  : fixed + transfer * crossing.surface;
      if (piled || std::abs(change) <= tolerance * (inside + std::abs(crossing.surface))) break;
      if (crossing.surface <= bracket.least || crossing.surface >= bracket.most) {
        crossing.surface = (bracket.least + bracket.most) / 2;
      }
    }
    return crossing;
  }

  /// Where the flux is prescribed, `surface` is the cell's value unless it `finds_surface`.
  FLUXWALK_INLINE Crossing cross(std::size_t solution, const SideFace& face, double inside,
                                 bool finds_surface, Fault& fault) const {
    const SideKind kind = kinds[face.side];
    if (kind == SideKind::outflow) {
      const FaceFlux drift = outward(solution, face, inside, inside, fault);
      if (drift.flux < 0) return {0, 0, inside};
      return {drift.flux, drift.by_low + drift.by_high, inside};
    }
    double fixed = 0;
    double transfer = 0;
    if (kind != SideKind::closed) {
      Interpreter<1> formulas(programs[face.side]);
      for (u32 axis = 0; axis < 3; ++axis) {
        formulas.set_all_lanes(variable::x + axis, axis == face.axis()
                                                       ? law.mesh.side_position[face.side]
                                                       : law.mesh.centre[axis][face.place[axis]]);
      }
      formulas.run();
      const u32 field = first_side_field + 2 * face.side;
      transfer = fault.check(formulas.output(1)[0], {0, infinity}, field + 1, face.cell);
      const double value =
          fault.check(formulas.output(0)[0],
                      kind == SideKind::flux ? Range{-infinity, infinity} : Range{0, capacity},
                      field, face.cell);
      if (kind == SideKind::value) {
        const FaceFlux half = outward(solution, face, inside, value, fault);
        return {half.flux, half.by_low, value};
      }
      if (kind == SideKind::flux) transfer = 0;
      fixed = kind == SideKind::flux ? -value : -transfer * value;
    }
    if (transfer == 0 && !finds_surface) return {fixed, 0, inside};
    return match(solution, face, inside, fixed, transfer, fault);
  }
};

struct SideTotals {
  std::array<double, 6> inflow{};  ///< amount per time, by side
  double turnover = 0;             ///< the sum of the sizes of the flows that are not periodic
  double drain = 0;                ///< the sum of their derivatives by their cells' concentrations
  Range surfaces;                  ///< the concentrations on the sides
  Range prescribed;                ///< those that the sides prescribe
  Fault fault;

  /// A run-time index would move the totals out of a GPU's registers.
  FLUXWALK_INLINE void add_inflow(u32 side, double flow) {
    FLUXWALK_UNROLL
    for (u32 each = 0; each < 6; ++each) inflow[each] += each == side ? flow : 0;
  }

  FLUXWALK_INLINE void include(const SideTotals& other) {
    FLUXWALK_UNROLL
    for (u32 side = 0; side < 6; ++side) inflow[side] += other.inflow[side];
    turnover += other.turnover;
    drain += other.drain;
    surfaces.include(other.surfaces);
    prescribed.include(other.prescribed);
    fault.include(other.fault);
  }
};

struct CrossSides {
  using Total = SideTotals;
  SideConditions sides;
  std::size_t first_solution;
  bool finds_surfaces;
  Rows<const double> concentration;
  Rows<const double> flow;  ///< of the faces between cells, among which a periodic side's lie
  Rows<Crossing> crossings;

  FLUXWALK_INLINE void operator()(u32 member, u32 number, Total& total) const {
    const MeshView& mesh = sides.law.mesh;
    const SideFace face = mesh.side_face(number);
    const double area = mesh.area(face.place, face.axis(), face.is_high_end());
    const double inside = concentration[member][face.cell];
    if (sides.kinds[face.side] == SideKind::periodic) {
      const u32 span = (mesh.stencil.count[face.axis()] - 1) * mesh.stencil.stride[face.axis()];
      const u32 last = face.is_high_end() ? face.cell : face.cell + span;
      const double onward = flow[member][face.axis() * mesh.cells() + last];
      const double outflow = face.is_high_end() ? onward : -onward;
      crossings[member][number] = {
          outflow / area, 0,
          (concentration[member][last] + concentration[member][last - span]) / 2};
      total.add_inflow(face.side, -outflow);
      return;
    }
    Crossing crossing =
        sides.cross(first_solution + member, face, inside, finds_surfaces, total.fault);
    crossing.slope = std::max(crossing.slope, 0.0);
    crossings[member][number] = crossing;
    total.add_inflow(face.side, -area * crossing.outward);
    total.turnover += area * std::abs(crossing.outward);
    total.drain += area * crossing.slope;
    total.surfaces.include(crossing.surface);
    if (sides.kinds[face.side] == SideKind::value) total.prescribed.include(crossing.surface);
  }
};

/// What the boxes on the sides are shown, for member 0.
struct WriteSideStates {
  using Total = Fault;
  FaceLaw<FaceKind::follows_concentration> law;
  const double* concentration;
  const Crossing* crossings;
  FaceState* states;

  FLUXWALK_INLINE void operator()(u32 /*member*/, u32 number, Fault& fault) const {
    const SideFace face = law.mesh.side_face(number);
    const double inside = concentration[face.cell];
    const double surface = crossings[number].surface;
    FaceState state{face.is_high_end() ? inside : surface, face.is_high_end() ? surface : inside};
    state.diffusivity = law.diffusivity(face.cell, state.low, state.high, fault).value;
    states[law.mesh.stencil.entries() + number] = state;
  }
};

}  // namespace fluxwalk
