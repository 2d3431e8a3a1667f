#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/thread_pool.hpp"
#include "macro/newton.hpp"

namespace fluxwalk {

/// One thread's workspace.
struct Worker {
  Worker(const System& system, const Pattern* pattern, std::size_t number);

  Balance balance;
  std::optional<Newton> newton;  ///< absent for explicit steps
  std::vector<double> stage;
  std::vector<double> base;
};

/// The threads that share out the solutions. There are fewer of them where their workspaces would
/// take much memory.
class Crew {
 public:
  Crew(const System& system, ThreadPool& pool);

  /// Runs the task for solutions `first` to `end` - 1. If some throw, the lowest one's is rethrown.
  void for_solutions(std::size_t first, std::size_t end,
                     const std::function<void(std::size_t solution, Worker&)>& task);

  /// For the closure's `begin_step` and `observe`.
  [[nodiscard]] Closure::States states(double time, const Solutions& solutions) const;

  [[nodiscard]] std::size_t size() const { return workers_.size(); }
  [[nodiscard]] ThreadPool& pool() const { return pool_; }
  std::size_t take_iterations();

 private:
  ThreadPool& pool_;
  std::optional<Pattern> pattern_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

/// The bytes that the solver takes for this problem, apart from its closure.
double solver_memory(const Problem& problem, std::size_t threads);

}  // namespace fluxwalk
