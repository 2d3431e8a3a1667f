#include "macro/resolution/choice.hpp"

#include <set>

#include "kernels/formula/structure.hpp"
#include "kernels/formula/term.hpp"
#include "macro/resolution/quadrature.hpp"
#include "macro/resolution/timeline.hpp"

namespace fluxwalk {
namespace {

constexpr double largest_centre_error = 1e-3;

/// A formula is looked at in these shares of the run, besides the peaks of its parts. They are
/// unlikely to be where anything vanishes. One whose features move is looked at in more.
constexpr std::array shares_of_run{0.0, 0.2361, 0.618, 0.9443};
constexpr std::array more_shares_of_run{0.0557, 0.1459, 0.3262, 0.4721, 0.7082, 0.8541};
constexpr std::size_t most_peaks = 12;

/// A diffusivity of zero counts as this share of the largest, so that its reciprocal is a number.
/// So does a negative one, which the run then finds and refuses.
constexpr double least_diffusivity = 1e-30;

/// A formula to be judged, and the states in which it is.
struct Subject {
  std::string name;
  Formula formula;
  Box within;
  std::set<double> times{0};
  std::vector<double> concentrations{0};
  bool is_diffusivity = false;
  bool exactly = false;
};

Formula resistivity(const Formula& diffusivity, const Box& within, double time) {
  double largest = 0;
  for (const Patch& patch : subdivide(substituted(diffusivity, variable::time, time), within,
                                      nullptr, {.budget = 200, .gentle = 1, .negligible = 0.1})) {
    largest = std::max(largest, patch.size);
  }
  FormulaBuilder builder;
  const Term given = Term::of(builder, diffusivity);
  const Term floor = given.number(least_diffusivity * (largest > 0 ? largest : 1));
  return (given.number(1) / (given.with(Operation::max, given.number(0)) + floor)).formula();
}

bool has_moving_features(const Formula& formula) {
  const std::vector<Formula> parts = parts_in(formula, variable::time);
  return std::any_of(parts.begin(), parts.end(),
                     [](const Formula& part) { return Field{part}.uses_position(); });
}

Averaging judge(const Subject& subject, const Grid& grid, std::vector<AveragedFormula>& averaged) {
  Averaging averaging{.is_diffusivity = subject.is_diffusivity};
  if (!Field{subject.formula}.uses_position()) return averaging;
  const bool moves = has_moving_features(subject.formula);
  const std::size_t states = subject.times.size() * subject.concentrations.size();
  FormulaBuilder builder;
  Term profile{&builder, builder.constant(0)};
  double worst = 0;
  double worst_time = 0;
  // Each state has an equal say in the profile, but no two weights are so alike as to cancel.
  double weight = 1;
  const auto add_to_profile = [&](const Formula& formula, double size) {
    if (size == 0 || formula.is_constant()) return;
    weight *= 1 + std::numbers::inv_pi / static_cast<double>(states);
    profile = profile + profile.number(weight / size) * Term::of(builder, formula);
  };
  for (const double concentration : subject.concentrations) {
    Formula formula = substituted(subject.formula, variable::concentration, concentration);
    if (subject.is_diffusivity) formula = resistivity(formula, subject.within, 0);
    double largest = 0;
    for (const double time : subject.times) {
      const Formula state = substituted(formula, variable::time, time);
      const auto [error, size] = error_of_centres(state, grid, subject.within, states);
      if (std::abs(error) > worst * size && size > 0)
        std::tie(worst, worst_time) = std::pair(std::abs(error) / size, time);
      largest = std::max(largest, size);
      if (!moves) add_to_profile(state, size);
    }
    if (moves) add_to_profile(formula, largest);
  }
  averaging.profile = profile.formula();
  if (worst <= largest_centre_error && !subject.exactly) return averaging;
  averaging.cells = subject.exactly ? Averaging::Cells::exactly : Averaging::Cells::all;
  averaged.push_back({subject.name, worst > largest_centre_error ? worst : 0,
                      subject.is_diffusivity, make_quadrature(averaging, grid, worst_time).doubt});
  return averaging;
}

/// The smallest box of whole cells that holds all those of one material.
Box extent_of(const Grid& grid, std::span<const u8> cell_material, std::size_t material) {
  Box box = box_of(grid);
  std::array<Range, 3> extent;
  for (std::size_t cell = 0; cell < cell_material.size(); ++cell) {
    if (cell_material[cell] != material) continue;
    const Index index = grid.index_of(cell);
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
      extent[axis].include({grid.face(axis, index[axis]), grid.face(axis, index[axis] + 1)});
  }
  if (extent[0].width() > 0) std::copy_n(extent.begin(), grid.dimensions, box.begin());
  return box;
}

/// A side that transfers carries its transfer times a difference, so both formulas count, and so
/// does their product. `level` stands for the concentration in that difference.
Field carried_by(const Side& side, double level) {
  if (!side.transfer.uses_position()) return side.value;
  FormulaBuilder builder;
  const Term transfer = Term::of(builder, side.transfer.formula);
  return {(transfer * (Term::of(builder, side.value.formula) + transfer.number(level))).formula(),
          side.transfer.name};
}

}  // namespace

void choose_initial_averaging(const Grid& grid, Species& species,
                              std::vector<AveragedFormula>& averaged) {
  if (!species.initial_formula) return;
  const Field& initial = *species.initial_formula;
  species.averaging.initial =
      judge({initial.name, substituted(initial.formula, variable::time, 0), box_of(grid)}, grid,
            averaged);
}

void choose_averaging(const Problem& problem, Species& species, std::span<const Material> materials,
                      std::span<const u8> cell_material, std::vector<AveragedFormula>& averaged) {
  const Grid& grid = problem.grid;
  const double end = problem.schedule.frames.back();
  const auto subject_of = [&](const Field& field, std::optional<std::size_t> side) {
    Subject subject{field.name, of_box_variables(field), box_of(grid)};
    if (side) {
      subject.formula =
          substituted(subject.formula, static_cast<u32>(*side / 2), grid.side_position(*side));
    }
    if (!Field{subject.formula}.uses_position()) return subject;
    if (subject.formula.uses(variable::concentration)) {
      subject.concentrations.clear();
      for (const double share : shares_of_concentration)
        subject.concentrations.push_back(share * species.typical_concentration);
    }
    if (!field.uses_time()) return subject;
    for (const Signal& signal : signals_of(field, problem, species, side)) {
      if (subject.times.size() <= most_peaks) subject.times.insert(signal.peak_time());
    }
    for (const double share : shares_of_run) subject.times.insert(share * end);
    if (has_moving_features(subject.formula)) {
      for (const double share : more_shares_of_run) subject.times.insert(share * end);
    }
    return subject;
  };

  const bool must_balance = problem.schedule.steady && species.is_closed();
  Subject source = subject_of(species.source, std::nullopt);
  source.exactly = must_balance;
  species.averaging.source = judge(source, grid, averaged);
  for (std::size_t number = 0; number < 2 * grid.dimensions; ++number) {
    Subject side =
        subject_of(carried_by(species.sides[number], species.typical_concentration), number);
    side.exactly = must_balance;
    species.averaging.sides[number] = judge(side, grid, averaged);
  }
  species.averaging.diffusivities.clear();
  for (std::size_t material = 0; material < materials.size(); ++material) {
    Subject diffusivity = subject_of(materials[material].diffusivity, std::nullopt);
    diffusivity.is_diffusivity = true;
    if (materials.size() > 1 && materials[material].diffusivity.uses_position())
      diffusivity.within = extent_of(grid, cell_material, material);
    species.averaging.diffusivities.push_back(judge(diffusivity, grid, averaged));
  }
}

std::vector<double> initial_values(const Executor& host, const Grid& grid, const Field& formula,
                                   const Averaging& averaging) {
  std::vector<double> values = values_at_centres(host, formula, grid);
  const Quadrature quadrature = make_quadrature(averaging, grid, 0);
  for (std::size_t cell = 0; !quadrature.points.empty() && cell < values.size(); ++cell) {
    const auto [x, y, z] = grid.index_of(cell);
    const AverageView::Cell own =
        quadrature.view()[{static_cast<u32>(x), static_cast<u32>(y), static_cast<u32>(z)}];
    if (own.count == 0) continue;
    double sum = 0;
    Range range;
    for (const AveragePoint& point : std::span(own.points, own.count)) {
      const double value = formula({point.position});
      sum += point.weight * value;
      range.include(value);
    }
    // A value that is not allowed must not hide in the average, nor rounding carry that past one.
    values[cell] = range.least < 0   ? range.least
                   : std::isnan(sum) ? sum
                                     : std::min(sum, range.most);
  }
  return values;
}

}  // namespace fluxwalk
