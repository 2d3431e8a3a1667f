#pragma once
// The walk of a rule, for both back ends. `Walkers` is one GPU thread with generated code, or a
// whole burst on a CPU with an interpreter. It has
//   layout, outputs                   those of its program
//   take_streams(burst)               which chooses the random numbers
//   start(), advance(block), mark()   which run the program's three sections
//   clear(register)                   which sets one to 0
//   for_each_warp(visit)              which gives `visit` a reader of registers and an adder of
//   sums
//   is_due()                          whether they must pause, which they never must on a CPU

#include "kernels/formula/single_precision.hpp"
#include "kernels/rule/burst.hpp"
#include "rng/stream.hpp"

namespace fluxwalk {

FLUXWALK_INLINE Stream<RealBits> stream_of(Generator generator, const BurstTask& task, u32 burst,
                                           RealBits walker) {
  return {generator, Purpose::rule, broadcast<RealBits>(task.box), broadcast<RealBits>(burst),
          task.stream * walkers_per_burst + walker};
}

namespace single {

/// Strictly between 0 and 1, from 31 bits, so that small probabilities keep their digits.
FLUXWALK_INLINE Real uniform_of(RealBits word) {
  return fused(from_integer(word >> 1), real(0x1.fffffep-32F), real(0x1p-32F));
}

// Each of these gives the values of one draw for four ticks.

FLUXWALK_INLINE Block<Real> uniform(const Block<RealBits>& words, u32 mirror) {
  return {uniform_of(words[0] ^ mirror), uniform_of(words[1] ^ mirror),
          uniform_of(words[2] ^ mirror), uniform_of(words[3] ^ mirror)};
}

FLUXWALK_INLINE Block<Real> coin(const Block<RealBits>& words, u32 mirror) {
  const auto side = [&](RealBits word) { return with_sign_of(real(1), from_bits(word ^ mirror)); };
  return {side(words[0]), side(words[1]), side(words[2]), side(words[3])};
}

/// By the method of Box and Muller.
FLUXWALK_INLINE Block<Real> normal(const Block<RealBits>& words, u32 mirror) {
  Block<Real> values;
  FLUXWALK_UNROLL
  for (u32 i = 0; i < 4; i += 2) {
    const Real radius = with_sign_of(
        ordinary_square_root(-2 * Logarithm::of_normal(uniform_of(words[i])).natural()),
        from_bits(broadcast<RealBits>(mirror)));
    // An odd multiple of 2^-24 turns is never on an axis, so no value is exactly 0.
    const Real turns = from_integer((words[i + 1] & 0xfffffe00U) | 0x100U) * 0x1p-32F;
    values[i] = radius * cosine_of_turns(turns);
    values[i + 1] = radius * sine_of_turns(turns);
  }
  return values;
}

}  // namespace single

template <class Walkers>
FLUXWALK_INLINE void add_sums(Walkers& walkers, const BurstTask& task, u32 checkpoint,
                              double ticks) {
  const SumLayout layout = walkers.layout;
  const OutputRegisters outputs = walkers.outputs;
  const u32 first = checkpoint * layout.per_checkpoint();
  walkers.for_each_warp([&](auto read, auto add) FLUXWALK_INLINE_LAMBDA {
    const auto offset = [&](u32 axis) FLUXWALK_INLINE_LAMBDA {
      return read(outputs.displacement + 2 * axis) - read(outputs.displacement + 2 * axis + 1) -
             task.centre[axis] * ticks;
    };
    FLUXWALK_UNROLL_ON_GPU
    for (u32 axis = 0; axis < layout.axes; ++axis) {
      const auto own = offset(axis);
      const auto square = own * own;
      add(first + SumLayout::power(axis, 1), own);
      add(first + SumLayout::power(axis, 2), square);
      add(first + SumLayout::power(axis, 3), square * own);
      add(first + SumLayout::power(axis, 4), square * square);
      FLUXWALK_UNROLL_ON_GPU
      for (u32 other = 0; other < axis; ++other)
        add(first + layout.product(axis, other), own * offset(other));
    }
    FLUXWALK_UNROLL_ON_GPU
    for (u32 mark = 0; mark < layout.marks; ++mark)
      add(first + layout.mark(mark), read(outputs.marks + mark));
  });
}

/// Where a task goes on after a pause. All zeros is its beginning.
struct BurstBookmark {
  u32 burst;
  u32 checkpoint;
  u32 block;
};

/// Moves the bookmark on, and returns false if the walkers are due to pause there.
template <class Walkers>
FLUXWALK_INLINE bool walk_bursts(Walkers& walkers, const BurstTask& task, BurstBookmark& mark) {
  constexpr u32 blocks_between_pauses = 256;
  u32 until_pause = blocks_between_pauses;
  u32& burst = mark.burst;
  u32& checkpoint = mark.checkpoint;
  u32& block = mark.block;
  for (; burst < task.bursts; ++burst, checkpoint = block = 0) {
    walkers.take_streams(task.number_of(burst));
    if (block == 0) {
      if (burst == 0 || task.ages == 0) walkers.start();
      FLUXWALK_UNROLL_ON_GPU
      for (u32 i = 0; i < 2 * walkers.layout.axes; ++i)
        walkers.clear(walkers.outputs.displacement + i);
    }
    FLUXWALK_KEEP_LOOP
    for (; checkpoint < checkpoints; ++checkpoint) {
      const u32 end = task.blocks_at(burst, checkpoint);
      FLUXWALK_KEEP_LOOP
      while (block < end) {
        const u32 stop = end - block < until_pause ? end : block + until_pause;
        until_pause -= stop - block;
        FLUXWALK_KEEP_LOOP
        for (; block < stop; ++block) walkers.advance(block);
        if (until_pause > 0) break;
        if (walkers.is_due()) return false;
        until_pause = blocks_between_pauses;
      }
      walkers.mark();
      add_sums(walkers, task, checkpoint, end * ticks_per_block);
    }
  }
  return true;
}

/// Of the sums of a burst's four warps, which lie `stride` apart.
FLUXWALK_INLINE double sum_of_warps(const double* sums, std::size_t stride) {
  return (sums[0] + sums[stride]) + (sums[2 * stride] + sums[3 * stride]);
}

}  // namespace fluxwalk
