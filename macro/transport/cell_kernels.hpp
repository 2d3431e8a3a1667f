#pragma once
// The kernels of the cells: their sources, and the balance of all that they gain and lose.

#include "macro/transport/side_kernels.hpp"

namespace fluxwalk {

/// The least and the most of each row. An item is a value.
struct FindRange {
  using Total = Range;
  Rows<const double> values;

  FLUXWALK_INLINE void operator()(u32 member, u32 item, Range& range) const {
    range.include(values[member][item]);
  }
};

/// Porosity times volume. An item is a cell.
struct ComputeStorage {
  MeshView mesh;
  const double* porosity;
  double* storage;

  FLUXWALK_INLINE void operator()(u32 /*member*/, u32 cell) const {
    storage[cell] = porosity[cell] * mesh.volume(mesh.place_of(cell));
  }
};

/// One species' source in each cell, and its derivatives by every species, as amounts per time. An
/// item is a pack of cells: `pack_width` of them on a CPU, and one on a GPU.
struct EvaluateSource {
  /// A concentration below this share of the species' highest is a trace.
  static constexpr double trace_share = 1e-10;
  /// An empty domain has no highest concentration. This share of what its source would make in the
  /// whole run serves as one.
  static constexpr double share_of_production = 1e-6;
  /// A sink is abrupt if half a trace gives more than this share of a whole trace's rate. For a
  /// smooth one it is a half.
  static constexpr double abrupt_share = 0.51;
  /// A difference over this share of a concentration has about as much rounding as curvature.
  static constexpr double difference_share = 1e-7;

  MeshView mesh;
  ProgramView program;  ///< with the outputs: the rate, and its derivative by each species
  u32 species;
  u32 own;
  bool uses_own;
  const double* porosity;
  ByMember<double> highest;
  double duration;
  Rows<const double> concentration;  ///< of all species
  Rows<double> made;
  Rows<double> growth;  ///< by the species that varies, then by cell; null if no source has any

  template <u32 Width>
  FLUXWALK_INLINE void set_cell(Interpreter<Width>& interpreter, u32 lane, u32 member, u32 cell,
                                const Coordinates& place) const {
    for (u32 axis = 0; axis < 3; ++axis)
      interpreter.variable(variable::x + axis)[lane] = mesh.centre[axis][place[axis]];
    interpreter.variable(variable::porosity)[lane] = porosity[cell];
    for (u32 one = 0; one < species; ++one) {
      interpreter.variable(variable::first_species + one)[lane] =
          concentration[member][std::size_t{one} * mesh.cells() + cell];
    }
  }

  FLUXWALK_INLINE void operator()(u32 member, u32 pack) const {
    Interpreter<pack_width> interpreter(program);
    const u32 first = pack * pack_width;
    const u32 count = std::min(+pack_width, mesh.cells() - first);
    std::array<double, pack_width> volume;
    for (u32 lane = 0; lane < pack_width; ++lane) {
      const u32 cell = first + std::min(lane, count - 1);
      const Coordinates place = mesh.place_of(cell);
      set_cell(interpreter, lane, member, cell, place);
      volume[lane] = mesh.volume(place);
    }
    interpreter.run();
    auto rate = interpreter.output(0);
    bool has_slopes = true;
    for (u32 one = 0; growth.data != nullptr && one < species; ++one) {
      const auto slope = interpreter.output(1 + one);
      for (u32 lane = 0; lane < count; ++lane) {
        growth[member][std::size_t{one} * mesh.cells() + first + lane] = volume[lane] * slope[lane];
        has_slopes = has_slopes && std::isfinite(slope[lane]);
      }
    }
    if (!has_slopes) take_differences(interpreter, member, first, count, volume, rate);
    if (uses_own) straighten_abrupt_sinks(interpreter, member, first, count, volume, rate);
    for (u32 lane = 0; lane < count; ++lane) made[member][first + lane] = volume[lane] * rate[lane];
  }

  /// The chain rule can meet zero times infinity where the rate itself is smooth, as it does in
  /// sqrt(max(0, c - 2)). A difference then stands in for the slope.
  template <class Pack>
  FLUXWALK_INLINE void take_differences(Interpreter<pack_width>& interpreter, u32 member, u32 first,
                                        u32 count, const Pack& volume, const Pack& rate) const {
    for (u32 one = 0; one < species; ++one) {
      Pack& varied = interpreter.variable(variable::first_species + one);
      const Pack present = varied;
      const double scale = highest[member] > 0 ? highest[member] : 1;
      for (u32 lane = 0; lane < pack_width; ++lane)
        varied[lane] += difference_share * (present[lane] > 0 ? present[lane] : scale);
      interpreter.run();
      const Pack shifted = interpreter.output(0);
      for (u32 lane = 0; lane < count; ++lane) {
        double& entry = growth[member][std::size_t{one} * mesh.cells() + first + lane];
        const double slope = (shifted[lane] - rate[lane]) / (varied[lane] - present[lane]);
        if (!std::isfinite(entry)) entry = std::isfinite(slope) ? volume[lane] * slope : 0;
      }
      varied = present;
    }
  }

