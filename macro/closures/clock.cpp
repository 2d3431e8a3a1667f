#include "macro/closures/clock.hpp"

#include "macro/setback.hpp"

namespace fluxwalk {

Clock::Clock(const Grid& grid, const std::vector<Field>& diffusivities,
             const std::vector<std::uint8_t>& materials, std::size_t workers)
    : grid_(grid), materials_(materials), fields_{diffusivities} {
  for (const Field& field : diffusivities) {
    uses_time_ |= field.uses_time;
    uses_concentration_ |= field.uses_concentration;
  }
  if (uses_time_ || uses_concentration_) {
    fields_.resize(workers, diffusivities);
    return;
  }
  cached_.resize(materials.size());
  for (std::size_t cell = 0; cell < cached_.size(); ++cell) cached_[cell] = evaluate({}, cell, 0);
}

double Clock::evaluate(const Query& query, std::size_t cell, double concentration) const {
  const Field& field = fields_[query.worker][materials_[cell]];
  if (!field.formula) return field.constant;
  const Point position = field.uses_position ? grid_.position(cell) : Point{};
  return checked(field({position, query.time, std::max(concentration, 0.0)}), field.name, cell, 0,
                 std::numeric_limits<double>::infinity());
}

double Clock::across(const Query& query, const Mesh& mesh, const Link& link,
                     double concentration) const {
  if (mesh.on_side(link)) return at(query, Mesh::cell_of(link), concentration);
  const double low = at(query, link.low, concentration);
  const double high = at(query, link.high, concentration);
  return low == high ? low : 2 * low * (high / (low + high));
}

}  // namespace fluxwalk
