#include "macro/time/newton.hpp"

#include <fmt/format.h>

#include "macro/linear/elimination.hpp"

namespace fluxwalk {
namespace {

/// Whole changes can leap to and fro across a kink for ever, as at the foot of sqrt(max(0, 1 - c)).
/// So an iteration that has not ended goes on in half changes, each of which gains one bit.
constexpr int most_whole_changes = 20;
constexpr int most_iterations = 65;

/// A change may aim beyond a bound by this share of the peak, or by the linear solver's own error.
constexpr double bound_slack = 1e-9;

/// An iterate that a bound lets move by less than this share of its aim is stuck at that bound.
constexpr double stuck_share = 1e-3;

/// A stage is solved once its residual has fallen by this factor,
constexpr double residual_fall = 1e-9;
/// or by this one if the equations are linear or it has reached rounding,
constexpr double lesser_residual_fall = 1e-6;
/// or once a change is this share of the peak.
constexpr double negligible_change = 1e-10;
constexpr double rounding_of_peak = 1e-15;

/// A total that needs a larger nudge than this is really out of balance. Small changes then only
/// looked like convergence, as they do at a steep source.
constexpr double largest_nudge = 1e-6;
constexpr double rounding_of_totals = 1e-13;

}  // namespace

Newton::Newton(const System& system, const Executor& executor, Transport& transport,
               Hierarchy& hierarchy, std::size_t members)
    : outcomes(system.species()),
      system_(system),
      executor_(executor),
      transport_(transport),
      hierarchy_(hierarchy),
      linear_solver_(executor, hierarchy, members),
      change_(executor, members, system.problem.unknowns()),
      coupling_(executor, system.species() > 1 ? members : 0, system.species() * change_.length()),
      progress_(system.species()) {}

StencilMatrix Newton::matrix() const {
  StencilMatrix matrix = transport_.jacobian();
  matrix.coupling = coupling_.rows();
  return matrix;
}

void Newton::linearise(SolutionBatch& batch, Members members, const Stage& stage,
                       Rows<double> concentration) {
  transport_.evaluate(batch, members, stage.time, concentration,
                      {.is_trial = true, .peaks = stage.peaks});
  ByMember<double> per_step{};
  for (const u32 member : members) per_step[member] = 1 / stage.step[member];
  for (u32 species = 0; species < system_.species(); ++species) {
    members = members & batch.active;
    const auto part = [&](auto rows) { return system_.part(rows, species); };
    const auto totals = executor_.reduce(
        members, system_.cells(),
        Linearise{system_.cells(), system_.species(), species, system_.storage[species], per_step,
                  part(stage.base), part(concentration), part(transport_.drain.rows()),
                  transport_.growth(species, 0), part(transport_.gain.rows()),
                  part(transport_.side_drain.rows()),
                  system_.part(coupling_.rows(), std::size_t{species} * system_.species())});
    for (const u32 member : members) {
      Progress& progress = progress_[species][member];
      progress.residual = totals[member].residual;
      progress.peak = std::max(progress.first_peak, totals[member].peak);
      if (totals[member].fault.happened())
        batch.fail(member, out_of_bounds(0, infinity, totals[member].fault.cell));
    }
  }
}

void Newton::plan(const Stage& stage, Rows<double> concentration) {
  if (!LinearSolver::needs_hierarchy(matrix())) return;
  SolutionBatch batch(0, 1);
  linearise(batch, one_member, stage, concentration);
  batch.throw_any_failure();
  hierarchy_.plan(executor_, matrix());
}

void Newton::find_change(SolutionBatch& batch, Members members, const Stage& stage) {
  ByMember<LinearGoal> goals;
  for (const u32 member : members) {
    LinearGoal& goal = goals[member];
    double largest = smallest_concentration;
    for (u32 species = 0; species < system_.species(); ++species) {
      const Progress& progress = progress_[species][member];
      goal.size[species] = std::max(progress.peak, progress.residual.size);
      largest = std::max(largest, goal.size[species]);
    }
    goal.relative = stage.relative_accuracy;
    goal.absolute = infinity;
    for (u32 species = 0; species < system_.species(); ++species) {
      const Progress& progress = progress_[species][member];
      // A species that is nowhere yet has no size of its own.
      const bool absent = goal.size[species] < smallest_concentration;
      if (absent) goal.size[species] = largest;
      // A residual can be far above any concentration, so only the peak says what is negligible.
      const double negligible =
          std::max(stage.absolute_accuracy * (absent ? largest : progress.peak),
                   goal.relative * progress.scale_of_changes());
      goal.absolute = std::min(goal.absolute, negligible / goal.size[species]);
    }
  }
  const ByMember<LinearReport> reports =
      linear_solver_.solve(matrix(), members, transport_.gain.rows(), change_.rows(), goals);
  for (const u32 member : members) {
    iterations_ += reports[member].iterations;
    for (u32 species = 0; species < system_.species(); ++species) {
      outcomes[species][member].uncertainty = reports[member].error * goals[member].size[species];
    }
    if (reports[member].converged) continue;
    batch.fail(member, {StepFailure::Kind::solver,
                        fmt::format("the linear solver has not converged after {} multigrid cycles",
                                    reports[member].iterations),
                        progress_[0][member].residual.cell});
  }
}

void Newton::apply_change(SolutionBatch& batch, Members members, double share,
                          Rows<double> concentration) {
  for (u32 species = 0; species < system_.species(); ++species) {
    members = members & batch.active;
    const double capacity = system_.capacity[species];
    const auto totals = executor_.reduce(
        members, system_.cells(),
        ApplyChange{capacity, share, system_.averages[species].turning_points.data(),
                    system_.part(change_.rows(), species), system_.part(concentration, species)});
    for (const u32 member : members) {
      const auto& [moved, below, above, blow_up] = totals[member];
      Progress& progress = progress_[species][member];
      const Largest& pressed = below.size > above.size ? below : above;
      progress.moved = moved;
      if (progress.first_moved == 0) progress.first_moved = moved;
      progress.inside = pressed.size <= std::max(bound_slack * std::max(progress.peak, moved),
                                                 outcomes[species][member].uncertainty);
      if (blow_up.happened()) {
        batch.fail(member, out_of_bounds(0, infinity, blow_up.cell));
      } else if (!progress.inside && moved <= stuck_share * pressed.size) {
        batch.fail(member, out_of_bounds(&pressed == &below ? -infinity : infinity, capacity,
                                         pressed.cell));
      }
    }
  }
}

bool Newton::has_settled(u32 member, const Stage& stage) const {
  return std::all_of(progress_.begin(), progress_.end(), [&](const ByMember<Progress>& all) {
    const Progress& own = all[member];
    const bool at_its_floor = is_linear() || own.residual.size <= rounding_of_peak * own.peak;
    // Stiff coupling shrinks a residual over its diagonal, whatever the error is.
    const bool residual_gone =
        system_.species() == 1 &&
        own.residual.size <=
            (at_its_floor ? lesser_residual_fall : residual_fall) * own.first_residual;
    return own.inside && (residual_gone ||
                          own.moved <= std::max(negligible_change * own.peak,
                                                stage.relative_accuracy * own.scale_of_changes()));
  });
}

bool Newton::fails_by_trespass(SolutionBatch& batch, u32 member) const {
  for (const ByMember<Balance>& balances : transport_.balances) {
    if (const std::optional<StepFailure>& trespass = balances[member].trespass) {
      batch.fail(member, *trespass);
      return true;
    }
  }
  return false;
}

void Newton::damp(u32 member, const Stage& stage, double* values) {
  // An estimate of an error needs no more digits than this.
  constexpr double accuracy = 0.1;
  const Members only{u32{1} << member};
  ByMember<LinearGoal> goals;
  goals[member].relative = accuracy;
  for (u32 species = 0; species < system_.species(); ++species) {
    const double peak = progress_[species][member].peak;
    goals[member].size[species] = peak > smallest_concentration ? peak : 1;
  }
  executor_.for_each(
      one_member, change_.length(),
      WeighByInertia{system_.storage[0], 1 / stage.step[member], values, transport_.gain[member]});
  const LinearReport report =
      linear_solver_.solve(matrix(), only, transport_.gain.rows(), change_.rows(), goals)[member];
  iterations_ += report.iterations;
  if (report.converged) executor_.copy(values, change_[member], change_.length());
}

void Newton::solve(SolutionBatch& batch, const Stage& stage, Rows<double> concentration,
                   bool replans) {
  expect(!replans || (batch.first == 0 && batch.active == one_member), "solution 0 plans alone");
  Members open = batch.active;
  for (ByMember<Progress>& all : progress_) {
    for (const u32 member : open) all[member] = {};
  }
  linearise(batch, open, stage, concentration);
  for (ByMember<Progress>& all : progress_) {
    for (const u32 member : open) {
      all[member].first_residual = all[member].residual.size;
      all[member].first_peak = all[member].peak;
    }
  }

  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    open = open & batch.active;
    if (open.empty()) return;
    if (replans && LinearSolver::needs_hierarchy(matrix())) hierarchy_.plan(executor_, matrix());
    find_change(batch, open, stage);
    apply_change(batch, open, iteration < most_whole_changes ? 1 : 0.5, concentration);
    linearise(batch, open & batch.active, stage, concentration);
    Members settled;
    for (const u32 member : open& batch.active) {
      if (has_settled(member, stage) && !fails_by_trespass(batch, member)) settled.add(member);
    }
    for (const u32 member : conserve(settled, stage, concentration)) open.remove(member);
  }
  for (const u32 member : open& batch.active) {
    if (fails_by_trespass(batch, member)) continue;
    batch.fail(member, {StepFailure::Kind::solver,
                        "the implicit solve does not converge; if a formula jumps at some value of "
                        "c, smooth it, as with tanh",
                        progress_[0][member].residual.cell});
  }
}

