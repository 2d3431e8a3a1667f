#include "macro/closures/clock.hpp"

#include <numbers>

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
  for (std::size_t cell = 0; cell < cached_.size(); ++cell) cached_[cell] = evaluate({}, cell, {});
}

double Clock::evaluate(const Query& query, std::size_t cell, const FaceState& state) const {
  const Field& field = fields_[query.worker][materials_[cell]];
  if (!field.formula) return field.constant;
  const Point position = field.uses_position ? grid_.position(cell) : Point{};
  const auto value = [&](double share) {
    const double concentration = std::max(state.low + share * (state.high - state.low), 0.0);
    return checked(field({position, query.time, concentration}), field.name, cell, 0,
                   std::numeric_limits<double>::infinity());
  };
  constexpr double gauss_point = (1 - std::numbers::inv_sqrt3) / 2;
  return field.uses_concentration ? (value(gauss_point) + value(1 - gauss_point)) / 2 : value(0);
}

double Clock::across(const Query& query, const Mesh& mesh, const Link& link,
                     const FaceState& state) const {
  if (mesh.on_side(link)) return at(query, Mesh::cell_of(link), state);
  const double low = at(query, link.low, state);
  const double high = at(query, link.high, state);
  return low == high ? low : 2 * low * (high / (low + high));
}

}  // namespace fluxwalk
