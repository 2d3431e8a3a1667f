#pragma once
// The seam of a model whose boxes see the local state: values of its controls go in, and the
// coefficients of local_law.hpp come out for each replica.

#include "kernels/sampling.hpp"
#include "macro/closure/local_law.hpp"
#include "macro/mesh/grid.hpp"
#include "macro/transport/field.hpp"

namespace fluxwalk {

class Engine;

/// What a box has chosen for itself. Only its sampler knows what the numbers mean.
struct LocalPlan {
  double burst = 0;                     ///< 0 if nothing has been chosen
  std::array<Controls, 3> strengths{};  ///< by axis; 0 likewise

  /// Makes this a plan that serves wherever either did.
  void include(const LocalPlan& other) {
    burst = std::max(burst, other.burst);
    for (std::size_t axis = 0; axis < strengths.size(); ++axis) {
      for (u32 k = 0; k < most_controls; ++k) {
        double& own = strengths[axis][k];
        if (const double theirs = other.strengths[axis][k];
            theirs > 0 && (own == 0 || theirs < own))
          own = theirs;
      }
    }
  }
};

struct LocalState {
  Controls controls{};
  /// A box at a face measures this axis alone, and follows a plan. One at a table's node measures
  /// every axis, finds its own plan, and draws the same random numbers as the nodes that are
  /// measured with it.
  std::optional<u32> axis{};
  LocalPlan plan{};
};

struct LocalMeasurement {
  /// By axis, and then by solution. After those comes solution 0 with its biases added.
  std::array<std::vector<LocalCoefficients>, 3> coefficients;
  std::array<LocalLimits, 3> limits{};
  LocalPlan plan{};
  double warm_up = 0;  ///< a time
  double magnification =
      0;  ///< the least, of the gradients that `LocalRequest` names; 0 without any
};

struct LocalRequest {
  const Grid& grid;
  const Sampling& sampling;
  /// By axis: a typical change in each control over the grid's length; 0 if it has no gradient
  /// there.
  std::array<Controls, 3> changes;
  Controls changes_in_time{};  ///< the most that each can change by at one place
  Controls
      rates_in_time{};  ///< the mean size of its change per time, or else that of one such change
};

class LocalSampler {
 public:
  LocalSampler() = default;
  LocalSampler(const LocalSampler&) = delete;
  LocalSampler& operator=(const LocalSampler&) = delete;
  virtual ~LocalSampler() = default;

  /// The dotted key that messages name.
  [[nodiscard]] virtual std::string name() const = 0;

  /// For these values of a problem's variables. Throws a `RunError` if one is not finite.
  [[nodiscard]] virtual Controls controls_at(std::span<const double> variables) const = 0;

  /// The `shapes` of its `LocalInputs`, as formulas of the controls.
  [[nodiscard]] virtual std::vector<Formula> shapes() const = 0;

  /// A rough look at many points, on the same random numbers and in bursts of this plan. Each point
  /// has its diffusivity and drift by axis, and then by independent sample.
  using Sketch = std::array<std::vector<LocalCoefficients>, 3>;
  virtual std::vector<Sketch> sketch(Engine& engine, std::span<const Controls> points,
                                     const LocalPlan& plan) = 0;

  /// Throws a `RunError` if some state has no such law.
  virtual std::vector<LocalMeasurement> measure(Engine& engine, const LocalRequest& request,
                                                std::span<const LocalState> states) = 0;
};

}  // namespace fluxwalk