  /// A sink such as -k (c > 0) or -k sqrt(c) switches off at zero faster than any slope. A straight
  /// line through the last traces lets it take just what arrives.
  template <class Pack>
  FLUXWALK_INLINE void straighten_abrupt_sinks(Interpreter<pack_width>& interpreter, u32 member,
                                               u32 first, u32 count, const Pack& volume,
                                               Pack& rate) const {
    Pack& varied = interpreter.variable(variable::first_species + own);
    const Pack present = varied;
    Pack trace;
    bool any_trace = false;
    for (u32 lane = 0; lane < pack_width; ++lane) {
      const double scale = highest[member] > 0
                               ? highest[member]
                               : share_of_production * std::abs(rate[lane]) * duration;
      trace[lane] = std::max(trace_share * scale, +smallest_concentration);
      any_trace = any_trace || present[lane] < trace[lane];
    }
    if (!any_trace) return;
    const auto rate_at = [&](double traces) {
      for (u32 lane = 0; lane < pack_width; ++lane) varied[lane] = traces * trace[lane];
      interpreter.run();
      return interpreter.output(0);
    };
    const Pack empty = rate_at(0);
    const Pack half = rate_at(0.5);
    const Pack whole = rate_at(1);
    for (u32 lane = 0; lane < count; ++lane) {
      const double fall = whole[lane] - empty[lane];
      const double slope = fall / trace[lane];
      if (present[lane] < trace[lane] && slope < 0 && std::isfinite(slope) &&
          half[lane] - empty[lane] < abrupt_share * fall) {
        rate[lane] = empty[lane] + slope * present[lane];
        growth[member][std::size_t{own} * mesh.cells() + first + lane] = volume[lane] * slope;
      }
    }
  }
};

struct SourceTotals {
  double made = 0;      ///< amount per time
  double turnover = 0;  ///< the sum of the sizes of its terms
  Fault fault;

  FLUXWALK_INLINE void include(const SourceTotals& other) {
    made += other.made;
    turnover += other.turnover;
    fault.include(other.fault);
  }
};

/// Adds up what one species gains in each cell. An item is a cell.
struct BalanceCells {
  using Total = SourceTotals;
  MeshView mesh;
  bool has_source;  ///< `gain` then holds it at first
  Rows<const double> flow;
  Rows<const double> forward;
  Rows<const double> backward;
  Rows<const Crossing> crossings;
  Rows<double> gain;        ///< amount per time
  Rows<double> side_drain;  ///< -d(gain)/dc of the cell itself, through the sides
  Rows<double> drain;       ///< the same through all its faces

  FLUXWALK_INLINE void operator()(u32 member, u32 cell, Total& total) const {
    const Stencil& stencil = mesh.stencil;
    const Coordinates place = mesh.place_of(cell);
    double gained = 0;
    double to_cells = 0;
    double to_sides = 0;
    FLUXWALK_UNROLL
    for (u32 axis = 0; axis < 3; ++axis) {
      if (axis >= stencil.dimensions) continue;
      const u32 last = stencil.count[axis] - 1;
      const bool open = !stencil.periodic[axis];
      const u32 high_face = axis * stencil.nodes + cell;
      const u32 low_face = place[axis] > 0 ? high_face - stencil.stride[axis]
                                           : high_face + last * stencil.stride[axis];
      // On an open axis, the link that would wrap round is zero.
      gained += flow[member][low_face] - flow[member][high_face];
      to_cells += backward[member][low_face] + forward[member][high_face];
      for (u32 end = 0; end < 2; ++end) {
        if (!open || place[axis] != end * last) continue;
        const Crossing& crossing = crossings[member][mesh.side_face_number(2 * axis + end, place)];
        const double area = mesh.area(place, axis, end == 1);
        gained -= area * crossing.outward;
        to_sides += area * crossing.slope;
      }
    }
    if (has_source) {
      const double made = total.fault.check(gain[member][cell], {-infinity, infinity}, 0, cell);
      gained += made;
      total.made += made;
      total.turnover += std::abs(made);
    }
    gain[member][cell] = gained;
    side_drain[member][cell] = to_sides;
    drain[member][cell] = to_sides + to_cells;
  }
};

}  // namespace fluxwalk
