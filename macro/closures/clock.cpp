#include "macro/closures/clock.hpp"

#include <cmath>

#include "macro/setback.hpp"

namespace fluxwalk {

namespace {

/// Simpson's rule, halved where it disagrees with its halves. It finds a threshold or a jump
/// wherever that lies, so the mean is continuous in the two ends.
template <class Function>
class Quadrature {
 public:
  explicit Quadrature(const Function& function) : function_(function) {}

  double mean() {
    constexpr double inset = 1e-10;  // The function may be singular at an end.
    const std::array values{function_(inset), function_(0.5), function_(1 - inset)};
    return integral(0, 1, values);
  }

 private:
  double integral(double from, double width, const std::array<double, 3>& values) {
    const std::array low{values[0], function_(from + width / 4), values[1]};
    const std::array high{values[1], function_(from + 3 * width / 4), values[2]};
    const auto simpson = [](const std::array<double, 3>& at) {
      return (at[0] + 4 * at[1] + at[2]) / 6;
    };
    const double fine = width * (simpson(low) + simpson(high)) / 2;
    scale_ = std::max(scale_, fine);
    if (std::abs(fine - width * simpson(values)) <= 1e-9 * scale_ || width < 1e-9 ||
        --halvings_left_ < 0)
      return fine;
    const double first = integral(from, width / 2, low);
    return first + integral(from + width / 2, width / 2, high);
  }

  const Function& function_;
  double scale_ = 0;
  int halvings_left_ = 300;
};

}  // namespace

Clock::Clock(const Grid& grid, const std::vector<Field>& diffusivities,
             const std::vector<std::uint8_t>& materials, std::size_t workers)
    : grid_(grid), materials_(materials), fields_{diffusivities} {
  for (const Field& field : diffusivities) {
    uses_position_ |= field.uses_position;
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
  return field.uses_concentration && state.low != state.high ? Quadrature(value).mean() : value(0);
}

double Clock::across(const Query& query, const Mesh& mesh, const Link& link,
                     const FaceState& state) const {
  if (mesh.on_side(link)) return at(query, Mesh::cell_of(link), state);
  const double low = at(query, link.low, state);
  const double high = at(query, link.high, state);
  return low == high ? low : 2 * low * (high / (low + high));
}

}  // namespace fluxwalk
