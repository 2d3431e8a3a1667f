#pragma once

#include "kernels/engine/batch.hpp"
#include "rng/stream.hpp"

namespace fluxwalk {

/// Walkers on a ring whose seam stands for both reservoirs, 32 to a lane: one in each bit.
/// A walker that crosses the seam the same way twice running has been transmitted.
struct ColourWalk {
  static constexpr u32 sites = 16;
  static constexpr u32 walkers_per_lane = 32;
  /// No walker can be transmitted twice in this many ticks, so they share one count of bits.
  static constexpr u32 ticks_per_count = sites;
  static constexpr bool summed = true;
  static constexpr u32 gpu_registers = 64;
  struct Settings {
    u32 ticks;     ///< a multiple of `ticks_per_count`
    u32 replicas;  ///< box b of a batch is replica b % replicas of state b / replicas
  };
  struct Box {};
  using Tally = u32;  ///< transmissions

  /// Walker i is at site 2 k + parity, where k has the bits i of `k0`, `k1` and `k2`. All walkers
  /// start on even sites, so the parity is that of the tick and needs no plane.
  template <class W>
  struct Ring {
    W k0;
    W k1;
    W k2;
    W from_low;  ///< the colour: set if the walker last came in at the low end

    /// From an even site: k falls by one for the walkers whose bit of `up` is clear.
    FLUXWALK_INLINE W even_tick(W up) {
      const W borrow = ~up & ~k0 & ~k1;
      const W leaves = borrow & ~k2;
      const W transmitted = leaves & ~from_low;
      k2 ^= borrow;
      k1 ^= ~up & ~k0;
      k0 ^= ~up;
      from_low &= ~leaves;
      return transmitted;
    }

    /// From an odd site: k rises by one for the walkers whose bit of `up` is set.
    FLUXWALK_INLINE W odd_tick(W up) {
      const W carry = up & k0 & k1;
      const W leaves = carry & k2;
      const W transmitted = leaves & from_low;
      k2 ^= carry;
      k1 ^= up & k0;
      k0 ^= up;
      from_low |= leaves;
      return transmitted;
    }
  };

  /// Blocks of the stream that `stationary_ring` uses.
  static constexpr u32 start_blocks = walkers_per_lane / 4;

  /// Walker i starts at site x = 2 (i mod 8), from the low end with chance (16 - x) / 17.
  template <class W>
  FLUXWALK_INLINE static Ring<W> stationary_ring(const Stream<W>& stream) {
    Ring<W> ring{broadcast<W>(0xaaaaaaaa), broadcast<W>(0xcccccccc), broadcast<W>(0xf0f0f0f0), W{}};
    for (u32 block = 0; block < start_blocks; ++block) {
      const Block<W> words = stream.block(block);
      FLUXWALK_UNROLL
      for (u32 i = 0; i < 4; ++i) {
        const u32 walker = 4 * block + i;
        const u32 threshold = (sites - 2 * (walker % 8)) * (0xffffffff / (sites + 1));
        ring.from_low |= one_if<W>(words[i] < threshold) << walker;
      }
    }
    return ring;
  }

  template <class W>
  FLUXWALK_INLINE static void run(const Share<ColourWalk>& share, Generator generator, u64 lane) {
    const Settings settings = share.settings;
    W replica{};
    W state{};
    W lane_in_box{};
    for (u32 i = 0; i < width_of<W>; ++i) {
      const u64 box = share.first + (lane + i) / share.lanes;
      set_lane(replica, i, static_cast<u32>(box % settings.replicas));
      set_lane(state, i, static_cast<u32>(box / settings.replicas));
      set_lane(lane_in_box, i, static_cast<u32>((lane + i) % share.lanes));
    }
    const Stream<W> stream(generator, Purpose::colour, replica, state, lane_in_box);

    Ring<W> ring = stationary_ring(stream);
    W transmissions{};
    const u32 end = start_blocks + settings.ticks / 4;
    for (u32 block = start_blocks; block < end; block += ticks_per_count / 4) {
      W transmitted{};
      FLUXWALK_UNROLL
      for (u32 i = 0; i < ticks_per_count / 4; ++i) {
        const Block<W> up = stream.block(block + i);
        transmitted |= ring.even_tick(up[0]);
        transmitted |= ring.odd_tick(up[1]);
        transmitted |= ring.even_tick(up[2]);
        transmitted |= ring.odd_tick(up[3]);
      }
      transmissions += count_bits(transmitted);
    }
    share.store<W>(lane, [&](u32 i) { return lane_of(transmissions, i); });
  }
};

}  // namespace fluxwalk
