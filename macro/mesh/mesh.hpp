#pragma once

#include <functional>

#include "kernels/engine/executor.hpp"
#include "macro/mesh/grid.hpp"
#include "macro/mesh/mesh_view.hpp"

namespace fluxwalk {

inline constexpr u32 no_side = 6;

/// A face at which a box of walkers can stand. Flux is positive from `low` to `high`.
struct Face {
  u32 number;  ///< as in `MeshView`
  u32 axis;
  u32 low;  ///< a cell; on a side, both are the cell behind it
  u32 high;
  u32 side = no_side;
};

/// The grid's geometry in an executor's memory.
class Mesh {
 public:
  Mesh(const Executor& executor, const Grid& grid, const std::array<bool, 3>& periodic);

  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] const MeshView& view() const { return view_; }
  [[nodiscard]] u32 cells() const { return view_.cells(); }

  /// One more than the highest number of a face.
  [[nodiscard]] std::size_t face_numbers() const {
    return view_.stencil.entries() + view_.side_faces();
  }

  /// Visits the faces in the order that gives their boxes random streams: those between cells, by
  /// their high cell and then by axis, and after them those of the sides in the same way.
  void for_each_face(const std::function<void(const Face&)>& visit) const;

  // The rest is for the host.
  [[nodiscard]] double area(const Face& face) const;
  /// Between the centres of the face's cells, or from the centre to the side.
  [[nodiscard]] double distance(const Face& face) const;

 private:
  Grid grid_;
  std::vector<Array<double>> arrays_;
  MeshView view_;
};

}  // namespace fluxwalk
