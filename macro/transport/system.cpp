#include "macro/transport/system.hpp"

#include "kernels/formula/structure.hpp"
#include "kernels/formula/term.hpp"
#include "macro/resolution/signal.hpp"
#include "macro/transport/cell_kernels.hpp"

namespace fluxwalk {

bool sources_use_species(const Problem& problem) {
  bool uses = false;
  for (const Species& one : problem.species) {
    uses |= one.source.uses_concentration();
    for (u32 other = 0; other < most_species; ++other)
      uses |= one.source.formula.uses(variable::first_species + other);
  }
  return uses;
}

Formula source_of(const Problem& problem, u32 species) {
  return problem.species[species].source.formula.renamed(variable::concentration,
                                                         variable::first_species + species);
}

bool sources_can_feed_back(const Problem& problem) {
  if (!sources_use_species(problem)) return false;
  if (problem.species.size() > 1) return true;
  const Species& species = problem.species[0];
  const Formula source = of_box_variables(species.source);
  Box box = box_of(problem.grid);
  box[variable::time] = {0, problem.schedule.frames.back()};
  box[variable::concentration] = {smallest_concentration, largest_concentration};
  // A jump has no slope, so one that some concentration crosses may go either way.
  if ((bounds(source, box).jumps & bit_of(variable::concentration)) != 0) return true;

  // Bounds alone could not show that -c / (K + c) never rises, so they guide a search for a rise.
  constexpr int powers_of_ten = 30;
  constexpr SubdivisionGoal goal{.budget = 40, .gentle = 0, .negligible = 0};
  FormulaBuilder builder;
  const Term slope = Term::of(builder, derivative(source, variable::concentration));
  const Formula rise = slope.with(Operation::max, slope.number(0)).formula();
  if (bounds(rise, box).values.most <= 0) return false;
  for (int power = -powers_of_ten; power <= powers_of_ten; ++power) {
    const double low = species.typical_concentration * std::pow(10.0, power);
    box[variable::concentration] = {low, 10 * low};
    for (const Patch& patch : subdivide(rise, box, nullptr, goal)) {
      // A rise within the rounding of the rate itself is none.
      const BoxPoint point = point_in(patch.box, 0.5);
      if (rise(point) * low > 1e-12 * std::abs(source(point))) return true;
    }
  }
  return false;
}

System::FormulaAverages::FormulaAverages(const Executor& executor, const Grid& grid,
                                         const Species& species)
    : have_moving_features(species.averaging.source.moves()),
      source(executor, grid, species.averaging.source) {
  const auto add = [&](std::deque<Averages>& all, const Averaging& averaging) {
    all.emplace_back(executor, grid, averaging);
    have_moving_features |= averaging.moves();
  };
  for (const Averaging& side : species.averaging.sides) add(sides, side);
  for (const Averaging& diffusivity : species.averaging.diffusivities)
    add(diffusivities, diffusivity);
}

System::System(const Executor& own_executor, const Problem& own_problem, const Mesh& own_mesh,
               std::vector<Closure*> species_closures)
    : executor(own_executor),
      problem(own_problem),
      mesh(own_mesh),
      closures(std::move(species_closures)),
      sources_use_species(fluxwalk::sources_use_species(problem)),
      sources_can_feed_back(fluxwalk::sources_can_feed_back(problem)),
      capacity(species(), infinity),
      porosity(executor, species(), cells()),
      storage(executor, species(), cells()) {
  expect(species() == problem.species.size() && species() > 0 && species() <= most_species,
         "there are from 1 to 8 species, each with a closure or a null one");
  expect(static_cast<double>(problem.unknowns()) <= most_cells, "the unknowns can be numbered");
  for (u32 one = 0; one < species(); ++one) {
    const Species& given = problem.species[one];
    expect(given.initial.size() == cells() && given.porosity.size() == cells(),
           "each cell has its values");
    executor.copy(porosity[one], given.porosity.data(), cells());
    executor.for_each(one_member, cells(),
                      ComputeStorage{mesh.view(), porosity[one], storage[one]});
    averages.emplace_back(executor, problem.grid, given);
    if (closures[one] == nullptr) continue;
    traits.include(closures[one]->traits());
    for (const Material& material : closures[one]->materials())
      capacity[one] = std::min(capacity[one], material.capacity);
  }
}

void System::load_initial_field(double* solution) const {
  for (u32 one = 0; one < species(); ++one)
    executor.copy(solution + std::size_t{one} * cells(), problem.species[one].initial.data(),
                  cells());
}

std::vector<std::vector<Material>> System::materials() const {
  std::vector<std::vector<Material>> all;
  for (const Closure* closure : closures) {
    const auto own = closure != nullptr ? closure->materials() : std::span<const Material>();
    all.emplace_back(own.begin(), own.end());
  }
  return all;
}

}  // namespace fluxwalk
