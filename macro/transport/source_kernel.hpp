#pragma once

#include "macro/transport/face_law.hpp"

namespace fluxwalk {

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
  /// Its outputs are the rate, a mark for being outside the formula's domain, and the rate's
  /// derivative by each species.
  ProgramView program;
  AverageView averages;
  u32 species;
  u32 own;
  bool uses_own;
  const double* porosity;
  ByMember<double> highest;
  double duration;
  Rows<const double> concentration;  ///< of all species
  Rows<double> made;
  Rows<double> outside;  ///< not zero in a cell that has that mark
  Rows<double> growth;   ///< by the species that varies, then by cell; null if no source has any

  FLUXWALK_INLINE void operator()(u32 member, u32 pack) const {
    Interpreter<pack_width> interpreter(program);
    const u32 first = pack * pack_width;
    const u32 count = std::min(+pack_width, mesh.cells() - first);
    std::array<double, pack_width> volume;
    std::array<AverageView::Cell, pack_width> points;
    u32 rounds = 1;
    for (u32 lane = 0; lane < pack_width; ++lane) {
      const u32 cell = first + std::min(lane, count - 1);
      const Coordinates place = mesh.place_of(cell);
      set_cell(interpreter, lane, member, cell, place);
      volume[lane] = mesh.volume(place);
      points[lane] = averages[place];
      rounds = std::max(rounds, points[lane].count);
    }
    // In each round, every lane takes the next point of its cell, if that has one.
    for (u32 round = 0; round < rounds; ++round) {
      std::array<double, pack_width> weight = volume;
      for (u32 lane = 0; lane < pack_width; ++lane) {
        if (round >= points[lane].count) continue;
        const AveragePoint& point = points[lane].points[round];
        weight[lane] *= point.weight;
        for (u32 axis = 0; axis < 3; ++axis) {
          if (!std::isnan(point.position[axis]))
            interpreter.variable(variable::x + axis)[lane] = point.position[axis];
        }
      }
      Rates<pack_width> rates;
      evaluate(interpreter, member, rates);
      for (u32 lane = 0; lane < count; ++lane) {
        if (round > 0 && round >= points[lane].count) continue;
        const auto add = [&](double& sum, double term) { sum = round == 0 ? term : sum + term; };
        add(made[member][first + lane], weight[lane] * rates.value[lane]);
        add(outside[member][first + lane], rates.outside[lane]);
        for (u32 one = 0; growth.data != nullptr && one < species; ++one) {
          add(growth[member][std::size_t{one} * mesh.cells() + first + lane],
              weight[lane] * rates.slopes[one][lane]);
        }
      }
    }
  }

  /// Per volume, at one point of each lane's cell.
  template <u32 Width>
  struct Rates {
    std::array<double, Width> value;
    std::array<double, Width> outside;
    std::array<std::array<double, Width>, most_species> slopes;
  };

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

  template <u32 Width>
  FLUXWALK_INLINE void evaluate(Interpreter<Width>& interpreter, u32 member,
                                Rates<Width>& rates) const {
    interpreter.run();
    rates.value = interpreter.output(0);
    rates.outside = interpreter.output(1);
    bool has_slopes = true;
    for (u32 one = 0; growth.data != nullptr && one < species; ++one) {
      rates.slopes[one] = interpreter.output(2 + one);
      for (const double slope : rates.slopes[one]) has_slopes = has_slopes && std::isfinite(slope);
    }
    if (!has_slopes) take_differences(interpreter, member, rates);
    if (uses_own) straighten_abrupt_sinks(interpreter, member, rates);
  }

  /// The chain rule can meet zero times infinity where the rate itself is smooth, as it does in
  /// sqrt(max(0, c - 2)). A difference then stands in for the slope.
  template <u32 Width>
  FLUXWALK_INLINE void take_differences(Interpreter<Width>& interpreter, u32 member,
                                        Rates<Width>& rates) const {
    for (u32 one = 0; one < species; ++one) {
      auto& varied = interpreter.variable(variable::first_species + one);
      const auto present = varied;
      const double scale = highest[member] > 0 ? highest[member] : 1;
      for (u32 lane = 0; lane < Width; ++lane)
        varied[lane] += difference_share * (present[lane] > 0 ? present[lane] : scale);
      interpreter.run();
      const auto shifted = interpreter.output(0);
      for (u32 lane = 0; lane < Width; ++lane) {
        double& entry = rates.slopes[one][lane];
        const double slope = (shifted[lane] - rates.value[lane]) / (varied[lane] - present[lane]);
        if (!std::isfinite(entry)) entry = std::isfinite(slope) ? slope : 0;
      }
      varied = present;
    }
  }

  /// A sink such as -k (c > 0) or -k sqrt(c) switches off at zero faster than any slope. A straight
  /// line through the last traces lets it take just what arrives.
  template <u32 Width>
  FLUXWALK_INLINE void straighten_abrupt_sinks(Interpreter<Width>& interpreter, u32 member,
                                               Rates<Width>& rates) const {
    auto& varied = interpreter.variable(variable::first_species + own);
    const auto present = varied;
    std::array<double, Width> trace;
    bool any_trace = false;
    for (u32 lane = 0; lane < Width; ++lane) {
      const double scale = highest[member] > 0
                               ? highest[member]
                               : share_of_production * std::abs(rates.value[lane]) * duration;
      trace[lane] = std::max(trace_share * scale, +smallest_concentration);
      any_trace = any_trace || present[lane] < trace[lane];
    }
    if (!any_trace) return;
    const auto rate_at = [&](double traces) {
      for (u32 lane = 0; lane < Width; ++lane) varied[lane] = traces * trace[lane];
      interpreter.run();
      return interpreter.output(0);
    };
    const auto empty = rate_at(0);
    const auto half = rate_at(0.5);
    const auto whole = rate_at(1);
    varied = present;
    for (u32 lane = 0; lane < Width; ++lane) {
      const double fall = whole[lane] - empty[lane];
      const double slope = fall / trace[lane];
      if (present[lane] < trace[lane] && slope < 0 && std::isfinite(slope) &&
          half[lane] - empty[lane] < abrupt_share * fall) {
        rates.value[lane] = empty[lane] + slope * present[lane];
        rates.slopes[own][lane] = slope;
      }
    }
  }
};

}  // namespace fluxwalk
