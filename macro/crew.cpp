#include "macro/crew.hpp"

#include "base/machine.hpp"

namespace fluxwalk {
namespace {

bool is_implicit(const Problem& problem) {
  return problem.schedule.steady || !problem.schedule.explicit_steps;
}

double worker_memory(const Problem& problem) {
  const auto dimensions = static_cast<double>(problem.grid.dimensions);
  // The balance, the stages and the fluxes of a frame; then the matrix and the Krylov vectors.
  const double vectors = 5 + dimensions + (is_implicit(problem) ? 2 * dimensions + 16 : 0);
  return 8 * vectors * static_cast<double>(problem.grid.cell_count());
}

std::size_t worker_count(const Problem& problem, std::size_t threads) {
  const double affordable = std::min(2.2e9, usable_memory() / 4) / worker_memory(problem);
  const auto most = std::min({threads, problem.solutions(), static_cast<std::size_t>(affordable)});
  return std::max<std::size_t>(most, 1);
}

}  // namespace

double solver_memory(const Problem& problem, std::size_t threads) {
  const auto dimensions = static_cast<double>(problem.grid.dimensions);
  const double mesh =
      24 + dimensions * sizeof(Link) + (is_implicit(problem) ? 16 + 20 * dimensions : 0);
  const double solutions = 20 * static_cast<double>(problem.solutions());
  const double frame = 24 * (1 + dimensions);
  return (mesh + solutions + frame) * static_cast<double>(problem.grid.cell_count()) +
         static_cast<double>(worker_count(problem, threads)) * worker_memory(problem);
}

Worker::Worker(const System& system, const Pattern* pattern, std::size_t number)
    : balance(system, number) {
  if (pattern != nullptr) newton.emplace(system, *pattern, balance);
}

Crew::Crew(const System& system, ThreadPool& pool) : pool_(pool) {
  if (is_implicit(system.problem)) pattern_.emplace(system.mesh);
  workers_.resize(worker_count(system.problem, pool.size()));
  pool.run(workers_.size(), [&](std::size_t number, std::size_t /*thread*/) {
    workers_[number] = std::make_unique<Worker>(system, pattern_ ? &*pattern_ : nullptr, number);
  });
}

void Crew::for_solutions(std::size_t first, std::size_t end,
                         const std::function<void(std::size_t, Worker&)>& task) {
  pool_.run(
      end - first,
      [&](std::size_t index, std::size_t thread) { task(first + index, *workers_[thread]); },
      workers_.size());
}

Closure::States Crew::states(double time, const Solutions& solutions) const {
  return [this, time, &solutions](std::size_t solution) {
    return workers_[0]->balance.states(solution, time, solutions[solution]);
  };
}

std::size_t Crew::take_iterations() {
  std::size_t iterations = 0;
  for (const auto& worker : workers_)
    iterations += worker->newton ? worker->newton->take_iterations() : 0;
  return iterations;
}

}  // namespace fluxwalk
