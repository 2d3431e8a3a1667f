#include "macro/transport/feedback.hpp"

#include "kernels/formula/structure.hpp"
#include "kernels/formula/term.hpp"
#include "macro/resolution/signal.hpp"
#include "macro/transport/totals.hpp"

namespace fluxwalk {
namespace {

Box all_states(const Problem& problem) {
  Box box = box_of(problem.grid);
  box[variable::time] = {0, problem.schedule.frames.back()};
  box[variable::concentration] = {smallest_concentration, largest_concentration};
  return box;
}

/// Whether it may be zero over a whole range of concentrations, as max(0, c - 1) is.
bool may_switch_off(const Field& field, const Problem& problem) {
  const Enclosure enclosure = bounds(of_box_variables(field), all_states(problem));
  return (enclosure.breaks & bit_of(variable::concentration)) != 0 && enclosure.values.least <= 0 &&
         enclosure.values.most >= 0;
}

}  // namespace

bool sources_can_feed_back(const Problem& problem) {
  if (!sources_use_species(problem)) return false;
  if (problem.species.size() > 1 || !problem.reactions.empty()) return true;
  const Species& species = problem.species[0];
  const Formula source = of_box_variables(species.source);
  Box box = all_states(problem);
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

bool has_rival_states(const System& system) {
  const Problem& problem = system.problem;
  if (problem.sides_use_solution()) return true;
  if (system.species() > 1 || !problem.reactions.empty())
    return system.sources_can_feed_back || system.traits.may_vanish;
  // Where a source or the diffusion has switched off, the field stays as the way there has left it.
  const Field& source = problem.species[0].source;
  if (may_switch_off(source, problem)) return true;
  const std::vector<Material> materials = system.materials()[0];
  for (const Material& material : materials) {
    if (may_switch_off(material.diffusivity, problem) || material.has_local_law_of_species())
      return true;
  }
  const Formula rate = of_box_variables(source);
  const bool is_linear =
      system.traits.symmetric &&
      (bounds(rate, all_states(problem)).jumps & bit_of(variable::concentration)) == 0 &&
      !derivative(rate, variable::concentration).uses(variable::concentration);
  return system.sources_can_feed_back && !is_linear;
}

}  // namespace fluxwalk
