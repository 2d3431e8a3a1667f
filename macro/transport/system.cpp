#include "macro/transport/system.hpp"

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

System::System(const Executor& own_executor, const Problem& own_problem, const Mesh& own_mesh,
               std::vector<Closure*> species_closures)
    : executor(own_executor),
      problem(own_problem),
      mesh(own_mesh),
      closures(std::move(species_closures)),
      sources_use_species(fluxwalk::sources_use_species(problem)),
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
    if (closures[one] == nullptr) continue;
    traits.include(closures[one]->traits());
    for (const Material& material : closures[one]->materials())
      capacity[one] = std::min(capacity[one], material.capacity);
  }
}

}  // namespace fluxwalk
