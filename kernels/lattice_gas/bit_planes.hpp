#pragma once
// Counting and coin flips for sites that are the bits of a word.

#include <array>

#include "rng/stream.hpp"

namespace fluxwalk {

/// A site's kind is its occupied neighbours, plus 8 on a trap.
inline constexpr u32 site_kinds = 16;

/// The union of two disjoint sets if `mask` is all ones, and the first if it is zero.
template <class W>
FLUXWALK_INLINE W join_if(u32 mask, W set, W more) {
  if constexpr (width_of<W> == 1) {
    return set + (0 - more) * mask;  // A GPU's multipliers idle while its logic units are full.
  } else {
    return set | (more & mask);
  }
}

/// One binary digit of a probability for each kind: all ones or all zeros.
struct Plane {
  /// A GPU loads these four in one instruction.
  struct alignas(16) Four {
    u32 a, b, c, d;
  };
  std::array<Four, site_kinds / 4> fours;

  /// The union of the disjoint `sites` whose kind, from `4 first` on, has this plane set.
  template <class W, std::size_t Count>
  [[nodiscard]] FLUXWALK_INLINE W select(u32 first, const std::array<W, Count>& sites) const {
    W set{};
    FLUXWALK_UNROLL
    for (u32 n = 0; n < Count; n += 4) {
      const Four four = fours[first + n / 4];
      set = join_if(four.a, set, sites[n]);
      if (n + 1 < Count) set = join_if(four.b, set, sites[n + 1]);
      if (n + 2 < Count) set = join_if(four.c, set, sites[n + 2]);
      if (n + 3 < Count) set = join_if(four.d, set, sites[n + 3]);
    }
    return set;
  }
};

/// A probability for each kind, from the highest digit.
using Chances = std::array<Plane, 32>;

/// Entry n marks the sites that are set in n of the words. Adds in three planes, then spells out
/// each sum.
template <class W, std::size_t Words>
FLUXWALK_INLINE std::array<W, Words + 1> count_set(const std::array<W, Words>& words) {
  static_assert(Words < 8);
  W ones = Words % 2 == 1 ? words[0] : W{};
  W twos{};
  W fours{};
  FLUXWALK_UNROLL
  for (u32 e = Words % 2; e < Words; e += 2) {
    const W carry = (words[e] & words[e + 1]) | (ones & (words[e] | words[e + 1]));
    ones ^= words[e] ^ words[e + 1];
    fours |= twos & carry;
    twos ^= carry;
  }
  std::array<W, Words + 1> with;
  FLUXWALK_UNROLL
  for (u32 n = 0; n <= Words; ++n) {
    with[n] = ((n & 1) != 0 ? ones : ~ones) & ((n & 2) != 0 ? twos : ~twos) &
              ((n & 4) != 0 ? fours : ~fours);
  }
  return with;
}

/// Blocks of a stream that one word of coins may use.
inline constexpr u32 blocks_per_flip = 8;

/// Sets each `open` bit if its own uniform number is below its threshold. The two are compared a
/// plane at a time from the highest, and each plane settles half of the bits that are left. The
/// first `Eager` blocks are drawn whether they are needed or not, which changes no bit.
template <u32 Eager, class W, class Threshold>
FLUXWALK_INLINE W flip_coins(const Stream<W>& stream, u32 first_block, W open,
                             Threshold threshold) {
  W below{};
  const auto compare = [&](u32 block) {
    const Block<W> uniform = stream.block(first_block + block);
    FLUXWALK_UNROLL
    for (u32 i = 0; i < 4; ++i) {
      const W plane = threshold(4 * block + i);
      below |= open & plane & ~uniform[i];
      open &= ~(plane ^ uniform[i]);
    }
  };
  if constexpr (Eager > 0) {
    FLUXWALK_UNROLL
    for (u32 block = 0; block < Eager; ++block) compare(block);
  }
  for (u32 block = Eager; block < blocks_per_flip && any(open != 0); ++block) compare(block);
  return below;
}

}  // namespace fluxwalk
