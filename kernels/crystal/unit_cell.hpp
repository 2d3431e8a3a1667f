#pragma once

#include <array>
#include <cmath>

#include "base/portable.hpp"

namespace fluxwalk::crystal {

using Vector3 = std::array<double, 3>;
using Matrix3 = std::array<Vector3, 3>;  ///< by rows
using CellShift = std::array<i32, 3>;    ///< a whole number of cells along each edge

inline Vector3 operator+(const Vector3& a, const Vector3& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}
inline Vector3 operator-(const Vector3& a, const Vector3& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}
inline Vector3 operator*(double factor, const Vector3& a) {
  return {factor * a[0], factor * a[1], factor * a[2]};
}
inline double dot(const Vector3& a, const Vector3& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
inline double length_of(const Vector3& a) { return std::sqrt(dot(a, a)); }
inline Vector3 cross(const Vector3& a, const Vector3& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

/// The sum of the rows, each times its weight.
inline Vector3 combine(const Matrix3& rows, const Vector3& weights) {
  return weights[0] * rows[0] + weights[1] * rows[1] + weights[2] * rows[2];
}

/// The image of a fractional offset that lies within half a cell along each edge.
inline Vector3 nearest_image(const Vector3& offset) {
  return offset - Vector3{std::round(offset[0]), std::round(offset[1]), std::round(offset[2])};
}

struct UnitCell {
  /// In two dimensions the third is (0, 0, 1), and the cell does not repeat along it.
  Matrix3 edges{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  u32 dimensions = 3;

  [[nodiscard]] Vector3 cartesian(const Vector3& fractional) const {
    return combine(edges, fractional);
  }

  /// Negative for left-handed edges.
  [[nodiscard]] double volume() const { return dot(edges[0], cross(edges[1], edges[2])); }

  /// Its product with a point is that point's fractional coordinate along one edge.
  [[nodiscard]] Vector3 reciprocal(u32 edge) const {
    return 1 / volume() * cross(edges[(edge + 1) % 3], edges[(edge + 2) % 3]);
  }

  /// The distance between the two faces that an edge joins.
  [[nodiscard]] double height(u32 edge) const { return 1 / length_of(reciprocal(edge)); }

  /// Whether the edges, each replaced by this combination of them, keep their lengths and angles.
  [[nodiscard]] bool is_kept_by(const Matrix3& images, double tolerance) const {
    for (u32 a = 0; a < 3; ++a) {
      for (u32 b = 0; b <= a; ++b) {
        const double change =
            dot(cartesian(images[a]), cartesian(images[b])) - dot(edges[a], edges[b]);
        if (std::abs(change) > tolerance * length_of(edges[a]) * length_of(edges[b])) return false;
      }
    }
    return true;
  }
};

}  // namespace fluxwalk::crystal
