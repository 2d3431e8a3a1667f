#include "src/models/model.hpp"

#include "kernels/formula/term.hpp"
#include "macro/closure/coefficient_table.hpp"

namespace fluxwalk {
namespace {

/// Two coefficients of one box are correlated, so a flux that needs both takes its error from the
/// spread of at least this many replicas.
constexpr u32 fewest_replicas_for_two_coefficients = 16;

}  // namespace

Row FluxQuestion::row(std::size_t i, const Estimate& flux, const Estimate& diffusivity) const {
  return {{{"concentration", concentrations[i]},
           {"gradient", gradient},
           {"axis", std::string(axis_names[axis])},
           {"flux", flux.value + 0},
           {"flux_error", flux.error},
           {"diffusivity", diffusivity.value},
           {"diffusivity_error", diffusivity.error},
           {"converged", diffusivity.converged}}};
}

Row FluxQuestion::row_of_mixture(std::size_t i, bool converged) const {
  Row row;
  for (std::size_t one = 0; one < species.size(); ++one)
    row.add("concentration_" + species[one], mixtures[i][one]);
  row.append({{{"axis", std::string(axis_names[axis])}, {"converged", converged}}});
  return row;
}

Material Model::material_on_grid() const {
  Material own = material;
  if (!porosity_scales_flux || !porosity.varies()) return own;
  const auto scale = [&](Field& field) {
    FormulaBuilder builder;
    field.formula =
        (Term::of(builder, porosity.formula) * Term::of(builder, field.formula)).formula();
  };
  scale(own.diffusivity);
  std::ranges::for_each(own.velocity.along, scale);
  own.flux_share = 1;
  return own;
}

std::vector<Row> Model::measure_flux(Engine& engine, const FluxQuestion& question) const {
  const std::shared_ptr<Sampler> sampler = kind->make_sampler(std::array{this});
  Sampling sampling = question.sampling;
  if (sampler->follows_concentration())
    sampling.replicas = std::max(sampling.replicas, fewest_replicas_for_two_coefficients);
  std::vector<double> occupancies;
  for (const double concentration : question.concentrations)
    occupancies.push_back(concentration / material.capacity);

  std::vector<Row> rows;
  const CoefficientTable table(engine, *sampler, sampling,
                               {.axis = static_cast<u32>(question.axis)});
  for (const CoefficientTable::Node& node : table.measure(occupancies)) {
    const std::size_t i = rows.size();
    const Measurement& measured = node.measured;
    const double base = question.base_diffusivities[i];
    const auto drift_of = [&](const Coefficients& one) {
      return material.velocity.at({question.place})[question.axis] *
             mobility(question.concentrations[i], material.capacity, one.reduced_mobility);
    };
    const auto flux_of = [&](const Coefficients& one) {
      return flux_share_at(question.place) *
             local_flux(drift_of(one), base * one.diffusivity, question.gradient);
    };
    double flux_error = std::abs(flux_of(measured.error));
    if (drift_of(measured.error) != 0 && question.gradient != 0) {
      Spread spread;
      for (const Coefficients& replica : measured.replicas) spread.add(flux_of(replica));
      flux_error = spread.error();
    }
    rows.push_back(question.row(i, {flux_of(measured.value), flux_error},
                                {base * measured.value.diffusivity,
                                 base * measured.error.diffusivity, measured.converged}));
    rows.back().append(own_columns(question, i, measured));
  }
  return rows;
}

}  // namespace fluxwalk
