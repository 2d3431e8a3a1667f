#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "macro/time/layout.hpp"
#include "macro/time/newton.hpp"

namespace fluxwalk {

/// All that it takes to advance one batch of solutions.
struct Workspace {
  Workspace(const System& system, const Executor& own_executor, Hierarchy& hierarchy,
            std::size_t members);

  Executor executor;
  Transport transport;
  std::optional<Newton> implicit;  ///< absent for explicit steps
  RowArray stage;
  RowArray base;  ///< for implicit stages that do not start from the solutions themselves

  Newton& newton() {
    expect(implicit.has_value(), "the steps are implicit");
    return *implicit;  // NOLINT(bugprone-unchecked-optional-access)
  }
};

/// Hands batches of solutions to workspaces, as a layout says.
class WorkspacePool {
 public:
  using Task = std::function<void(SolutionBatch&, Workspace&)>;

  WorkspacePool(const System& system, const Layout& layout);

  /// Runs the task for solutions `first` to `end` - 1, and then throws the failure of the lowest
  /// one that has any. Tasks may overlap. `in_order`, if given, follows each of them while its
  /// workspace is as the task left it, one batch after another.
  void for_batches(std::size_t first, std::size_t end, const Task& task, const Task& in_order = {});

  /// For work that is not shared out.
  [[nodiscard]] Workspace& front() { return workspaces_.front(); }

  /// Each calls the closures' function of the same name, with the states of these solutions.
  void begin_step(double time, const RowArray& solutions);
  void observe(double time, double step, const RowArray& solutions);

  /// Of the linear solvers, since the last call.
  std::size_t take_iterations();

 private:
  [[nodiscard]] Closure::States states(u32 species, double time, const RowArray& solutions);

  const System& system_;
  std::size_t batch_;
  Hierarchy hierarchy_;
  std::deque<Workspace> workspaces_;
};

}  // namespace fluxwalk
