#pragma once
// What a box of a rule's walkers is asked, and what it answers.
//
// Independent walkers obey J_a = A_a c - d(B_ab c)/dx_b, where A is their mean displacement and 2B
// its covariance, per time. A slow gradient adds a small part to A, and makes B vary with place. So
//
//   J_a = (A0_a + sum over b and k of R_abk du_k/dx_b) c - B_ab dc/dx_b,
//
// where the u_k are the rule's controls, A0 is the drift where nothing varies, and the response is
// R_abk = dA_a/d(du_k/dx_b) - dB_ab/du_k. A box measures B, A0 and R at one value of the controls.
// docs/method-rules.md derives the estimators.

#include "kernels/rule/diffusive_limit.hpp"

namespace fluxwalk {

/// Without a grid, the drift that gradients cause is measured as for one of so many spreads of a
/// burst.
inline constexpr double spreads_without_grid = 100;

/// A change in the controls along one axis, to which the response is wanted.
struct ControlGradient {
  std::size_t axis;
  std::vector<double> changes;  ///< by control
  double length = 0;            ///< over which they really occur; 0 if that is not known
  /// They then occur in time, at one place. The response is the drift for their change per time,
  /// and so is how far they move the walkers in all.
  bool is_in_time = false;
};

struct Coefficient {
  enum class Kind : u8 {
    tensor,         ///< B along `axis` and the axis `other`
    drift,          ///< A0 along `axis`; exactly 0 for a balanced rule
    response,       ///< R along `axis`, times the changes of the gradient `other`
    tensor_lag,     ///< for changes in time: what their rate adds to B
    tensor_change,  ///< what those changes add to B
    drift_change    ///< and to A0
  };
  Kind kind;
  std::size_t axis;
  std::size_t other = 0;
  double weight = 1;
};

/// A weighted sum of coefficients. Its error is wanted below the tolerance times the larger of its
/// size and a floor.
struct Quantity {
  enum class Floor : u8 {
    diffusivity,  ///< the geometric mean of B along `axis` and along `other`
    velocity,     ///< B over the length
    response,     ///< B, or the drift times the length
    induced,      ///< B over `spreads_without_grid` spreads, or the drift
    length,       ///< the length
    none          ///< It is measured as well as the others' work allows.
  };
  std::vector<Coefficient> parts;
  Floor floor;
  std::size_t axis;
  std::size_t other = 0;
};

/// What a box has chosen. Another box in a like state can take it over, and skip the search.
struct BurstPlan {
  u32 ticks = 0;  ///< of a burst, whose first half is the warm-up; 0 if nothing has been chosen
  /// By gradient: the multiple of its changes that a walker sees over the spread of a burst.
  std::vector<double> strengths{};
};

struct RuleQuestion {
  std::vector<double> controls;
  AxisSet axes{};  ///< along which the walkers must diffuse
  std::vector<ControlGradient> gradients{};
  std::vector<Quantity> quantities{};
  AxisValues lengths{};  ///< of the grid; 0 stands for the spread of a burst
  BurstPlan plan{};
};

struct RuleAnswer {
  struct Value {
    double value = 0;
    double sampling_error = 0;
    double bias = 0;  ///< a bound on what the burst, the magnification and rounding leave
    std::vector<double> replicas{};

    [[nodiscard]] double error() const { return std::hypot(sampling_error, bias); }
    /// What is sure of its size, after three standard errors.
    [[nodiscard]] double size_beyond_noise() const {
      return std::max(std::abs(value) - 3 * sampling_error, 0.0);
    }
  };

  std::vector<Value> values;  ///< by quantity
  bool converged = false;
  std::string why_no_law;  ///< empty if the walkers diffuse
  std::string caveat;      ///< why more steps would not reach the tolerance, if they would not
  BurstPlan plan;
  double burst = 0;      ///< as a time
  AxisValues spreads{};  ///< of a burst, as standard deviations
  std::array<Memory, 3> memories{};
  /// By gradient: the multiple of its changes per length, or per time, beyond which the response
  /// was seen not to be linear. It is infinite if that was never seen.
  std::vector<double> steepest;
  std::set<std::string> overrun_tables;  ///< the names of those that were read beyond an end
};

/// Of the gradients whose real length is known; 0 if there are none.
double least_magnification(const RuleQuestion& question, const RuleAnswer& answer);

struct RuleOptions {
  bool is_balanced = false;
  u32 longest_burst = 1U << 20;
};

/// The drift and B along each axis, from the whole of a few bursts, for each of their groups.
using RuleSketch = std::vector<std::array<AxisValues, 2>>;

/// A rough look at many values of the controls, all on the same random numbers.
std::vector<RuleSketch> sketch_rule(Engine& engine, const CompiledRule& rule,
                                    std::span<const std::vector<double>> controls, u32 ticks);

struct BatchOptions {
  /// All the boxes draw the same random numbers, so that their differences are smooth.
  bool shares_streams = false;
  /// Once a box has no law, the answers of the others are empty.
  bool stops_without_law = false;
};

/// Measures the boxes to the tolerance. Throws a `RunError` if a line's value is not finite, or if
/// a rule that is declared balanced drifts.
std::vector<RuleAnswer> measure_rule(Engine& engine, const CompiledRule& rule,
                                     const RuleOptions& options, const Sampling& sampling,
                                     std::span<const RuleQuestion> questions,
                                     BatchOptions batch_options = {});

}  // namespace fluxwalk
