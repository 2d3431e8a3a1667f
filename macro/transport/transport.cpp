#include "macro/transport/transport.hpp"

#include "kernels/formula/domain_edges.hpp"
#include "macro/transport/face_kernels.hpp"
#include "macro/transport/source_kernel.hpp"

namespace fluxwalk {

Transport::Transport(const System& system, const Executor& executor, std::size_t members)
    : gain(executor, members, system.problem.unknowns()),
      side_drain(executor, members, gain.length()),
      drain(executor, members, gain.length()),
      balances(system.species()),
      system_(system),
      executor_(executor),
      formulas_(system.species()),
      flows_(executor, members, system.problem.grid.dimensions * gain.length()),
      forward_(executor, members, flows_.length()),
      backward_(executor, system.traits.symmetric ? 0 : members, flows_.length()),
      growth_(executor, system.sources_use_species ? members : 0, system.species() * gain.length()),
      crossings_(executor, members * system.species() * system.mesh.view().side_faces()) {
  expect(members <= largest_batch, "a batch fits one launch");
  // Nothing writes the faces of a species that does not move, or the growth of one without a
  // source.
  if (system.species() > 1 || system.closures[0] == nullptr) {
    for (const RowArray* array : {&flows_, &forward_, &backward_, &growth_}) {
      executor.fill_with_zeros((*array)[0], array->size() * sizeof(double));
    }
    executor.fill_with_zeros(crossings_.data(), crossings_.size() * sizeof(Crossing));
  }
  for (u32 species = 0; species < system.species(); ++species) compile(species);
}

void Transport::compile(u32 species) {
  Formulas& own = formulas_[species];
  const Species& given = system_.problem.species[species];
  const std::array uniform{variable::time};
  if (!given.source.is_zero()) {
    const auto [rate, outside] = continued(source_of(system_.problem, species), species_variables,
                                           !system_.problem.schedule.is_implicit());
    std::vector outputs{rate, outside};
    for (u32 by = 0; system_.sources_use_species && by < system_.species(); ++by) {
      outputs.push_back(derivative(outputs[0], variable::first_species + by));
    }
    own.source.emplace(executor_, outputs, uniform);
    own.source_uses_own = outputs[0].uses(variable::first_species + species);
    own.uses_time = given.source.uses_time();
  }
  if (system_.closures[species] == nullptr) return;

  std::vector<ProgramView> views;
  for (const Material& material : system_.closures[species]->materials()) {
    views.push_back(
        own.diffusivities
            .emplace_back(executor_, std::span(&material.diffusivity.formula, 1), uniform)
            .view());
    own.diffusivity_uses_time |= material.diffusivity.uses_time();
    own.diffusivity_uses_concentration |= material.diffusivity.uses_concentration();
  }
  own.diffusivity_views.assign(executor_, views);
  const std::vector<Averaging>& averaging = given.averaging.diffusivities;
  const bool averaged =
      std::any_of(averaging.begin(), averaging.end(), std::mem_fn(&Averaging::is_used));
  own.base_pitch = averaged ? system_.cells() : 0;
  own.base_diffusivity.resize(
      executor_, system_.cells() * (averaged ? 2 * system_.problem.grid.dimensions : 1));
  for (const Side& side : given.sides) {
    own.sides.emplace_back(executor_, std::array{side.value.formula, side.transfer.formula},
                           uniform);
    own.uses_time |=
        own.diffusivity_uses_time || side.value.uses_time() || side.transfer.uses_time();
  }
}

void Transport::find_points(u32 species, double time) {
  Formulas& own = formulas_[species];
  const System::FormulaAverages& averages = system_.averages[species];
  std::vector points{averages.source.at(time)};
  for (const Averages& side : averages.sides) points.push_back(side.at(time));
  std::vector<AverageView> views(own.diffusivities.size());
  for (std::size_t material = 0; material < averages.diffusivities.size(); ++material)
    views.at(material) = points.emplace_back(averages.diffusivities[material].at(time))->view;
  own.diffusivity_averages.assign(executor_, views);
  executor_.wait();  // Kernels may still be reading the points that are about to be let go.
  own.points = std::move(points);
}

void Transport::set_time(u32 species, double time) {
  Formulas& own = formulas_[species];
  if (own.time && (own.time == time || !own.uses_time)) return;
  const bool diffusivity_changes = !own.time || own.diffusivity_uses_time;
  own.time.reset();  // An interruption must not leave a time that only some of the formulas have.
  const std::array variables{0.0, 0.0, 0.0, time};
  for (Program& program : own.diffusivities) program.set_uniforms(variables);
  for (Program& program : own.sides) program.set_uniforms(variables);
  if (own.source) own.source->set_uniforms(variables);
  if (own.points.empty() || system_.averages[species].have_moving_features)
    find_points(species, time);
  if (diffusivity_changes && system_.closures[species] != nullptr) {
    own.fault = executor_.reduce(
        one_member, system_.cells(),
        EvaluateBaseDiffusivity{system_.mesh.view(), system_.closures[species]->view(),
                                base_diffusivities(species)})[0];
  }
  own.time = time;
}

BaseDiffusivities Transport::base_diffusivities(u32 species) const {
  const Formulas& own = formulas_[species];
  return {own.diffusivity_views.data(), own.diffusivity_averages.data(),
          own.base_diffusivity.data(), own.base_pitch,
          system_.averages[species].turning_points.data()};
}

template <FaceKind Kind>
FaceLaw<Kind> Transport::law(u32 species) const {
  return {system_.mesh.view(), system_.closures[species]->view(), base_diffusivities(species)};
}

StencilMatrix Transport::jacobian() const {
  const bool symmetric = system_.traits.symmetric;
  return {{system_.species(),
           symmetric,
           forward_.rows(),
           (symmetric ? forward_ : backward_).rows(),
           side_drain.rows(),
           {}},
          system_.mesh.view().stencil};
}

Rows<Crossing> Transport::crossings(u32 species) const {
  const std::size_t faces = system_.mesh.view().side_faces();
  return {crossings_.data() + species * faces, system_.species() * faces};
}

StepFailure Transport::explain(u32 species, const Fault& fault) const {
  if (fault.field < first_side_field) {
    return out_of_range(fault.value,
                        system_.closures[species]->materials()[fault.field].diffusivity.name,
                        fault.cell);
  }
  const Side& side =
      system_.problem.species[species].sides.at((fault.field - first_side_field) / 2);
  return out_of_range(fault.value, (fault.field % 2 == 0 ? side.value : side.transfer).name,
                      fault.cell);
}

void Transport::note_trespass(SolutionBatch& batch, u32 member, u32 species,
                              const StepFailure& failure, const Options& options) {
  balances[species][member].trespass = failure;
  if (!options.is_trial && batch.active.has(member)) batch.fail(member, failure);
}

void Transport::compute_faces(SolutionBatch& batch, Members members, u32 species,
                              Rows<const double> own, const Options& options) {
  const Formulas& formulas = formulas_[species];
  const Rows<double> forward = links_of(forward_, species);
  const Rows<double> backward = links_of(backward_, species);
  const auto kernel = [&]<FaceKind Kind>(const FaceLaw<Kind>& own_law) {
    return ComputeFlows<Kind>{own_law, batch.first, own, flows(species), forward, backward};
  };
  ByMember<Fault> faults;
  if (formulas.diffusivity_uses_concentration) {
    faults = executor_.reduce(members, system_.cells(),
                              kernel(law<FaceKind::follows_concentration>(species)));
  } else if (system_.traits.symmetric) {
    executor_.for_each(members, system_.cells(), kernel(law<FaceKind::symmetric>(species)));
  } else {
    executor_.for_each(members, system_.cells(), kernel(law<FaceKind::any_measurement>(species)));
  }

  SideConditions conditions{
      law<FaceKind::follows_concentration>(species), {}, {}, {}, system_.capacity[species]};
  for (std::size_t side = 0; side < 6; ++side) {
    conditions.kinds[side] = system_.problem.species[species].sides[side].kind;
    conditions.programs[side] = formulas.sides[side].view();
    conditions.averages[side] = formulas.points[1 + side]->view;
  }
  const auto totals = executor_.reduce(members, system_.mesh.view().side_faces(),
                                       CrossSides{conditions, batch.first, options.finds_surfaces,
                                                  own, flows(species), crossings(species)});
  for (const u32 member : members) {
    balances[species][member].sides = totals[member];
    const Fault& on_side = totals[member].fault;
    const Fault& fatal = on_side.field >= first_side_field ? on_side : formulas.fault;
    if (fatal.happened()) batch.fail(member, explain(species, fatal));
    for (const Fault& fault : {faults[member], on_side}) {
      if (fault.happened()) note_trespass(batch, member, species, explain(species, fault), options);
    }
  }
}

void Transport::compute_source(Members members, u32 species, Rows<const double> concentration,
                               const Options& options) {
  const Formulas& formulas = formulas_[species];
  if (!formulas.source) return;
  ByMember<double> highest{};
  if (formulas.source_uses_own) {
    const auto ranges =
        executor_.reduce(members, system_.cells(), FindRange{system_.part(concentration, species)});
    for (const u32 member : members) {
      highest[member] =
          std::max({options.peaks.empty() ? 0 : options.peaks[species][member], ranges[member].most,
                    balances[species][member].sides.surfaces.most});
    }
  }
  const double end = system_.problem.schedule.frames.back();
  const u32 cells_per_item = executor_.on_gpu() ? 1 : cpu_pack_width;
  executor_.for_each(
      members, (system_.cells() - 1) / cells_per_item + 1,
      EvaluateSource{system_.mesh.view(), formulas.source->view(), formulas.points[0]->view,
                     system_.species(), species, formulas.source_uses_own,
                     system_.porosity[species], highest, end > 0 ? end : 1, concentration,
                     system_.part(gain.rows(), species), system_.part(drain.rows(), species),
                     growth(species, 0)});
}

void Transport::evaluate(SolutionBatch& batch, Members members, double time,
                         Rows<const double> concentration, const Options& options) {
  const StencilMatrix links = jacobian();
  for (u32 species = 0; species < system_.species(); ++species) {
    set_time(species, time);
    for (const u32 member : members) balances[species][member].trespass.reset();
    if (system_.closures[species] != nullptr) {
      compute_faces(batch, members & batch.active, species, system_.part(concentration, species),
                    options);
    }
    members = members & batch.active;
    compute_source(members, species, concentration, options);
    const std::size_t first_link = std::size_t{species} * links.topology.entries();
    const auto totals = executor_.reduce(
        members, system_.cells(),
        BalanceCells{system_.mesh.view(), formulas_[species].source.has_value(), flows(species),
                     links.forward.skip(first_link), links.backward.skip(first_link),
                     crossings(species), system_.part(gain.rows(), species),
                     system_.part(side_drain.rows(), species),
                     system_.part(drain.rows(), species)});
    for (const u32 member : members) {
      balances[species][member].source = totals[member];
      const std::string& name = system_.problem.species[species].source.name;
      if (const Fault& fault = totals[member].fault; fault.happened())
        batch.fail(member, out_of_range(fault.value, name, fault.cell));
      if (const Fault& fault = totals[member].outside; fault.happened())
        note_trespass(batch, member, species, out_of_range(fault.value, name, fault.cell), options);
    }
  }
}

std::vector<FaceState> Transport::states(u32 species, std::size_t solution, double time,
                                         const double* concentration) {
  const double* own = concentration + std::size_t{species} * system_.cells();
  SolutionBatch batch(solution, 1);
  set_time(species, time);
  compute_faces(batch, one_member, species, {own, 0}, {});
  batch.throw_any_failure();
  states_.resize(executor_, system_.mesh.face_numbers());
  Fault fault = executor_.reduce(
      one_member, system_.cells(),
      WriteFaceStates{law<FaceKind::follows_concentration>(species), own, states_.data()})[0];
  fault.include(executor_.reduce(one_member, system_.mesh.view().side_faces(),
                                 WriteSideStates{law<FaceKind::follows_concentration>(species), own,
                                                 crossings(species)[0], states_.data()})[0]);
  if (fault.happened()) throw explain(species, fault);
  return executor_.download(states_.data(), states_.size());
}

}  // namespace fluxwalk
