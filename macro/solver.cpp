#include "macro/solver.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/error.hpp"
#include "macro/steady.hpp"

namespace fluxwalk {
namespace {

/// Error control sees a formula only at the stages, so one that depends on time is sampled often.
double longest_step(const System& system) {
  const Problem& problem = system.problem;
  bool uses_time = problem.source.uses_time || system.closure.traits().uses_time;
  for (const Side& side : problem.sides)
    uses_time |= side.value.uses_time || side.transfer.uses_time;
  if (!uses_time || std::isfinite(problem.schedule.max_step)) return problem.schedule.max_step;
  return problem.schedule.frames.back() / 101;  // A prime seldom keeps time with the formula.
}

}  // namespace

Solver::Solver(const System& system, ThreadPool& pool, Listener listener)
    : system_(system),
      schedule_(system.problem.schedule),
      listener_(std::move(listener)),
      crew_(system, pool),
      stepper_(system, crew_),
      longest_step_(longest_step(system)) {
  state_.solutions.assign(system.problem.solutions(), system.problem.initial);
  state_.gained.resize(system.problem.solutions());
}

bool Solver::finished() const { return state_.stopped || state_.frames == schedule_.frames.size(); }

void Solver::advance() {
  try {
    if (schedule_.steady) {
      solve_steady();
    } else if (state_.frames == 0) {
      begin();
    } else {
      step();
    }
  } catch (const Setback& setback) {
    const Grid& grid = system_.mesh.grid;
    const std::string when = schedule_.steady ? "" : fmt::format("at t = {:g}, ", state_.time);
    throw RunError(fmt::format("{}near {}: {}", when, grid.describe(grid.position(setback.cell)),
                               setback.what()));
  }
  state_.iterations += crew_.take_iterations();
}

void Solver::cover(const Solutions& solutions) {
  Range range;
  for (const auto& solution : solutions) range.include(solution);
  system_.closure.cover(range);
}

void Solver::solve_steady() {
  Closure& closure = system_.closure;
  Solutions& solutions = stepper_.next;
  solutions = state_.solutions;
  bool unique = true;
  const auto settle_all = [&] {
    for (bool refined = true; refined;) {
      std::vector<Range> ranges(solutions.size());
      crew_.for_solutions(0, solutions.size(), [&](std::size_t solution, Worker& worker) {
        const bool fixed = settle(system_, solution, worker, solutions[solution]);
        if (solution == 0) unique = fixed;
        ranges[solution].include(solutions[solution]);
        for (const Crossing& crossing : worker.balance.crossings)
          ranges[solution].include(crossing.surface);
      });
      for (const Range& range : ranges) ranges[0].include(range);
      refined = closure.cover(ranges[0]);
    }
  };
  cover(solutions);
  // Boxes that follow the state need one near the answer, which the table alone gives.
  if (closure.traits().follows_state) settle_all();
  closure.begin_step(crew_.states(0, solutions));
  settle_all();
  if (!unique) {
    listener_.warning(
        "the steady state is not unique, because no side or source fixes the level of the "
        "concentration; this is the one that holds the initial amount");
  }
  deliver(0, {0, solutions, state_.gained});
  state_.solutions.swap(solutions);
  state_.frames = state_.steps = 1;
}

void Solver::begin() {
  const Moment moment{0, state_.solutions, state_.gained};
  cover(state_.solutions);
  system_.closure.begin_step(crew_.states(0, state_.solutions));
  const bool stopped = schedule_.stop && schedule_.stop(0, survey(system_, crew_, moment));
  if (stopped)
    listener_.warning(
        "time.stop is true at t = 0, so the run ends with its first frame; if it tests a surface "
        "value, the cells there may be too thick for the flux");
  deliver(0, moment);
  state_.stopped = stopped;
  state_.frames = 1;
  state_.pace.peak = *std::max_element(state_.solutions[0].begin(), state_.solutions[0].end());
}

void Solver::step() {
  StepControl control(schedule_, longest_step_, state_.time, state_.pace);
  system_.closure.begin_step(crew_.states(control.interval().first, state_.solutions));
  Interval interval = find_step(control);
  const bool stopped = stops(interval);
  if (stopped) interval = locate_stop(control, interval);

  const double time = control.end_of(interval);
  const bool on_frame = stopped || time == schedule_.frames[state_.frames];
  std::vector<Exchange> gained = gained_after_step();
  if (on_frame) deliver(time, {interval.last, stepper_.next, gained});
  state_.time = time;
  state_.frames += on_frame ? 1 : 0;
  ++state_.steps;
  state_.stopped = stopped;
  state_.pace = control.pace();
  state_.solutions.swap(stepper_.next);
  state_.gained.swap(gained);
}

Interval Solver::find_step(StepControl& control) {
  for (;;) {
    const Interval interval = control.interval();
    Attempt attempt;
    try {
      attempt = stepper_.attempt(interval, state_.solutions);
    } catch (const Setback& setback) {
      control.suffer(setback);
      if (setback.kind == Setback::Kind::unstable) warn_of_limit(setback.limit);
      continue;
    }
    warn_of_limit(attempt.stable_step);
    if (!system_.closure.cover(attempt.visited) && control.accepts(attempt)) return interval;
  }
}

void Solver::warn_of_limit(double stable_step) {
  const double reduced = StepControl::stability_margin * stable_step;
  if (warned_of_limit_ || !std::isfinite(schedule_.max_step) || schedule_.max_step <= stable_step)
    return;
  warned_of_limit_ = true;
  listener_.warning(
      fmt::format("time.max_step = {:g} would make explicit steps unstable, so they are reduced to "
                  "about {:.3g}",
                  schedule_.max_step, reduced));
}

/// Bisects the step, on the same measurements, and ends just after the condition turns true.
Interval Solver::locate_stop(const StepControl& control, Interval interval) {
  double before = 0;
  for (int halving = 0; halving < 60; ++halving) {
    if (interval.length - before <= 1e-7 * (state_.time + interval.length)) break;
    const Interval trial = control.shortened((before + interval.length) / 2);
    try {
      stepper_.attempt(trial, state_.solutions);
    } catch (const Setback&) {
      break;  // The last interval that worked is the nearest known.
    }
    if (stops(trial)) {
      interval = trial;
    } else {
      before = trial.length;
    }
  }
  stepper_.attempt(interval, state_.solutions);
  return interval;
}

std::vector<Exchange> Solver::gained_after_step() const {
  std::vector<Exchange> gained = state_.gained;
  for (std::size_t i = 0; i < gained.size(); ++i) gained[i].add(stepper_.gained[i], 1);
  return gained;
}

bool Solver::stops(const Interval& interval) {
  if (!schedule_.stop) return false;
  const std::vector<Exchange> gained = gained_after_step();
  return schedule_.stop(interval.last,
                        survey(system_, crew_, {interval.last, stepper_.next, gained}));
}

void Solver::deliver(double time, const Moment& moment) {
  Frame frame = make_frame(system_, crew_, moment);
  frame.index = state_.frames;
  frame.time = time;
  listener_.frame(frame);
}

}  // namespace fluxwalk
