#include "macro/grid.hpp"

#include <fmt/format.h>

#include <numbers>

namespace fluxwalk {

using std::numbers::pi;

std::string geometry_name(Geometry geometry) {
  return std::array{"cartesian", "spherical", "cylindrical"}[static_cast<std::size_t>(geometry)];
}

Point Grid::position(std::size_t cell) const {
  const Index index = index_of(cell);
  Point point{};
  for (std::size_t axis = 0; axis < dimensions; ++axis) point[axis] = centre(axis, index[axis]);
  return point;
}

Point Grid::position_on(std::size_t side, std::size_t cell) const {
  Point point = position(cell);
  point[side / 2] = side % 2 == 0 ? 0 : length[side / 2];
  return point;
}

double Grid::volume(std::size_t x) const {
  const double box = spacing(0) * spacing(1) * spacing(2);
  const double radius = centre(0, x);
  if (geometry == Geometry::cylindrical) return box * 2 * pi * radius;
  if (geometry == Geometry::spherical) {
    return box * 4 * pi * (radius * radius + spacing(0) * spacing(0) / 12);
  }
  return box;
}

double Grid::area(std::size_t axis, std::size_t x) const {
  if (axis > 0 || geometry == Geometry::cartesian) return volume(x) / spacing(axis);
  const double radius = face(0, x);
  return geometry == Geometry::spherical ? 4 * pi * radius * radius : 2 * pi * radius * spacing(1);
}

std::string Grid::describe(const Point& point) const {
  std::string text;
  for (std::size_t axis = 0; axis < dimensions; ++axis) {
    text += fmt::format("{}{} = {:g}", axis > 0 ? ", " : "", axis_names[axis], point[axis]);
  }
  return text;
}

}  // namespace fluxwalk
