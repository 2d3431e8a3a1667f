#include "macro/resolution/averages.hpp"

#include "kernels/formula/structure.hpp"
#include "macro/resolution/two_point_rule.hpp"

namespace fluxwalk {

std::shared_ptr<const Averages::Points> Averages::at(double time) const {
  // Every batch of solutions asks for the same few times of a step.
  constexpr std::size_t times_kept = 6;
  if (!averaging_.moves()) time = 0;
  const std::lock_guard lock(mutex_);
  for (const auto& [its_time, points] : recent_) {
    if (its_time == time) return points;
  }
  Quadrature made = make_quadrature(averaging_, grid_, time);
  if (const std::optional<Formula>& integrand = averaging_.integrand) {
    const std::optional<Formula> shape =
        sole_shape(averaging_.moves() ? substituted(*integrand, variable::time, time) : *integrand,
                   bit_of(variable::x) | bit_of(variable::x + 1) | bit_of(variable::x + 2));
    if (shape) reduce_to_two_points(made, *shape);
  }
  const auto own = std::make_shared<Points>(Points{{}, made.doubt, {}, {}, {}});
  if (!made.points.empty()) {
    own->starts.assign(executor_, made.starts);
    own->points.assign(executor_, made.points);
    own->cuts.assign(executor_, made.cuts);
    own->view = {made.stride, own->starts.data(), own->points.data(), own->cuts.data()};
  }
  if (recent_.size() == times_kept) recent_.pop_front();
  recent_.emplace_back(time, own);
  return own;
}

}  // namespace fluxwalk
