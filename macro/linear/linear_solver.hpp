#pragma once
// Solves A x = b for each member of a batch, and knows nothing of what A stands for. A chain of
// nodes is solved exactly. Anything else takes a Krylov iteration that multigrid preconditions:
// conjugate gradients if the matrix is symmetric, and van der Vorst's BiCGSTAB if not.

#include "macro/linear/krylov_kernels.hpp"
#include "macro/linear/multigrid.hpp"

namespace fluxwalk {

/// When a member's solve may stop. An error is the largest of any unknown, over its species'
/// `size`. It is estimated from the multigrid's correction. The residual could not show it, since
/// the fast parts of a network would drown the slow ones.
struct LinearGoal {
  LinearGoal() { size.fill(1); }

  std::array<double, most_species> size;
  double relative = 1e-10;  ///< An error of this share of the solution is small enough,
  double absolute = 0;      ///< and so is this one.
  /// If given, by unknown and the same for all members. The error times these must then also be
  /// within `relative` of the solution times these.
  const double* weights = nullptr;
  /// A symmetric solve makes E(x) = E(0) - 2 b x + x A x least. If this E(0) is above 0, the error
  /// is how far E is above its least, in place of all the above, and `relative` is a share of E.
  double energy = 0;
  /// The steps hardly see an error that the multigrid misses, as it may miss the level of a fast
  /// island. The energy's error is taken to be this many times what they show.
  double caution = 1;
};

/// How a member's solve went.
struct LinearReport {
  bool converged = true;
  u32 iterations = 1;  ///< multigrid cycles; an exact solve counts as one
  double error = 0;    ///< before the last iteration, in the units of the goal
};

class LinearSolver {
 public:
  /// Over ten times what a usual solve takes.
  static constexpr u32 most_iterations = 400;

  /// For batches of up to `members`. The hierarchy may be planned anew between solves.
  LinearSolver(const Executor& executor, const Hierarchy& hierarchy, std::size_t members)
      : executor_(executor), multigrid_(executor, hierarchy, members), capacity_(members) {}

  /// Whether `solve` needs the hierarchy to have been planned.
  static bool needs_hierarchy(const StencilMatrix& matrix);

  /// Uses up `right`. No member's result depends on the others.
  ByMember<LinearReport> solve(const StencilMatrix& matrix, Members members, Rows<double> right,
                               Rows<double> solution, const ByMember<LinearGoal>& goals,
                               u32 iteration_limit = most_iterations);

 private:
  /// One call of `solve`.
  struct Task {
    Members open;  ///< the members that have yet to finish
    std::size_t unknowns;
    SpeciesScales scale;
    Rows<double> right;
    Rows<double> x;
    const ByMember<LinearGoal>& goals;
    u32 iteration_limit;
    u32 iterations = 0;
    ByMember<LinearReport> reports{};
  };

  void solve_chains(StencilMatrix matrix, Members members, Rows<double> right,
                    Rows<double> solution) const;
  void conjugate_gradients(Task& task);
  void stabilised_biconjugate_gradients(Task& task);

  Rows<double> vector(const Task& task, std::size_t number);
  ByMember<double> dot(const Task& task, Rows<const double> a, Rows<const double> b);

  /// Takes a step. If the direction `shows_error`, the members that are done then leave the task.
  void move(Task& task, Rows<const double> direction, Rows<const double> image,
            const ByMember<double>& length, Rows<double> residual, bool shows_error);

  /// The solves of several species are rough, and take few cycles. So one is saved where the
  /// preconditioned residual is small enough to be added as it is, without a search for its length.
  void finish_by_residual(Task& task, Rows<double> residual, const ByMember<double>& last_length);

  const Executor& executor_;
  Multigrid multigrid_;
  std::size_t capacity_;
  RowArray scales_;
  std::array<RowArray, 5> vectors_;
};

}  // namespace fluxwalk
