#pragma once

#include "kernels/engine/batch.hpp"
#include "kernels/porous/brick_view.hpp"
#include "rng/stream.hpp"

namespace fluxwalk {

/// Walkers that hop between the voxels of an image that goes on for ever. Along an axis of n voxels
/// a place runs from 0 to n - 1 if the image is periodic. If it is mirrored, places n to 2 n - 1
/// are the mirror image.
struct HoppingWalk {
  static constexpr bool summed = false;
  static constexpr u32 gpu_registers = 48;

  struct Settings {
    BrickLayout bricks;
    std::array<u32, 3> voxels;  ///< along each axis
    std::array<u32, 3> period;
    u32 dimensions;
    std::array<u32, 2> axis_below;
    u64 hop_rates;  ///< offset in the table, which starts with the bricks
  };

  struct Box {
    std::array<u32, 3> place;
    u32 attempts;
  };

  struct Tally {
    std::array<u32, 3> place;
    std::array<i32, 3> moved;  ///< in voxels
  };

  template <class W, u32 Bits>
  class Walker {
   public:
    FLUXWALK_INLINE Walker(const Settings& settings, const u32* table, std::array<W, 3> start)
        : place(start), settings_(settings), image_(table), rates_(table + settings.hop_rates) {
      phase_ = phase_at(place);
    }

    template <class Condition>
    FLUXWALK_INLINE void attempt(Condition active, W direction, W coin) {
      const W sign = 2 * (direction & 1) - 1;
      std::array<W, 3> step;
      std::array<W, 3> next;
      FLUXWALK_UNROLL
      for (u32 axis = 0; axis < 3; ++axis) {
        const u32 period = settings_.period[axis];
        step[axis] = direction >> 1 == axis ? sign : W{};
        next[axis] = place[axis] + step[axis];
        next[axis] = next[axis] == ~0U ? broadcast<W>(period - 1) : next[axis];
        next[axis] = next[axis] == period ? W{} : next[axis];
      }
      const W next_phase = phase_at(next);
      auto moves = active && next_phase != 0;
      if constexpr (Bits > 1) {
        moves = moves && accepts_hop(rates_, phase_, next_phase, coin);
        phase_ = moves ? next_phase : phase_;
      }
      FLUXWALK_UNROLL
      for (u32 axis = 0; axis < 3; ++axis) {
        place[axis] = moves ? next[axis] : place[axis];
        moved[axis] += moves ? step[axis] : W{};
      }
    }

    std::array<W, 3> place;
    std::array<W, 3> moved{};

   private:
    FLUXWALK_INLINE W phase_at(std::array<W, 3> voxel) {
      FLUXWALK_UNROLL
      for (u32 axis = 0; axis < 3; ++axis) {
        const W mirrored = 2 * settings_.voxels[axis] - 1 - voxel[axis];
        voxel[axis] = mirrored < voxel[axis] ? mirrored : voxel[axis];
      }
      return image_.phase(settings_.bricks.brick_of(voxel), settings_.bricks.local_of(voxel));
    }

    const Settings& settings_;
    BrickReader<W, Bits> image_;
    const u32* rates_;
    W phase_;
  };

  template <class W, u32 Bits>
  FLUXWALK_INLINE static void walk(const Share<HoppingWalk>& share, Generator generator, u64 lane) {
    const Settings& settings = share.settings;
    const auto box = [&](u32 i) -> const Box& { return share.boxes[share.existing(lane + i)]; };
    const auto start = [&](u32 axis) {
      return from_lanes<W>([&](u32 i) { return box(i).place[axis]; });
    };
    const W number = from_lanes<W>([&](u32 i) { return static_cast<u32>(share.first + lane + i); });
    const Stream<W> stream(generator, Purpose::tracer, W{}, number, W{});
    const W attempts = from_lanes<W>([&](u32 i) { return box(i).attempts; });
    const W directions = broadcast<W>(2 * settings.dimensions);
    Walker<W, Bits> walker(settings, share.table, {start(0), start(1), start(2)});

    // With one phase, the directions are each word's four leading digits in base 4 or 6.
    constexpr u32 attempts_per_word = Bits == 1 ? 4 : 1;
    for (u32 done = 0, block = 0; any(attempts > done); ++block) {
      Block<W> words = stream.block(block);
      FLUXWALK_KEEP_LOOP
      for (u32 digit = 0; digit < attempts_per_word; ++digit) {
        FLUXWALK_UNROLL
        for (W& word : words) {
          W direction;
          if constexpr (Bits == 1) {
            multiply_wide(word, directions, direction, word);
          } else {
            direction = direction_of(word, settings.axis_below);
          }
          walker.attempt(attempts > done++, direction, coin_of(word));
        }
      }
    }
    share.store<W>(lane, [&](u32 i) {
      Tally tally{};
      for (u32 axis = 0; axis < 3; ++axis) {
        tally.place[axis] = lane_of(walker.place[axis], i);
        tally.moved[axis] = static_cast<i32>(lane_of(walker.moved[axis], i));
      }
      return tally;
    });
  }

  template <class W>
  FLUXWALK_INLINE static void run(const Share<HoppingWalk>& share, Generator generator, u64 lane) {
    const u32 bits = share.settings.bricks.voxel_bits;
    if (bits == 1) return walk<W, 1>(share, generator, lane);
    if (bits == 4) return walk<W, 4>(share, generator, lane);
    walk<W, 16>(share, generator, lane);
  }
};

}  // namespace fluxwalk
