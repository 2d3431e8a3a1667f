#pragma once
// How hopping walkers read an image, and how they choose and accept a hop.
//
// The image is stored in bricks of 64 voxels, which are 4 x 4 x 4, or 8 x 8 on a single page. So
// most hops stay within a few words. A voxel takes 1, 4 or 16 bits, as its phases need.

#include <array>

#include "rng/real.hpp"

namespace fluxwalk {

/// Where each voxel is among the bricks.
struct BrickLayout {
  std::array<u32, 3> side_bits;  ///< log2 of a brick's sides
  std::array<u32, 3> stride;     ///< from a brick to the next along each axis
  u32 first;                     ///< the brick of the first voxel; solid ones come before it
  u32 voxel_bits;

  template <class W>
  [[nodiscard]] FLUXWALK_INLINE W brick_of(const std::array<W, 3>& voxel) const {
    return first + (voxel[0] >> side_bits[0]) + (voxel[1] >> side_bits[1]) * stride[1] +
           (voxel[2] >> side_bits[2]) * stride[2];
  }

  /// The number of a voxel within its brick.
  template <class W>
  [[nodiscard]] FLUXWALK_INLINE W local_of(const std::array<W, 3>& voxel) const {
    const auto low = [&](u32 axis) { return voxel[axis] & ((1U << side_bits[axis]) - 1); };
    return low(0) | (low(1) | low(2) << side_bits[1]) << side_bits[0];
  }

  /// The inverse of those two, along one axis.
  [[nodiscard]] FLUXWALK_INLINE u32 coordinate(u32 brick, u32 local, u32 axis) const {
    u32 within = brick - first;
    if (axis < 2) within %= stride[axis + 1];
    for (u32 earlier = 0; earlier < axis; ++earlier) local >>= side_bits[earlier];
    return within / stride[axis] << side_bits[axis] | (local & ((1U << side_bits[axis]) - 1));
  }
};

template <class W, u32 Bits>
class BrickReader {
 public:
  FLUXWALK_INLINE explicit BrickReader(const u32* words) : words_(words) {}

  /// Only the low six bits of `local` count.
  FLUXWALK_INLINE W phase(W brick, W local) {
    if constexpr (Bits == 16) {
      return gather(words_, 32 * brick + (local >> 1 & 31)) >> (local << 4 & 16) & 0xffff;
    } else if constexpr (Bits == 4) {
      return gather(words_, 8 * brick + (local >> 3 & 7)) >> (local << 2 & 28) & 15;
    } else if constexpr (width_of<W> > 1) {
      return gather(words_, 2 * brick + (local >> 5 & 1)) >> (local & 31) & 1;
    } else {
      // A GPU pays for each lane's load, so the brick stays in a register.
      if (brick != held_brick_) held_bits_ = reinterpret_cast<const u64*>(words_)[brick];
      held_brick_ = brick;
      return static_cast<u32>(held_bits_ >> (local & 63)) & 1;
    }
  }

 private:
  const u32* words_;
  u32 held_brick_ = ~0U;
  u64 held_bits_ = 0;
};

/// Direction 2 a is down axis a, and 2 a + 1 up. The thresholds weigh the axes by their links.
template <class W>
FLUXWALK_INLINE W direction_of(W word, const std::array<u32, 2>& axis_below) {
  return 2 * (one_if<W>(word > axis_below[0]) + one_if<W>(word > axis_below[1])) + (word & 1);
}

/// A second uniform word from one that has chosen a direction. The golden ratio spreads the low
/// bits, which that choice hardly looks at, through the word.
template <class W>
FLUXWALK_INLINE W coin_of(W word) {
  return word * 0x9e3779b9;
}

/// Whether a hop between two phases is accepted. `rates` are the words of a `HopRates`: each
/// phase's resistivity r and its reach, such that the probability is reach / (2^31 (r + r')).
template <class W>
FLUXWALK_INLINE auto accepts_hop(const u32* rates, W from, W to, W coin) {
  const auto resistance = from_bits(gather(rates, 2 * from)) + from_bits(gather(rates, 2 * to));
  return (from_integer(coin >> 1) + 0.5F) * resistance <= from_bits(gather(rates, 2 * from + 1));
}

}  // namespace fluxwalk
