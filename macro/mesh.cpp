#include "macro/mesh.hpp"

namespace fluxwalk {
namespace {

std::uint32_t narrow(std::size_t index) { return static_cast<std::uint32_t>(index); }

/// The link through the face at `index`, between nodes that the caller knows.
Link link_at(const Grid& grid, std::size_t axis, const Index& index, std::size_t low,
             std::size_t high) {
  Index extent = grid.cells;
  ++extent[axis];
  const std::size_t face = (index[2] * extent[1] + index[1]) * extent[0] + index[0];
  return {narrow(low),  narrow(high),
          narrow(face), static_cast<std::uint8_t>(axis),
          false,        grid.area(axis, index[0])};
}

}  // namespace

Mesh::Mesh(const Problem& problem)
    : grid(problem.grid),
      spacing{grid.spacing(0), grid.spacing(1), grid.spacing(2)},
      cells(grid.cell_count()),
      storage(cells) {
  const Index stride{1, grid.cells[0], grid.cells[0] * grid.cells[1]};
  std::size_t faces = 0;
  for (std::size_t axis = 0; axis < grid.dimensions; ++axis) faces += grid.face_count(axis);
  links.reserve(faces);

  std::vector<Link> outer;
  for (std::size_t cell = 0; cell < cells; ++cell) {
    const Index index = grid.index_of(cell);
    storage[cell] = problem.porosity[cell] * grid.volume(index[0]);
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
      const bool periodic = problem.sides[2 * axis].kind == Side::Kind::periodic;
      const std::size_t last = grid.cells[axis] - 1;
      if (index[axis] > 0) {
        links.push_back(link_at(grid, axis, index, cell - stride[axis], cell));
      } else if (periodic) {
        wrapping.push_back(narrow(links.size()));
        links.push_back(link_at(grid, axis, index, cell + last * stride[axis], cell));
        links.back().wraps = true;
      } else {
        outer.push_back(link_at(grid, axis, index, cells + outer.size(), cell));
      }
      if (index[axis] == last && !periodic) {
        Index beyond = index;
        ++beyond[axis];
        outer.push_back(link_at(grid, axis, beyond, cell, cells + outer.size()));
      }
    }
  }
  inner_links = links.size();
  links.insert(links.end(), outer.begin(), outer.end());
}

}  // namespace fluxwalk
