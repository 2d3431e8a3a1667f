#pragma once

#include "macro/closure.hpp"
#include "macro/mesh.hpp"

namespace fluxwalk {

/// What passes through one link of a side.
struct Crossing {
  double outward = 0;  ///< flux per area
  double slope = 0;    ///< its derivative by the concentration in the cell
  double surface = 0;  ///< the concentration on the side
};

/// Joins the conditions on the sides to the closure's flux through the half cell behind them.
class Sides {
 public:
  Sides(const Problem& problem, const Mesh& mesh, const Closure& closure);

  /// Where the flux is prescribed, `surface` is the cell's value unless `find_surface` is set.
  [[nodiscard]] Crossing cross(const Query& query, std::size_t link, double inside,
                               bool find_surface) const;

 private:
  /// The closure's flux, with `low` meaning the cell and `high` the surface.
  [[nodiscard]] FaceFlux outward(const Query& query, std::size_t link, FaceState state) const;

  /// Solves flux through the half cell = `fixed` + `transfer` * surface.
  [[nodiscard]] Crossing match(const Query& query, std::size_t link, double inside, double fixed,
                               double transfer) const;

  std::array<Side, 6> sides_;
  const Mesh& mesh_;
  const Closure& closure_;
  double ceiling_;
};

}  // namespace fluxwalk
