#pragma once

#include "kernels/engine/batch.hpp"
#include "rng/stream.hpp"

namespace fluxwalk {

/// Drifting walkers in an open box, fed by a buffer at each end. Walkers never meet, so a lane
/// follows one from birth to exit, then the next: first its part of the initial walkers, then those
/// of the two buffers at every `stride`-th tick. Positions are integers in [0, length).
struct AnalogWalk {
  static constexpr bool summed = true;
  static constexpr u32 gpu_registers = 64;
  /// A buffer's first steps come from the bits of one word, so a fuller one is split among lanes.
  static constexpr u32 fullest_buffer = 30;
  static constexpr u32 ticks_per_draw = 24;

  struct Settings {
    u32 count;  ///< walkers at the start
    u32 ticks;
    u32 warm_up;  ///< ticks that are not tallied
  };

  /// Where walkers are born. `tilt` is the profile's rise over it, relative to twice its mean,
  /// with 2^31 for 1, in two's complement.
  struct Source {
    u32 whole;     ///< the mean number in a buffer, rounded down
    u32 fraction;  ///< the threshold for one more
    u32 tilt;
  };

  struct Box {
    u32 id;
    u32 replica;
    u32 length;
    u32 step;
    u32 drift;           ///< per tick, rounded down, in two's complement
    u32 drift_fraction;  ///< the threshold for a lane to round it up
    u32 stride;          ///< lanes / stride lanes share each tick's buffers
    u32 tilt;            ///< of the initial profile
    Source low;
    Source high;
  };

  struct Tally {
    i64 displacement;  ///< inside the box, after the warm-up
    u64 steps;
    FLUXWALK_INLINE Tally operator+(const Tally& other) const {
      return {displacement + other.displacement, steps + other.steps};
    }
  };

  /// A point of [0, width) on a linear profile. Mirror points have densities that sum to a
  /// constant, so `coin` chooses between a uniform point and its mirror.
  template <class W>
  FLUXWALK_INLINE static W on_profile(W uniform, W coin, W tilt, W width) {
    const W falling = W{} - (tilt >> 31);
    const W slope = (tilt ^ falling) - falling;
    const W keep_below = 0x80000000U - slope + 2 * multiply_high(uniform, slope);
    const W rising_point = coin < keep_below ? uniform : ~uniform;
    return multiply_high(rising_point ^ falling, width);
  }

  /// The nearest point of [0, length]; positions below zero have wrapped round.
  template <class W>
  FLUXWALK_INLINE static W inside(W position, W length) {
    return position < length ? position : position >= 0xa0000000U ? W{} : length;
  }

  /// The ticks until a walker has left, at most `ticks_per_draw`. The loop needs no branch.
  template <class W>
  FLUXWALK_INLINE static W ticks_to_leave(W position, W directions, W up, W down, W length) {
    auto stays = position < length;
    W taken{};
    FLUXWALK_UNROLL
    for (u32 bit = 0; bit < ticks_per_draw; ++bit) {
      taken = stays ? taken + 1 : taken;
      position += (directions & (1U << bit)) != 0 ? up : down;
      stays = stays && position < length;
    }
    return taken;
  }

  /// The walkers that a lane has yet to start.
  template <class W>
  struct Queue {
    W waiting;
    W origin;  ///< of the stretch where they land
    W width;
    W tilt;
    W entry;        ///< where their displacement is counted from
    W tick;         ///< at which they are there; 0 for the initial walkers
    W next_buffer;  ///< 2 tick + end
  };

