#pragma once
// The kernels of a step in time. An item is a cell of one species, unless it says otherwise.

#include "kernels/engine/data_parallel.hpp"
#include "macro/transport/totals.hpp"

namespace fluxwalk {

/// base = stage + reach (stage - old). An item is an unknown.
struct Extrapolate {
  Rows<const double> old;
  Rows<const double> stage;
  double reach;
  Rows<double> base;

  FLUXWALK_INLINE void operator()(u32 member, u32 i) const {
    base[member][i] = stage[member][i] + reach * (stage[member][i] - old[member][i]);
  }
};

/// What a step has done to one species of one solution.
struct StepTotals {
  Range old;
  Range result;
  double largest_error = 0;
  double highest_falling = -infinity;  ///< of the results that the last stage has lowered
  double lowest_rising = infinity;

  FLUXWALK_INLINE void include(const StepTotals& other) {
    old.include(other.old);
    result.include(other.result);
    largest_error = std::max(largest_error, other.largest_error);
    highest_falling = std::max(highest_falling, other.highest_falling);
    lowest_rising = std::min(lowest_rising, other.lowest_rising);
  }
};

/// Keeps the errors of the first-order scheme, for the first `members` of a batch.
struct ErrorRecord {
  Rows<double> errors;
  u32 members;

  FLUXWALK_INLINE void operator()(u32 member, u32 cell, double old, double result, double error,
                                  StepTotals& total) const {
    total.old.include(old);
    total.result.include(result);
    total.largest_error = std::max(total.largest_error, std::abs(error));
    if (member < members) errors[member][cell] = error;
  }
};

/// The two stages' slopes differ by the curvature, which sets a first-order step's error.
struct FinishImplicitStep {
  using Total = StepTotals;
  Rows<const double> old;
  Rows<const double> stage;
  Rows<const double> base;
  Rows<const double> result;
  double first_weight;
  double second_weight;
  ErrorRecord record;

  FLUXWALK_INLINE void operator()(u32 member, u32 cell, Total& total) const {
    const double value = result[member][cell];
    const double last_change = value - base[member][cell];
    record(member, cell, old[member][cell], value,
           second_weight * last_change - first_weight * (stage[member][cell] - old[member][cell]),
           total);
    if (last_change > 0) {
      total.lowest_rising = std::min(total.lowest_rising, value);
    } else {
      total.highest_falling = std::max(total.highest_falling, value);
    }
  }
};

struct EulerStep {
  struct Total {
    double fastest = 0;  ///< the largest share of a cell's matter that leaves it per time
    Fault stray;

    FLUXWALK_INLINE void include(const Total& other) {
      fastest = std::max(fastest, other.fastest);
      stray.include(other.stray);
    }
  };

  const double* storage;
  double step;
  double highest;
  Rows<const double> gain;
  Rows<const double> drain;
  Rows<const double> growth;  ///< may be null
  Rows<const double> from;
  Rows<double> to;

  FLUXWALK_INLINE void operator()(u32 member, u32 cell, Total& total) const {
    const double per_storage = 1 / storage[cell];
    const double decay = growth.data != nullptr ? std::max(-growth[member][cell], 0.0) : 0;
    total.fastest = std::max(total.fastest, (drain[member][cell] + decay) * per_storage);
    const double value = from[member][cell] + step * gain[member][cell] * per_storage;
    to[member][cell] = total.stray.check(std::abs(value) < smallest_concentration ? 0 : value,
                                         {0, highest}, 0, cell);
  }
};

/// Heun's result is the mean of the old field and two Euler steps from it. `result` holds the first
/// of them, which is also the first-order scheme.
struct FinishExplicitStep {
  using Total = StepTotals;
  Rows<const double> old;
  Rows<const double> after_two_steps;
  Rows<double> result;
  ErrorRecord record;

  FLUXWALK_INLINE void operator()(u32 member, u32 cell, Total& total) const {
    const double mean = (old[member][cell] + after_two_steps[member][cell]) / 2;
    record(member, cell, old[member][cell], mean, mean - result[member][cell], total);
    result[member][cell] = mean;
  }
};

/// Writes the mean of the replicas as solution 0. An item is an unknown.
struct AverageReplicas {
  Rows<double> solutions;
  u32 replicas;

  FLUXWALK_INLINE void operator()(u32 /*member*/, u32 i) const {
    double sum = 0;
    for (u32 replica = 0; replica < replicas; ++replica) sum += solutions[replica + 1][i];
    solutions[0][i] = sum / replicas;
  }
};

/// Sums each cell's errors over some solutions, in units that keep their squares within range.
struct JudgeErrors {
  struct Total {
    Largest error;     ///< of the sums
    double noise = 0;  ///< the largest sum of squares about a cell's mean
    double change = 0;
    Range pooled;

    FLUXWALK_INLINE void include(const Total& other) {
      error.include(other.error);
      noise = std::max(noise, other.noise);
      change = std::max(change, other.change);
      pooled.include(other.pooled);
    }
  };

  Rows<const double> errors;
  u32 solutions;
  double per_unit;
  const double* old;  ///< of solution 0
  const double* result;

  FLUXWALK_INLINE void operator()(u32 /*member*/, u32 cell, Total& total) const {
    double sum = 0;
    double squares = 0;
    for (u32 solution = 0; solution < solutions; ++solution) {
      const double error = per_unit * errors[solution][cell];
      sum += error;
      squares += error * error;
    }
    total.include({{std::abs(sum), cell},
                   squares - sum * sum / solutions,
                   std::abs(result[cell] - old[cell]),
                   {std::min(old[cell], result[cell]), std::max(old[cell], result[cell])}});
  }
};

}  // namespace fluxwalk
