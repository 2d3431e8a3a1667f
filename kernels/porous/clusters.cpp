#include "kernels/porous/clusters.hpp"

#include <cstring>

#include "base/error.hpp"
#include "base/stop_token.hpp"
#include "rng/word.hpp"

namespace fluxwalk {
namespace {

/// Union-find at four bytes a member. A root's entry holds the six sides that its set touches.
class Forest {
 public:
  static constexpr u32 root_mark = 0xffffffc0;

  explicit Forest(std::size_t members) { parent_.reserve(members); }

  void add(u32 sides) { parent_.push_back(root_mark | sides); }

  void join(u32 a, u32 b) {
    a = root(a);
    b = root(b);
    if (a == b) return;
    if (a > b) std::swap(a, b);
    parent_[a] |= parent_[b];
    parent_[b] = a;
  }

  u32 sides(u32 member) { return parent_[root(member)] & ~root_mark; }

 private:
  u32 root(u32 member) {
    while (parent_[member] < root_mark) {
      const u32 parent = parent_[member];
      if (parent_[parent] < root_mark) parent_[member] = parent_[parent];
      member = parent;
    }
    return member;
  }

  std::vector<u32> parent_;
};

/// Steps through the rows of an image, numbering their stretches.
struct RowReader {
  const Voxels& voxels;
  std::vector<Stretch> stretches{};
  u32 first = 0;  ///< the number of `stretches[0]`

  void read(std::size_t y, std::size_t z) {
    first += static_cast<u32>(stretches.size());
    stretches.clear();
    const std::uint8_t* row = voxels.row(y, z);
    const std::size_t width = voxels.shape[0];
    for (std::size_t x = 0; x < width; ++x) {
      if (row[x] == 0) continue;
      const auto* solid = static_cast<const std::uint8_t*>(std::memchr(row + x, 0, width - x));
      const std::size_t end = solid != nullptr ? static_cast<std::size_t>(solid - row) : width;
      stretches.push_back({x, end, y, z});
      x = end;
    }
  }
};

void join_rows(Forest& forest, const RowReader& a, const RowReader& b) {
  for (u32 i = 0, j = 0; i < a.stretches.size() && j < b.stretches.size();) {
    const Stretch& first = a.stretches[i];
    const Stretch& second = b.stretches[j];
    if (first.begin < second.end && second.begin < first.end) forest.join(a.first + i, b.first + j);
    ++(first.end < second.end ? i : j);
  }
}

/// Bits 0 to 2 are the low ends of x, y and z, and bits 3 to 5 the high ends.
u32 sides_touched(const Stretch& stretch, const Shape& shape) {
  const Shape low{stretch.begin, stretch.y, stretch.z};
  const Shape high{stretch.end, stretch.y + 1, stretch.z + 1};
  u32 sides = 0;
  for (u32 axis = 0; axis < 3; ++axis) {
    sides |= (low[axis] == 0 ? 1U : 0U) << axis | (high[axis] == shape[axis] ? 8U : 0U) << axis;
  }
  return sides;
}

std::size_t count_stretches(const Voxels& voxels) {
  std::size_t count = 0;
  for (std::size_t start = 0; start < voxels.phase.size(); start += voxels.shape[0]) {
    const std::uint8_t* row = &voxels.phase[start];
    u32 in_row = row[0] != 0 ? 1 : 0;
    for (std::size_t x = 1; x < voxels.shape[0]; ++x) {
      in_row += static_cast<u32>(row[x] != 0) & static_cast<u32>(row[x - 1] == 0);
    }
    count += in_row;
  }
  return count;
}

}  // namespace

void visit_clusters(const Voxels& voxels, StopToken stop,
                    const std::function<void(const Stretch&, unsigned spans)>& visit) {
  const std::size_t count = count_stretches(voxels);
  if (count >= Forest::root_mark) {
    throw InputError("the image has more than 2^32 separate runs of pore along x; crop it");
  }
  Forest forest(count);
  RowReader current{voxels};
  RowReader row_before{voxels};
  RowReader page_before{voxels};
  for (std::size_t z = 0; z < voxels.shape[2]; ++z) {
    stop.check();
    for (std::size_t y = 0; y < voxels.shape[1]; ++y) {
      row_before.stretches = current.stretches;
      row_before.first = current.first;
      current.read(y, z);
      for (const Stretch& stretch : current.stretches) {
        forest.add(sides_touched(stretch, voxels.shape));
      }
      if (y > 0) join_rows(forest, current, row_before);
      if (z > 0) {
        page_before.read(y, z - 1);
        join_rows(forest, current, page_before);
      }
    }
  }

  RowReader again{voxels};
  for (std::size_t z = 0; z < voxels.shape[2]; ++z) {
    stop.check();
    for (std::size_t y = 0; y < voxels.shape[1]; ++y) {
      again.read(y, z);
      for (u32 i = 0; i < again.stretches.size(); ++i) {
        const u32 sides = forest.sides(again.first + i);
        visit(again.stretches[i], sides & sides >> 3);
      }
    }
  }
}

}  // namespace fluxwalk
