#pragma once

#include <vector>

#include "macro/linear/linear_solver.hpp"
#include "macro/time/newton_kernels.hpp"
#include "macro/transport/transport.hpp"

namespace fluxwalk {

/// The equation of one implicit stage: storage (c - `base`) = `step` gain(c, `time`).
struct Stage {
  double time;
  ByMember<double> step;
  Rows<const double> base;
  std::span<const ByMember<double>> peaks;  ///< by species: the highest concentration so far

  /// A linear solve may leave an error of this share of the stage's change,
  double relative_accuracy;
  /// or of this share of the highest concentration.
  double absolute_accuracy;
};

/// Solves implicit stages by Newton's method, with every iterate inside the physical bounds.
class Newton {
 public:
  /// How a stage ended, for one species of one member.
  struct Outcome {
    Exchange rates;          ///< The amount has changed by the step times these, to rounding.
    double uncertainty = 0;  ///< of any concentration, from the last linear solve
  };

  Newton(const System& system, const Executor& executor, Transport& transport, Hierarchy& hierarchy,
         std::size_t members);

  /// Plans the multigrid's hierarchy for the stage's matrix at this state of solution 0. All
  /// workspaces share it, so none may be solving. Throws a `StepFailure` if a formula fails there.
  void plan(const Stage& stage, Rows<double> concentration);

  /// Improves the concentrations of the batch's active members until they solve the stage, or the
  /// member fails. If it `replans`, solution 0 must be alone, and every iteration plans anew.
  void solve(SolutionBatch& batch, const Stage& stage, Rows<double> concentration,
             bool replans = false);

  /// Leaves the stage's residual in the transport's `gain`, and its matrix ready for a solve.
  void linearise(SolutionBatch& batch, Members members, const Stage& stage,
                 Rows<double> concentration);

  /// Multiplies one member's `values` by (1 - step J)^-1, with the Jacobian J of the last
  /// `linearise`. That leaves slow modes as they are, and damps fast ones as the stage would.
  void damp(u32 member, const Stage& stage, double* values);

  /// Whether one exact linear solve ends a stage, with a matrix that no concentration changes.
  [[nodiscard]] bool is_linear() const {
    return system_.traits.symmetric && !system_.sources_use_species;
  }

  /// Of the linear solver, since the last call.
  std::size_t take_iterations() { return std::exchange(iterations_, 0); }

  std::vector<ByMember<Outcome>> outcomes;  ///< by species

 private:
  /// What the iteration has seen of one species of one member.
  struct Progress {
    Largest residual;
    double first_residual = 0;
    double peak = 0;
    double first_peak = 0;
    double moved = 0;
    double first_moved = 0;
    bool inside = true;  ///< whether the last change kept within the bounds

    /// A later change only corrects the first, and need be no more exact than that was, unless the
    /// first overshot by far.
    [[nodiscard]] double scale_of_changes() const { return std::min(first_moved, peak); }
  };

  [[nodiscard]] bool fails_by_trespass(SolutionBatch& batch, u32 member) const;
  [[nodiscard]] StencilMatrix matrix() const;
  void find_change(SolutionBatch& batch, Members members, const Stage& stage);
  void apply_change(SolutionBatch& batch, Members members, double share,
                    Rows<double> concentration);
  [[nodiscard]] bool has_settled(u32 member, const Stage& stage) const;

  /// Returns those of the members whose totals could be balanced.
  Members conserve(Members members, const Stage& stage, Rows<double> concentration);

  const System& system_;
  const Executor& executor_;
  Transport& transport_;
  Hierarchy& hierarchy_;
  LinearSolver linear_solver_;
  RowArray change_;
  RowArray coupling_;
  std::vector<ByMember<Progress>> progress_;  ///< by species
  std::size_t iterations_ = 0;
};

}  // namespace fluxwalk
