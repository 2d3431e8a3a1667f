#include "kernels/porous/pore_space.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/stop_token.hpp"
#include "kernels/porous/clusters.hpp"
#include "kernels/sampling.hpp"

namespace fluxwalk {
namespace {

/// Walker's alias method: entry i is kept with its threshold, and otherwise stands for its alias.
void weigh(std::vector<PorousWalk::Start>& starts, std::vector<double> weights, double total) {
  std::vector<u32> light;
  std::vector<u32> heavy;
  for (u32 i = 0; i < starts.size(); ++i) {
    weights[i] *= static_cast<double>(starts.size()) / total;
    (weights[i] < 1 ? light : heavy).push_back(i);
    starts[i].alias = i;
  }
  while (!light.empty() && !heavy.empty()) {
    const u32 small = light.back();
    const u32 large = heavy.back();
    light.pop_back();
    starts[small].keep_below = threshold_of(weights[small]);
    starts[small].alias = large;
    weights[large] -= 1 - weights[small];
    if (weights[large] < 1) {
      heavy.pop_back();
      light.push_back(large);
    }
  }
}

double harmonic_mean(double a, double b) { return 2 * a * b / (a + b); }

}  // namespace

PoreSpace::PoreSpace(const Voxels& voxels, StopToken stop)
    : shape_(voxels.shape),
      dimensions_(voxels.dimensions()),
      diffusivity_(voxels.diffusivity),
      edge_(voxels.edge),
      graded_(diffusivity_.size() > 1 || edge_[0] != edge_[1] ||
              (dimensions_ == 3 && edge_[0] != edge_[2])),
      brick_bits_(dimensions_ == 3 ? std::array{2U, 2U, 2U} : std::array{3U, 3U, 0U}) {
  // Each row of bricks ends in solid voxels, which are also the wall before the next row.
  brick_stride_[0] = 1;
  for (std::size_t axis = 1; axis < 3; ++axis) {
    brick_stride_[axis] =
        brick_stride_[axis - 1] * ((shape_[axis - 1] >> brick_bits_[axis - 1]) + 1);
  }
  find_starts(voxels, stop);
  pack(voxels, stop);
}

PorousWalk::Start PoreSpace::locate(const Shape& voxel) const {
  std::size_t brick = brick_stride_[dimensions_ - 1];  // One layer of solid bricks comes first.
  u32 local = PorousWalk::present;
  for (u32 axis = 0, shift = 0; axis < 3; shift += brick_bits_[axis++]) {
    brick += (voxel[axis] >> brick_bits_[axis]) * brick_stride_[axis];
    local |= static_cast<u32>(voxel[axis] & ((1U << brick_bits_[axis]) - 1)) << shift;
  }
  return {static_cast<u32>(brick), local, 0, 0};
}

void PoreSpace::pack(const Voxels& voxels, StopToken stop) {
  const std::size_t last = dimensions_ - 1;
  const std::size_t bits = graded_ ? 4 : 1;
  const std::size_t words =
      2 * bits * brick_stride_[last] * ((shape_[last] >> brick_bits_[last]) + 2);
  if (words >= std::size_t{1} << 31) {
    throw InputError("the image is too large once it is padded to whole bricks; crop it");
  }
  bricks_.resize(words);
  const std::size_t side = std::size_t{1} << brick_bits_[0];
  std::array<std::size_t, most_phases + 1> counts{};
  for (std::size_t z = 0; z < shape_[2]; ++z) {
    stop.check();
    for (std::size_t y = 0; y < shape_[1]; ++y) {
      const PorousWalk::Start first = locate({0, y, z});
      const std::uint8_t* row = voxels.row(y, z);
      std::size_t bit = (std::size_t{first.brick} * 64 + first.local % 64) * bits;
      for (std::size_t x = 0; x < shape_[0]; x += side, bit += 64 * bits) {
        u32 line = 0;
        for (std::size_t i = std::min(side, shape_[0] - x); i-- > 0;)
          line = line << bits | row[x + i];
        bricks_[bit / 32] |= line << bit % 32;
      }
      for (std::size_t x = 0; graded_ && x < shape_[0]; ++x) ++counts[row[x]];
    }
  }
  mean_diffusivity_ = graded_ ? 0 : porosity() * diffusivity_[0];
  for (std::size_t phase = 0; phase < diffusivity_.size(); ++phase) {
    mean_diffusivity_ += diffusivity_[phase] * static_cast<double>(counts[phase + 1]) /
                         static_cast<double>(voxels.phase.size());
  }
}

void PoreSpace::find_starts(const Voxels& voxels, StopToken stop) {
  std::array<std::vector<double>, 3> weights;
  visit_clusters(voxels, stop, [&](const Stretch& stretch, unsigned spans) {
    share_by_spans_[spans] += static_cast<double>(stretch.end - stretch.begin);
    const Shape first{stretch.begin, stretch.y, stretch.z};
    for (std::size_t axis = 0; axis < dimensions_; ++axis) {
      if (first[axis] != 0 || (spans >> axis & 1) == 0) continue;
      for (std::size_t x = stretch.begin; x < (axis == 0 ? 1 : stretch.end); ++x) {
        starts_[axis].push_back(locate({x, stretch.y, stretch.z}));
        weights[axis].push_back(diffusivity_[voxels.row(stretch.y, stretch.z)[x] - 1U]);
      }
    }
  });
  for (double& share : share_by_spans_) share /= static_cast<double>(voxels.phase.size());
  for (std::size_t axis = 0; axis < dimensions_; ++axis) {
    if (starts_[axis].size() >= std::size_t{1} << 29) {
      throw InputError("a face of the image has more than 2^29 pore voxels; crop it");
    }
    face_diffusivity_[axis] = std::accumulate(weights[axis].begin(), weights[axis].end(), 0.0);
    if (graded_) weigh(starts_[axis], weights[axis], face_diffusivity_[axis]);
  }
}

double PoreSpace::porosity() const {
  return std::accumulate(share_by_spans_.begin(), share_by_spans_.end(), 0.0);
}

double PoreSpace::connected_porosity(unsigned axes) const {
  double share = 0;
  for (unsigned spans = 0; spans < 8; ++spans)
    share += (spans & axes) != 0 ? share_by_spans_[spans] : 0;
  return share;
}

double PoreSpace::diffusivity_per_transmission(std::size_t axis) const {
  const auto length = static_cast<double>(shape_[axis]);
  const double face = static_cast<double>(shape_[0] * shape_[1] * shape_[2]) / length;
  return 2 * face_diffusivity_[axis] * length / face;
}

PorousWalk::AxisLayout PoreSpace::layout(std::size_t axis) const {
  PorousWalk::AxisLayout layout{};
  layout.start_count = static_cast<u32>(starts_[axis].size());
  layout.length = static_cast<u32>(shape_[axis]);
  layout.axis = static_cast<u32>(axis);
  layout.dimensions = static_cast<u32>(dimensions_);
  layout.graded = graded_ ? 1 : 0;
  u32 shift = 0;
  for (std::size_t a = 0; a < dimensions_; shift += brick_bits_[a++]) {
    const u32 step = (1U << shift) + (a == axis ? 1U << PorousWalk::depth_shift : 0);
    const u32 mask = ((1U << brick_bits_[a]) - 1) << shift | ~0U << PorousWalk::depth_shift;
    const auto brick_step = static_cast<u32>(brick_stride_[a]);
    layout.moves[2 * a] = {0 - step, mask, 0 - brick_step};
    layout.moves[2 * a + 1] = {step, mask, brick_step};
  }
  if (graded_) grade(layout);
  return layout;
}

void PoreSpace::grade(PorousWalk::AxisLayout& layout) const {
  std::array<double, 4> weight{};
  for (std::size_t a = 0; a < dimensions_; ++a) weight[a] = std::pow(edge_[0] / edge_[a], 2);
  weight[3] = weight[layout.axis];
  std::partial_sum(weight.begin(), weight.end(), weight.begin());
  for (std::size_t a = 0; a < 2; ++a) layout.axis_below[a] = threshold_of(weight[a] / weight[2]);
  for (std::size_t a = 0; a < 3; ++a)
    layout.end_axis_below[a] = threshold_of(weight[a] / weight[3]);

  // Only the chain of jumps matters, so each phase accepts its best link always.
  const double fastest = *std::max_element(diffusivity_.begin(), diffusivity_.end());
  for (std::size_t from = 0; from < diffusivity_.size(); ++from) {
    for (std::size_t to = 0; to < diffusivity_.size(); ++to) {
      layout.accept_below[16 * (from + 1) + to + 1] =
          threshold_of(harmonic_mean(diffusivity_[from], diffusivity_[to]) /
                       harmonic_mean(diffusivity_[from], fastest));
    }
  }
}

}  // namespace fluxwalk
