#pragma once

#include <cmath>

#include "macro/closure.hpp"

namespace fluxwalk {

/// A flux that is linear in the two concentrations: `forward` c_low - `backward` c_high.
struct Weights {
  double forward;
  double backward;

  /// The exponential fit of Scharfetter and Gummel, which is exact for steady drift and diffusion.
  /// `conductance` is the diffusivity over the distance.
  static Weights fitted(double conductance, double velocity) {
    if (velocity == 0) return {conductance, conductance};
    const double against = std::abs(velocity) / std::expm1(std::abs(velocity) / conductance);
    return velocity > 0 ? Weights{against + velocity, against}
                        : Weights{against, against - velocity};
  }

  /// This stretch and then another, with one concentration where they meet.
  [[nodiscard]] Weights then(const Weights& next) const {
    const double meeting = backward + next.forward;
    if (meeting == 0) return {0, 0};
    return {forward * (next.forward / meeting), next.backward * (backward / meeting)};
  }

  [[nodiscard]] FaceFlux flux(const FaceState& state) const {
    // In this form a small difference between large concentrations keeps its digits.
    const double both = std::min(forward, backward);
    return {both * (state.low - state.high) + (forward - both) * state.low -
                (backward - both) * state.high,
            forward, -backward};
  }
};

}  // namespace fluxwalk
