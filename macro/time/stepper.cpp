#include "macro/time/stepper.hpp"

#include <cmath>
#include <numbers>

namespace fluxwalk {
namespace {

/// The share of the step that the first implicit stage takes, which makes SDIRK2 L-stable.
constexpr double first_share = 1 - std::numbers::sqrt2 / 2;

/// The linear solves' errors are this share of a stage's change, or of the peak, at most. That is
/// far below any error of the scheme itself.
constexpr double solve_to_change = 1e-8;
constexpr double solve_to_peak = 1e-14;

/// A result may pass the old range by rounding: this share of its width, and this of its size.
constexpr double overshoot_of_width = 1e-10;
constexpr double overshoot_of_size = 1e-14;

/// An Euler step that takes more than this share of a cell's matter is refused as unstable.
constexpr double most_drained = 0.99;

/// Of the mean error over the replicas, this many standard errors are put down to their noise.
constexpr double errors_of_noise = 2;

}  // namespace

struct Stepper::ImplicitScheme {
  double second_share;
  double reach;         ///< how far the second stage's base is carried on beyond the first stage
  double error_weight;  ///< of the difference between the stages' slopes
  bool may_overshoot;
};

Stepper::Stepper(const System& system, WorkspacePool& pool)
    : next(system.executor, system.problem.solutions(), system.problem.unknowns()),
      system_(system),
      pool_(pool),
      first_stepped_(system.traits.averaged ? 1 : 0),
      peaks_(system.species()) {
  if (system.problem.schedule.steady) return;
  errors_.resize(system.executor, system.traits.fresh ? system.problem.solutions() : 1,
                 next.length());
}

Attempt Stepper::attempt(const Interval& interval, const std::vector<double>& peaks,
                         const RowArray& now) {
  constexpr ImplicitScheme sdirk2{first_share, (1 - first_share) / first_share - 1, first_share,
                                  true};
  constexpr ImplicitScheme two_backward_euler_steps{1 - first_share, 0, std::numbers::sqrt2 - 1,
                                                    false};
  for (u32 species = 0; species < system_.species(); ++species)
    peaks_[species].fill(peaks.at(species));
  if (system_.problem.schedule.explicit_steps) {
    step_explicitly(interval, now);
    if (system_.traits.averaged) average_replicas();
    return judge(now, 2);
  }
  try {
    step_implicitly(interval, now, sdirk2);
    return judge(now, 2);
  } catch (const StepFailure& failure) {
    if (failure.kind != StepFailure::Kind::bounds) throw;
  }
  // All solutions change scheme together, or their spread would hold more than sampling error.
  step_implicitly(interval, now, two_backward_euler_steps);
  return judge(now, 1);
}

ErrorRecord Stepper::record_for(const SolutionBatch& batch, u32 species) const {
  if (system_.traits.fresh)
    return {system_.part(errors_.rows().from(batch.first), species), largest_batch};
  return {system_.part(errors_.rows(), species), batch.first == 0 ? 1U : 0U};
}

void Stepper::keep(std::size_t where, const StepTotals& totals, const Balance& balance) {
  Trace& trace = traces_[where];
  trace.largest_error = totals.largest_error;
  trace.visited = totals.result;
  trace.visited.include(balance.sides.surfaces);
}

void Stepper::step_implicitly(const Interval& interval, const RowArray& now,
                              const ImplicitScheme& scheme) {
  gained.assign(system_.problem.solutions() * system_.species(), {});
  traces_.assign(gained.size(), {});
  const double first_step = first_share * interval.length;
  const double second_step = scheme.second_share * interval.length;
  const auto stage_of = [&](double time, double step, Rows<const double> base) {
    Stage stage{time, {}, base, peaks_, solve_to_change, solve_to_peak};
    stage.step.fill(step);
    return stage;
  };
  // A hierarchy that outlived its step would make a resumed run differ from an unbroken one.
  pool_.front().newton().plan(stage_of(interval.start + first_step, first_step, now.rows()),
                              now.rows());

  pool_.for_batches(
      0, system_.problem.solutions(), [&](SolutionBatch& batch, Workspace& workspace) {
        const Executor& executor = workspace.executor;
        Newton& newton = workspace.newton();
        const Rows<double> old = now.rows().from(batch.first);
        const Rows<double> result = next.rows().from(batch.first);
        const Rows<double> stage = workspace.stage.rows();
        const Rows<double> base = workspace.base.rows();

        executor.copy(batch.active, stage, old, next.length());
        newton.solve(batch, stage_of(interval.start + first_step, first_step, old), stage);
        const std::vector<ByMember<Newton::Outcome>> first = newton.outcomes;
        executor.for_each(batch.active, next.length(), Extrapolate{old, stage, scheme.reach, base});
        executor.copy(batch.active, result, stage, next.length());
        newton.solve(batch, stage_of(interval.last, second_step, base), result);

        for (u32 species = 0; species < system_.species(); ++species) {
          const auto part = [&](Rows<double> rows) { return system_.part(rows, species); };
          const auto totals =
              executor.reduce(batch.active, system_.cells(),
                              FinishImplicitStep{part(old), part(stage), part(base), part(result),
                                                 scheme.error_weight / first_share,
                                                 scheme.error_weight / scheme.second_share,
                                                 record_for(batch, species)});
          for (const u32 member : batch.active) {
            const Newton::Outcome& second = newton.outcomes[species][member];
            const Balance& balance = workspace.transport.balances[species][member];
            const std::size_t where = place(batch, member, species);
            gained[where].add(first[species][member].rates, interval.length - second_step);
            gained[where].add(second.rates, second_step);
            keep(where, totals[member], balance);

            // A value beyond all the old ones that is already on its way back is the scheme's own
            // doing.
            Range range = totals[member].old;
            range.include(balance.sides.prescribed);
            const double slack =
                overshoot_of_width * range.width() + overshoot_of_size * range.most +
                (1 + scheme.reach) * first[species][member].uncertainty + second.uncertainty;
            if (scheme.may_overshoot && (totals[member].lowest_rising < range.least - slack ||
                                         totals[member].highest_falling > range.most + slack)) {
              batch.fail(member, {StepFailure::Kind::bounds, "the step overshoots", 0});
            }
          }
        }
      });
}

/// This is Heun's method.
void Stepper::step_explicitly(const Interval& interval, const RowArray& now) {
  const std::size_t solutions = system_.problem.solutions();
  gained.assign(solutions * system_.species(), {});
  traces_.assign(gained.size(), {});
  pool_.observe(interval.first, interval.length, now);
  pool_.for_batches(first_stepped_, solutions, [&](SolutionBatch& batch, Workspace& workspace) {
    take_euler_step(batch, workspace, interval.first, interval.length, now.rows().from(batch.first),
                    next.rows().from(batch.first));
  });

  pool_.observe(interval.last, interval.length, next);
  pool_.for_batches(first_stepped_, solutions, [&](SolutionBatch& batch, Workspace& workspace) {
    const Rows<double> result = next.rows().from(batch.first);
    take_euler_step(batch, workspace, interval.last, interval.length, result,
                    workspace.stage.rows());
    for (u32 species = 0; species < system_.species(); ++species) {
      const auto part = [&](Rows<double> rows) { return system_.part(rows, species); };
      const auto totals = workspace.executor.reduce(
          batch.active, system_.cells(),
          FinishExplicitStep{part(now.rows().from(batch.first)), part(workspace.stage.rows()),
                             part(result), record_for(batch, species)});
      for (const u32 member : batch.active) {
        keep(place(batch, member, species), totals[member],
             workspace.transport.balances[species][member]);
      }
    }
  });
}

void Stepper::take_euler_step(SolutionBatch& batch, Workspace& workspace, double time, double step,
                              Rows<const double> from, Rows<double> to) {
  Transport& transport = workspace.transport;
  transport.evaluate(batch, batch.active, time, from, {});
  for (u32 species = 0; species < system_.species(); ++species) {
    const auto part = [&](auto rows) { return system_.part(rows, species); };
    const double capacity = system_.capacity[species];
    const auto totals = workspace.executor.reduce(
        batch.active, system_.cells(),
        EulerStep{system_.storage[species], step, std::min(capacity, largest_concentration),
                  part(transport.gain.rows()), part(transport.drain.rows()),
                  transport.growth(species, species), part(from), part(to)});
    for (const u32 member : batch.active) {
      const auto& [fastest, stray] = totals[member];
      if (step * fastest > most_drained) {
        batch.fail(member,
                   {StepFailure::Kind::unstable, "explicit steps are unstable", 0, 1 / fastest});
      } else if (stray.happened()) {
        batch.fail(member, out_of_bounds(stray.value, capacity, stray.cell));
      }
      const std::size_t where = place(batch, member, species);
      traces_[where].stable_step = std::min(traces_[where].stable_step, 1 / fastest);
      gained[where].add(transport.balances[species][member].rates(), step / 2);
    }
  }
}

void Stepper::average_replicas() {
  const auto replicas = static_cast<u32>(system_.problem.replicas);
  system_.executor.for_each(one_member, next.length(), AverageReplicas{next.rows(), replicas});
  for (std::size_t where = system_.species(); where < gained.size(); ++where) {
    gained[where % system_.species()].add(gained[where], 1.0 / replicas);
  }
}

Attempt Stepper::judge(const RowArray& now, int order) const {
  // Fresh measurements jolt the fast modes at every step, however short it is. The replicas then
  // tell the scheme's error from that noise. Otherwise solution 0 serves.
  const bool fresh = system_.traits.fresh;
  const std::size_t first = fresh ? 1 : 0;
  const std::size_t judged = fresh ? system_.problem.replicas : 1;
  const auto count = static_cast<double>(judged);
  Attempt attempt{.species = {}, .order = order};
  for (u32 species = 0; species < system_.species(); ++species) {
    Attempt::OfSpecies& own = attempt.species.emplace_back();
    double unit = std::numeric_limits<double>::min();
    for (std::size_t solution = first_stepped_; solution < system_.problem.solutions();
         ++solution) {
      const Trace& trace = traces_[solution * system_.species() + species];
      if (solution >= first && solution < first + judged)
        unit = std::max(unit, trace.largest_error);
      own.visited.include(trace.visited);
      attempt.stable_step = std::min(attempt.stable_step, trace.stable_step);
    }
    const JudgeErrors::Total all = system_.executor.reduce(
        one_member, system_.cells(),
        JudgeErrors{system_.part(errors_.rows().from(first), species), static_cast<u32>(judged),
                    1 / unit, system_.part(now.rows(), species)[0],
                    system_.part(next.rows(), species)[0]})[0];
    const double noise = fresh ? std::sqrt(all.noise / (count * (count - 1))) : 0;
    own.error = unit * std::max(0.0, all.error.size / count - errors_of_noise * noise);
    // Each further order gains about the ratio of the first-order error to the change.
    if (order == 2 && own.error < all.change) own.error *= own.error / all.change;
    own.worst_cell = all.error.cell;
    own.pooled = all.pooled;
  }
  return attempt;
}

}  // namespace fluxwalk
