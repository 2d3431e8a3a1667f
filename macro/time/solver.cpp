#include "macro/time/solver.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/error.hpp"
#include "macro/time/steady.hpp"

namespace fluxwalk {
namespace {

/// Error control sees a formula only at the stages, so one that depends on time is sampled at least
/// this often in a run. The number is prime, so that the steps are unlikely to fall at the same
/// phase of every period of a periodic formula.
constexpr double fewest_steps_with_time = 101;

/// The stop time is found to this share of itself.
constexpr double stop_time_accuracy = 1e-7;
constexpr int most_halvings_for_stop = 60;

double longest_step(const System& system) {
  const Problem& problem = system.problem;
  bool uses_time = system.traits.uses_time;
  for (const Species& species : problem.species) {
    uses_time |= species.source.uses_time();
    for (const Side& side : species.sides)
      uses_time |= side.value.uses_time() || side.transfer.uses_time();
  }
  if (!uses_time || std::isfinite(problem.schedule.max_step)) return problem.schedule.max_step;
  return problem.schedule.frames.back() / fewest_steps_with_time;
}

}  // namespace

Solver::Solver(const System& system, const Layout& layout, Listener listener)
    : system_(system),
      schedule_(system.problem.schedule),
      listener_(std::move(listener)),
      pool_(system, layout),
      stepper_(system, pool_),
      frame_maker_(system, pool_),
      solutions_(system.executor, system.problem.solutions(), system.problem.unknowns()),
      longest_step_(longest_step(system)) {
  for (u32 species = 0; species < system.species(); ++species) {
    system.executor.copy(system.part(solutions_.rows(), species)[0],
                         system.problem.species[species].initial.data(), system.cells());
  }
  for (std::size_t solution = 1; solution < system.problem.solutions(); ++solution) {
    system.executor.copy(one_member, solutions_.rows().from(solution), solutions_.rows(),
                         solutions_.length());
  }
  state_.pace.peaks.resize(system.species());
  state_.gained.resize(system.problem.solutions() * system.species());
}

std::vector<double> Solver::solution(std::size_t number) const {
  return system_.executor.download(solutions_[number], solutions_.length());
}

void Solver::restore(SolverState state, const std::vector<std::vector<double>>& solutions) {
  expect(solutions.size() == system_.problem.solutions() &&
             state.gained.size() == state_.gained.size(),
         "the saved state is of this problem");
  state_ = std::move(state);
  for (std::size_t number = 0; number < solutions.size(); ++number) {
    expect(solutions[number].size() == solutions_.length(), "the saved fields are of this grid");
    system_.executor.copy(solutions_[number], solutions[number].data(), solutions_.length());
  }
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
  } catch (const StepFailure& failure) {
    const Grid& grid = system_.problem.grid;
    const std::string when = schedule_.steady ? "" : fmt::format("at t = {:g}, ", state_.time);
    throw RunError(fmt::format("{}near {}: {}", when, grid.describe(grid.position(failure.cell)),
                               failure.what()));
  }
  state_.iterations += pool_.take_iterations();
}

bool Solver::cover(const std::vector<Range>& by_species) {
  bool changed = false;
  for (u32 species = 0; species < system_.species(); ++species) {
    if (Closure* closure = system_.closures[species])
      changed |= closure->cover(by_species[species]);
  }
  return changed;
}

std::vector<double> Solver::cover_initial_field() {
  std::vector<Range> ranges;
  std::vector<double> peaks;
  for (u32 species = 0; species < system_.species(); ++species) {
    ranges.push_back(system_.executor.reduce(
        one_member, system_.cells(), FindRange{system_.part(solutions_.rows(), species)})[0]);
    peaks.push_back(ranges.back().most);
  }
  cover(ranges);
  return peaks;
}

void Solver::solve_steady() {
  RowArray& solutions = stepper_.next;
  system_.executor.copy(one_member, solutions.rows(), solutions_.rows(), solutions.length());
  const auto settle_and_refine = [&] {
    for (;;) {
      const SteadyState found = settle(system_, pool_, solutions);
      if (!cover(found.visited)) return found.unique;
    }
  };
  cover_initial_field();
  // Boxes that follow the state need one near the answer, which the table alone gives.
  if (system_.traits.follows_state) settle_and_refine();
  pool_.begin_step(0, solutions);
  const bool unique = settle_and_refine();
  if (!unique) {
    listener_.warning(
        "the steady state is not unique, because no side or source fixes the level of the "
        "concentration; this is the one that holds the initial amount");
  }
  deliver(0, {0, solutions, state_.gained});
  std::swap(solutions_, solutions);
  state_.frames = state_.steps = 1;
}

void Solver::begin() {
  const Moment moment{0, solutions_, state_.gained};
  std::vector<double> peaks = cover_initial_field();
  pool_.begin_step(0, solutions_);
  const bool stopped = schedule_.stop && schedule_.stop(0, frame_maker_.survey(moment));
  if (stopped)
    listener_.warning(
        "time.stop is true at t = 0, so the run ends with its first frame; if it tests a surface "
        "value, the cells there may be too thick for the flux");
  deliver(0, moment);
  state_.stopped = stopped;
  state_.frames = 1;
  state_.pace.peaks = std::move(peaks);
}

void Solver::step() {
  StepControl control(schedule_, longest_step_, state_.time, state_.pace);
  pool_.begin_step(control.interval().first, solutions_);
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
  std::swap(solutions_, stepper_.next);
  state_.gained.swap(gained);
}

Interval Solver::find_step(StepControl& control) {
  for (;;) {
    const Interval interval = control.interval();
    Attempt attempt;
    try {
      attempt = stepper_.attempt(interval, state_.pace.peaks, solutions_);
    } catch (const StepFailure& failure) {
      control.shorten_after(failure);
      if (failure.kind == StepFailure::Kind::unstable) warn_of_limit(failure.limit);
      continue;
    }
    warn_of_limit(attempt.stable_step);
    std::vector<Range> visited;
    for (const Attempt::OfSpecies& species : attempt.species) visited.push_back(species.visited);
    if (!cover(visited) && control.accepts(attempt)) return interval;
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
  for (int halving = 0; halving < most_halvings_for_stop; ++halving) {
    if (interval.length - before <= stop_time_accuracy * (state_.time + interval.length)) break;
    const Interval trial = control.shortened((before + interval.length) / 2);
    try {
      stepper_.attempt(trial, state_.pace.peaks, solutions_);
    } catch (const StepFailure&) {
      break;  // The last interval that worked is the nearest known.
    }
    if (stops(trial)) {
      interval = trial;
    } else {
      before = trial.length;
    }
  }
  stepper_.attempt(interval, state_.pace.peaks, solutions_);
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
  return schedule_.stop(interval.last, frame_maker_.survey({interval.last, stepper_.next, gained}));
}

void Solver::deliver(double time, const Moment& moment) {
  Frame frame = frame_maker_.make(moment);
  frame.index = state_.frames;
  frame.time = time;
  listener_.frame(frame);
}

}  // namespace fluxwalk