/// The iteration leaves a tiny imbalance of matter. Updating the cells from their fluxes would
/// remove it, but would magnify the iteration's error by the stiffness of the step. So this takes
/// one more Newton step, in a single direction for each species, which keeps the bounds and
/// balances the totals.
Members Newton::conserve(Members members, const Stage& stage, Rows<double> concentration) {
  if (members.empty()) return members;
  const u32 count = system_.species();
  const auto nudge = [&](u32 species) {
    return Nudge{system_.capacity[species], system_.part(concentration, species)};
  };
  // Entry s * count + n says what a nudge of species n does to the source of species s.
  std::vector<ByMember<AuditCells::Total>> cells;
  std::vector<ByMember<SideTotals>> sides;
  for (u32 species = 0; species < count; ++species) {
    for (u32 nudged = 0; nudged < count; ++nudged) {
      // Alone, a growing source could cancel the nudge's effect. Among several species it must
      // count in full, or their reactions would no longer conserve anything.
      cells.push_back(executor_.reduce(
          members, system_.cells(),
          AuditCells{nudge(nudged), system_.storage[nudged], stage.step,
                     system_.part(stage.base, nudged),
                     system_.part(transport_.drain.rows(), nudged),
                     transport_.growth(species, nudged), count == 1 ? 0 : infinity}));
    }
    sides.push_back(executor_.reduce(
        members, system_.mesh.view().side_faces(),
        AuditSides{system_.mesh.view(), nudge(species), transport_.crossings(species)}));
  }

  std::vector<ByMember<double>> shares(count);
  for (const u32 member : members) {
    const double step = stage.step[member];
    std::array<double, most_species> missing{};
    std::array<double, most_species> rounding{};
    std::array<double, most_species> share{};
    std::array<double, most_species * most_species> effect;  // of each nudge on each imbalance
    for (u32 species = 0; species < count; ++species) {
      const Balance& balance = transport_.balances[species][member];
      const AuditCells::Total& own = cells[species * (count + 1)][member];
      missing[species] = step * balance.rates().total() - own.stored;
      rounding[species] = rounding_of_totals * (own.held + step * balance.turnover()) +
                          smallest_concentration * own.room;
      for (u32 nudged = 0; nudged < count; ++nudged) {
        effect[species * count + nudged] =
            -step * cells[species * count + nudged][member].nudged_source;
      }
      effect[species * (count + 1)] +=
          own.nudged_amount - step * Exchange{sides[species][member].inflow}.total();
    }
    solve_block(count, effect.data(), missing.data(), share.data());
    for (u32 species = 0; species < count; ++species) {
      const double own_effect = std::abs(effect[species * (count + 1)]);
      const double needed = own_effect > 0 ? share[species] * own_effect : missing[species];
      if (!(std::abs(needed) <= largest_nudge * own_effect + rounding[species]))
        members.remove(member);
      shares[species][member] = std::clamp(share[species], -largest_nudge, largest_nudge);
    }
  }

  for (u32 species = 0; species < count; ++species) {
    executor_.for_each(members, system_.cells(), ApplyNudge{nudge(species), shares[species]});
    for (const u32 member : members) {
      Exchange& rates = outcomes[species][member].rates =
          transport_.balances[species][member].rates();
      rates.add({sides[species][member].inflow}, shares[species][member]);
      for (u32 nudged = 0; nudged < count; ++nudged) {
        rates.source +=
            shares[nudged][member] * cells[species * count + nudged][member].nudged_source;
      }
    }
  }
  return members;
}

}  // namespace fluxwalk
