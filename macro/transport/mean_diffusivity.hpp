#pragma once
// A base diffusivity that depends on c acts between two cells as its mean over the concentrations
// between theirs. That is what steady diffusion sees (Kirchhoff's transformation).

#include "macro/transport/totals.hpp"
#include "macro/transport/variables.hpp"

namespace fluxwalk {

/// A mean over [low, high], and its derivatives by the two ends.
struct MeanDiffusivity {
  double value;
  double by_low = 0;
  double by_high = 0;
};

FLUXWALK_INLINE bool is_a_diffusivity(double value) { return value >= 0 && value < infinity; }

/// What stands in for a `value` that the formula must not give, at this concentration. If that is
/// past the edge of the formula's domain by no more than an iteration errs, it is the value just
/// inside. Otherwise it is zero, which lets an iteration find its way back, and a fault is noted.
FLUXWALK_OUTLINE double past_the_edge(Interpreter<pack_width>& interpreter, double concentration,
                                      double value, u32 material, u32 cell, Fault& fault) {
  constexpr double iteration_margin = 1e-8;
  for (const double factor : {1 - iteration_margin, 1 + iteration_margin}) {
    interpreter.set_all_lanes(variable::concentration, factor * concentration);
    interpreter.run();
    if (const double inside = interpreter.output(0)[0]; is_a_diffusivity(inside))
      return value < 0 ? 0 : inside;
  }
  fault.include({cell, material, value});
  return 0;
}

/// A diffusivity over a stretch of concentrations.
struct DiffusivityOverStretch {
  double mean;
  double at_low;
  double at_high;
};

/// Lobatto's rule of 4 points, and Kronrod's extension of it to 7, on [0, 1]. Both include the
/// ends, so they disagree wherever a jump or a threshold lies. Intervals are halved until they
/// agree, which makes the mean continuous in `low` and `high`. `interpreter` has its position set.
FLUXWALK_INLINE DiffusivityOverStretch integrate_diffusivity(Interpreter<pack_width>& interpreter,
                                                             double low, double high, u32 material,
                                                             u32 cell, Fault& fault) {
  constexpr double tolerance = 1e-9;  // of the mean, for each interval; also the narrowest one
  constexpr double inset = 1e-10;     // The formula may be singular at an end.
  constexpr int most_halvings = 300;
  constexpr double outer = 0.40824829046386302;  // 1 / sqrt(6)
  constexpr double inner = 0.22360679774997896;  // 1 / sqrt(20)
  const std::array<double, 7> nodes{0, 0.5 - outer, 0.5 - inner, 0.5, 0.5 + inner, 0.5 + outer, 1};

  double sum = 0;
  double scale = 0;
  double at_low = 0;
  int halvings = 0;
  // The interval under way is number `index` of those that have this width.
  u32 index = 0;
  for (double width = 1;;) {
    std::array<double, 7> at{};
    for (u32 first = 0; first < 7; first += pack_width) {
      for (u32 lane = 0; lane < pack_width; ++lane) {
        const double share = (index + nodes[std::min(first + lane, 6U)]) * width;
        interpreter.variable(variable::concentration)[lane] =
            std::max(low + std::min(std::max(share, +inset), 1 - inset) * (high - low), 0.0);
      }
      interpreter.run();
      const auto concentrations = interpreter.variable(variable::concentration);
      const auto values = interpreter.output(0);
      for (u32 lane = 0; lane < pack_width && first + lane < 7; ++lane) {
        at[first + lane] = is_a_diffusivity(values[lane])
                               ? values[lane]
                               : past_the_edge(interpreter, concentrations[lane], values[lane],
                                               material, cell, fault);
      }
      if (low == high) return {at[0], at[0], at[0]};
    }
    const double ends = at[0] + at[6];
    const double lobatto = width * (ends + 5 * (at[2] + at[4])) / 12;
    const double kronrod =
        width * (77 * ends + 432 * (at[1] + at[5]) + 625 * (at[2] + at[4]) + 672 * at[3]) / 2940;
    scale = std::max(scale, kronrod);
    if (index == 0) at_low = at[0];
    if (std::abs(kronrod - lobatto) > tolerance * scale && width > tolerance &&
        ++halvings <= most_halvings) {
      index *= 2;
      width /= 2;
      continue;
    }
    sum += kronrod;
    for (++index; index % 2 == 0; index /= 2) width *= 2;
    if (width == 1) return {sum, at_low, at[6]};
  }
}

/// No rule could be sure to see a narrow peak or dip, so a stretch ends at each, and at jumps.
/// `turning_points` has their concentrations, in rising order up to an infinite one.
FLUXWALK_OUTLINE MeanDiffusivity mean_diffusivity(Interpreter<pack_width>& interpreter, double low,
                                                  double high, const double* turning_points,
                                                  u32 material, u32 cell, Fault& fault) {
  constexpr double nearly_equal = 1e-9;
  const double least = std::min(low, high);
  const double most = std::max(low, high);
  DiffusivityOverStretch whole{};
  for (double start = least;;) {
    while (*turning_points <= start && *turning_points < most) ++turning_points;
    const double end = *turning_points < most ? *turning_points : most;
    const auto [mean, at_start, at_end] =
        integrate_diffusivity(interpreter, start, end, material, cell, fault);
    whole = {whole.mean + (least == most ? 1 : (end - start) / (most - least)) * mean,
             start == least ? at_start : whole.at_low, at_end};
    if (!(end < most)) break;
    start = end;
  }
  // Between nearly equal ends the quotients would be rounding error, and the flux is nearly zero.
  if (most - least <= nearly_equal * std::abs(high)) return {whole.mean};
  const double by_least = (whole.mean - whole.at_low) / (most - least);
  const double by_most = (whole.at_high - whole.mean) / (most - least);
  return {whole.mean, low < high ? by_least : by_most, low < high ? by_most : by_least};
}

}  // namespace fluxwalk
