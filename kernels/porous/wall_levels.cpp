#include "kernels/porous/wall_levels.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/formula/elementary.hpp"
#include "kernels/porous/wall_view.hpp"

namespace fluxwalk {
namespace {

/// The standard deviation of the blur, in voxels. Less leaves the staircase rough, and more rounds
/// off the pores.
constexpr double blur_width = 0.8;
constexpr i64 blur_reach = 3;

constexpr int open_level = WallLayout::first_open_level;

/// A voxel of a thin feature is at least this many levels from the wall, as it would be beside a
/// flat wall along its face.
constexpr int thin_margin = 30;

/// Where pores touch by an edge or a corner, their levels are at most this far above the wall, and
/// the solid's are over twice as far below it. No trilinear saddle is then open.
constexpr int pinched_margin = 12;

using Taps = std::array<float, 2 * blur_reach + 1>;

Taps gaussian_taps() {
  std::array<double, 2 * blur_reach + 1> weights{};
  for (i64 offset = -blur_reach; offset <= blur_reach; ++offset) {
    const double distance = static_cast<double>(offset) / blur_width;
    weights[static_cast<std::size_t>(offset + blur_reach)] =
        elementary::exp(-distance * distance / 2);
  }
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  Taps taps{};
  std::ranges::transform(weights, taps.begin(),
                         [&](double one) { return static_cast<float>(one / sum); });
  return taps;
}

/// Blurs some rows, which `row_at(offset)` gives, into one.
template <class RowAt>
void blur_rows(const Taps& taps, std::size_t length, RowAt row_at, float* result) {
  std::fill_n(result, length, 0.0F);
  for (std::size_t tap = 0; tap < taps.size(); ++tap) {
    const auto* row = row_at(static_cast<i64>(tap) - blur_reach);
    for (std::size_t i = 0; i < length; ++i) result[i] += taps[tap] * static_cast<float>(row[i]);
  }
}

/// Whether the voxel's run of pore, or of solid, is at most two voxels long along some axis.
bool is_thin(const Voxels& voxels, const TiledAxes& axes, const Shape& voxel) {
  const u8 own = voxels.phase[voxels.index(voxel[0], voxel[1], voxel[2])];
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto differs = [&](i64 offset) {
      Shape other = voxel;
      other[axis] = axes[axis].voxel_at(static_cast<i64>(voxel[axis]) + offset);
      return voxels.phase[voxels.index(other[0], other[1], other[2])] != own;
    };
    if (differs(-1) ? differs(1) || differs(2) : differs(1) && differs(-2)) return true;
  }
  return false;
}

void level_page(const Voxels& voxels, const TiledAxes& axes, std::size_t z, u8* levels) {
  const Taps taps = gaussian_taps();
  const std::size_t width = voxels.shape[0];
  std::vector<float> page(width * voxels.shape[1]);
  blur_rows(
      taps, page.size(),
      [&](i64 offset) { return voxels.row(0, axes[2].voxel_at(static_cast<i64>(z) + offset)); },
      page.data());
  std::vector<float> padded(width + 2 * blur_reach);
  std::vector<float> row(width);
  float* const inner = &padded[blur_reach];
  for (std::size_t y = 0; y < voxels.shape[1]; ++y, levels += width) {
    blur_rows(
        taps, width,
        [&](i64 offset) { return &page[width * axes[1].voxel_at(static_cast<i64>(y) + offset)]; },
        inner);
    for (i64 offset = 0; offset < blur_reach; ++offset) {
      for (const i64 x : {-1 - offset, static_cast<i64>(width) + offset})
        inner[x] = inner[axes[0].voxel_at(x)];
    }
    blur_rows(
        taps, width, [&](i64 offset) { return inner + offset; }, row.data());
    const u8* phases = voxels.row(y, z);
    for (std::size_t x = 0; x < width; ++x) {
      const int level = std::min(static_cast<int>(2 * open_level * row[x]), 2 * open_level - 1);
      // How many levels it is on its own side of the wall.
      int margin = phases[x] != 0 ? level - open_level : open_level - 1 - level;
      if (margin < thin_margin)
        margin = is_thin(voxels, axes, {x, y, z}) ? thin_margin : std::max(margin, 0);
      levels[x] = static_cast<u8>(phases[x] != 0 ? open_level + margin : open_level - 1 - margin);
    }
  }
}

/// Whether the open corners of a cell, a bit each, fall into groups that no open edge joins.
bool is_pinched(unsigned open_corners) {
  unsigned reached = open_corners & (0 - open_corners);
  for (unsigned before = 0; reached != before;) {
    before = reached;
    for (unsigned corner = 0; corner < 8; ++corner) {
      if ((reached >> corner & 1) == 0) continue;
      for (const unsigned edge : {1U, 2U, 4U}) reached |= open_corners & 1U << (corner ^ edge);
    }
  }
  return reached != open_corners;
}

/// The voxels at the corners of the pinched cells in one layer.
std::vector<std::size_t> find_pinched_corners(const Voxels& voxels, const TiledAxes& axes,
                                              std::size_t z) {
  static const std::array<bool, 256> pinched = [] {
    std::array<bool, 256> table{};
    for (unsigned corners = 0; corners < table.size(); ++corners)
      table[corners] = is_pinched(corners);
    return table;
  }();
  std::vector<std::size_t> found;
  for (std::size_t y = 0; y < axes[1].cells(); ++y) {
    const std::array<std::size_t, 4> rows = corner_rows(axes, y, z);
    const auto open_corners = [&](std::size_t x) {
      unsigned bits = 0;
      for (unsigned row = 0; row < 4; ++row) bits |= unsigned{voxels.phase[rows[row] + x]} << row;
      return bits;
    };
    unsigned low = open_corners(axes[0].corner(0, 0));
    for (std::size_t x = 0; x < axes[0].cells(); ++x) {
      const unsigned high = open_corners(axes[0].corner(x, 1));
      if (!pinched[std::exchange(low, high) | high << 4]) continue;
      for (const std::size_t row : rows)
        found.insert(found.end(), {row + axes[0].corner(x, 0), row + axes[0].corner(x, 1)});
    }
  }
  return found;
}

}  // namespace

std::array<std::size_t, 4> corner_rows(const TiledAxes& axes, std::size_t y, std::size_t z) {
  std::array<std::size_t, 4> rows{};
  for (std::size_t row = 0; row < 4; ++row)
    rows[row] =
        (axes[2].corner(z, row / 2) * axes[1].voxels + axes[1].corner(y, row % 2)) * axes[0].voxels;
  return rows;
}

std::vector<u8> find_wall_levels(const Voxels& voxels, const TiledAxes& axes, ThreadPool& pool) {
  std::vector<u8> levels(voxels.count());
  pool.run(voxels.shape[2], [&](std::size_t z, std::size_t /*thread*/) {
    level_page(voxels, axes, z, &levels[voxels.index(0, 0, z)]);
  });
  std::vector<std::vector<std::size_t>> pinched(axes[2].cells());
  pool.run(pinched.size(), [&](std::size_t z, std::size_t /*thread*/) {
    pinched[z] = find_pinched_corners(voxels, axes, z);
  });
  for (const std::vector<std::size_t>& layer : pinched) {
    for (const std::size_t voxel : layer) {
      const int highest = voxels.phase[voxel] != 0 ? open_level + pinched_margin
                                                   : open_level - 2 * (pinched_margin + 1);
      levels[voxel] = std::min(levels[voxel], static_cast<u8>(highest));
    }
  }
  return levels;
}

}  // namespace fluxwalk
