#pragma once

#include <array>

#include "rng/word.hpp"

namespace fluxwalk {

template <class W>
using Block = std::array<W, 4>;

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011) with a counter to a lane.
template <class W>
FLUXWALK_INLINE Block<W> philox(Block<W> counter, u32 key_low, u32 key_high) {
  FLUXWALK_UNROLL
  for (int round = 0; round < 10; ++round) {
    Block<W> product;
    multiply_wide(counter[0], broadcast<W>(0xd2511f53), product[0], product[1]);
    multiply_wide(counter[2], broadcast<W>(0xcd9e8d57), product[2], product[3]);
    counter = {product[2] ^ counter[1] ^ key_low, product[3], product[0] ^ counter[3] ^ key_high,
               product[1]};
    key_low += 0x9e3779b9;
    key_high += 0xbb67ae85;
  }
  return counter;
}

}  // namespace fluxwalk
