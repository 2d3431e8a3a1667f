#pragma once
// The kernels of Newton's method, for one species. An item is a cell, unless it says otherwise.

#include "macro/transport/side_kernels.hpp"

namespace fluxwalk {

/// Turns the gain into the residual of a stage, and the sides' drain into its matrix's excess.
struct Linearise {
  /// Growth beyond this share of the inertia is left out of the matrix and to the iteration, so
  /// that no excess turns negative.
  static constexpr double fastest_growth = 0.9;

  struct Total {
    Largest residual;  ///< over the diagonal, which makes it a concentration
    double peak = 0;
    Fault fault;

    FLUXWALK_INLINE void include(const Total& other) {
      residual.include(other.residual);
      peak = std::max(peak, other.peak);
      fault.include(other.fault);
    }
  };

  u32 cells;
  u32 species;
  u32 own;
  const double* storage;
  ByMember<double> per_step;  ///< one over the step
  Rows<const double> base;
  Rows<const double> concentration;
  Rows<const double> drain;
  Rows<const double> growth;  ///< by the species that varies; may be null
  Rows<double> gain;
  Rows<double> side_drain;
  Rows<double> coupling;  ///< this species' row of the block; null for one species

  FLUXWALK_INLINE void operator()(u32 member, u32 cell, Total& total) const {
    const auto growth_by = [&](u32 other) {
      return growth.data != nullptr ? growth[member][std::size_t{other} * cells + cell] : 0;
    };
    const double inertia = storage[cell] * per_step[member];
    const double decay = -std::min(growth_by(own), fastest_growth * inertia);
    const double value = concentration[member][cell];
    const double residual = gain[member][cell] - inertia * (value - base[member][cell]);
    gain[member][cell] = total.fault.check(residual, {-infinity, infinity}, 0, cell);
    side_drain[member][cell] += species == 1 ? inertia + decay : inertia;
    for (u32 other = 0; species > 1 && other < species; ++other) {
      coupling[member][std::size_t{other} * cells + cell] =
          other == own ? decay : -growth_by(other);
    }
    total.residual.include({std::abs(residual) / (inertia + decay + drain[member][cell]), cell});
    total.peak = std::max(total.peak, value);
  }
};

/// Makes a right-hand side from changes of concentration. An item is an unknown.
struct WeighByInertia {
  const double* storage;
  double per_step;
  const double* values;
  double* right;

  FLUXWALK_INLINE void operator()(u32 /*member*/, u32 i) const {
    right[i] = storage[i] * per_step * values[i];
  }
};

/// Adds Newton's change, and holds the concentration within its bounds.
struct ApplyChange {
  struct Total {
    double moved = 0;
    Largest below;  ///< how far the change aimed under zero
    Largest above;  ///< and over the capacity
    Fault blow_up;

    FLUXWALK_INLINE void include(const Total& other) {
      moved = std::max(moved, other.moved);
      below.include(other.below);
      above.include(other.above);
      blow_up.include(other.blow_up);
    }
  };

  double capacity;
  double share;  ///< of the change
  /// As in `mean_diffusivity`. The flux has an S-bend at each, across which changes would leap to
  /// and fro, so a change stops there first.
  const double* turning_points;
  Rows<const double> change;
  Rows<double> concentration;

  FLUXWALK_INLINE void operator()(u32 member, u32 cell, Total& total) const {
    const double old = concentration[member][cell];
    double aim = total.blow_up.check(old + share * change[member][cell],
                                     {-largest_concentration, largest_concentration}, 0, cell);
    if (std::abs(aim) < smallest_concentration) aim = 0;
    double value = std::min(std::max(aim, 0.0), capacity);
    total.below.include({value - aim, cell});
    total.above.include({aim - value, cell});
    total.moved = std::max(total.moved, std::abs(value - old));
    for (const double* point = turning_points; *point < infinity; ++point) {
      if (*point > std::min(old, value) && *point < std::max(old, value)) value = *point;
    }
    concentration[member][cell] = value;
  }
};

/// The direction in which a field is nudged to balance its total. It vanishes at both bounds.
struct Nudge {
  double capacity;
  Rows<double> concentration;

  FLUXWALK_INLINE double operator()(u32 member, u32 cell) const {
    const double value = concentration[member][cell];
    return capacity < infinity ? value * (1 - value / capacity) : value;
  }
};

/// The sums that say how far a species is out of balance, and what a nudge would do about it.
struct AuditCells {
  struct Total {
    double stored = 0;  ///< the amount gained over the stage's base
    double held = 0;    ///< the size of the base's amount
    double room = 0;    ///< the amount that a unit of concentration stands for, in a step
    double nudged_amount = 0;
    double nudged_source = 0;

    FLUXWALK_INLINE void include(const Total& other) {
      stored += other.stored;
      held += other.held;
      room += other.room;
      nudged_amount += other.nudged_amount;
      nudged_source += other.nudged_source;
    }
  };

  Nudge nudge;
  const double* storage;
  ByMember<double> step;
  Rows<const double> base;
  Rows<const double> drain;
  Rows<const double> growth;  ///< may be null
  double largest_growth;      ///< that counts towards `nudged_source`

  FLUXWALK_INLINE void operator()(u32 member, u32 cell, Total& total) const {
    const double grows = growth.data != nullptr ? growth[member][cell] : 0;
    total.include({storage[cell] * (nudge.concentration[member][cell] - base[member][cell]),
                   storage[cell] * std::abs(base[member][cell]),
                   storage[cell] + step[member] * (drain[member][cell] + std::abs(grows)),
                   storage[cell] * nudge(member, cell),
                   std::min(grows, largest_growth) * nudge(member, cell)});
  }
};

/// What a nudge does to the inflows. An item is a face of a side.
struct AuditSides {
  using Total = SideTotals;
  MeshView mesh;
  Nudge nudge;
  Rows<const Crossing> crossings;

  FLUXWALK_INLINE void operator()(u32 member, u32 number, Total& total) const {
    const SideFace face = mesh.side_face(number);
    total.add_inflow(face.side, -mesh.area(face.place, face.axis(), face.is_high_end()) *
                                    crossings[member][number].slope * nudge(member, face.cell));
  }
};

struct ApplyNudge {
  Nudge nudge;
  ByMember<double> share;

  FLUXWALK_INLINE void operator()(u32 member, u32 cell) const {
    nudge.concentration[member][cell] += share[member] * nudge(member, cell);
  }
};

}  // namespace fluxwalk
