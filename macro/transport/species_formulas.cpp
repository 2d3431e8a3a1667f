#include "macro/transport/species_formulas.hpp"

#include <fmt/format.h>

#include "kernels/formula/domain_edges.hpp"
#include "macro/closure/local_validity.hpp"
#include "macro/transport/face_kernels.hpp"

namespace fluxwalk {
namespace {

constexpr std::array uniform_variables{variable::time};

std::string explain_local_fault(const std::string& name, const Fault& fault) {
  if (fault.field < first_clustering_field)
    return fmt::format("what {} reads is {}", name, fault.value);
  return name + " has no macroscopic law here: " +
         (fault.field < first_knudsen_field ? clusters_without_law
          : std::isinf(fault.value)         ? too_steep_for_law
                                            : describe_knudsen_number(fault.value));
}

}  // namespace

SpeciesFormulas::SpeciesFormulas(const System& system, const Executor& executor, u32 species)
    : system_(system),
      executor_(executor),
      number_(species),
      species_(system.problem.species[species]),
      closure_(*system.closures[species]),
      face_kind_(system.traits.symmetric ? FaceKind::symmetric : FaceKind::any_measurement) {
  compile_sides();
  compile_materials();
}

void SpeciesFormulas::compile_sides() {
  for (u32 number = 0; number < species_.sides.size(); ++number) {
    const Side& side = species_.sides[number];
    std::vector outputs{side.value.formula, side.transfer.formula};
    if (side.reacts()) {
      const auto [flux, outside] =
          continued(with_numbered_species(side.value, number_), variable::numbered_species, false);
      outputs = {flux, outside};
      for (u32 by = 0; by < system_.species(); ++by)
        outputs.push_back(derivative(flux, variable::first_species + by));
      reacting_sides_ |= u32{1} << number;
    }
    if (side.is_activity) activity_sides_ |= u32{1} << number;
    programs_.emplace_back(executor_, outputs, uniform_variables);
    uses_time_ |= side.value.uses_time() || side.transfer.uses_time();
  }
}

void SpeciesFormulas::compile_materials() {
  const bool has_local_law = std::ranges::any_of(
      closure_.materials(), [](const Material& one) { return one.local.has_value(); });
  const bool has_jumps = meet_by_activity(closure_.materials()) || has_local_law;
  bool velocity_varies = false;
  std::vector<ProgramView> diffusivities;
  std::vector<ProgramView> on_faces;
  const auto compile = [&](const std::vector<Field>& fields) {
    std::vector<Formula> outputs;
    for (const Field& field : fields) {
      outputs.push_back(field.formula);
      materials_use_time_ |= field.uses_time();
    }
    return programs_.emplace_back(executor_, outputs, uniform_variables).view();
  };
  for (const Material& material : closure_.materials()) {
    diffusivities.push_back(compile({material.diffusivity}));
    velocity_varies |= material.velocity.varies();
    if (has_jumps || material.diffusivity.uses_species())
      face_kind_ = FaceKind::follows_concentration;
  }
  for (const Material& material : closure_.materials()) {
    const auto& [x, y, z] = material.velocity.along;
    if (has_jumps || velocity_varies) on_faces.push_back(compile({x, y, z, material.solubility}));
  }
  std::vector<ProgramView> controls;
  for (const Material& material : closure_.materials()) {
    std::vector<Field> outputs;
    for (const Field& control : material.local.value_or(LocalInputs{}).controls)
      outputs.insert(outputs.end(),
                     {control, {derivative(control.formula, variable::concentration)}});
    if (has_local_law) controls.push_back(outputs.empty() ? ProgramView{} : compile(outputs));
  }
  uses_time_ |= materials_use_time_;
  control_views_.assign(executor_, controls);
  diffusivity_views_.assign(executor_, diffusivities);
  face_views_.assign(executor_, on_faces);

  const std::size_t halves = 2 * system_.problem.grid.dimensions;
  const bool averaged = std::ranges::any_of(species_.averaging.diffusivities, &Averaging::is_used);
  pitch_ = averaged ? system_.cells() : 0;
  diffusivities_.resize(executor_, system_.cells() * (averaged ? halves : 1));
  velocities_.resize(executor_, velocity_varies ? system_.cells() * halves : 0);
}

void SpeciesFormulas::find_points(double time) {
  const System::FormulaAverages& averages = system_.averages[number_];
  std::vector<std::shared_ptr<const Averages::Points>> points;
  for (const Averages& side : averages.sides) points.push_back(side.at(time));
  std::vector<AverageView> views(closure_.materials().size());
  for (std::size_t material = 0; material < averages.diffusivities.size(); ++material)
    views.at(material) = points.emplace_back(averages.diffusivities[material].at(time))->view;
  diffusivity_averages_.assign(executor_, views);
  executor_.wait();  // Kernels may still be reading the points that are about to be let go.
  points_ = std::move(points);
}

void SpeciesFormulas::set_time(double time) {
  closure_.find_materials_at(time, executor_, materials_at_time_);
  if (time_ && (time_ == time || !uses_time_)) return;
  const bool materials_change = !time_ || materials_use_time_;
  time_.reset();  // An interruption must not leave a time that only some of the formulas have.
  for (Program& program : programs_) program.set_uniforms(std::array{0.0, 0.0, 0.0, time});
  if (points_.empty() || system_.averages[number_].have_moving_features) find_points(time);
  if (materials_change) {
    const MeshView& mesh = system_.mesh.view();
    fault_ = executor_.reduce(one_member, system_.cells(),
                              EvaluateBaseDiffusivity{mesh, closure_.view(), base()})[0];
    if (velocities_.size() > 0) {
      fault_.include(executor_.reduce(one_member, system_.cells(),
                                      EvaluateVelocity{mesh, closure_.view(), base()})[0]);
    }
  }
  time_ = time;
}

BaseCoefficients SpeciesFormulas::base() const {
  return {diffusivity_views_.data(),
          diffusivity_averages_.data(),
          diffusivities_.data(),
          pitch_,
          system_.averages[number_].turning_points.data(),
          face_views_.data(),
          velocities_.data(),
          control_views_.data()};
}

SideConditions SpeciesFormulas::sides(const SolutionView& solutions) const {
  SideConditions conditions{law<FaceKind::follows_concentration>(solutions),
                            {},
                            {},
                            {},
                            system_.capacity[number_],
                            reacting_sides_,
                            activity_sides_};
  for (std::size_t side = 0; side < species_.sides.size(); ++side) {
    conditions.kinds[side] = species_.sides[side].kind;
    conditions.programs[side] = programs_[side].view();
    conditions.averages[side] = points_[side]->view;
  }
  return conditions;
}

StepFailure SpeciesFormulas::explain(const Fault& fault) const {
  if (fault.field >= first_side_field) {
    const Side& side = species_.sides.at((fault.field - first_side_field) / 2);
    return out_of_range(fault.value, (fault.field % 2 == 0 ? side.value : side.transfer).name,
                        fault.cell);
  }
  const Material& material = closure_.materials()[fault.field % fields_per_kind];
  if (fault.field >= first_control_field && fault.field < first_velocity_field)
    return {StepFailure::Kind::bounds, explain_local_fault(material.diffusivity.name, fault),
            fault.cell};
  const Field& field = fault.field >= first_solubility_field ? material.solubility
                       : fault.field >= first_velocity_field ? material.velocity.along[0]
                                                             : material.diffusivity;
  return out_of_range(fault.value, field.name, fault.cell);
}

}  // namespace fluxwalk
