#include "macro/resolution/choice.hpp"

#include <bit>
#include <set>

#include "kernels/formula/structure.hpp"
#include "kernels/formula/term.hpp"
#include "macro/resolution/gates.hpp"
#include "macro/resolution/quadrature.hpp"
#include "macro/resolution/thin_features.hpp"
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
constexpr double least_diffusivity = 1e-30;

/// A formula to be judged, and the states in which it is.
struct Subject {
  std::string name;
  Formula formula;
  Box within;  ///< with the whole run's times, and the typical concentrations
  std::set<double> times{0};
  double lowest = 0;  ///< that it may give
  bool is_diffusivity = false;
  bool exactly = false;
  std::optional<Formula> integrand{};  ///< as in `Averaging`
};

/// The subject at each of some concentrations, and then with its gates open. These may still use t.
std::vector<Formula> variants_of(const Subject& subject) {
  std::vector<Formula> variants;
  const auto add = [&](const Formula& formula) {
    for (const double share : shares_of_concentration) {
      variants.push_back(substituted(formula, variable::concentration,
                                     subject.within[variable::concentration].at(share)));
      if (!formula.uses(variable::concentration)) break;
    }
  };
  add(subject.formula);
  for (const Formula& opened : with_gates_open(subject.formula, subject.within)) add(opened);
  return variants;
}

