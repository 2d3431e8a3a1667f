#pragma once
// The one flux law, for every model whose boxes measure coefficients:
//
//   J = velocity m(c) - diffusivity d(c) dc/dx.
//
// The diffusivity and the velocity are the walkers' base values. d(c) is the measured diffusivity
// relative to that, and m(c) = c (1 - c / capacity) times the measured reduced mobility. For
// walkers that ignore one another, d is a constant and m = c.

#include "kernels/formula/elementary.hpp"
#include "macro/linear/matrix.hpp"

namespace fluxwalk {

FLUXWALK_INLINE double mobility(double concentration, double capacity, double reduced_mobility) {
  return concentration * (1 - concentration / capacity) * reduced_mobility;
}

/// The law at a point, which is what `fitted_flux` tends to as cells shrink. `drift` is velocity
/// m(c), and `diffusivity` includes d(c).
FLUXWALK_INLINE double local_flux(double drift, double diffusivity, double gradient) {
  return drift - diffusivity * gradient;
}

/// What the law between two cells needs to know of one concentration, each with its derivative.
/// The mobility is split into a part that never falls with c and one that never rises.
struct Potentials {
  double kirchhoff;  ///< the integral of d(c)
  double diffusivity;
  double rising;
  double rising_slope;
  double falling;
  double falling_slope;

  FLUXWALK_INLINE static Potentials of_independent_walkers(double concentration) {
    return {concentration, 1, concentration, 1, 0, 0};
  }
};

/// A flux per area, and its derivatives by the concentrations at its two ends.
struct FaceFlux {
  double flux;
  double by_low;
  double by_high;
  double by_conductance = 0;
};

/// The flux between two concentrations. `conductance` is the diffusivity over their distance.
///
/// The drift carries the rising part of the mobility from upstream and the falling part from
/// downstream, as in Engquist and Osher's flux, so that nothing leaves an empty cell or enters a
/// full one. That spreads matter by itself, so the diffusion is scaled by Bernoulli's function
/// B(a) = a / (e^a - 1) of the interval's Peclet number a. For independent walkers this is the flux
/// of Scharfetter and Gummel, which is exact for steady drift and diffusion.
FLUXWALK_INLINE FaceFlux fitted_flux(const Potentials& low, const Potentials& high,
                                     double conductance, double velocity) {
  const double rise = high.kirchhoff - low.kirchhoff;
  if (velocity == 0) {
    return {-conductance * rise, conductance * low.diffusivity, -conductance * high.diffusivity,
            -rise};
  }
  constexpr double least_resolved_rise = 1e-9;  // Below it, a derivative beats a quotient.
  constexpr double pure_drift = 200;            // Beyond it, B < 1e-84 would only breed subnormals.
  constexpr double pure_diffusion = 1e-5;       // Below it, the series of B is exact to rounding.

  const double low_slope = low.rising_slope - low.falling_slope;
  const double high_slope = high.rising_slope - high.falling_slope;
  const double steepness = std::abs(rise) <= least_resolved_rise * std::abs(high.kirchhoff)
                               ? low_slope / low.diffusivity
                               : ((high.rising - high.falling) - (low.rising - low.falling)) / rise;
  const double speed = std::abs(velocity);
  const double a = speed * steepness / conductance;
  double bernoulli = 0;
  double bernoulli_slope = 0;
  if (a < pure_diffusion) {
    bernoulli = 1 - a / 2 + a * a / 12;
    bernoulli_slope = a / 6 - 0.5;
  } else if (a < pure_drift) {
    bernoulli = a / elementary::expm1(a);
    bernoulli_slope = bernoulli * (1 - bernoulli - a) / a;
  }
  const double by_rise = bernoulli > 0 ? bernoulli * (bernoulli + a) : 0;  // B - a B'
  const bool upwards = velocity > 0;
  return {velocity * (upwards ? low.rising + high.falling : high.rising + low.falling) -
              conductance * bernoulli * rise,
          velocity * (upwards ? low.rising_slope : low.falling_slope) +
              (conductance * by_rise * low.diffusivity + speed * bernoulli_slope * low_slope),
          velocity * (upwards ? high.falling_slope : high.rising_slope) -
              (conductance * by_rise * high.diffusivity + speed * bernoulli_slope * high_slope),
          -by_rise * rise};
}

/// Drift against a wall piles matter into a layer that may be far thinner than a cell. The cell's
/// concentration is then the layer's mean, and not the value at its centre. For a cell of this
/// Peclet number P and occupancy u, the steady profile with that mean has odds on the wall that are
/// f(P u) / f(-P (1 - u)) times the mean's, with f(x) = (e^x - 1) / x. The fitted flux would give
/// e^(P / 2). This returns the factor on the half cell's conductance that makes the two agree.
FLUXWALK_INLINE double wall_layer_factor(double peclet, double occupancy) {
  constexpr double small = 1e-4;  // Below it, two terms of a series are right to rounding.
  const auto log_of_f = [](double x) {
    if (std::abs(x) < small) return x / 2 + x * x / 24;
    return std::max(x, 0.0) + elementary::log(-elementary::expm1(-std::abs(x)) / std::abs(x));
  };
  return peclet / 2 / (log_of_f(peclet * occupancy) - log_of_f(-peclet * (1 - occupancy)));
}

/// For independent walkers: the derivative of the conductance times that `factor`, by the
/// conductance.
FLUXWALK_INLINE double wall_layer_slope(double peclet, double factor) {
  constexpr double small = 1e-4;
  return 2 * factor * factor *
         (peclet < small ? 0.5 - peclet / 12 : 1 / peclet - 1 / elementary::expm1(peclet));
}

}  // namespace fluxwalk