  template <class W>
  FLUXWALK_INLINE static void run(const Share<AnalogWalk>& share, Generator generator, u64 lane) {
    const Settings settings = share.settings;
    const auto each = [&](auto field) {
      return from_lanes<W>(
          [&](u32 i) { return field(share.boxes[share.existing(lane + i) / share.lanes]); });
    };
    const W lane_in_box = from_lanes<W>(
        [&](u32 i) { return static_cast<u32>(share.existing(lane + i) % share.lanes); });
    const Stream<W> stream(generator, Purpose::analog, each([](const Box& b) { return b.replica; }),
                           each([](const Box& b) { return b.id; }), lane_in_box);
    const W length = each([](const Box& b) { return b.length; });
    const W step = each([](const Box& b) { return b.step; });
    const W stride = each([](const Box& b) { return b.stride; });
    const W drift =
        each([](const Box& b) { return b.drift; }) +
        one_if<W>(stream.block(0)[0] < each([](const Box& b) { return b.drift_fraction; }));
    const W low_whole = each([](const Box& b) { return b.low.whole; });
    const W low_fraction = each([](const Box& b) { return b.low.fraction; });
    const W low_tilt = each([](const Box& b) { return b.low.tilt; });
    const W high_whole = each([](const Box& b) { return b.high.whole; });
    const W high_fraction = each([](const Box& b) { return b.high.fraction; });
    const W high_tilt = each([](const Box& b) { return b.high.tilt; });
    const W up = drift + step;
    const W down = drift - step;
    const W last_tick = broadcast<W>(settings.ticks);
    const W warm_up = broadcast<W>(settings.warm_up);

    Queue<W> queue{(settings.count + lane_in_box) / share.lanes,
                   W{},
                   length,
                   each([](const Box& b) { return b.tilt; }),
                   W{},
                   W{},
                   2 * (lane_in_box % stride)};
    W position = length;
    W tick{};
    W steps{};
    W moved_low{};  // a 64-bit sum, in two words
    W moved_high{};
    const auto tally = [&](W displacement) {
      moved_low += displacement;
      moved_high += one_if<W>(moved_low < displacement) - (displacement >> 31);
    };

    // Starts a waiting walker if the last has gone, then moves it by up to `ticks_per_draw` ticks.
    const auto walk = [&](W uniform, W coin, W directions) {
      const auto born = (position >= length || tick >= last_tick) && queue.waiting != 0;
      position =
          born ? queue.origin + on_profile(uniform, coin, queue.tilt, queue.width) : position;
      tick = born ? queue.tick : tick;
      queue.waiting -= one_if<W>(born);
      const W start = inside(position, length);
      const W entered = born && tick > warm_up ? start - queue.entry : W{};

      W taken = ticks_to_leave(position, directions, up, down, length);
      const W left = (tick < warm_up ? warm_up : last_tick) - tick;
      taken = taken < left ? taken : left;
      position +=
          taken * down + 2 * step * count_bits(directions & ((broadcast<W>(1) << taken) - 1));
      tally(entered + (tick >= warm_up ? inside(position, length) - start : W{}));
      tick += taken;
      steps += taken;
    };

    for (u32 block = 1;; block += 2) {
      const Block<W> first = stream.block(block);
      const Block<W> second = stream.block(block + 1);

      // Fill the next buffer. Those of its walkers whose first step leads inwards join the queue.
      const auto fills = queue.waiting == 0 && queue.next_buffer < 2 * last_tick;
      const auto at_high = (queue.next_buffer & 1) != 0;
      const W in_buffer = (at_high ? high_whole : low_whole) +
                          one_if<W>(first[0] < (at_high ? high_fraction : low_fraction));
      steps += fills ? in_buffer : W{};
      queue.waiting =
          fills ? count_bits(first[1] & ((broadcast<W>(1) << in_buffer) - 1)) : queue.waiting;
      queue.origin = fills ? (at_high ? length + down : W{}) : queue.origin;
      queue.width = fills ? (at_high ? W{} - down : up) : queue.width;
      queue.tilt = fills ? (at_high ? high_tilt : low_tilt) : queue.tilt;
      queue.entry = fills ? (at_high ? length : W{}) : queue.entry;
      queue.tick = fills ? queue.next_buffer / 2 + 1 : queue.tick;
      queue.next_buffer += fills ? (at_high ? 2 * stride - 1 : broadcast<W>(1)) : W{};

      walk(first[2], first[3], second[0]);
      walk(second[2], second[3], second[1]);
      if (!any(queue.waiting != 0 || queue.next_buffer < 2 * last_tick ||
               (position < length && tick < last_tick))) {
        break;
      }
    }
    share.store<W>(lane, [&](u32 i) {
      return Tally{static_cast<i64>(u64{lane_of(moved_high, i)} << 32 | lane_of(moved_low, i)),
                   lane_of(steps, i)};
    });
  }
};

}  // namespace fluxwalk
