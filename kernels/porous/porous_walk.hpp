#pragma once

#include <array>

#include "kernels/engine/batch.hpp"
#include "kernels/porous/brick_view.hpp"
#include "rng/stream.hpp"

namespace fluxwalk {

/// Walkers that enter a pore image at one face and hop between voxels until they leave by either
/// end. A lane carries one walker from round to round, and starts the next when it has gone.
///
/// The image is stored in bricks of 64 voxels. A position is a brick and a `local` word: bits 0 to
/// 5 are the voxel in the brick, bit 6 is set to absorb a borrow, and bits 8 up are the depth along
/// the walk's axis. A `local` of zero means that the lane has no walker.
struct PorousWalk {
  static constexpr bool summed = false;
  static constexpr u32 gpu_registers = 48;
  static constexpr u32 present = 0x40;
  static constexpr u32 depth_shift = 8;
  static constexpr u32 steps_per_chunk = 16;

  /// `step` is added to `local` within `mask`. A carry out of the mask crosses to the next brick.
  struct alignas(16) Move {
    u32 step;
    u32 mask;
    u32 brick_step;
  };

  /// A voxel of the first face, in an alias table that weighs it by its diffusivity.
  struct Start {
    u32 brick;
    u32 local;
    u32 keep_below;
    u32 alias;
  };

  /// An image and an axis. Direction 2 a is down axis a, and 2 a + 1 up.
  struct AxisLayout {
    std::array<Move, 8> moves;
    u64 image;   ///< offset in the table, in words
    u64 starts;  ///< likewise
    u32 start_count;
    u32 length;  ///< voxels along the axis
    u32 axis;
    u32 dimensions;
    u32 voxel_bits;  ///< With one, `walk` needs none of the fields below.
    u64 hop_rates;   ///< offset in the table; only with 16 bits, in place of `accept_below`
    std::array<u32, 2> axis_below;      ///< thresholds that choose an axis by its conductance
    std::array<u32, 3> end_axis_below;  ///< likewise, with a fourth choice for the second link out
    std::array<u32, 256> accept_below;  ///< at 16 from + to
  };

  struct Settings {};

  /// A lane. On a CPU, each run of `widest_vector` boxes has one `layout`, `id` and `plan`.
  struct Box {
    u32 layout;
    u32 id;
    u32 plan;  ///< 2 chunks, plus 1 if new walkers may start
    u32 lane;  ///< replica << 18 | lane
    u32 brick;
    u32 local;
  };

  struct Tally {
    u32 brick;
    u32 local;
    u32 started;
    u32 transmitted;
    u32 steps;
  };

  template <class W, u32 Bits>
  class Walker {
   public:
    FLUXWALK_INLINE Walker(const AxisLayout& layout, const u32* table, W start_brick, W start_local)
        : brick(start_brick),
          local(start_local),
          layout_(layout),
          image_(table + layout.image),
          hop_rates_(table + layout.hop_rates) {
      if constexpr (width_of<W> != 1) {
        steps_ = from_lanes<W>([&](u32 i) { return layout.moves[i % 8].step; });
        masks_ = from_lanes<W>([&](u32 i) { return layout.moves[i % 8].mask; });
        brick_steps_ = from_lanes<W>([&](u32 i) { return layout.moves[i % 8].brick_step; });
      }
      look_around();
    }

    /// After `brick` and `local` were set from outside.
    FLUXWALK_INLINE void look_around() {
      if constexpr (Bits > 1) phase_ = image_.phase(brick, local);
    }

    /// Whether `coin` lets the walker cross a link that has its own phase on both sides.
    [[nodiscard]] FLUXWALK_INLINE auto crosses_own_phase(W coin) const {
      return accepts(phase_, coin);
    }

    /// The number of the phase that the walker is in.
    [[nodiscard]] FLUXWALK_INLINE W phase() const { return Bits > 1 ? phase_ : broadcast<W>(1); }

    template <class Condition>
    FLUXWALK_INLINE void hop(Condition active, W direction, W coin) {
      W step;
      W mask;
      W brick_step;
      if constexpr (width_of<W> == 1) {
        const Move move = layout_.moves[direction];
        step = move.step;
        mask = move.mask;
        brick_step = move.brick_step;
      } else if constexpr (width_of<W> == 4) {
        const u32* words = &layout_.moves[0].step;
        step = gather(words, 4 * direction);
        mask = gather(words, 4 * direction + 1);
        brick_step = gather(words, 4 * direction + 2);
      } else {
        step = permute(steps_, direction);
        mask = permute(masks_, direction);
        brick_step = permute(brick_steps_, direction);
      }
      const W sum = local + step;
      const W next_local = (sum & mask) | (local & ~mask);
      const W next_brick = sum != next_local ? brick + brick_step : brick;
      const W next_phase = image_.phase(next_brick, next_local);
      auto moves = active && next_phase != 0;
      if constexpr (Bits > 1) {
        moves = moves && accepts(next_phase, coin);
        phase_ = moves ? next_phase : phase_;
      }
      brick = moves ? next_brick : brick;
      local = moves ? next_local : local;
    }

    W brick;
    W local;

   private:
    [[nodiscard]] FLUXWALK_INLINE auto accepts(W next_phase, W coin) const {
      if constexpr (Bits == 16) {
        return accepts_hop(hop_rates_, phase_, next_phase, coin);
      } else if constexpr (Bits == 4) {
        return coin < gather(layout_.accept_below.data(), 16 * phase_ + next_phase);
      } else {
        return W{} == 0;
      }
    }

