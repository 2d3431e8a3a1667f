#pragma once
// Single-precision numbers to go with a word: one `float` on a GPU, and a vector of them on a CPU.
// IEEE 754 rounds each operation here exactly, so both give the same bits.

#include "rng/word.hpp"

namespace fluxwalk {

#ifdef __CUDA_ARCH__

using Real = float;
using RealBits = u32;

/// a b + c, rounded once.
FLUXWALK_INLINE Real fused(Real a, Real b, Real c) { return __fmaf_rn(a, b, c); }
FLUXWALK_INLINE Real square_root(Real a) { return __fsqrt_rn(a); }

/// For numbers from 1e-30 to 1e30. These are the steps of `__fsqrt_rn`, without its test of the
/// range.
FLUXWALK_INLINE Real ordinary_square_root(Real a) {
  Real inverse;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(a));
  const Real root = a * inverse;
  return fused(fused(-root, root, a), 0.5F * inverse, root);
}

FLUXWALK_INLINE Real round_down(Real a) { return floorf(a); }
FLUXWALK_INLINE Real round_to_even(Real a) { return rintf(a); }
FLUXWALK_INLINE Real size_of(Real a) { return fabsf(a); }
FLUXWALK_INLINE RealBits bits_of(Real a) { return __float_as_uint(a); }
FLUXWALK_INLINE Real from_bits(RealBits bits) { return __uint_as_float(bits); }

/// The word as a signed integer, rounded.
FLUXWALK_INLINE Real from_integer(RealBits word) { return __int2float_rn(static_cast<i32>(word)); }

#elif defined(FLUXWALK_WIDTH)

using Real = float __attribute__((vector_size(4 * FLUXWALK_WIDTH)));
using RealBits = Vector;

FLUXWALK_INLINE RealBits bits_of(Real a) { return RealBits(a); }
FLUXWALK_INLINE Real from_bits(RealBits bits) { return Real(bits); }
FLUXWALK_INLINE Real size_of(Real a) { return from_bits(bits_of(a) & 0x7fffffffU); }
FLUXWALK_INLINE Real from_integer(RealBits word) {
  return __builtin_convertvector(VectorMask(word), Real);
}

#if FLUXWALK_WIDTH == 16

FLUXWALK_INLINE Real fused(Real a, Real b, Real c) { return _mm512_fmadd_ps(a, b, c); }
FLUXWALK_INLINE Real square_root(Real a) { return _mm512_maskz_sqrt_ps(0xffff, a); }
FLUXWALK_INLINE Real round_down(Real a) {
  return _mm512_maskz_roundscale_ps(0xffff, a, _MM_FROUND_TO_NEG_INF);
}
FLUXWALK_INLINE Real round_to_even(Real a) {
  return _mm512_maskz_roundscale_ps(0xffff, a, _MM_FROUND_TO_NEAREST_INT);
}

#elif FLUXWALK_WIDTH == 8

FLUXWALK_INLINE Real fused(Real a, Real b, Real c) { return _mm256_fmadd_ps(a, b, c); }
FLUXWALK_INLINE Real square_root(Real a) { return _mm256_sqrt_ps(a); }
FLUXWALK_INLINE Real round_down(Real a) { return _mm256_round_ps(a, _MM_FROUND_TO_NEG_INF); }
FLUXWALK_INLINE Real round_to_even(Real a) { return _mm256_round_ps(a, _MM_FROUND_TO_NEAREST_INT); }

#else

FLUXWALK_INLINE Real fused(Real a, Real b, Real c) {
  for (u32 i = 0; i < FLUXWALK_WIDTH; ++i) a[i] = __builtin_fmaf(a[i], b[i], c[i]);
  return a;
}
FLUXWALK_INLINE Real square_root(Real a) {
  for (u32 i = 0; i < FLUXWALK_WIDTH; ++i) a[i] = __builtin_sqrtf(a[i]);
  return a;
}
FLUXWALK_INLINE Real round_down(Real a) {
  for (u32 i = 0; i < FLUXWALK_WIDTH; ++i) a[i] = __builtin_floorf(a[i]);
  return a;
}
FLUXWALK_INLINE Real round_to_even(Real a) {
  for (u32 i = 0; i < FLUXWALK_WIDTH; ++i) a[i] = __builtin_rintf(a[i]);
  return a;
}

#endif

FLUXWALK_INLINE Real ordinary_square_root(Real a) { return square_root(a); }

#else  // one lane on the host

using Real = float;
using RealBits = u32;

FLUXWALK_INLINE Real fused(Real a, Real b, Real c) { return __builtin_fmaf(a, b, c); }
FLUXWALK_INLINE Real square_root(Real a) { return __builtin_sqrtf(a); }
FLUXWALK_INLINE Real ordinary_square_root(Real a) { return square_root(a); }
FLUXWALK_INLINE Real round_down(Real a) { return __builtin_floorf(a); }
FLUXWALK_INLINE Real round_to_even(Real a) { return __builtin_rintf(a); }
FLUXWALK_INLINE Real size_of(Real a) { return __builtin_fabsf(a); }
FLUXWALK_INLINE RealBits bits_of(Real a) { return __builtin_bit_cast(RealBits, a); }
FLUXWALK_INLINE Real from_bits(RealBits bits) { return __builtin_bit_cast(Real, bits); }
FLUXWALK_INLINE Real from_integer(RealBits word) {
  return static_cast<Real>(static_cast<i32>(word));
}

#endif

FLUXWALK_INLINE float lane_of(float number, u32 /*lane*/) { return number; }
FLUXWALK_INLINE void set_lane(float& number, u32 /*lane*/, float value) { number = value; }
#ifdef FLUXWALK_WIDTH
FLUXWALK_INLINE float lane_of(Real numbers, u32 lane) { return numbers[lane]; }
FLUXWALK_INLINE void set_lane(Real& numbers, u32 lane, float value) { numbers[lane] = value; }
#endif

/// The same number in every lane.
FLUXWALK_INLINE Real real(float value) { return value - Real{}; }

}  // namespace fluxwalk
