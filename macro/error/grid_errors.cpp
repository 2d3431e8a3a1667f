#include "macro/error/grid_errors.hpp"

#include <fmt/format.h>

#include "macro/error/graded_grid.hpp"

namespace fluxwalk {
namespace {

// Orders 2 and 1 would call for 1.33 and 2 after halving, and for 0.33 and 1 after doubling.
constexpr double factor_of_halving = 1.5;
constexpr double factor_of_halving_at_first_order = 2;
constexpr double factor_of_doubling = 0.6;
constexpr double factor_of_doubling_at_first_order = 1.3;

/// A graded grid has next to none of the error that a thin feature causes.
constexpr double factor_of_grading = 1;

/// Beyond this Peclet number of a cell, the fitted flux is closer to the first order.
constexpr double peclet_of_first_order = 2;

/// The chance part of a staircase's error falls faster with the cells' width than the rest, and on
/// a grid of more cells it no longer repays a solution of its own.
constexpr std::size_t most_cells_to_restore = 1 << 17;

/// A graded grid may have this many cells, or twice the run's own.
constexpr std::size_t most_graded_cells = 1 << 15;

constexpr double most_inflation = 5;

/// A result that the grid does not resolve at all doubles or halves with the cells' width, and its
/// true error is then far beyond the difference. So a difference that nears half of the larger
/// value counts for more.
double inflation(double difference, double size) {
  const double nearness = size > 0 ? 2 * difference / size : 0;
  return 1 / std::max(1 - nearness * nearness, 1 / most_inflation);
}

bool is_upwind(const Problem& problem, const std::vector<std::vector<Material>>& materials) {
  const Grid& grid = problem.grid;
  for (std::size_t species = 0; species < materials.size(); ++species) {
    for (const Material& material : materials[species]) {
      // The drift of a local law is not known before the walkers have run.
      if (material.local && material.local->may_drift) return true;
      const double diffusivity = typical_diffusivity(problem, problem.species[species], material);
      const Point speeds = typical_speeds(problem, material);
      for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        if (speeds[axis] * grid.widths(axis).most > peclet_of_first_order * diffusivity)
          return true;
      }
    }
  }
  return false;
}

bool has_table(const std::vector<std::vector<Material>>& materials) {
  return std::any_of(materials.begin(), materials.end(), [](const std::vector<Material>& own) {
    return std::ranges::any_of(
        own, [](const Material& one) { return one.capacity < infinity || one.local; });
  });
}

struct PlannedComparison {
  CompanionPlan plan;
  ErrorCause cause;
  std::optional<std::size_t> reference;  ///< an earlier one; none for the guide
  double factor;
};

bool is_affordable(const OtherGrid& graded, const Grid& own) {
  return graded.grid.cell_count() <= std::max(most_graded_cells, 2 * own.cell_count());
}

/// Steps are halved, and a table is read again, on the coarse grid if there is one. Their errors
/// are the same there, and cost less to find.
std::vector<PlannedComparison> plan_comparisons(const Problem& problem,
                                                const std::vector<std::vector<Material>>& materials,
                                                std::span<const std::span<const u8>> cell_materials,
                                                const std::optional<OtherGrid>& graded) {
  const std::vector<OtherGrid> grids = choose_other_grids(problem, materials, cell_materials);
  const bool has_staircase = !grids.empty() && grids[0].has_staircase;
  const bool first_order = has_staircase || is_upwind(problem, materials);
  const bool restores = has_staircase && problem.grid.cell_count() <= most_cells_to_restore;
  std::vector<PlannedComparison> all;
  std::optional<std::size_t> on_own_grid;
  if (restores) {
    all.push_back({{{problem.grid, {}}, 1, 0, true}, ErrorCause::cells, {}, 1});
    on_own_grid = 0;
  }
  if (graded && is_affordable(*graded, problem.grid))
    all.push_back(
        {{.cells = *graded, .is_graded = true}, ErrorCause::cells, {}, factor_of_grading});
  CompanionPlan cheapest{{problem.grid, {}}};
  std::optional<std::size_t> on_cheapest;
  for (const OtherGrid& other : grids) {
    const double factor =
        other.finer ? (first_order ? factor_of_halving_at_first_order : factor_of_halving)
                    : -(first_order ? factor_of_doubling_at_first_order : factor_of_doubling);
    all.push_back({{other, 1, 0, restores}, ErrorCause::cells, on_own_grid, factor});
    if (other.finer) continue;
    cheapest = all.back().plan;
    on_cheapest = all.size() - 1;
  }
  if (!problem.schedule.steady) {
    all.push_back({cheapest, ErrorCause::steps, on_cheapest, factor_of_halving});
    all.back().plan.substeps = 2;
  }
  if (has_table(materials)) {
    all.push_back({cheapest, ErrorCause::table, on_cheapest, factor_of_halving});
    all.back().plan.table_row = problem.replicas + 1;
  }
  return all;
}

}  // namespace

