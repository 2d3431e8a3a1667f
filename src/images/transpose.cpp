// Reads an image whose axes are stored in another order, or backwards.

#include <algorithm>
#include <cstring>

#include "base/machine.hpp"
#include "src/images/axes.hpp"

namespace fluxwalk {
namespace {

/// If z does not run across the stored pages, each of its planes has samples from all of them. So
/// one pass through the file gathers a slab of as many planes as may be held.
class TransposedPages : public Pages {
 public:
  TransposedPages(std::unique_ptr<Pages> stored, const std::array<AxisPlacement, 3>& placements,
                  StopToken stop)
      : stored_(std::move(stored)), placements_(placements), stop_(stop) {
    for (std::size_t axis = 0; axis < 3; ++axis)
      shape[axis] = stored_->shape[placements[axis].stored];
    type = stored_->type;
  }

  void read(std::size_t z, std::vector<std::byte>& page) override {
    if (z < first_plane_ || z >= first_plane_ + plane_count_) gather_slab(z);
    const auto start =
        slab_.begin() + static_cast<std::ptrdiff_t>((z - first_plane_) * page_bytes());
    page.assign(start, start + static_cast<std::ptrdiff_t>(page_bytes()));
    coding = stored_->coding;
  }

 private:
  /// The stored entries along one side that the slab takes, and the byte at which each goes.
  struct Side {
    std::size_t first = 0;
    std::vector<std::size_t> offsets;
  };

  [[nodiscard]] std::array<Side, 3> sides_of_slab() const {
    std::array<Side, 3> sides;
    std::size_t stride = type.bytes;
    for (std::size_t axis = 0; axis < 3; stride *= shape[axis++]) {
      const auto [stored, is_reversed] = placements_[axis];
      const std::size_t first = axis == 2 ? first_plane_ : 0;
      const std::size_t count = axis == 2 ? plane_count_ : shape[axis];
      sides[stored].first = is_reversed ? shape[axis] - first - count : first;
      for (std::size_t i = 0; i < count; ++i)
        sides[stored].offsets.push_back(stride * (is_reversed ? count - 1 - i : i));
    }
    return sides;
  }

  /// How many pages of this size fit into a share of the memory: at least one, and at most `most`.
  static std::size_t affordable(std::size_t bytes, double share, std::size_t most) {
    return std::clamp<std::size_t>(static_cast<std::size_t>(share * usable_memory()) / bytes, 1,
                                   most);
  }

  void gather_slab(std::size_t z) {
    constexpr double memory_for_slab = 1.0 / 8;
    constexpr double memory_for_stored_pages = 1.0 / 32;
    // Samples from so many stored pages fill a line of the cache together, if x runs across them.
    constexpr std::size_t most_pages_at_once = 64;
    require_memory(2 * static_cast<double>(stored_->shape[0]) *
                       static_cast<double>(stored_->shape[1] * type.bytes),
                   "one stored page of it", "save it in smaller parts");
    first_plane_ = z;
    plane_count_ =
        placements_[2].stored == 2 ? 1 : affordable(page_bytes(), memory_for_slab, shape[2] - z);
    slab_.resize(plane_count_ * page_bytes());
    const auto [columns, rows, pages] = sides_of_slab();
    std::vector<std::vector<std::byte>> group(
        placements_[0].stored == 2
            ? affordable(stored_->page_bytes(), memory_for_stored_pages, most_pages_at_once)
            : 1);
    for (std::size_t done = 0; done < pages.offsets.size(); done += group.size()) {
      group.resize(std::min(group.size(), pages.offsets.size() - done));
      for (std::size_t i = 0; i < group.size(); ++i) {
        stop_.check();
        stored_->read(pages.first + done + i, group[i]);
      }
      scatter(group, &pages.offsets[done], rows, columns);
    }
  }

  void scatter(const std::vector<std::vector<std::byte>>& group, const std::size_t* page_offsets,
               const Side& rows, const Side& columns) {
    const std::size_t bytes = type.bytes;
    for (std::size_t row = 0; row < rows.offsets.size(); ++row) {
      std::size_t from = ((rows.first + row) * stored_->shape[0] + columns.first) * bytes;
      for (const std::size_t column_offset : columns.offsets) {
        std::byte* to = &slab_[rows.offsets[row] + column_offset];
        for (std::size_t i = 0; i < group.size(); ++i) {
          if (bytes == 1) {
            to[page_offsets[i]] = group[i][from];
          } else {
            std::memcpy(to + page_offsets[i], &group[i][from], bytes);
          }
        }
        from += bytes;
      }
    }
  }

  std::unique_ptr<Pages> stored_;
  std::array<AxisPlacement, 3> placements_;
  StopToken stop_;
  std::vector<std::byte> slab_;
  std::size_t first_plane_ = 0;
  std::size_t plane_count_ = 0;
};

}  // namespace

std::unique_ptr<Pages> transpose(std::unique_ptr<Pages> stored,
                                 const std::array<AxisPlacement, 3>& placements, StopToken stop) {
  return std::make_unique<TransposedPages>(std::move(stored), placements, stop);
}

}  // namespace fluxwalk
