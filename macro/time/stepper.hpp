#pragma once

#include <vector>

#include "macro/time/step_kernels.hpp"
#include "macro/time/workspace_pool.hpp"

namespace fluxwalk {

/// A step in time. Formulas are read within [`first`, `last`], which keeps clear of a break.
struct Interval {
  double start;
  double length;
  double first;
  double last;
};

/// How a step went.
struct Attempt {
  struct OfSpecies {
    double error = 0;  ///< the local error of the scheme, less what is sampling noise
    std::size_t worst_cell = 0;
    Range pooled;   ///< of the old and the new field of solution 0
    Range visited;  ///< by any solution, surfaces included
  };

  std::vector<OfSpecies> species;
  int order = 2;
  double stable_step = infinity;
};

/// Takes all the solutions through one step of a given length.
class Stepper {
 public:
  Stepper(const System& system, WorkspacePool& pool);

  /// Fills `next` and `gained`, or throws a `StepFailure`. `peaks` has each species' highest
  /// concentration so far.
  Attempt attempt(const Interval& interval, const std::vector<double>& peaks, const RowArray& now);

  RowArray next;
  std::vector<Exchange> gained;  ///< over the step, by solution and then by species

 private:
  /// What a step leaves of one species of one solution, besides its field.
  struct Trace {
    double largest_error = 0;
    Range visited;
    double stable_step = infinity;
  };

  /// The stages of an implicit step, as shares of its length.
  struct ImplicitScheme;

  void step_implicitly(const Interval& interval, const RowArray& now, const ImplicitScheme& scheme);
  void step_explicitly(const Interval& interval, const RowArray& now);
  void take_euler_step(SolutionBatch& batch, Workspace& workspace, double time, double step,
                       Rows<const double> from, Rows<double> to);
  [[nodiscard]] ErrorRecord record_for(const SolutionBatch& batch, u32 species) const;
  [[nodiscard]] std::size_t place(const SolutionBatch& batch, u32 member, u32 species) const {
    return (batch.first + member) * system_.species() + species;
  }
  void keep(std::size_t where, const StepTotals& totals, const Balance& balance);
  void average_replicas();
  [[nodiscard]] Attempt judge(const RowArray& now, int order) const;

  const System& system_;
  WorkspacePool& pool_;
  std::size_t first_stepped_;
  std::vector<ByMember<double>> peaks_;
  RowArray errors_;  ///< of the first-order scheme: of solution 0, or if fresh of all solutions
  std::vector<Trace> traces_;  ///< laid out as `gained` is
};

}  // namespace fluxwalk
