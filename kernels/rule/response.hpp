#pragma once
// The response of a box to one gradient. A real gradient is far too weak to be seen, so it is
// magnified M times, and twins at +M and -M give the derivative.
//
// Tilted twins read the controls at M times their displacement, which gives the change in the
// drift. Shifted twins stand to either side, which gives the change in B. What a finite M adds goes
// as M^2, and the same twins at M / 2 remove it (Richardson).

#include "kernels/rule/rule_box.hpp"

namespace fluxwalk {

class Response {
 public:
  /// What the plain walkers of the box have shown.
  struct Setting {
    std::vector<double> terms;
    Ensemble::Design design;  ///< whose copies are replaced
    double spread;            ///< of a burst, along the gradient
    double tolerance;
  };

  /// A `strength` of 0 is searched for.
  Response(const CompiledRule& rule, const RuleQuestion& question, const ControlGradient& gradient,
           double strength);

  /// Begins again, with the strength that it has found so far.
  void start(Setting setting);

  /// Looks at what its ensembles have measured. If the strength is not right, it starts afresh with
  /// another, and returns false.
  bool review();

  /// Each is a pair of twins. There are none if the gradient changes nothing that the walkers read,
  /// or if they do not spread.
  [[nodiscard]] std::vector<Ensemble>& ensembles() { return ensembles_; }
  [[nodiscard]] bool is_measuring() const {
    return ensembles_.size() == pairs && ensembles_[0].bursts > 0;
  }

  /// Of the noisiest pair. The others get shares of them.
  [[nodiscard]] double bursts() const;
  [[nodiscard]] double steps_per_burst() const;
  void want(double bursts);

  /// Along each axis.
  struct Sample {
    AxisValues response{};
    AxisValues tensor_lag{};
    AxisValues tensor_change{};
    AxisValues drift_change{};
  };
  [[nodiscard]] Sample sample(u32 group, u32 window) const;

  /// A bound on what the extrapolation and rounding leave in the response.
  [[nodiscard]] double bias(std::size_t axis) const { return biases_[axis]; }

  [[nodiscard]] double strength() const { return strength_; }
  /// Of a gradient whose real length is known.
  [[nodiscard]] double magnification() const { return gradient_.length * steepness(); }
  /// As in `RuleAnswer`.
  [[nodiscard]] double steepest() const;

  /// Why no strength serves; empty if one does.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  /// The tilted and the shifted twins at the full strength, and then both at half of it.
  static constexpr std::size_t pairs = 4;

  /// The two parts of the response at the full strength (level 0) or at half of it (level 1).
  struct Parts {
    AxisValues by_tilt;
    AxisValues by_shift;
    AxisValues drift_change;
    AxisValues tensor_lag;
  };
  [[nodiscard]] Parts parts(u32 level, u32 group, u32 window) const;

  /// The distance over which the tilt adds up to the strength, or in time the ticks.
  [[nodiscard]] double reach() const {
    return gradient_.is_in_time ? setting_.design.ticks / 2.0 : setting_.spread;
  }
  /// The multiple of the changes per length, or per time, that the twins see; infinite without
  /// twins.
  [[nodiscard]] double steepness() const;
  /// The tick at which a ramp in time passes the box's own value, which is the middle of the last
  /// window.
  [[nodiscard]] double crossing() const { return 0.75 * setting_.design.ticks; }
  [[nodiscard]] double strongest(double term_size) const;
  [[nodiscard]] Ensemble::Copy twin(double tilt, double shift) const;
  void make_ensembles();
  void share_out_bursts();
  void change_strength(double factor);

  bool review_search();
  bool review_linearity();

  const CompiledRule& rule_;
  const RuleQuestion& question_;
  const ControlGradient& gradient_;
  std::vector<double> changes_;  ///< by term
  Setting setting_{};
  std::vector<Ensemble> ensembles_;
  std::array<double, pairs> shares_{};
  double strength_;
  Range allowed_strengths_;
  bool is_searching_;
  bool has_seen_curvature_ = false;
  bool is_adaptive_ = false;  ///< It responds to the gradient, and hardly to the value.
  int trials_ = 0;
  AxisValues biases_{};
  std::string failure_;
};

}  // namespace fluxwalk
