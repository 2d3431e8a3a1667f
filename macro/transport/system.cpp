#include "macro/transport/system.hpp"

#include "macro/resolution/signal.hpp"
#include "macro/resolution/thin_features.hpp"
#include "macro/transport/cell_kernels.hpp"
#include "macro/transport/feedback.hpp"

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
  const std::vector<std::vector<Material>> all_materials = materials();
  for (u32 one = 0; one < species(); ++one) {
    const Species& given = problem.species[one];
    expect(given.initial.size() == cells() && given.porosity.size() == cells(),
           "each cell has its values");
    executor.copy(porosity[one], given.porosity.data(), cells());
    executor.for_each(one_member, cells(),
                      ComputeStorage{mesh.view(), porosity[one], storage[one]});
    averages.emplace_back(executor, problem.grid, given);
    if (closures[one] != nullptr) traits.include(closures[one]->traits());
    std::vector<double> turns;
    for (const Material& material : all_materials[one]) {
      capacity[one] = std::min(capacity[one], material.capacity);
      const std::vector<double> own = narrow_turning_points(of_box_variables(material.diffusivity),
                                                            given.typical_concentration);
      turns.insert(turns.end(), own.begin(), own.end());
    }
    turns.push_back(infinity);
    std::ranges::sort(turns);
    averages.back().turning_points.assign(executor, turns);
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
