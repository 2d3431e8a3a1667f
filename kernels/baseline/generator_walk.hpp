#pragma once

#include "kernels/engine/batch.hpp"
#include "rng/stream.hpp"

namespace fluxwalk {

/// Draws random words as the colour walk does, and only folds them together. No walk that needs a
/// bit for each step can be faster than this.
struct GeneratorWalk {
  static constexpr bool summed = false;
  static constexpr u32 gpu_registers = 64;
  struct Settings {
    u32 blocks;  ///< of 128 bits; a multiple of 4
  };
  struct Box {};
  using Tally = u32;

  template <class W>
  FLUXWALK_INLINE static void run(const Share<GeneratorWalk>& share, Generator generator,
                                  u64 lane) {
    const W box = from_lanes<W>([&](u32 i) { return static_cast<u32>(share.first + lane + i); });
    const Stream<W> stream(generator, Purpose::colour, box >> 22, box, W{});
    W folded{};
    for (u32 block = 0; block < share.settings.blocks; block += 4) {
      FLUXWALK_UNROLL
      for (u32 i = 0; i < 4; ++i) {
        const Block<W> words = stream.block(block + i);
        folded ^= words[0] ^ words[1] ^ words[2] ^ words[3];
      }
    }
    share.store<W>(lane, [&](u32 i) { return lane_of(folded, i); });
  }
};

}  // namespace fluxwalk
