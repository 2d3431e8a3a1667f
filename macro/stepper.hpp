#pragma once

#include <vector>

#include "macro/crew.hpp"

namespace fluxwalk {

/// A step in time. Formulas are read within [`first`, `last`], which keeps clear of a break.
struct Interval {
  double start;
  double length;
  double first;
  double last;
  double peak;  ///< the highest concentration before it
};

/// How a step went. Errors are concentrations.
struct Attempt {
  double error = 0;  ///< the local error of the scheme, less what is sampling noise
  std::size_t worst_cell = 0;
  int order = 2;
  Range pooled;   ///< of the old and the new field of solution 0
  Range visited;  ///< by any solution, surfaces included
  double stable_step = std::numeric_limits<double>::infinity();
};

/// Takes all the solutions through one step of a given length.
class Stepper {
 public:
  Stepper(const System& system, Crew& crew);

  /// Fills `next` and `gained`, or throws a `Setback`.
  Attempt attempt(const Interval& interval, const Solutions& now);

  Solutions next;
  std::vector<Exchange> gained;  ///< over the step, by solution

 private:
  /// What one solution's step leaves besides its field.
  struct Trace {
    std::vector<float> error;  ///< of the embedded first-order scheme, in units of `error_unit`
    double error_unit = 0;
    Range range;
    double stable_step = 0;
  };

  void step_implicitly(const Interval& interval, const Solutions& now, bool safe);
  void step_explicitly(const Interval& interval, const Solutions& now);
  void take_euler_step(double time, double step, std::size_t solution, Worker& worker,
                       const std::vector<double>& from);
  void refuse_overshoot(const std::vector<double>& old, const std::vector<double>& result,
                        const Worker& worker) const;
  /// Takes the errors from the worker's `base`.
  void record(std::size_t solution, const Worker& worker);
  void average_replicas();
  [[nodiscard]] Attempt judge(const Solutions& now, int order) const;

  System system_;
  Crew& crew_;
  Closure::Traits traits_;
  std::size_t first_;  ///< the first solution that is stepped
  std::vector<Trace> traces_;
};

}  // namespace fluxwalk
