#include "macro/resolution/two_point_rule.hpp"

#include <utility>

namespace fluxwalk {
namespace {

void add_two_points(std::span<const AveragePoint> given, const Formula& shape,
                    std::vector<AveragePoint>& kept) {
  std::vector<double> values;
  for (const AveragePoint& point : given) values.push_back(shape(point.position));
  const auto [least, most] = std::ranges::minmax_element(values);
  const auto is_number = [](double value) { return std::isfinite(value); };
  if (given.size() <= 2 || !std::ranges::all_of(values, is_number) || !is_number(*most - *least)) {
    kept.insert(kept.end(), given.begin(), given.end());
    return;
  }
  AveragePoint low{given[least - values.begin()].position, 0};
  AveragePoint high{given[most - values.begin()].position, 0};
  // Each weight is a sum of its own, since that of a thin spike would vanish in a difference.
  const double range = *most - *least;
  for (std::size_t i = 0; i < given.size(); ++i) {
    low.weight += given[i].weight * (range > 0 ? (*most - values[i]) / range : 1);
    high.weight += given[i].weight * (range > 0 ? (values[i] - *least) / range : 0);
  }
  kept.insert(kept.end(), {low, high});
}

}  // namespace

void reduce_to_two_points(Quadrature& quadrature, const Formula& shape) {
  std::vector<AveragePoint> kept;
  u32 first = 0;
  for (u32& end : quadrature.starts) {
    add_two_points(std::span(quadrature.points).subspan(first, end - first), shape, kept);
    first = std::exchange(end, static_cast<u32>(kept.size()));
  }
  quadrature.points = std::move(kept);
}

}  // namespace fluxwalk
