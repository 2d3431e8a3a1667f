#pragma once
// What every model is asked for, and what it answers.

#include <cmath>
#include <cstddef>
#include <vector>

#include "rng/word.hpp"

namespace fluxwalk {

struct Sampling {
  u32 replicas = 8;
  double tolerance = 0.01;  ///< relative standard error, all replicas pooled
  double max_steps = 1e13;  ///< for one estimate
};

struct Estimate {
  double value = 0;
  double error = 0;  ///< one standard error
  bool converged = true;
};

/// A coefficient at many states. Solution 0 pools the replicas, and solution r + 1 is replica r.
class Samples {
 public:
  void resize(std::size_t states, u32 replicas) {
    states_ = states;
    values_.resize(states * (replicas + 1));
  }
  [[nodiscard]] std::size_t states() const { return states_; }
  [[nodiscard]] double& at(std::size_t solution, std::size_t state) {
    return values_[solution * states_ + state];
  }
  [[nodiscard]] double at(std::size_t solution, std::size_t state) const {
    return values_[solution * states_ + state];
  }
  [[nodiscard]] std::vector<double>& values() { return values_; }
  [[nodiscard]] const std::vector<double>& values() const { return values_; }

 private:
  std::size_t states_ = 0;
  std::vector<double> values_;
};

/// The mean of independent samples and its standard error, by Welford's update.
class Spread {
 public:
  void add(double sample) {
    const double offset = sample - mean_;
    mean_ += offset / ++count_;
    squares_ += offset * (sample - mean_);
  }
  [[nodiscard]] double count() const { return count_; }
  [[nodiscard]] double mean() const { return mean_; }
  [[nodiscard]] double error() const { return std::sqrt(squares_ / (count_ * (count_ - 1))); }

 private:
  double count_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

/// How much work to add to `done`, which gave `relative_error`, to end just under the tolerance.
/// The margin makes another round rare, so the stop seldom depends on the spread that it reports.
inline double further_work(double done, double relative_error, double tolerance) {
  constexpr double margin = 1.25;
  const double excess = relative_error / tolerance;
  return done * (margin * excess * excess - 1);
}

/// A probability as the threshold that a uniform word must stay below.
inline u32 threshold_of(double probability) {
  return static_cast<u32>(std::fmin(std::round(probability * 0x1p32), 0x1p32 - 1));
}

}  // namespace fluxwalk
