#pragma once

#include "rng/word.hpp"

namespace fluxwalk {

/// All that the cuRAND state holds between two rounds of boxes: its key, and its offset in units
/// of 2^34 words.
struct Generator {
  u64 seed = 1;
  u32 round = 0;

  bool operator==(const Generator&) const = default;
};

inline constexpr u64 words_per_round = u64{1} << 34;

/// cuRAND's offset has 64 bits.
inline constexpr u32 most_rounds = u32{1} << 30;

}  // namespace fluxwalk
