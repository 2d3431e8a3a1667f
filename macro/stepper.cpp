#include "macro/stepper.hpp"

#include <cmath>
#include <numbers>

#include "macro/setback.hpp"

namespace fluxwalk {
namespace {

/// The share of the step that SDIRK2's first stage takes, which makes the scheme L-stable.
constexpr double first_share = 1 - std::numbers::sqrt2 / 2;
constexpr double second_share = 1 - first_share;

}  // namespace

Stepper::Stepper(const System& system, Crew& crew)
    : next(system.problem.solutions()),
      gained(next.size()),
      system_(system),
      crew_(crew),
      traits_(system.closure.traits()),
      first_(traits_.averaged ? 1 : 0),
      traces_(next.size()) {}

Attempt Stepper::attempt(const Interval& interval, const Solutions& now) {
  if (system_.problem.schedule.explicit_steps) {
    step_explicitly(interval, now);
    if (traits_.averaged) average_replicas();
    return judge(now, 2);
  }
  try {
    step_implicitly(interval, now, false);
    return judge(now, 2);
  } catch (const Setback& setback) {
    if (setback.kind != Setback::Kind::bounds) throw;
  }
  // All solutions change scheme together, or their spread would hold more than sampling error.
  step_implicitly(interval, now, true);
  return judge(now, 1);
}

/// SDIRK2; or, in the safe form, backward Euler to the same two times, which cannot overshoot.
void Stepper::step_implicitly(const Interval& interval, const Solutions& now, bool safe) {
  crew_.for_solutions(0, now.size(), [&](std::size_t solution, Worker& worker) {
    const std::vector<double>& old = now[solution];
    std::vector<double>& result = next[solution];
    const double first_step = first_share * interval.length;
    worker.stage = old;
    const Exchange first_rates = worker.newton->solve(
        {solution, interval.start + first_step, first_step, old, interval.peak}, worker.stage);

    const double reach = safe ? 0 : second_share / first_share - 1;
    const double second_step = (safe ? second_share : first_share) * interval.length;
    worker.base.resize(old.size());
    for (std::size_t cell = 0; cell < old.size(); ++cell) {
      worker.base[cell] = worker.stage[cell] + reach * (worker.stage[cell] - old[cell]);
    }
    result = worker.stage;
    const Exchange second_rates = worker.newton->solve(
        {solution, interval.last, second_step, worker.base, interval.peak}, result);
    if (!safe) refuse_overshoot(old, result, worker);
    gained[solution] = {};
    gained[solution].add(first_rates, interval.length - second_step);
    gained[solution].add(second_rates, second_step);

    // The two stages' slopes differ by the curvature, which sets a first-order step's error.
    const double weight = (safe ? std::numbers::sqrt2 - 1 : first_share) * interval.length;
    for (std::size_t cell = 0; cell < old.size(); ++cell) {
      worker.base[cell] = weight * ((result[cell] - worker.base[cell]) / second_step -
                                    (worker.stage[cell] - old[cell]) / first_step);
    }
    traces_[solution].stable_step = std::numeric_limits<double>::infinity();
    record(solution, worker);
  });
}

/// A value beyond all the old ones that is already on its way back is the scheme's own doing.
void Stepper::refuse_overshoot(const std::vector<double>& old, const std::vector<double>& result,
                               const Worker& worker) const {
  Range range;
  range.include(old);
  for (std::size_t i = 0; i < worker.balance.crossings.size(); ++i) {
    const Link& link = system_.mesh.links[system_.mesh.inner_links + i];
    if (system_.problem.sides[system_.mesh.side_of(link)].kind == Side::Kind::value) {
      range.include(worker.balance.crossings[i].surface);
    }
  }
  const double slack = 1e-10 * range.width() + 1e-14 * range.most;
  for (std::size_t cell = 0; cell < old.size(); ++cell) {
    const bool rising = result[cell] > worker.base[cell];
    if (rising ? result[cell] < range.least - slack : result[cell] > range.most + slack) {
      throw Setback(Setback::Kind::bounds, "the step overshoots", cell);
    }
  }
}

/// Heun's method, as the mean of the old field and two forward Euler steps from it.
void Stepper::step_explicitly(const Interval& interval, const Solutions& now) {
  system_.closure.observe(interval.first, interval.length, crew_.states(interval.first, now));
  crew_.for_solutions(first_, now.size(), [&](std::size_t solution, Worker& worker) {
    gained[solution] = {};
    traces_[solution].stable_step = std::numeric_limits<double>::infinity();
    take_euler_step(interval.first, interval.length, solution, worker, now[solution]);
    next[solution].swap(worker.base);
  });

  system_.closure.observe(interval.last, interval.length, crew_.states(interval.last, next));
  crew_.for_solutions(first_, now.size(), [&](std::size_t solution, Worker& worker) {
    std::vector<double>& result = next[solution];
    take_euler_step(interval.last, interval.length, solution, worker, result);
    for (std::size_t cell = 0; cell < result.size(); ++cell) {
      const double mean = (now[solution][cell] + worker.base[cell]) / 2;
      worker.base[cell] = mean - result[cell];
      result[cell] = mean;
    }
    record(solution, worker);
  });
}

/// Leaves the new field in the worker's `base`.
void Stepper::take_euler_step(double time, double step, std::size_t solution, Worker& worker,
                              const std::vector<double>& from) {
  const Balance& balance = worker.balance;
  worker.balance.evaluate(solution, time, from, {});
  worker.base.resize(from.size());
  double fastest = 0;  // the share of a cell's matter that leaves it per time
  std::size_t stray = from.size();
  const double highest = std::min(traits_.ceiling, largest_concentration);
  for (std::size_t cell = 0; cell < from.size(); ++cell) {
    const double per_storage = 1 / system_.mesh.storage[cell];
    fastest = std::max(fastest,
                       (balance.drain[cell] - std::min(balance.growth[cell], 0.0)) * per_storage);
    double value = from[cell] + step * balance.gain[cell] * per_storage;
    if (std::abs(value) < smallest_concentration) value = 0;
    if (!(value >= 0 && value <= highest)) stray = cell;
    worker.base[cell] = value;
  }
  if (step * fastest > 0.99) {
    throw Setback(Setback::Kind::unstable, "explicit steps are unstable", 0, 1 / fastest);
  }
  if (stray < from.size()) leave_bounds(worker.base[stray], traits_.ceiling, stray);
  traces_[solution].stable_step = std::min(traces_[solution].stable_step, 1 / fastest);
  gained[solution].add(balance.rates, step / 2);
}

void Stepper::record(std::size_t solution, const Worker& worker) {
  Trace& trace = traces_[solution];
  trace.range = {};
  trace.range.include(next[solution]);
  for (const Crossing& crossing : worker.balance.crossings) trace.range.include(crossing.surface);
  if ((solution == 0) == traits_.fresh) return;  // `judge` reads the replicas, or else solution 0
  Range errors;
  errors.include(worker.base);
  trace.error_unit = std::max({errors.most, -errors.least, std::numeric_limits<double>::min()});
  trace.error.resize(worker.base.size());
  for (std::size_t cell = 0; cell < worker.base.size(); ++cell) {
    trace.error[cell] = static_cast<float>(worker.base[cell] / trace.error_unit);
  }
}

void Stepper::average_replicas() {
  const auto replicas = static_cast<double>(next.size() - 1);
  next[0].assign(system_.mesh.cells, 0);
  gained[0] = {};
  for (std::size_t solution = 1; solution < next.size(); ++solution) {
    for (std::size_t cell = 0; cell < next[0].size(); ++cell) next[0][cell] += next[solution][cell];
    gained[0].add(gained[solution], 1 / replicas);
  }
  for (double& value : next[0]) value /= replicas;
}

Attempt Stepper::judge(const Solutions& now, int order) const {
  struct Part {
    double error = 0;
    std::size_t worst_cell = 0;
    double noise = 0;
    double change = 0;
    Range range;
  };
  constexpr std::size_t grain = 8192;
  const std::size_t first = traits_.fresh ? 1 : 0;
  const std::size_t end = traits_.fresh ? traces_.size() : 1;
  const auto count = static_cast<double>(end - first);
  double unit = 0;
  for (std::size_t solution = first; solution < end; ++solution) {
    unit = std::max(unit, traces_[solution].error_unit);
  }
  std::vector<double> weights(end);
  for (std::size_t solution = first; solution < end; ++solution) {
    weights[solution] = traces_[solution].error_unit / unit;
  }

  std::vector<Part> parts(system_.mesh.cells / grain + 1);
  crew_.pool().run_ranges(system_.mesh.cells, grain, [&](std::size_t begin, std::size_t stop) {
    Part part;
    for (std::size_t cell = begin; cell < stop; ++cell) {
      double sum = 0;
      double squares = 0;
      for (std::size_t solution = first; solution < end; ++solution) {
        const double error = weights[solution] * traces_[solution].error[cell];
        sum += error;
        squares += error * error;
      }
      if (std::abs(sum) > part.error) part.worst_cell = cell;
      part.error = std::max(part.error, std::abs(sum));
      part.noise = std::max(part.noise, squares - sum * sum / count);
      part.change = std::max(part.change, std::abs(next[0][cell] - now[0][cell]));
      part.range.include(now[0][cell]);
      part.range.include(next[0][cell]);
    }
    parts[begin / grain] = part;
  });

  Attempt result{.order = order, .pooled = {}, .visited = {}};
  Part all;
  for (const Part& part : parts) {
    if (part.error > all.error) result.worst_cell = part.worst_cell;
    all.error = std::max(all.error, part.error);
    all.noise = std::max(all.noise, part.noise);
    all.change = std::max(all.change, part.change);
    result.pooled.include(part.range);
  }
  for (std::size_t solution = first_; solution < traces_.size(); ++solution) {
    result.visited.include(traces_[solution].range);
    result.stable_step = std::min(result.stable_step, traces_[solution].stable_step);
  }
  // Fresh measurements jolt the fast modes at every step, however short it is.
  const double noise = traits_.fresh ? std::sqrt(all.noise / (count * (count - 1))) : 0;
  result.error = unit * std::max(0.0, all.error / count - 2 * noise);
  // Each further order gains about the ratio of the first-order error to the change.
  if (order == 2 && result.error < all.change) result.error *= result.error / all.change;
  return result;
}

}  // namespace fluxwalk
