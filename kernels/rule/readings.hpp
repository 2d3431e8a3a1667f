#pragma once
// The quantities of a question as far as a box has measured them: their errors, the errors that the
// tolerance allows, and how much more work that takes.

#include <deque>

#include "kernels/rule/response.hpp"

namespace fluxwalk {

class Readings {
 public:
  /// All that these refer to must outlive the readings.
  struct Sources {
    const CompiledRule& rule;
    const RuleQuestion& question;
    double tolerance;
    bool is_balanced;
    const Ensemble& plain;  ///< the walkers without a gradient, with their mirror images if any
    const std::deque<Response>* responses;  ///< null until they are measured
    bool checks_windows;                    ///< Without this, the burst's bias is taken as none.
  };

  explicit Readings(const Sources& sources);

  /// The axis of a quantity whose bias from the burst is too large, if there is one.
  [[nodiscard]] std::optional<std::size_t> unsettled_axis() const;

  /// An axis along which old walkers move otherwise than their young twins, if there is one.
  [[nodiscard]] std::optional<std::size_t> ageing_axis(const Ensemble& young,
                                                       const Ensemble& old) const;

  /// Throws a `RunError` if these walkers drift.
  void check_balance(const Ensemble& walkers) const;

  struct Demand {
    std::vector<double> factors;  ///< on the work of each source
    std::string caveat;           ///< as in `RuleAnswer`
    bool would_gain_from_balance = false;
  };

  /// What the tolerance needs. `work` is that done on the plain walkers, and then on each response.
  [[nodiscard]] Demand demand(std::span<const double> work) const;

  /// The time that the slowest of the responses takes to build up; 0 if that was not seen.
  [[nodiscard]] double response_time() const;

  /// The groups must be a multiple of the replicas, of which there may be none.
  [[nodiscard]] std::vector<RuleAnswer::Value> values(std::size_t replicas) const;

 private:
  struct Reading {
    WindowSeries series;
    std::vector<double> variances;  ///< of its mean, from the plain walkers and then each response
    double rounding = 0;
    double burst_bias = 0;
    double magnification_bias = 0;
    double goal = 0;  ///< for its error

    [[nodiscard]] double bias() const { return rounding + burst_bias + magnification_bias; }
  };

  void take_samples();
  void find_biases(const Quantity& quantity, Reading& reading) const;
  [[nodiscard]] double goal_of(const Quantity& quantity, double value) const;
  [[nodiscard]] double rounding_of_move(std::size_t axis) const;

  Sources sources_;
  Moments first_;  ///< of the plain walkers, at their first checkpoint
  Moments last_;
  std::vector<Reading> readings_;
};

}  // namespace fluxwalk
