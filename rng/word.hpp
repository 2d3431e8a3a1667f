#pragma once
// A walk is a template on its word type W: one 32-bit lane on a GPU, a vector of such lanes on a
// CPU. Arithmetic, comparisons and `?:` read the same for both. The rest is here, and for vectors
// in word_vector.hpp.

#include "base/portable.hpp"

namespace fluxwalk {

template <class W>
inline constexpr u32 width_of = sizeof(W) / 4;

template <class W>
FLUXWALK_INLINE W broadcast(u32 value) {
  return W{} + value;
}

FLUXWALK_INLINE u32 lane_of(u32 word, u32 /*lane*/) { return word; }
FLUXWALK_INLINE void set_lane(u32& word, u32 /*lane*/, u32 value) { word = value; }
FLUXWALK_INLINE bool any(bool condition) { return condition; }
FLUXWALK_INLINE u32 gather(const u32* table, u32 index) { return table[index]; }

FLUXWALK_INLINE void multiply_wide(u32 a, u32 b, u32& high, u32& low) {
#ifdef __CUDA_ARCH__
  high = __umulhi(a, b);  // Given the product, nvcc would do what follows in 64 bits too.
#else
  high = static_cast<u32>(u64{a} * b >> 32);
#endif
  low = a * b;
}

FLUXWALK_INLINE u32 count_bits(u32 word) {
#ifdef __CUDA_ARCH__
  return static_cast<u32>(__popc(word));
#else
  return static_cast<u32>(__builtin_popcount(word));
#endif
}

}  // namespace fluxwalk

#ifdef FLUXWALK_WIDTH
#include "rng/word_vector.hpp"
#endif

namespace fluxwalk {

/// The word whose lane i holds `value(i)`.
template <class W, class Value>
FLUXWALK_INLINE W from_lanes(Value value) {
  W word{};
  for (u32 lane = 0; lane < width_of<W>; ++lane) set_lane(word, lane, value(lane));
  return word;
}

/// floor(a b / 2^32): a uniform word scaled to [0, b).
template <class W>
FLUXWALK_INLINE W multiply_high(W a, W b) {
  W high;
  W low;
  multiply_wide(a, b, high, low);
  return high;
}

/// `bits` is under 32.
template <class W>
FLUXWALK_INLINE W rotate_right(W word, u32 bits) {
#ifdef __CUDA_ARCH__
  return __funnelshift_r(word, word, bits);
#else
  return word >> bits | word << ((32 - bits) & 31);
#endif
}

/// 1 where the condition holds, else 0.
template <class W, class Condition>
FLUXWALK_INLINE W one_if(Condition condition) {
  return condition ? broadcast<W>(1) : W{};
}

}  // namespace fluxwalk