double GridErrors::bytes(const Problem& problem,
                         const std::vector<std::vector<Material>>& materials) {
  ClosureTraits traits;
  for (const std::vector<Material>& of_species : materials)
    traits.include(ClosureTraits::of(of_species));
  // The guide's fields, one field of errors, and the room to interpolate.
  const double rows =
      static_cast<double>(problem.grid.dimensions) + (problem.schedule.steady ? 4 : 5);
  double all = rows * sizeof(double) * static_cast<double>(problem.unknowns());
  for (const PlannedComparison& one :
       plan_comparisons(problem, materials, {}, grade_to_thin_features(problem)))
    all += Footprint(companion_problem(problem, one.plan), traits).bytes({});
  return all;
}

GridErrors::GridErrors(const System& system, std::span<const std::span<const u8>> cell_materials,
                       const Executor& host)
    : system_(system), review_(system.problem) {
  const std::optional<OtherGrid> graded = grade_to_thin_features(system.problem);
  misses_thin_features_ = graded && !is_affordable(*graded, system.problem.grid);
  for (const auto& [plan, cause, reference, factor] :
       plan_comparisons(system.problem, system.materials(), cell_materials, graded)) {
    Companion* added = &companions_.emplace_back(system, plan, cell_materials, host);
    comparisons_.push_back({cause, added, reference ? &companions_[*reference] : nullptr, factor});
  }
  if (system.executor.on_gpu() && host.threads() > companions_.size())
    launchers_.emplace(companions_.size() + 1, host.stop());
}

void GridErrors::for_each_companion(const std::function<void(Companion&)>& work) {
  system_.executor.wait();  // The companions' streams read the closures that this one writes.
  std::vector<Companion*> at_once;
  for (Companion& companion : companions_) {
    if (companion.works_alone()) {
      at_once.push_back(&companion);
    } else {
      work(companion);
    }
  }
  system_.executor.run_tasks(at_once.size(), [&](std::size_t task) { work(*at_once[task]); });
}

void GridErrors::accompany(const Interval& interval, const std::vector<double>& peaks,
                           const std::function<void()>& attempt) {
  // Boxes that measure whole fluxes change their closure within an attempt.
  if (!launchers_ || system_.traits.averaged) return attempt();
  system_.executor.wait();
  launchers_->run(companions_.size() + 1, [&](std::size_t task, std::size_t /*thread*/) {
    if (task == 0) return attempt();
    companions_[task - 1].anticipate(interval, peaks);
  });
}

void GridErrors::begin() { for_each_companion(&Companion::begin); }

void GridErrors::step(const Interval& interval, int order, const std::vector<double>& peaks) {
  for_each_companion([&](Companion& companion) { companion.step(interval, order, peaks); });
}

void GridErrors::settle() { for_each_companion(&Companion::settle); }

void GridErrors::commit() {
  for (Companion& companion : companions_) companion.commit();
  review_.commit();
}

CompareValues::Total GridErrors::compare_field(const Comparison& comparison, u32 species,
                                               std::size_t part) {
  const Executor& executor = system_.executor;
  const double* other = comparison.other->field(species, part, scratch_[0]);
  const double* reference = comparison.reference != nullptr
                                ? comparison.reference->field(species, part, scratch_[1])
                                : guide_.field(species, part).data();
  const CompareValues::Total total =
      executor.reduce(one_member, errors_.size(), CompareValues{reference, other})[0];
  const double size = std::max(total.reference.size(), total.other.size());
  const double factor = std::abs(comparison.factor) * inflation(total.difference, size);
  executor.for_each(one_member, errors_.size(),
                    AddDifferences{shape_of(system_.problem.grid, part), reference, other, factor,
                                   errors_.data()});
  review_.note_field(species, part, comparison.cause, factor * total.difference);
  return total;
}

void GridErrors::compare_series(std::size_t number, u32 species,
                                const CompareValues::Total& of_cells, Measured& series) {
  const Comparison& comparison = comparisons_[number];
  // The extremes are those of the run's own cells.
  const auto values_of = [&](Series own, const Range& range) {
    own.least = range.least;
    own.most = range.most;
    return own.values();
  };
  const std::vector<double> reference = values_of(
      (comparison.reference != nullptr ? comparison.reference->series() : guide_.series)[species],
      of_cells.reference);
  const std::vector<double> other = values_of(comparison.other->series()[species], of_cells.other);
  std::vector<double>& shift = shifts_[number].emplace_back();
  for (std::size_t i = 0; i < other.size(); ++i) {
    const double difference = other[i] - reference[i];
    const double size = std::max(std::abs(reference[i]), std::abs(other[i]));
    shift.push_back(comparison.factor * inflation(std::abs(difference), size) * difference);
    series.grid_error[i] += std::abs(shift.back());
    review_.note_series(species, i, comparison.cause, std::abs(shift.back()));
  }
}

