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

/// An estimate of a pore image, with those of the independent replicas that it pools.
struct PorousEstimate : Estimate {
  std::vector<double> replicas{};
};

/// What boxes measure, relative to the walkers' base diffusivity and velocity.
struct Coefficients {
  double diffusivity = 0;  ///< the chemical one
  /// The mobility over that of walkers which only exclude one another, c (1 - occupancy). Unlike
  /// the mobility it stays finite in an empty lattice and in a full one.
  double reduced_mobility = 1;
  /// The activity over that of such walkers, c / (1 - occupancy). Its logarithm is the excess
  /// chemical potential, in kT.
  double activity_coefficient = 1;
  /// The diffusivity and the mobility above are along x. These are the factors for the other axes.
  double y_over_x = 1;
  double z_over_x = 1;

  [[nodiscard]] Coefficients along(std::size_t axis) const {
    const double factor = axis == 0 ? 1 : axis == 1 ? y_over_x : z_over_x;
    return {factor * diffusivity, factor * reduced_mobility, activity_coefficient};
  }
};

struct Measurement {
  Coefficients value;  ///< of all the replicas pooled
  Coefficients error;  ///< one standard error
  bool converged = false;
  std::vector<Coefficients> replicas{};
  double bias = 0;  ///< a bound on the relative error that all replicas share; `error` includes it
  std::string why_no_law{};  ///< If it is not empty, there are no values, and this is the message.

  /// A run takes its errors from the replicas' spread. Those of a capped measurement may all be
  /// alike, as when no walker has finished. This then moves them apart until they show its error.
  void make_replicas_show_error();

  /// Of walkers whose drift is exact, and not measured.
  static Measurement of_diffusivity(const Estimate& estimate) {
    return {{estimate.value, 1}, {estimate.error, 0}, estimate.converged};
  }

  /// Solution 0 pools the replicas, and solution r + 1 is replica r.
  [[nodiscard]] const Coefficients& of_solution(std::size_t solution) const {
    return solution == 0 ? value : replicas.at(solution - 1);
  }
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

inline void Measurement::make_replicas_show_error() {
  constexpr double least_share = 0.1;  // of the value, which no replica is moved below
  Spread spread;
  for (const Coefficients& replica : replicas) spread.add(replica.diffusivity);
  if (converged || spread.error() >= error.diffusivity / 2) return;
  // Two equal groups that are d apart have a standard error of d / (2 sqrt(n - 1)).
  const double apart = 2 * error.diffusivity * std::sqrt(spread.count() - 1);
  const double low = std::fmax(value.diffusivity - apart / 2, least_share * value.diffusivity);
  for (std::size_t i = 0; i < replicas.size(); ++i)
    replicas[i].diffusivity = i % 2 == 0 ? low : low + apart;
}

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
