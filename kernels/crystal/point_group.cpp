#include "kernels/crystal/point_group.hpp"

#include <algorithm>

namespace fluxwalk::crystal {
namespace {

/// Of lengths, and of fractional coordinates. A symmetry that is missed only costs time.
constexpr double symmetry_tolerance = 1e-6;

/// Whether some translation after this map of the edges takes every site to one of its kind.
bool maps_sites(const Lattice& lattice, const Matrix3& images) {
  const auto has_site = [&](u32 kind, const Vector3& position) {
    return std::ranges::any_of(lattice.crystal.sites[kind].positions, [&](const Vector3& other) {
      return length_of(nearest_image(other - position)) < symmetry_tolerance;
    });
  };
  const SiteKind& rarest = *std::ranges::min_element(
      lattice.crystal.sites, {}, [](const SiteKind& kind) { return kind.positions.size(); });
  return std::ranges::any_of(rarest.positions, [&](const Vector3& target) {
    const Vector3 translation = target - combine(images, rarest.positions[0]);
    return std::ranges::all_of(lattice.sites, [&](const Lattice::Site& site) {
      return has_site(site.kind, combine(images, site.position) + translation);
    });
  });
}

/// The combinations of the edges, each taken -1, 0 or 1 times, that are as long as one of them.
std::vector<Vector3> possible_images(const UnitCell& cell, u32 edge) {
  if (edge >= cell.dimensions) return {{0, 0, 1}};
  std::vector<Vector3> images;
  for (const double i : {-1, 0, 1}) {
    for (const double j : {-1, 0, 1}) {
      for (const double k : {-1, 0, 1}) {
        const double ratio = length_of(cell.cartesian({i, j, k})) / length_of(cell.edges[edge]);
        if (std::abs(ratio - 1) < symmetry_tolerance && (k == 0 || cell.dimensions == 3))
          images.push_back({i, j, k});
      }
    }
  }
  return images;
}

std::vector<Matrix3> cartesian_operations(const Lattice& lattice) {
  const UnitCell& cell = lattice.crystal.cell;
  std::vector<Matrix3> operations;
  for (const Vector3& a : possible_images(cell, 0)) {
    for (const Vector3& b : possible_images(cell, 1)) {
      for (const Vector3& c : possible_images(cell, 2)) {
        const Matrix3 images{a, b, c};
        if (!cell.is_kept_by(images, symmetry_tolerance) || !maps_sites(lattice, images)) continue;
        Matrix3& rotation = operations.emplace_back();
        for (u32 edge = 0; edge < 3; ++edge) {
          for (u32 row = 0; row < 3; ++row)
            rotation[row] =
                rotation[row] + cell.cartesian(images[edge])[row] * cell.reciprocal(edge);
        }
      }
    }
  }
  return operations;
}

}  // namespace

PointGroup::PointGroup(const Lattice& lattice) {
  const std::vector<Matrix3> operations = cartesian_operations(lattice);
  for_each_product([&](u32 product, u32 a, u32 b) {
    if (a >= 3) return;
    for (const Matrix3& rotation : operations) {
      for (u32 i = 0; i < 3; ++i) {
        for (u32 j = 0; j < 3; ++j)
          weights_[product][product_of(i, j)] += rotation[a][i] * rotation[b][j];
      }
    }
    for (double& weight : weights_[product]) {
      weight /= static_cast<double>(operations.size());
      if (std::abs(weight) < symmetry_tolerance) weight = 0;
    }
  });
}

Products PointGroup::average(const Products& tensor) const {
  Products mean{};
  for (u32 product = 0; product < product_count; ++product) {
    for (u32 other = 0; other < product_count; ++other)
      mean[product] += weights_[product][other] * tensor[other];
  }
  return mean;
}

bool PointGroup::makes_alike(u32 axis, u32 other) const {
  return std::ranges::equal(
      weights_[product_of(axis, axis)], weights_[product_of(other, other)],
      [](double a, double b) { return std::abs(a - b) < symmetry_tolerance; });
}

}  // namespace fluxwalk::crystal