void GridErrors::add_to(Frame& frame, const Moment& moment, FrameMaker& maker) {
  const Problem& problem = system_.problem;
  const Executor& executor = system_.executor;
  maker.look(moment, problem.guide(), guide_);
  for_each_companion([&](Companion& companion) { companion.look(moment.time); });
  const bool has_failed = std::any_of(comparisons_.begin(), comparisons_.end(),
                                      [](const Comparison& one) { return !one.failure().empty(); });
  shifts_.assign(comparisons_.size(), {});
  if (!review_.knows_materials()) review_.learn_materials(system_.materials());
  review_.begin_frame(frame.time);
  for (u32 species = 0; species < system_.species(); ++species) {
    Frame::OfSpecies& own = frame.species[species];
    own.series.grid_error.assign(own.series.value.size(), has_failed ? infinity : 0);
    // An initial field that is read at the centres is exact there.
    const bool is_given = !problem.schedule.steady && frame.index == 0 &&
                          !problem.species[species].averaging.initial.is_used();
    for (std::size_t part = 0; part <= own.flux.size(); ++part) {
      Measured& field = part == 0 ? own.concentration : own.flux[part - 1];
      if (has_failed) {
        field.grid_error.assign(field.value.size(), infinity);
        continue;
      }
      errors_.resize(executor, field.value.size());
      executor.fill_with_zeros(errors_.data(), errors_.size() * sizeof(double));
      const Range range = executor.reduce(one_member, errors_.size(),
                                          FindRange{{guide_.field(species, part).data()}})[0];
      review_.note_size(species, part, range.size());
      for (std::size_t number = 0; number < comparisons_.size(); ++number) {
        const CompareValues::Total total = part == 0 && is_given
                                               ? CompareValues::Total{range, range}
                                               : compare_field(comparisons_[number], species, part);
        if (part == 0) compare_series(number, species, total, own.series);
      }
      field.grid_error = executor.download(errors_.data(), errors_.size());
    }
    review_.note_sizes(species, own.series.value);
    const Series& guide = guide_.series[species];
    const std::vector<double> rounding = Series{.inflow = guide.rounding, .gained = {}}.values();
    for (std::size_t i = 0; i < rounding.size(); ++i) own.series.grid_error[i] += rounding[i];
    review_.note_rounding(species, guide);
  }
}

double GridErrors::error_of_stop(const StopTimeShift& shift, double time,
                                 std::span<const Series> series) {
  double sum = 0;
  for (std::size_t number = 0; number < comparisons_.size(); ++number) {
    if (shifts_[number].empty()) return infinity;
    std::vector<Series> shifted;
    for (std::size_t species = 0; species < series.size(); ++species)
      shifted.push_back(series[species].plus(shifts_[number][species], 1));
    // A companion may have stopped long before, at a peak that the run has missed.
    const double error =
        std::max(std::abs(shift(time, shifted)), time - comparisons_[number].other->stop_time());
    review_.note_stop(comparisons_[number].cause, error);
    sum += error;
  }
  return sum;
}

std::vector<std::string> GridErrors::warnings(bool has_stopped) const {
  for (const Comparison& comparison : comparisons_) {
    if (comparison.failure().empty()) continue;
    return {
        fmt::format("the grid errors are infinite, because the same problem fails {}: {}. The "
                    "result may be far off; {}",
                    comparison.cause == ErrorCause::cells   ? "on other cells"
                    : comparison.cause == ErrorCause::steps ? "with shorter steps"
                                                            : "when its table is read another way",
                    comparison.failure(), remedy_for(comparison.cause, system_.problem.grid))};
  }
  std::vector<std::string> texts = review_.warnings();
  double stop_time = infinity;
  for (const Companion& companion : companions_)
    stop_time = std::min(stop_time, companion.stop_time());
  if (!has_stopped && stop_time < infinity) {
    texts.push_back(fmt::format(
        "time.stop has not ended the run, but on other cells it is true by t = {:.6g}; {}",
        stop_time, remedy_for(ErrorCause::cells, system_.problem.grid)));
  }
  if (misses_thin_features_) {
    texts.push_back(
        "a grid that resolves the features thinner than a cell would be too large, so the grid "
        "errors may not show what their averages get wrong; " +
        remedy_for(ErrorCause::cells, system_.problem.grid));
  }
  return texts;
}

std::vector<double> GridErrors::save() const {
  std::vector<double> saved;
  for (const Companion& companion : companions_) companion.save(saved);
  const std::vector<double>& sizes = review_.kept_sizes();
  saved.insert(saved.end(), sizes.begin(), sizes.end());
  return saved;
}

void GridErrors::restore(std::span<const double> saved) {
  for (Companion& companion : companions_) companion.restore(saved);
  review_.restore(saved);
}

}  // namespace fluxwalk
