#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace fluxwalk {

using Point = std::array<double, 3>;
using Index = std::array<std::size_t, 3>;

enum class Geometry { cartesian, spherical, cylindrical };

std::string geometry_name(Geometry geometry);

inline constexpr std::array<std::string_view, 3> axis_names{"x", "y", "z"};

/// Side 2a is the low end of axis a, and side 2a + 1 its high end.
inline constexpr std::array<std::string_view, 6> side_names{"x_min", "x_max", "y_min",
                                                            "y_max", "z_min", "z_max"};

/// Entries of the sparse matrix, seven a cell, are numbered in 31 bits.
inline constexpr double most_cells = 3e8;

/// Equal cells, x varying fastest. An axis that the grid lacks has one cell of unit length.
struct Grid {
  std::size_t dimensions = 1;
  Index cells{1, 1, 1};
  Point length{1, 1, 1};
  Geometry geometry = Geometry::cartesian;

  [[nodiscard]] std::size_t cell_count() const { return cells[0] * cells[1] * cells[2]; }
  [[nodiscard]] std::size_t face_count(std::size_t axis) const {
    return cell_count() / cells[axis] * (cells[axis] + 1);
  }
  [[nodiscard]] double spacing(std::size_t axis) const {
    return length[axis] / static_cast<double>(cells[axis]);
  }
  [[nodiscard]] double face(std::size_t axis, std::size_t index) const {
    return length[axis] * (static_cast<double>(index) / static_cast<double>(cells[axis]));
  }
  [[nodiscard]] double centre(std::size_t axis, std::size_t index) const {
    return length[axis] * ((static_cast<double>(index) + 0.5) / static_cast<double>(cells[axis]));
  }

  [[nodiscard]] Index index_of(std::size_t cell) const {
    return {cell % cells[0], cell / cells[0] % cells[1], cell / (cells[0] * cells[1])};
  }

  /// Zero along the axes that the grid lacks.
  [[nodiscard]] Point position(std::size_t cell) const;

  /// The centre of the face that `cell` has on `side` of the grid.
  [[nodiscard]] Point position_on(std::size_t side, std::size_t cell) const;

  /// Of the cells in column `x`. Those of a sphere or a cylinder go all the way round.
  [[nodiscard]] double volume(std::size_t x) const;

  /// Of the low face along `axis` of the cells in column `x`, which may be one past the last.
  [[nodiscard]] double area(std::size_t axis, std::size_t x) const;

  /// Such as "x = 0.5, y = 0.25".
  [[nodiscard]] std::string describe(const Point& point) const;
};

}  // namespace fluxwalk
