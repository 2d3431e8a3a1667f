#include "kernels/porous/smooth_walls.hpp"

#include "base/machine.hpp"

namespace fluxwalk {
namespace {

/// Words are numbered in 31 bits.
constexpr double most_wall_words = 0x1p31;

/// The words, and a byte each for the levels, the marks and two passes of the clearance.
constexpr double wall_bytes_per_cell = 8;

/// Sets each clearance to the least of max(|offset|, clearance at that offset), from rows that
/// `row_at(offset)` gives. One such pass along each axis gives the distance to the nearest wall.
template <class RowAt>
void spread_clearance(i64 most, std::size_t length, RowAt row_at, u8* result) {
  std::copy_n(row_at(0), length, result);
  for (i64 offset = 1; offset < most; ++offset) {
    const u8* before = row_at(-offset);
    const u8* after = row_at(offset);
    const auto distance = static_cast<u8>(offset);
    FLUXWALK_INDEPENDENT_ITERATIONS
    for (std::size_t i = 0; i < length; ++i)
      result[i] = std::min(result[i], std::max(distance, std::min(before[i], after[i])));
  }
}

/// `clearance` has 0 for the cells with a wall, and `most` for the others. This spreads it along x
/// and y within one layer.
void spread_within_layer(const TiledAxes& axes, i64 most, u8* clearance) {
  const std::size_t width = axes[0].cells();
  const std::size_t height = axes[1].cells();
  std::vector<u8> padded(width + 2 * static_cast<std::size_t>(most));
  u8* const inner = padded.data() + most;
  std::vector<u8> along_x(width * height);
  for (std::size_t y = 0; y < height; ++y) {
    std::copy_n(&clearance[y * width], width, inner);
    for (i64 offset = 0; offset < most; ++offset) {
      for (const i64 x : {-1 - offset, static_cast<i64>(width) + offset})
        inner[x] = inner[axes[0].cell_at(x)];
    }
    spread_clearance(
        most, width, [&](i64 offset) { return inner + offset; }, &along_x[y * width]);
  }
  for (std::size_t y = 0; y < height; ++y) {
    spread_clearance(
        most, width,
        [&](i64 offset) { return &along_x[width * axes[1].cell_at(static_cast<i64>(y) + offset)]; },
        &clearance[y * width]);
  }
}

/// Calls `visit(x, low, high)` for each cell of a row, with the voxels at its two ends.
template <class Visit>
void for_each_cell(const TiledAxis& axis, Visit visit) {
  visit(0, axis.corner(0, 0), 0);
  for (std::size_t x = 1; x < axis.voxels; ++x) visit(x, x - 1, x);
  if (axis.voxels > 1) visit(axis.voxels, axis.voxels - 1, axis.corner(axis.voxels, 1));
}

unsigned halvings(const TiledAxis& axis, std::size_t cell) {
  return axis.voxels > 1 && (cell == 0 || cell == axis.voxels) ? 1 : 0;
}

}  // namespace

SmoothWalls::SmoothWalls(const Voxels& voxels, const Connectivity& connectivity, ThreadPool& pool)
    : connectivity_(connectivity),
      image_length_(voxels.lengths()),
      voxel_count_(static_cast<double>(voxels.count())) {
  expect(voxels.has_one_phase(), "molecules fly in one open phase");
  TiledAxes& axes = axes_;
  // A stride must not go further than the image is long, since it is folded back only once.
  i64 most_clearance = WallLayout::most_clearance;
  std::size_t word_count = 1;
  for (std::size_t a = 0; a < 3; ++a) {
    axes[a] = {voxels.shape[a], connectivity.tiling};
    cells_[a] = axes[a].cells();
    layout_.voxels[a] = static_cast<float>(voxels.shape[a]);
    if (voxels.shape[a] > 1) {
      layout_.stride[a] = static_cast<u32>(word_count);
      layout_.voxels_per_length[a] = static_cast<float>(voxels.edge[0] / voxels.edge[a]);
      most_clearance = std::min(most_clearance, static_cast<i64>(voxels.shape[a]));
    }
    word_count *= cells_[a] + (a == 0 ? 1 : 0);
  }
  layout_.periodic = connectivity.tiling == Tiling::periodic ? 1 : 0;
  const std::size_t layer = cells_[0] * cells_[1];
  const std::size_t count = layer * cells_[2];
  if (static_cast<double>(word_count) >= most_wall_words)
    throw InputError("molecules can fly in about 2e9 voxels at most; crop the image");
  require_memory(wall_bytes_per_cell * static_cast<double>(count) + 2 * voxel_count_,
                 "an image with smooth walls", "crop it");

  const std::vector<u8> levels = find_wall_levels(voxels, axes, pool);
  marks_.resize(count);
  std::vector<u8> clearance(count);
  pool.run(cells_[2], [&](std::size_t z, std::size_t /*thread*/) {
    for (std::size_t y = 0; y < cells_[1]; ++y) {
      const std::array<std::size_t, 4> rows = corner_rows(axes, y, z);
      const std::size_t first = z * layer + y * cells_[0];
      const unsigned halved_across = halvings(axes[1], y) + halvings(axes[2], z);
      for_each_cell(axes[0], [&](std::size_t x, std::size_t low, std::size_t high) {
        unsigned some = 0;
        unsigned all = Connectivity::conducts;
        unsigned some_lack = 0;
        for (const std::size_t row : rows) {
          for (const unsigned own :
               {connectivity.marks[row + low], connectivity.marks[row + high]}) {
            some |= own;
            all &= own;
            some_lack |= own != 0 ? ~own & all_axes : 0;
          }
        }
        marks_[first + x] =
            static_cast<u8>(some | ((some & some_lack) != 0 ? has_unlike_pores : 0) |
                            (halved_across + halvings(axes[0], x)) << halvings_shift);
        clearance[first + x] = static_cast<u8>(all != 0 ? most_clearance : 0);
      });
    }
    spread_within_layer(axes, most_clearance, &clearance[z * layer]);
  });

  std::vector<u32> words(word_count);
  pool.run(cells_[2], [&](std::size_t z, std::size_t /*thread*/) {
    std::vector<u8> own(layer);
    spread_clearance(
        most_clearance, layer,
        [&](i64 offset) {
          return &clearance[layer * axes[2].cell_at(static_cast<i64>(z) + offset)];
        },
        own.data());
    for (std::size_t y = 0; y < cells_[1]; ++y) {
      const std::array<std::size_t, 4> rows = corner_rows(axes, y, z);
      u32* row = &words[(z * cells_[1] + y) * (cells_[0] + 1)];
      for (std::size_t x = 0; x <= cells_[0]; ++x) {
        const std::size_t voxel = axes[0].corner(x, 0);
        row[x] = x < cells_[0] ? own[y * cells_[0] + x] : 0;
        for (std::size_t corner = 4; corner-- > 0;)
          row[x] = row[x] << WallLayout::level_bits | levels[rows[corner] + voxel];
      }
    }
  });
  table_ = std::make_shared<const std::vector<u32>>(std::move(words));
}

float SmoothWalls::level(std::size_t cell, const std::array<float, 3>& within) const {
  const u32* word = word_of(cell);
  return CellLevel::between(word[0], word[1]).value(within);
}

bool SmoothWalls::is_in_pore(std::size_t cell, const std::array<float, 3>& within,
                             unsigned marks) const {
  if (level(cell, within) <= 0) return false;
  unsigned found = marks_[cell];
  if ((found & has_unlike_pores) == 0) return (found & marks) != 0;
  const std::array<std::size_t, 4> rows =
      corner_rows(axes_, cell / cells_[0] % cells_[1], cell / cells_[0] / cells_[1]);
  float nearest = 4;  // squared, and beyond any corner
  for (std::size_t corner = 0; corner < 8; ++corner) {
    const unsigned own =
        connectivity_.marks[rows[corner / 2] + axes_[0].corner(cell % cells_[0], corner % 2)];
    RealVector offset = within;
    for (std::size_t a = 0; a < 3; ++a) offset[a] -= static_cast<float>(corner >> a & 1);
    if (own == 0 || dot(offset, offset) >= nearest) continue;
    nearest = dot(offset, offset);
    found = own;
  }
  return (found & marks) != 0;
}

Estimate SmoothWalls::porosity(unsigned marks, double tolerance, ThreadPool& pool) const {
  // The cells with a wall are sampled at successive points of an evenly spread sequence, whose
  // steps are the reciprocal powers of the root of x^4 = x + 1. Its error is below that of random
  // points.
  constexpr std::array<u32, 3> steps{0xd1b54a33, 0xabc98389, 0x8cb92ba7};
  constexpr double share_of_tolerance = 0.1;
  constexpr double most_points = 1e9;
  constexpr std::size_t cells_per_task = 16384;
  const auto marked = static_cast<double>(
      std::ranges::count_if(marks_, [&](u8 own) { return (own & marks) != 0; }));
  const double wanted =
      std::min(1 / (share_of_tolerance * tolerance * share_of_tolerance * tolerance), most_points);
  const auto points = static_cast<std::size_t>(std::ceil(wanted / marked));
  std::vector<std::array<double, 2>> parts((cell_count() - 1) / cells_per_task + 1);
  pool.run_ranges(cell_count(), cells_per_task, [&](std::size_t begin, std::size_t end) {
    auto number = static_cast<u32>(begin * points);
    double volume = 0;
    double variance = 0;
    for (std::size_t cell = begin; cell < end; ++cell) {
      const double share = weight(cell, marks);
      if (share == 0 || *word_of(cell) >> WallLayout::clearance_shift != 0) {
        volume += share;
        continue;
      }
      const double each = share / static_cast<double>(points);
      for (std::size_t point = 0; point < points; ++point, ++number) {
        const auto along = [&](std::size_t a) {
          return static_cast<float>(number * steps[a]) * 0x1p-32F;
        };
        volume += is_in_pore(cell, {along(0), along(1), along(2)}, marks) ? each : 0;
      }
      variance += share * each / 4;
    }
    parts[begin / cells_per_task] = {volume, variance};
  });
  Estimate whole;
  for (const auto& [volume, variance] : parts) {
    whole.value += volume;
    whole.error += variance;
  }
  return {whole.value / voxel_count_, std::sqrt(whole.error) / voxel_count_};
}

}  // namespace fluxwalk
