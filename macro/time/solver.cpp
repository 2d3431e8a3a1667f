#include "macro/time/solver.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/error.hpp"
#include "kernels/sampling.hpp"
#include "macro/time/steady.hpp"

namespace fluxwalk {
namespace {

/// A formula of time gets at least this many steps in a run, unless `max_step` says otherwise. A
/// slow one would hardly limit them, and the integrals of the flows would then be coarse.
constexpr double fewest_steps_with_time = 101;

/// Each time that the coefficients are measured again, their noise falls by this factor.
constexpr double sharpening = 3;
constexpr int most_sharpenings = 3;

/// The stop time is found to this share of itself.
constexpr double stop_time_accuracy = 1e-7;
constexpr int most_halvings_for_stop = 60;

double longest_step(const System& system) {
  const Problem& problem = system.problem;
  const std::vector<std::vector<Material>> materials = system.materials();
  const bool uses_time =
      std::ranges::any_of(varying_formulas(problem, materials),
                          [](const PlacedFormula& one) { return one.field->uses_time(); });
  if (!uses_time || std::isfinite(problem.schedule.max_step)) return problem.schedule.max_step;
  return problem.schedule.frames.back() / fewest_steps_with_time;
}

}  // namespace

Solver::Solver(const System& system, const Layout& layout, Listener listener,
               GridErrors* grid_errors)
    : system_(system),
      schedule_(system.problem.schedule),
      listener_(std::move(listener)),
      grid_errors_(grid_errors),
      timeline_(system.problem, system.materials()),
      table_ends_(system.problem, system.materials()),
      pool_(system, layout),
      stepper_(system, pool_, Stepper::Task::all_solutions),
      frame_maker_(system, pool_),
      solutions_(system.executor, system.problem.solutions(), system.problem.unknowns()),
      longest_step_(longest_step(system)) {
  system.load_initial_field(solutions_[0]);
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

void Solver::restore(SolverState state, std::vector<std::vector<double>> solutions) {
  // A checkpoint of version 1.0 has no guide, so that starts from the pooled solution.
  if (solutions.size() == system_.problem.guide()) {
    solutions.push_back(solutions[0]);
    for (u32 species = 0; species < system_.species(); ++species)
      state.gained.push_back(state.gained[species]);
  }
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
  if (grid_errors_ == nullptr || !finished()) return;
  for (const std::string& text : grid_errors_->warnings(state_.stopped)) listener_.warning(text);
}

bool Solver::cover(const std::vector<Range>& by_species) {
  bool changed = false;
  for (u32 species = 0; species < system_.species(); ++species) {
    if (Closure* closure = system_.closures[species])
      changed |= closure->cover(by_species, species);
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

bool Solver::settle_all(bool& has_settled) {
  RowArray& solutions = stepper_.next;
  const auto covers = [this](const std::vector<Range>& visited) { return cover(visited); };
  const auto start = [&] {
    system_.executor.copy(one_member, solutions.rows(), solutions_.rows(), solutions.length());
  };
  start();
  cover_initial_field();
  bool unique = true;
  double duration = 0;
  try {
    // Boxes that follow the state need one near the answer, which the table alone gives.
    if (system_.traits.follows_state)
      duration = settle_first(system_, pool_, solutions, covers).duration;
    pool_.begin_step({0, solutions, state_.gained});
    do {
      const SteadyState first = settle_first(system_, pool_, solutions, covers);
      unique = first.unique;
      duration = std::max(duration, first.duration);
      has_settled = true;
    } while (cover(settle_others(system_, pool_, solutions, duration).visited));
  } catch (const StepFailure&) {
    start();
    has_settled = has_settled ||
                  (system_.sources_can_feed_back && any_other_settles(system_, pool_, solutions));
    throw;
  }
  return unique;
}

bool Solver::has_lopsided_errors() {
  constexpr double largest_skew = 0.1;   // of the error
  constexpr double least_error = 0.015;  // of the highest concentration
  if (!system_.sources_can_feed_back) return false;
  const std::size_t count = system_.species();
  const std::vector<Series> series =
      frame_maker_.survey({0, stepper_.next, state_.gained}, 0, system_.problem.replicas + 1);
  for (std::size_t species = 0; species < count; ++species) {
    Spread spread;
    for (std::size_t i = species + count; i < series.size(); i += count) spread.add(series[i].most);
    const double pooled = series[species].most;
    if (spread.error() > least_error * pooled &&
        std::abs(spread.mean() - pooled) > largest_skew * spread.error())
      return true;
  }
  return false;
}

/// Near a fold, noise can decide whether a solution has a steady state, and moves one further in
/// one direction than in the other. In both cases the coefficients are measured again, more finely.
void Solver::solve_steady() {
  bool unique = true;
  for (int sharpenings = 0;; ++sharpenings) {
    bool has_settled = false;
    try {
      unique = settle_all(has_settled);
      if (sharpenings == most_sharpenings || !has_lopsided_errors()) break;
    } catch (const StepFailure& failure) {
      if (!has_settled ||
          (failure.kind == StepFailure::Kind::solver && !system_.sources_can_feed_back))
        throw;
      if (sharpenings == most_sharpenings) {
        throw StepFailure(
            failure.kind,
            fmt::format("{}. Some replicas have one, so the case is on the very edge "
                        "of having none; lower sampling.tolerance to see on which side",
                        failure.what()),
            failure.cell);
      }
    }
    listener_.note(fmt::format(
        "the case is close to having no steady state, so the walkers measure again, {:g} "
        "times as finely",
        sharpening));
    for (Closure* closure : system_.closures) {
      if (closure != nullptr) closure->sharpen(sharpening);
    }
  }
  if (!unique) {
    listener_.warning(
        "the steady state is not unique, because no side or source fixes the level of the "
        "concentration; this is the one that holds the initial amount");
  }
  if (grid_errors_ != nullptr) grid_errors_->settle();
  const Moment moment{0, stepper_.next, state_.gained};
  warn_of_table_ends(moment);
  deliver(0, moment);
  std::swap(solutions_, stepper_.next);
  state_.frames = state_.steps = 1;
}

void Solver::begin() {
  const Moment moment{0, solutions_, state_.gained};
  std::vector<double> peaks = cover_initial_field();
  pool_.begin_step(moment);
  const bool stopped = schedule_.stop && schedule_.stop(0, frame_maker_.survey(moment));
  if (stopped)
    listener_.warning("time.stop is true at t = 0, so the run ends with its first frame");
  if (grid_errors_ != nullptr) grid_errors_->begin();
  warn_of_table_ends(moment);
  deliver(0, moment);
  if (grid_errors_ != nullptr) grid_errors_->commit();
  state_.stopped = stopped;
  state_.frames = 1;
  state_.pace.peaks = std::move(peaks);
}

void Solver::step() {
  StepControl control(schedule_, timeline_, longest_step_, state_.time, state_.pace);
  pool_.begin_step({control.interval().first, solutions_, state_.gained});
  StepControl::Step step =
      control.find_step([this](const Interval& tried) { return attempt_with_companions(tried); },
                        [this](const std::vector<Range>& visited) { return cover(visited); });
  warn_of_limit(step.stable_step);
  std::optional<StopTimeShift> stop;
  if (stops(step.interval)) {
    const std::size_t guide = system_.problem.guide();
    const std::vector<Exchange> gained = gained_after_step();
    stop.emplace(
        schedule_,
        frame_maker_.survey({control.time_before(), solutions_, state_.gained, true}, guide),
        frame_maker_.survey({step.interval.last, stepper_.next, gained}, guide),
        step.interval.length);
    step = locate_stop(control, step);
  }
  if (grid_errors_ != nullptr) grid_errors_->step(step.interval, step.order, state_.pace.peaks);

  const double time = control.end_of(step.interval);
  const bool on_frame = stop || time == schedule_.frames[state_.frames];
  std::vector<Exchange> gained = gained_after_step();
  const Moment moment{step.interval.last, stepper_.next, gained};
  warn_of_table_ends(moment);
  if (on_frame) deliver(time, moment);
  if (stop) {
    const auto [sampling_error, grid_error] = errors_of_stop(*stop, moment);
    state_.stop_time_error = sampling_error;
    state_.stop_time_grid_error = grid_error;
  }

  if (grid_errors_ != nullptr) grid_errors_->commit();
  state_.time = time;
  state_.frames += on_frame ? 1 : 0;
  ++state_.steps;
  state_.stopped = stop.has_value();
  state_.pace = control.pace();
  std::swap(solutions_, stepper_.next);
  state_.gained.swap(gained);
}

Attempt Solver::attempt_with_companions(const Interval& interval) {
  Attempt attempt;
  const auto make = [&] {
    attempt = stepper_.attempt(interval, state_.pace.peaks, {solutions_, state_.gained});
  };
  if (grid_errors_ != nullptr) {
    grid_errors_->accompany(interval, state_.pace.peaks, make);
  } else {
    make();
  }
  return attempt;
}

void Solver::warn_of_table_ends(const Moment& moment) {
  if (!table_ends_.needs_solution()) return;
  const std::string when = schedule_.steady ? "" : fmt::format("at t = {:g}, ", moment.time);
  for (const std::string& text : table_ends_.check(moment.time, frame_maker_.survey(moment)))
    listener_.warning(when + text);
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
StepControl::Step Solver::locate_stop(const StepControl& control, StepControl::Step step) {
  Interval& interval = step.interval;
  double before = 0;
  for (int halving = 0; halving < most_halvings_for_stop; ++halving) {
    if (interval.length - before <= stop_time_accuracy * (state_.time + interval.length)) break;
    const Interval trial = control.shortened((before + interval.length) / 2);
    try {
      stepper_.attempt(trial, state_.pace.peaks, {solutions_, state_.gained});
    } catch (const StepFailure&) {
      break;  // The last interval that worked is the nearest known.
    }
    if (stops(trial)) {
      interval = trial;
    } else {
      before = trial.length;
    }
  }
  step.order = stepper_.attempt(interval, state_.pace.peaks, {solutions_, state_.gained}).order;
  return step;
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

std::array<double, 2> Solver::errors_of_stop(const StopTimeShift& shift, const Moment& moment) {
  const std::size_t count = system_.species();
  const std::vector<Series> series = frame_maker_.survey(moment, 0, system_.problem.replicas + 1);
  Spread spread;
  for (std::size_t first = count; first < series.size(); first += count)
    spread.add(shift(moment.time, std::span(series).subspan(first, count)));
  const double sampling_error = std::isfinite(spread.error()) ? spread.error() : infinity;
  if (grid_errors_ == nullptr) return {sampling_error, 0};
  return {sampling_error,
          stop_time_accuracy * moment.time +
              grid_errors_->error_of_stop(shift, moment.time, std::span(series).first(count))};
}

void Solver::deliver(double time, const Moment& moment) {
  Frame frame = frame_maker_.make(moment);
  frame.index = state_.frames;
  frame.time = time;
  if (grid_errors_ != nullptr) grid_errors_->add_to(frame, moment, frame_maker_);
  listener_.frame(frame);
}

}  // namespace fluxwalk
