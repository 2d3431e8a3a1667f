#pragma once
// The coefficients of a local law (local_law.hpp) between two points of an axis. They are read at
// the mean of the two points' controls, and the controls' difference gives the gradient.

#include "macro/closure/flux_law.hpp"
#include "macro/closure/local_law.hpp"
#include "macro/transport/mean_diffusivity.hpp"

namespace fluxwalk {

/// The controls at one point, and their derivatives by the walkers' own concentration there.
struct LocalPoint {
  Controls controls{};
  Controls slopes{};
};

struct LocalStretch {
  MeanDiffusivity conductance;  ///< the diffusivity over the distance
  MeanDiffusivity velocity;     ///< likewise with its derivatives by the two concentrations

  /// The diffusivity with what the response to the walkers' own gradient adds. If it is negative,
  /// they gather in clusters of their own size.
  double collective_diffusivity;

  /// It is infinite where the response is known not to be linear.
  double knudsen_number;
};

/// `correction` is what a fresh box adds to the table, but a factor for the diffusivity; or null.
FLUXWALK_INLINE LocalStretch read_local_law(const LocalLawView& law, std::size_t row, u32 axis,
                                            const LocalPoint& low, const LocalPoint& high,
                                            double distance, double concentration,
                                            const LocalCoefficients* correction) {
  using Local = LocalCoefficients;
  Controls middle{};
  for (u32 k = 0; k < law.controls; ++k) middle[k] = (low.controls[k] + high.controls[k]) / 2;
  LocalLawView::Reading read = law.read(row, axis, middle);
  const double factor = read.value[Local::diffusivity] <= 0 ? 0
                        : correction != nullptr             ? (*correction)[Local::diffusivity]
                                                            : 1;
  const double diffusivity = factor * std::abs(read.value[Local::diffusivity]);
  if (correction != nullptr) read.value.add(1, *correction);

  LocalStretch all{{diffusivity / distance}, {0}, diffusivity, 0};
  double change_of_diffusivity = 0;
  for (u32 k = 0; k < law.controls; ++k) {
    const double response = read.value[Local::first_response + k];
    const double gradient = (high.controls[k] - low.controls[k]) / distance;
    const double diffusivity_by_mean = factor * read.slopes[k][Local::diffusivity];
    double velocity_by_mean = read.slopes[k][Local::drift];
    for (u32 j = 0; j < law.controls; ++j)
      velocity_by_mean += read.slopes[k][Local::first_response + j] *
                          (high.controls[j] - low.controls[j]) / distance;
    all.conductance.by_low += diffusivity_by_mean / (2 * distance) * low.slopes[k];
    all.conductance.by_high += diffusivity_by_mean / (2 * distance) * high.slopes[k];
    all.velocity.value += response * gradient;
    all.velocity.by_low += (velocity_by_mean / 2 - response / distance) * low.slopes[k];
    all.velocity.by_high += (velocity_by_mean / 2 + response / distance) * high.slopes[k];
    // Of the two slopes the smaller counts, since one may be infinite in an empty cell.
    all.collective_diffusivity -=
        concentration * response *
        (std::abs(low.slopes[k]) < std::abs(high.slopes[k]) ? low.slopes[k] : high.slopes[k]);
    change_of_diffusivity += diffusivity_by_mean * gradient;
    if (std::abs(gradient) > read.limits->steepest[k]) all.knudsen_number = infinity;
  }
  // The memory length is that of the nearest node, so it goes with that node's diffusivity.
  const double scale =
      std::max(diffusivity, law.coefficients[read.limits - law.limits][Local::diffusivity]);
  // Where the diffusivity vanishes, the noise of the nodes nearby must not pass for clustering.
  constexpr double margin = 0.02;
  all.collective_diffusivity += margin * scale;
  all.knudsen_number +=
      knudsen_number(read.limits->memory_length, all.velocity.value, change_of_diffusivity, scale);
  // The response is that of a weak gradient, and the next order is this much of it.
  if (row == law.second_reading)
    all.velocity.value *= 1 + std::min(all.knudsen_number * all.knudsen_number, 1.0);
  all.velocity.value += read.value[Local::drift];
  return all;
}

/// The fitted flux through the stretch, with all its derivatives.
FLUXWALK_INLINE FaceFlux flux_through(const LocalStretch& stretch, double low, double high) {
  constexpr double pure_diffusion =
      1e-4;  // a Peclet number, below which the drift carries the mean
  const MeanDiffusivity& conductance = stretch.conductance;
  const MeanDiffusivity& velocity = stretch.velocity;
  const FaceFlux flux =
      fitted_flux(Potentials::of_independent_walkers(low), Potentials::of_independent_walkers(high),
                  conductance.value, velocity.value);
  // The flux doubles when the conductance and the velocity both do, which gives this derivative.
  const double by_velocity =
      std::abs(velocity.value) <= pure_diffusion * conductance.value
          ? (low + high) / 2
          : (flux.flux - conductance.value * flux.by_conductance) / velocity.value;
  return {
      flux.flux,
      flux.by_low + flux.by_conductance * conductance.by_low + by_velocity * velocity.by_low,
      flux.by_high + flux.by_conductance * conductance.by_high + by_velocity * velocity.by_high};
}

}  // namespace fluxwalk
