#pragma once
// The CPU's word: FLUXWALK_WIDTH lanes, in a file that is compiled for the matching instruction
// set. Included by word.hpp.

#ifdef __SSE2__
#include <immintrin.h>
#endif

namespace fluxwalk {

using Vector = u32 __attribute__((vector_size(4 * FLUXWALK_WIDTH)));
using VectorMask = i32 __attribute__((vector_size(4 * FLUXWALK_WIDTH)));

FLUXWALK_INLINE u32 lane_of(Vector word, u32 lane) { return word[lane]; }
FLUXWALK_INLINE void set_lane(Vector& word, u32 lane, u32 value) { word[lane] = value; }

// x86 multiplies the even lanes to 64 bits, so a wide product is two multiplications and a weave.
// Bits are counted by looking up each half byte in a register, then adding the four bytes.
#if FLUXWALK_WIDTH == 16

FLUXWALK_INLINE bool any(VectorMask mask) {
  return _mm512_test_epi32_mask(__m512i(mask), __m512i(mask)) != 0;
}

FLUXWALK_INLINE void multiply_wide(Vector a, Vector b, Vector& high, Vector& low) {
  const __m512i even = _mm512_maskz_mul_epu32(0xff, __m512i(a), __m512i(b));
  const __m512i odd = _mm512_maskz_mul_epu32(0xff, _mm512_maskz_srli_epi64(0xff, __m512i(a), 32),
                                             _mm512_maskz_srli_epi64(0xff, __m512i(b), 32));
  high = Vector(_mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_DDBB));
  low = Vector(_mm512_mask_shuffle_epi32(even, 0xaaaa, odd, _MM_PERM_CCAA));
}

FLUXWALK_INLINE Vector count_bits(Vector word) {
  const __m512i table = _mm512_set4_epi32(0x04030302, 0x03020201, 0x03020201, 0x02010100);
  const Vector bytes = Vector(_mm512_shuffle_epi8(table, __m512i(word & 0x0f0f0f0fU))) +
                       Vector(_mm512_shuffle_epi8(table, __m512i((word >> 4) & 0x0f0f0f0fU)));
  return Vector(_mm512_madd_epi16(_mm512_maddubs_epi16(__m512i(bytes), _mm512_set1_epi8(1)),
                                  _mm512_set1_epi16(1)));
}

FLUXWALK_INLINE Vector gather(const u32* table, Vector index) {
  return Vector(_mm512_mask_i32gather_epi32(__m512i{}, 0xffff, __m512i(index), table, 4));
}

/// Lane i is `table[index[i]]`.
FLUXWALK_INLINE Vector permute(Vector table, Vector index) {
  return Vector(_mm512_maskz_permutexvar_epi32(0xffff, __m512i(index), __m512i(table)));
}

#elif FLUXWALK_WIDTH == 8

FLUXWALK_INLINE bool any(VectorMask mask) { return _mm256_movemask_epi8(__m256i(mask)) != 0; }

FLUXWALK_INLINE void multiply_wide(Vector a, Vector b, Vector& high, Vector& low) {
  const __m256i even = _mm256_mul_epu32(__m256i(a), __m256i(b));
  const __m256i odd =
      _mm256_mul_epu32(_mm256_srli_epi64(__m256i(a), 32), _mm256_srli_epi64(__m256i(b), 32));
  high = Vector(_mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0xaa));
  low = Vector(_mm256_blend_epi32(even, _mm256_slli_epi64(odd, 32), 0xaa));
}

FLUXWALK_INLINE Vector count_bits(Vector word) {
  const __m256i table =
      _mm256_broadcastsi128_si256(_mm_set_epi32(0x04030302, 0x03020201, 0x03020201, 0x02010100));
  const Vector bytes = Vector(_mm256_shuffle_epi8(table, __m256i(word & 0x0f0f0f0fU))) +
                       Vector(_mm256_shuffle_epi8(table, __m256i((word >> 4) & 0x0f0f0f0fU)));
  return Vector(_mm256_madd_epi16(_mm256_maddubs_epi16(__m256i(bytes), _mm256_set1_epi8(1)),
                                  _mm256_set1_epi16(1)));
}

FLUXWALK_INLINE Vector gather(const u32* table, Vector index) {
  return Vector(_mm256_i32gather_epi32(reinterpret_cast<const int*>(table), __m256i(index), 4));
}

FLUXWALK_INLINE Vector permute(Vector table, Vector index) {
  return Vector(_mm256_permutevar8x32_epi32(__m256i(table), __m256i(index)));
}

#else

FLUXWALK_INLINE bool any(VectorMask mask) { return (mask[0] | mask[1] | mask[2] | mask[3]) != 0; }

FLUXWALK_INLINE void multiply_wide(Vector a, Vector b, Vector& high, Vector& low) {
  using Wide = u64 __attribute__((vector_size(8 * FLUXWALK_WIDTH)));
  const Wide product = __builtin_convertvector(a, Wide) * __builtin_convertvector(b, Wide);
  high = __builtin_convertvector(product >> 32, Vector);
  low = __builtin_convertvector(product, Vector);
}

FLUXWALK_INLINE Vector count_bits(Vector word) {
  word -= (word >> 1) & 0x55555555U;
  word = (word & 0x33333333U) + ((word >> 2) & 0x33333333U);
  return (((word + (word >> 4)) & 0x0f0f0f0fU) * 0x01010101U) >> 24;
}

FLUXWALK_INLINE Vector gather(const u32* table, Vector index) {
  return Vector{table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
}

#endif

}  // namespace fluxwalk
