#include "macro/error/interpolation.hpp"

namespace fluxwalk {

Coordinates shape_of(const Grid& grid, std::size_t part) {
  Coordinates shape{};
  for (std::size_t axis = 0; axis < 3; ++axis)
    shape[axis] = static_cast<u32>(grid.cells[axis] + (axis + 1 == part ? 1 : 0));
  return shape;
}

Interpolation::Interpolation(const Executor& executor, const Grid& from, const Grid& to,
                             const std::array<std::vector<Seam>, 3>& seams)
    : executor_(executor), from_(from) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    for (std::size_t on_faces = 0; on_faces < 2 && !seams[axis].empty(); ++on_faces) {
      const auto place = [&](const Grid& grid, std::size_t index) {
        return on_faces == 1 ? grid.face(axis, index) : grid.centre(axis, index);
      };
      std::vector<double> nodes(from.cells[axis] + on_faces);
      for (std::size_t i = 0; i < nodes.size(); ++i) nodes[i] = place(from, i);
      std::vector<InterpolationTarget> targets;
      for (std::size_t stretch = 1; stretch < seams[axis].size(); ++stretch) {
        const auto first = static_cast<u32>(seams[axis][stretch - 1].from);
        const auto end = static_cast<u32>(seams[axis][stretch].from + on_faces);
        for (u32 nearest = first; targets.size() < seams[axis][stretch].to + on_faces;) {
          const double position = place(to, targets.size());
          while (nearest + 1 < end && nodes[nearest + 1] - position < position - nodes[nearest])
            ++nearest;
          targets.push_back({position, nearest, first, end});
        }
      }
      axes_[axis][on_faces] = {{executor, nodes}, {executor, targets}};
    }
  }
}

const double* Interpolation::carry(std::size_t part, const double* values,
                                   std::array<Array<double>, 2>& scratch) const {
  Coordinates shape = shape_of(from_, part);
  u32 stride = 1;
  for (std::size_t axis = 0; axis < 3; stride *= shape[axis++]) {
    const auto& [nodes, targets] = axes_[axis][axis + 1 == part ? 1 : 0];
    if (targets.size() == 0) continue;
    const u32 node_count = std::exchange(shape[axis], static_cast<u32>(targets.size()));
    Array<double>& result = scratch[values == scratch[0].data() ? 1 : 0];
    result.resize(executor_, std::size_t{shape[0]} * shape[1] * shape[2]);
    executor_.for_each(one_member, result.size(),
                       InterpolateAlongAxis{nodes.data(), targets.data(), node_count, shape[axis],
                                            stride, values, result.data()});
    values = result.data();
  }
  return values;
}

}  // namespace fluxwalk
