#include "kernels/porous/bricks.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "kernels/sampling.hpp"

namespace fluxwalk {
namespace {

u32 bits_for(const Voxels& voxels) {
  if (!voxels.level.empty()) return 16;
  const std::array<double, 3> weights = voxels.link_weights();
  const bool has_cubes = weights[1] == 1 && (voxels.dimensions() == 2 || weights[2] == 1);
  return voxels.has_one_phase() && has_cubes ? 1 : 4;
}

/// Packs one row of the image, whose first voxel goes to this bit.
template <class Phase>
void pack_row(const Phase* row, std::size_t width, const BrickLayout& layout, std::size_t bit,
              std::vector<u32>& words) {
  const std::size_t bits = layout.voxel_bits;
  const std::size_t side = std::size_t{1} << layout.side_bits[0];
  const std::size_t run = std::min(side, 32 / bits);  // the voxels that share a word
  for (std::size_t x = 0; x < width; x += run) {
    u32 line = 0;
    for (std::size_t i = std::min(run, width - x); i-- > 0;) line = line << bits | row[x + i];
    const std::size_t place = bit + ((x >> layout.side_bits[0]) * 64 + (x & (side - 1))) * bits;
    words[place / 32] |= line << place % 32;
  }
}

HopRates with_storage(const Voxels& voxels, std::vector<double> storage) {
  HopRates rates{std::move(storage)};
  const double fastest = std::ranges::max(voxels.diffusivity);
  for (std::size_t phase = 1; phase < rates.storage.size(); ++phase) {
    rates.pace = std::max(
        rates.pace, harmonic_mean(voxels.diffusivity_of(phase), fastest) / rates.storage[phase]);
  }
  rates.words.assign(2, 0);  // Nothing hops from or into the solid.
  for (std::size_t phase = 1; phase < rates.storage.size(); ++phase) {
    const double reach = 0x1p31 * 2 / (rates.pace * rates.storage[phase]);
    rates.words.push_back(bits_of(static_cast<float>(1 / voxels.diffusivity_of(phase))));
    rates.words.push_back(bits_of(static_cast<float>(reach)));
  }
  return rates;
}

}  // namespace

Bricks::Bricks(const Voxels& voxels, StopToken stop) {
  const Shape& shape = voxels.shape;
  const std::size_t last = voxels.dimensions() - 1;
  layout.side_bits = last == 2 ? std::array{2U, 2U, 2U} : std::array{3U, 3U, 0U};
  layout.voxel_bits = bits_for(voxels);
  // Each row of bricks ends in solid voxels, which are also the wall before the next row.
  Shape stride{1};
  for (std::size_t axis = 1; axis < 3; ++axis)
    stride[axis] = stride[axis - 1] * ((shape[axis - 1] >> layout.side_bits[axis - 1]) + 1);
  const std::size_t count =
      2 * stride[last] * layout.voxel_bits * ((shape[last] >> layout.side_bits[last]) + 2);
  if (count >= std::size_t{1} << 31) {
    throw InputError("the image is too large once it is padded to whole bricks; crop it");
  }
  std::ranges::copy(stride, layout.stride.begin());
  layout.first = layout.stride[last];  // One layer of solid bricks comes first.

  words.resize(count);
  for (u32 z = 0; z < shape[2]; ++z) {
    stop.check();
    for (u32 y = 0; y < shape[1]; ++y) {
      const std::array<u32, 3> first{0, y, z};
      const std::size_t bit =
          (std::size_t{layout.brick_of(first)} * 64 + layout.local_of(first)) * layout.voxel_bits;
      if (voxels.level.empty()) {
        pack_row(voxels.row(y, z), shape[0], layout, bit, words);
      } else {
        pack_row(&voxels.level[voxels.index(0, y, z)], shape[0], layout, bit, words);
      }
    }
  }
}

HopRates HopRates::in_real_time(const Voxels& voxels) {
  std::vector<double> storage;
  for (std::size_t phase = 0; phase <= voxels.diffusivity.size(); ++phase)
    storage.push_back(voxels.porosity_of(phase));
  return with_storage(voxels, std::move(storage));
}

HopRates HopRates::for_steady_state(const Voxels& voxels) {
  const double fastest = std::ranges::max(voxels.diffusivity);
  std::vector<double> storage{0};
  for (const double own : voxels.diffusivity) storage.push_back(harmonic_mean(own, fastest));
  return with_storage(voxels, std::move(storage));
}

template <std::size_t Count>
std::array<u32, Count - 1> thresholds_of(std::array<double, Count> weights) {
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  std::array<u32, Count - 1> thresholds{};
  for (std::size_t i = 0; i < thresholds.size(); ++i)
    thresholds[i] = threshold_of(weights[i] / weights.back());
  return thresholds;
}

template std::array<u32, 2> thresholds_of(std::array<double, 3>);
template std::array<u32, 3> thresholds_of(std::array<double, 4>);

}  // namespace fluxwalk