    const AxisLayout& layout_;
    BrickReader<W, Bits> image_;
    const u32* hop_rates_;
    W phase_{};
    W steps_{};
    W masks_{};
    W brick_steps_{};
  };

  /// Gives each lane that has no walker a new one, at one of the `starts`.
  template <class W, u32 Bits>
  FLUXWALK_INLINE static void start_if_vacant(Walker<W, Bits>& walker, const u32* starts,
                                              u32 start_count, W word) {
    const auto vacant = walker.local == 0;
    W index;
    W coin;
    multiply_wide(word, broadcast<W>(start_count), index, coin);
    if constexpr (Bits > 1) {
      index = coin < gather(starts, 4 * index + 2) ? index : gather(starts, 4 * index + 3);
    }
    index = vacant ? index : W{};
    walker.brick = vacant ? gather(starts, 4 * index) : walker.brick;
    walker.local = vacant ? gather(starts, 4 * index + 1) : walker.local;
    walker.look_around();
  }

  /// The step of a walker that may be at an end. A reservoir is half a voxel away, so its link
  /// counts twice: two more directions lead along the axis, and only ever out. Returns 1 for the
  /// transmitted.
  template <class W, u32 Bits>
  FLUXWALK_INLINE static W step_at_ends(Walker<W, Bits>& walker, const AxisLayout& layout, W word) {
    W axis = multiply_high(word, broadcast<W>(layout.dimensions + 1));
    axis = axis == layout.dimensions ? broadcast<W>(3) : axis;
    if constexpr (Bits > 1) {
      axis = one_if<W>(word > layout.end_axis_below[0]) +
             one_if<W>(word > layout.end_axis_below[1]) +
             one_if<W>(word > layout.end_axis_below[2]);
    }
    const W up = word & 1;
    const W coin = coin_of(word);
    const auto here = walker.local != 0;
    const auto outwards = (axis == layout.axis || axis == 3) &&
                          walker.local >> depth_shift == up * (layout.length - 1);
    const auto leaves = here && outwards && walker.crosses_own_phase(coin);
    walker.hop(here && !outwards && axis != 3, 2 * axis + up, coin);
    walker.local = leaves ? W{} : walker.local;
    return leaves ? up : W{};
  }

  template <class W, u32 Bits>
  FLUXWALK_INLINE static void walk(const Share<PorousWalk>& share, Generator generator, u64 lane,
                                   const AxisLayout& layout) {
    const Box* boxes = share.boxes + lane;
    const W identity = from_lanes<W>([&](u32 i) { return boxes[i].lane; });
    const Stream<W> stream(generator, Purpose::porous, identity / most_lanes,
                           broadcast<W>(boxes->id), identity % most_lanes);
    Walker<W, Bits> walker(layout, share.table,
                           from_lanes<W>([&](u32 i) { return boxes[i].brick; }),
                           from_lanes<W>([&](u32 i) { return boxes[i].local; }));
    const u32 chunks = boxes->plan / 2;
    const bool starting = boxes->plan % 2 != 0;
    const u32* starts = share.table + layout.starts;
    const u32 interior = layout.length > 2 ? (layout.length - 2) << depth_shift : 0;
    const W directions = broadcast<W>(2 * layout.dimensions);
    W started{};
    W transmitted{};
    W steps{};

    // A walker that reaches an end waits there for the next chunk, so the loop has no branch.
    const auto step_inside = [&](W direction, W coin) {
      const auto inside = walker.local - (1U << depth_shift) < interior;
      walker.hop(inside, direction, coin);
      steps = inside ? steps + 1 : steps;
    };

    for (u32 chunk = 0; chunk < chunks; ++chunk) {
      const Block<W> words = stream.block(Bits > 1 ? 5 * chunk : chunk);
      const auto vacant = walker.local == 0;
      if (starting && any(vacant)) {
        start_if_vacant(walker, starts, layout.start_count, words[3]);
        started += one_if<W>(vacant);
      }
      if (!any(walker.local != 0)) break;
      steps += one_if<W>(walker.local != 0);
      transmitted += step_at_ends(walker, layout, words[2]);

      if constexpr (Bits > 1) {
        for (u32 block = 1; block <= steps_per_chunk / 4; ++block) {
          const Block<W> more = stream.block(5 * chunk + block);
          FLUXWALK_UNROLL
          for (const W word : more)
            step_inside(direction_of(word, layout.axis_below), coin_of(word));
        }
      } else {
        // The directions are a word's leading digits in base 4 or 6.
        std::array<W, 2> rest{words[0], words[1]};
        FLUXWALK_UNROLL
        for (u32 i = 0; i < steps_per_chunk; ++i) {
          W direction;
          multiply_wide(rest[i % 2], directions, direction, rest[i % 2]);
          step_inside(direction, W{});
        }
      }
    }
    share.store<W>(lane, [&](u32 i) {
      return Tally{lane_of(walker.brick, i), lane_of(walker.local, i), lane_of(started, i),
                   lane_of(transmitted, i), lane_of(steps, i)};
    });
  }

  template <class W>
  FLUXWALK_INLINE static void run(const Share<PorousWalk>& share, Generator generator, u64 lane) {
    const AxisLayout& layout =
        reinterpret_cast<const AxisLayout*>(share.table)[share.boxes[lane].layout];
    if (layout.voxel_bits == 1) return walk<W, 1>(share, generator, lane, layout);
    if (layout.voxel_bits == 4) return walk<W, 4>(share, generator, lane, layout);
    walk<W, 16>(share, generator, lane, layout);
  }
};

}  // namespace fluxwalk
