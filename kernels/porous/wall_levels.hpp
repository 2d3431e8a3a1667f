#pragma once
// The level at each voxel's centre, by the rules of smooth_walls.hpp.

#include "base/thread_pool.hpp"
#include "kernels/porous/connectivity.hpp"

namespace fluxwalk {

/// One axis of an image that goes on without end.
struct TiledAxis {
  std::size_t voxels;
  Tiling tiling;

  /// The voxel of the image that stands at any place along the axis.
  [[nodiscard]] std::size_t voxel_at(i64 place) const {
    const auto count = static_cast<i64>(voxels);
    if (place >= 0 && place < count) return static_cast<std::size_t>(place);
    const i64 period = tiling == Tiling::mirrored ? 2 * count : count;
    const i64 within = (place % period + period) % period;
    return static_cast<std::size_t>(std::min(within, 2 * count - 1 - within));
  }

  /// As in wall_view.hpp.
  [[nodiscard]] std::size_t cells() const { return voxels == 1 ? 1 : voxels + 1; }

  /// The stored cell that is the same as the one at any place.
  [[nodiscard]] std::size_t cell_at(i64 place) const {
    const auto count = static_cast<i64>(voxels);
    const i64 period = tiling == Tiling::mirrored ? 2 * count : count;
    const i64 within = (place % period + period) % period;
    return voxels == 1 ? 0 : static_cast<std::size_t>(std::min(within, 2 * count - within));
  }

  /// The voxel at the low (0) or the high (1) end of a cell.
  [[nodiscard]] std::size_t corner(std::size_t cell, std::size_t end) const {
    return voxel_at(static_cast<i64>(cell + end) - 1);
  }
};

using TiledAxes = std::array<TiledAxis, 3>;

/// Four rows of voxels, which hold the corners of a row of cells. Row 2 k + j is at the end j along
/// y and the end k along z.
std::array<std::size_t, 4> corner_rows(const TiledAxes& axes, std::size_t y, std::size_t z);

/// From 0 to 127, with the wall at 63.5.
std::vector<u8> find_wall_levels(const Voxels& voxels, const TiledAxes& axes, ThreadPool& pool);

}  // namespace fluxwalk