Formula resistivity(const Formula& diffusivity, const Box& within) {
  double largest = 0;
  for (const Patch& patch : subdivide(substituted(diffusivity, variable::time, 0), within, nullptr,
                                      {.budget = 200, .gentle = 1, .negligible = 0.1})) {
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

/// Looks at one subject in all its states, and decides how it is read.
class Judge {
 public:
  Judge(const Subject& subject, const Grid& grid)
      : subject_(subject),
        grid_(grid),
        variants_(variants_of(subject)),
        moves_(has_moving_features(subject.formula)),
        verdict_{subject.name, 0, subject.is_diffusivity} {
    for (const Formula& variant : variants_) states_ += times_of(variant).size();
    for (const Formula& variant : variants_) examine(variant);
  }

  Averaging decide(std::vector<AveragedFormula>& averaged) {
    Averaging averaging{.profile = profile_.formula(),
                        .times = {subject_.times.begin(), subject_.times.end()},
                        .integrand = subject_.integrand,
                        .is_diffusivity = subject_.is_diffusivity};
    const bool centres_suffice = verdict_.centre_error <= largest_centre_error;
    if (centres_suffice && !subject_.exactly) return averaging;
    if (centres_suffice) verdict_.centre_error = 0;
    averaging.cells = subject_.exactly ? Averaging::Cells::exactly : Averaging::Cells::all;
    const Quadrature quadrature = make_quadrature(averaging, grid_, worst_time_);
    verdict_.doubt = quadrature.doubt;
    verdict_.invalid_at = find_invalid_value(quadrature);
    if (verdict_.invalid_at) averaging = {.is_diffusivity = subject_.is_diffusivity};
    if (std::ranges::any_of(quadrature.cuts, [](u8 axes) { return std::popcount(axes) > 1; }))
      verdict_.distorted_at = thin_feature_;
    averaged.push_back(verdict_);
    return averaging;
  }

 private:
  [[nodiscard]] std::set<double> times_of(const Formula& formula) const {
    return formula.uses(variable::time) ? subject_.times : std::set{0.0};
  }

  void examine(const Formula& given) {
    const Formula formula = subject_.is_diffusivity ? resistivity(given, subject_.within) : given;
    double largest = 0;
    for (const double time : times_of(given)) {
      const Formula state = substituted(formula, variable::time, time);
      const double size = compare_with_centres(state, time);
      largest = std::max(largest, size);
      if (!moves_) add_to_profile(state, size);
      if (!subject_.is_diffusivity || grid_.dimensions == 1) continue;
      // A fast channel hardly shows in the reciprocal's integral, but it does in its own.
      if (const std::optional<Point> thin = find_thin_feature(state, grid_, subject_.within)) {
        thin_feature_ = thin;
        compare_with_centres(substituted(given, variable::time, time), time);
      }
    }
    if (moves_) add_to_profile(formula, largest);
  }

  /// Returns the integral of the state's size.
  double compare_with_centres(const Formula& state, double time) {
    const auto [error, size] = error_of_centres(state, grid_, subject_.within, states_);
    if (std::abs(error) > verdict_.centre_error * size && size > 0)
      std::tie(verdict_.centre_error, worst_time_) = std::pair(std::abs(error) / size, time);
    return size;
  }

  /// Each state has an equal say in the profile, but no two weights are so alike as to cancel.
  void add_to_profile(const Formula& formula, double size) {
    if (size == 0 || formula.is_constant()) return;
    weight_ *= 1 + std::numbers::inv_pi / static_cast<double>(states_);
    profile_ = profile_ + profile_.number(weight_ / size) * Term::of(builder_, formula);
  }

  /// It looks at the lowest concentration only, since the run may never reach the others.
  [[nodiscard]] std::optional<Point> find_invalid_value(const Quadrature& quadrature) const {
    const Formula state = substituted(variants_[0], variable::time, worst_time_);
    const Enclosure enclosure = bounds(state, subject_.within);
    if (!enclosure.maybe_nan && enclosure.values.least >= subject_.lowest) return std::nullopt;
    for (const AveragePoint& point : quadrature.points) {
      Point position = point.position;
      bool is_within = true;
      for (std::size_t axis = 0; axis < 3; ++axis) {
        const Range& range = subject_.within[axis];
        if (std::isnan(position[axis])) position[axis] = range.at(0.5);
        is_within &= position[axis] >= range.least && position[axis] <= range.most;
      }
      if (is_within && !(state(position) >= subject_.lowest)) return position;
    }
    return std::nullopt;
  }

  const Subject& subject_;
  const Grid& grid_;
  std::vector<Formula> variants_;
  bool moves_;
  AveragedFormula verdict_;
  std::size_t states_ = 0;
  double worst_time_ = 0;
  std::optional<Point> thin_feature_;
  FormulaBuilder builder_;
  Term profile_{&builder_, builder_.constant(0)};
  double weight_ = 1;
};

Averaging judge(const Subject& subject, const Grid& grid, std::vector<AveragedFormula>& averaged) {
  if (!Field{subject.formula}.uses_position()) return {.is_diffusivity = subject.is_diffusivity};
  return Judge(subject, grid).decide(averaged);
}

/// Shrinks the box to the smallest of whole cells that holds all those of one material.
void shrink_to_material(const Grid& grid, std::span<const u8> cell_material, std::size_t material,
                        Box& box) {
  std::array<Range, 3> extent;
  for (std::size_t cell = 0; cell < cell_material.size(); ++cell) {
    if (cell_material[cell] != material) continue;
    const Index index = grid.index_of(cell);
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
      extent[axis].include({grid.face(axis, index[axis]), grid.face(axis, index[axis] + 1)});
  }
  if (extent[0].width() > 0) std::copy_n(extent.begin(), grid.dimensions, box.begin());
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

/// A formula that a run reads as it goes, with the times at which it is judged.
Subject subject_in_run(const Field& field, const Problem& problem, const Species& species,
                       std::optional<std::size_t> side = std::nullopt) {
  const Grid& grid = problem.grid;
  const double end = problem.schedule.frames.back();
  Subject subject{field.name, of_box_variables(field), box_of(grid)};
  if (side) {
    subject.formula =
        substituted(subject.formula, static_cast<u32>(*side / 2), grid.side_position(*side));
  }
  if (!Field{subject.formula}.uses_position()) return subject;
  subject.within[variable::time] = {0, end};
  subject.within[variable::concentration] = {0, species.typical_concentration};
  if (!field.uses_time()) return subject;
  for (const Signal& signal : signals_of(field, problem, species, side)) {
    if (subject.times.size() <= most_peaks) subject.times.insert(signal.peak_time());
  }
  for (const double share : shares_of_run) subject.times.insert(share * end);
  if (has_moving_features(subject.formula)) {
    for (const double share : more_shares_of_run) subject.times.insert(share * end);
  }
  return subject;
}

Averaging judge_rate(const Field& rate, const Problem& problem, const Species& species,
                     bool exactly, std::vector<AveragedFormula>& averaged) {
  Subject subject = subject_in_run(rate, problem, species);
  subject.exactly = exactly;
  subject.lowest = -infinity;
  subject.integrand = rate.formula;
  return judge(subject, problem.grid, averaged);
}

/// A grid whose centres lie about on this one's faces along an axis.
Grid staggered(Grid grid, std::size_t axis) {
  std::vector<double> faces{grid.face(axis, 0)};
  for (std::size_t i = 0; i < grid.cells[axis]; ++i) faces.push_back(grid.centre(axis, i));
  faces.push_back(grid.face(axis, grid.cells[axis]));
  grid.set_faces(axis, std::move(faces));
  return grid;
}

/// A velocity is read on the faces, since averages would give a smooth flow a divergence. This
/// looks for a feature between them that matters to its integral.
std::optional<Point> find_lost_feature(const Subject& velocity, const Grid& faces) {
  const Box& within = velocity.within;
  for (const double time : velocity.times) {
    const Formula state = substituted(velocity.formula, variable::time, time);
    const auto [error, size] = error_of_centres(state, faces, within, velocity.times.size());
    if (!(std::abs(error) > largest_centre_error * size)) continue;
    // The mean speed is added, so that a change of sign does not pass for a dip.
    FormulaBuilder builder;
    const Term speed = Term::of(builder, state);
    const double mean = size / error_of_centres(speed.number(1).formula(), faces, within, 1).size;
    const Term raised = speed.with(Operation::max, speed.number(0) - speed) + speed.number(mean);
    if (const std::optional<Point> thin = find_thin_feature(raised.formula(), faces, within))
      return thin;
  }
  return std::nullopt;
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
  const bool must_balance = problem.schedule.steady && species.is_closed();
  species.averaging.source = judge_rate(species.source, problem, species, must_balance, averaged);
  for (std::size_t number = 0; number < 2 * grid.dimensions; ++number) {
    const Side& given = species.sides[number];
    Subject side =
        subject_in_run(carried_by(given, species.typical_concentration), problem, species, number);
    side.exactly = must_balance;
    if (given.kind == Side::Kind::flux) side.lowest = -infinity;
    if (given.transfer.uses_position() != given.value.uses_position()) {
      side.integrand =
          substituted((given.value.uses_position() ? given.value : given.transfer).formula,
                      static_cast<u32>(number / 2), grid.side_position(number));
    }
    species.averaging.sides[number] = judge(side, grid, averaged);
  }
  species.averaging.diffusivities.clear();
  for (std::size_t material = 0; material < materials.size(); ++material) {
    Subject diffusivity = subject_in_run(materials[material].diffusivity, problem, species);
    diffusivity.is_diffusivity = true;
    if (materials.size() > 1 && materials[material].diffusivity.uses_position())
      shrink_to_material(grid, cell_material, material, diffusivity.within);
    species.averaging.diffusivities.push_back(judge(diffusivity, grid, averaged));
    const auto look_for_lost_feature = [&](const Field& field, const Grid& points) {
      if (!field.uses_position()) return false;
      const std::optional<Point> lost =
          find_lost_feature(subject_in_run(field, problem, species), points);
      if (!lost || material_at(species.regions, *lost) != material) return false;
      averaged.push_back(
          {.name = field.name, .centre_error = 0, .harmonic = false, .lost_at = lost});
      return true;
    };
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
      look_for_lost_feature(materials[material].velocity.along[axis], staggered(grid, axis));
    for (const Field& term : materials[material].local.value_or(LocalInputs{}).shapes) {
      if (look_for_lost_feature(term, grid)) break;
    }
  }
}

void choose_reaction_averaging(Problem& problem, std::vector<AveragedFormula>& averaged) {
  for (Reaction& reaction : problem.reactions) {
    bool must_balance = false;
    for (std::size_t one = 0; problem.schedule.steady && one < problem.species.size(); ++one)
      must_balance |= reaction.change[one] != 0 && problem.species[one].is_closed();
    reaction.averaging = judge_rate(
        reaction.rate, problem, problem.species[reaction.first_species()], must_balance, averaged);
  }
}

void choose_porosity_averaging(const Grid& grid, Species& species,
                               std::span<const u8> cell_material,
                               std::vector<AveragedFormula>& averaged) {
  species.averaging.porosities.clear();
  for (const Field& porosity : species.material_porosities) {
    Subject subject{porosity.name, porosity.formula, box_of(grid)};
    if (species.material_porosities.size() > 1 && porosity.varies())
      shrink_to_material(grid, cell_material, species.averaging.porosities.size(), subject.within);
    species.averaging.porosities.push_back(judge(subject, grid, averaged));
  }
}

std::vector<double> cell_porosities(const Executor& host, const Grid& grid, const Species& species,
                                    std::span<const u8> cell_material) {
  std::vector<double> values(grid.cell_count());
  std::vector<double> constants;
  for (const Field& porosity : species.material_porosities)
    constants.push_back(porosity.constant_or(0));
  for (std::size_t cell = 0; cell < values.size(); ++cell)
    values[cell] = constants[cell_material[cell]];
  for (std::size_t material = 0; material < constants.size(); ++material) {
    const Field& porosity = species.material_porosities[material];
    if (!porosity.varies()) continue;
    const std::vector<double> own =
        initial_values(host, grid, porosity, species.averaging.porosities.at(material));
    for (std::size_t cell = 0; cell < values.size(); ++cell) {
      if (cell_material[cell] == material) values[cell] = own[cell];
    }
  }
  return values;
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
    values[cell] = std::min(sum, range.most);  // Rounding must not carry it past a capacity.
  }
  return values;
}

}  // namespace fluxwalk
