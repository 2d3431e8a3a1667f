#pragma once
// Makes smooth walls from the voxels of an image.
//
// Voxel faces have half as much area again as the surface that they stand for, however fine the
// image is, and molecules would bounce far too often. So the image is blurred, and the wall is put
// where the blur is a half. Three rules keep the blur from changing what the image says:
//
// - Each voxel's centre stays on its own side of the wall.
// - Pores and walls that are only one or two voxels across keep about their width.
// - Pore voxels that touch only by an edge or a corner stay apart. So the smooth pores are joined
//   exactly where the voxels are, and a wall one voxel thick is tight at any slant.

#include "kernels/engine/engine.hpp"
#include "kernels/porous/wall_levels.hpp"
#include "kernels/porous/wall_view.hpp"
#include "kernels/sampling.hpp"

namespace fluxwalk {

class SmoothWalls {
 public:
  /// Throws an `InputError` if the image is too large. The connectivity must outlive the walls.
  SmoothWalls(const Voxels& voxels, const Connectivity& connectivity, ThreadPool& pool);

  [[nodiscard]] const WallLayout& layout() const { return layout_; }
  [[nodiscard]] const Table& table() const { return table_; }

  /// In units of a voxel's edge along x.
  [[nodiscard]] const std::array<double, 3>& image_length() const { return image_length_; }

  /// Along each axis.
  [[nodiscard]] const Shape& cells() const { return cells_; }
  [[nodiscard]] std::size_t cell_count() const { return marks_.size(); }

  /// The share of a cell that is within the image, if one of its corners has any of these marks of
  /// `Connectivity`, and else 0.
  [[nodiscard]] double weight(std::size_t cell, unsigned marks) const {
    const unsigned own = marks_[cell];
    return (own & marks) != 0 ? halved[own >> halvings_shift] : 0;
  }

  /// It is above 0 in the pores.
  [[nodiscard]] float level(std::size_t cell, const std::array<float, 3>& within) const;

  /// Whether the point is in a pore with any of these marks. Where two pores share a cell, it is in
  /// that of the nearest open corner.
  [[nodiscard]] bool is_in_pore(std::size_t cell, const std::array<float, 3>& within,
                                unsigned marks) const;

  /// The volume of the pores with these marks, over the image's volume. Its error is
  /// about a tenth of the tolerance, or less.
  [[nodiscard]] Estimate porosity(unsigned marks, double tolerance, ThreadPool& pool) const;

 private:
  static constexpr unsigned has_unlike_pores =
      32;  ///< the mark of a cell whose open corners differ
  static constexpr unsigned halvings_shift = 6;
  static constexpr std::array<double, 4> halved{1, 0.5, 0.25, 0.125};

  [[nodiscard]] const u32* word_of(std::size_t cell) const {
    return &(*table_)[cell + cell / cells_[0]];
  }

  const Connectivity& connectivity_;
  TiledAxes axes_{};
  WallLayout layout_{};
  Shape cells_{};
  std::array<double, 3> image_length_;
  double voxel_count_;
  Table table_;
  /// By cell: the marks of its corners, and how many of the image's faces halve it.
  std::vector<u8> marks_;
};

}  // namespace fluxwalk
