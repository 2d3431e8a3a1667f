#pragma once

#include <cstdint>
#include <vector>

#include "macro/problem.hpp"

namespace fluxwalk {

/// A face, as the two nodes that it joins. Nodes are the cells, and after them one point on the
/// surface for each link of a side. Flux is positive from `low` to `high`.
struct Link {
  std::uint32_t low;
  std::uint32_t high;
  std::uint32_t face;  ///< its place among the faces of its axis, x varying fastest
  std::uint8_t axis;
  bool wraps;  ///< joins the two ends of a periodic axis, and so is the first face and the last
  double area;
};

/// The grid as a graph. The links between cells come first, and then those of the sides.
struct Mesh {
  explicit Mesh(const Problem& problem);

  [[nodiscard]] std::size_t surface_nodes() const { return links.size() - inner_links; }
  [[nodiscard]] bool on_side(const Link& link) const {
    return link.low >= cells || link.high >= cells;
  }

  /// For a link of a side: that side, and the cell behind it.
  [[nodiscard]] std::size_t side_of(const Link& link) const {
    return 2U * link.axis + (link.high >= cells ? 1U : 0U);
  }
  [[nodiscard]] static std::size_t cell_of(const Link& link) {
    return std::min(link.low, link.high);
  }

  /// Between the link's nodes: a cell, or half of one.
  [[nodiscard]] double distance(const Link& link) const {
    return on_side(link) ? spacing[link.axis] / 2 : spacing[link.axis];
  }

  Grid grid;
  Point spacing;
  std::size_t cells;
  std::size_t inner_links = 0;
  std::vector<Link> links;
  std::vector<std::uint32_t> wrapping;  ///< the links that wrap
  std::vector<double> storage;          ///< porosity times volume, by cell
};

}  // namespace fluxwalk
