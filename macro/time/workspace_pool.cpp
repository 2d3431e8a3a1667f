#include "macro/time/workspace_pool.hpp"

#include "macro/transport/feedback.hpp"

namespace fluxwalk {

Workspace::Workspace(const System& system, const Executor& own_executor, StagePlans& plans,
                     std::size_t members)
    : executor(own_executor),
      transport(system, executor, members, plans.mixing),
      stage(executor, members, system.problem.unknowns()) {
  const Schedule& schedule = system.problem.schedule;
  if (schedule.is_implicit()) implicit.emplace(system, executor, transport, plans, members);
  const bool needs_base = !schedule.steady || has_rival_states(system) ||
                          system.traits.may_vanish || system.problem.species[0].is_closed();
  if (schedule.is_implicit() && needs_base) base.resize(executor, members, stage.length());
}

WorkspacePool::WorkspacePool(const System& system, const Layout& layout)
    : system_(system), batch_(layout.batch), plans_(system) {
  expect(layout.workspaces == 1 || !system.executor.on_gpu(), "a GPU has one workspace");
  for (std::size_t i = 0; i < layout.workspaces; ++i) {
    workspaces_.emplace_back(
        system, layout.workspaces > 1 ? Executor(system.executor.stop()) : system.executor, plans_,
        batch_);
  }
}

void WorkspacePool::for_batches(std::size_t first, std::size_t end, const Task& task,
                                const Task& in_order) {
  const std::size_t batches = (end - first + batch_ - 1) / batch_;
  const auto batch_of = [&](std::size_t number) {
    const std::size_t start = first + number * batch_;
    return SolutionBatch(start, std::min(batch_, end - start));
  };
  const auto run = [&](std::size_t number, Workspace& workspace) {
    system_.executor.stop().check();
    SolutionBatch batch = batch_of(number);
    task(batch, workspace);
    batch.throw_any_failure();
  };
  if (workspaces_.size() > 1 && !in_order) {
    system_.executor.run_tasks(
        batches, workspaces_.size(),
        [&](std::size_t number, std::size_t thread) { run(number, workspaces_[thread]); });
    return;
  }
  for (std::size_t done = 0; done < batches;) {
    const std::size_t wave = std::min(workspaces_.size(), batches - done);
    if (wave == 1) {
      run(done, front());
    } else {
      system_.executor.run_tasks(wave,
                                 [&](std::size_t place) { run(done + place, workspaces_[place]); });
    }
    for (std::size_t place = 0; in_order && place < wave; ++place) {
      SolutionBatch batch = batch_of(done + place);
      in_order(batch, workspaces_[place]);
    }
    done += wave;
  }
}

Closure::States WorkspacePool::states(u32 species, const Moment& moment) {
  const auto faces = [this, species, &moment](std::size_t solution) {
    return front().transport.states(species, solution, moment.time, moment.solutions[solution],
                                    system_.from_solution(moment.gained, solution));
  };
  return {faces, moment.time, moment.solutions[0]};
}

void WorkspacePool::begin_step(const Moment& moment) {
  for (u32 species = 0; species < system_.species(); ++species) {
    if (Closure* closure = system_.closures[species]) closure->begin_step(states(species, moment));
  }
}

void WorkspacePool::observe(const Moment& moment, double step) {
  for (u32 species = 0; species < system_.species(); ++species) {
    if (Closure* closure = system_.closures[species])
      closure->observe(step, states(species, moment));
  }
}

std::size_t WorkspacePool::take_iterations() {
  std::size_t iterations = 0;
  for (Workspace& workspace : workspaces_)
    iterations += workspace.implicit ? workspace.implicit->take_iterations() : 0;
  return iterations;
}

}  // namespace fluxwalk
