#include "src/io/vtk_view.hpp"

#include <numeric>

namespace fluxwalk {
namespace {

using Integers = std::vector<std::int64_t>;

bool has_equal_cells(const Grid& grid) {
  constexpr double rounding = 1e-9;
  for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
    if (grid.widths(axis).width() > rounding * grid.widths(axis).least) return false;
  }
  return true;
}

void add_image(const h5::Object& view, const Grid& grid) {
  Integers extent(6);
  std::vector<double> spacing;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (axis < grid.dimensions) extent[2 * axis + 1] = static_cast<std::int64_t>(grid.cells[axis]);
    spacing.push_back(grid.length[axis] / static_cast<double>(grid.cells[axis]));
  }
  view.set_ascii("Type", "ImageData");
  view.set_integers("WholeExtent", extent);
  view.set_reals("Origin", {grid.face(0, 0), grid.face(1, 0), grid.face(2, 0)});
  view.set_reals("Spacing", spacing);
  view.set_reals("Direction", {1, 0, 0, 0, 1, 0, 0, 0, 1});
}

/// Lines, pixels or voxels, whose corners VTK takes with x varying fastest.
void add_cells(const h5::File& file, const Grid& grid) {
  constexpr std::array<std::uint8_t, 3> cell_types{3, 8, 11};
  Index corners{1, 1, 1};
  for (std::size_t axis = 0; axis < grid.dimensions; ++axis) corners[axis] = grid.cells[axis] + 1;
  const Index stride{1, corners[0], corners[0] * corners[1]};
  const std::size_t points = stride[2] * corners[2];
  const std::size_t per_cell = std::size_t{1} << grid.dimensions;
  const h5::Dataset positions = file.add_reals("VTKHDF/Points", {points, 3});
  for (std::size_t first = 0; first < points; first += stride[2]) {
    std::vector<double> layer;
    for (std::size_t point = first; point < first + stride[2]; ++point) {
      for (std::size_t axis = 0; axis < 3; ++axis)
        layer.push_back(grid.face(axis, point / stride[axis] % corners[axis]));
    }
    positions.write(layer, {0, first, stride[2]});
  }
  Integers connectivity;
  connectivity.reserve(per_cell * grid.cell_count());
  for (std::size_t cell = 0; cell < grid.cell_count(); ++cell) {
    const Index index = grid.index_of(cell);
    for (std::size_t corner = 0; corner < per_cell; ++corner) {
      std::size_t point = 0;
      for (std::size_t axis = 0; axis < 3; ++axis)
        point += (index[axis] + (corner >> axis & 1)) * stride[axis];
      connectivity.push_back(static_cast<std::int64_t>(point));
    }
  }
  file.add("VTKHDF/Connectivity", connectivity);
  file.add("VTKHDF/Offsets", multiples(grid.cell_count() + 1, per_cell));
  file.add("VTKHDF/Types", std::vector(grid.cell_count(), cell_types[grid.dimensions - 1]));
  for (const auto& [name, count] : {std::pair("Points", points),
                                    {"Cells", grid.cell_count()},
                                    {"ConnectivityIds", connectivity.size()}})
    file.add(std::string("VTKHDF/NumberOf") + name, Integers{static_cast<std::int64_t>(count)});
}

}  // namespace

Integers multiples(std::size_t count, std::size_t step) {
  Integers values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<std::int64_t>(i * step);
  return values;
}

void add_vtk_grid(const h5::File& file, const Grid& grid) {
  const h5::Object view = file.add_group("VTKHDF");
  view.set_integers("Version", {2, 0});
  if (has_equal_cells(grid)) return add_image(view, grid);
  view.set_ascii("Type", "UnstructuredGrid");
  add_cells(file, grid);
}

double vtk_view_bytes(const Grid& grid) {
  const std::size_t numbers_per_cell = (std::size_t{1} << grid.dimensions) + 4;
  return has_equal_cells(grid) ? 0 : 8 * static_cast<double>(numbers_per_cell * grid.cell_count());
}

}  // namespace fluxwalk
