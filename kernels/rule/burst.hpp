#pragma once
// What a back end is asked to do with a rule, and what it reports.
//
// In a burst, 128 walkers start afresh and follow the rule. At six checkpoints, of which each is
// twice as late as the one before, they add up powers of their displacements.

#include "base/portable.hpp"

namespace fluxwalk {

inline constexpr u32 walkers_per_burst = 128;
inline constexpr u32 checkpoints = 6;

/// Philox gives four words at a time, so each draw serves this many ticks with one block.
inline constexpr u32 ticks_per_block = 4;

inline constexpr u32 shortest_burst = ticks_per_block << (checkpoints - 1);

/// Walkers count their blocks in single precision, which is exact up to here.
inline constexpr u32 longest_possible_burst = 1U << 24;

/// Sums go over this many walkers at a time, in the order of a GPU's shuffles.
inline constexpr u32 walkers_per_warp = 32;

/// On average; see `blocks_at`.
FLUXWALK_INLINE constexpr u32 ticks_at(u32 checkpoint, u32 burst_ticks) {
  return burst_ticks >> (checkpoints - 1 - checkpoint);
}

/// Bursts whose sums are added up. Their random numbers depend only on `box`, on `stream` and on
/// each burst's number, so tasks that differ in nothing else are twins.
struct BurstTask {
  u32 parameters;  ///< where the program's parameters start
  u32 ticks;       ///< a power of two
  u32 box;         ///< below 2^10
  u32 stream;      ///< below 2^11
  u32 first_burst;
  u32 burst_stride;
  u32 bursts;
  u32 mirror;  ///< all ones if every draw is turned round, and else 0
  u32 salt;    ///< for the bursts' lengths
  u32 ages;    ///< 1 if the walkers go on from each burst into the next, and else 0
  /// For each axis along which the rule moves: the drift in a tick, which the sums leave out.
  double centre[3];  // NOLINT(modernize-avoid-c-arrays): NVRTC has no standard library

  [[nodiscard]] FLUXWALK_INLINE u32 number_of(u32 burst) const {
    return first_burst + burst * burst_stride;
  }

  /// The blocks of ticks that a burst has run at a checkpoint. With checkpoints at fixed times, a
  /// walker's clock could be in the same phase at them all, and its swing would pass for a drift or
  /// a spread. So each burst is from half to one and a half times as long as `ticks`, by the sum of
  /// two uniform numbers. That leaves (0.64 period / time)^2 of a swing.
  [[nodiscard]] FLUXWALK_INLINE u32 blocks_at(u32 burst, u32 checkpoint) const {
    constexpr u32 golden_ratio = 0x9e3779b9;
    u32 bits = number_of(burst) * golden_ratio + salt + (box << 11 | stream);
    for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 15) * golden_ratio;
    bits ^= bits >> 16;
    const u64 share = (bits >> 16) + (bits & 0xffff) + 0x10000;  // of 2^17
    const u32 shift = 17 + checkpoints - 1 - checkpoint;
    const u64 blocks = (share * (ticks / ticks_per_block) + (u64{1} << (shift - 1))) >> shift;
    return static_cast<u32>(blocks);
  }
};

/// The sums at one checkpoint, for a rule that moves along `axes` axes. Each axis has the powers 1
/// to 4 of the displacement. The products of pairs follow, and then the program's marks.
struct SumLayout {
  u32 axes;
  u32 marks;

  [[nodiscard]] FLUXWALK_INLINE static constexpr u32 power(u32 axis, u32 exponent) {
    return 4 * axis + exponent - 1;
  }
  [[nodiscard]] FLUXWALK_INLINE constexpr u32 product(u32 a, u32 b) const {
    return a == b ? power(a, 2) : 4 * axes + a + b - 1;
  }
  [[nodiscard]] FLUXWALK_INLINE constexpr u32 mark(u32 number) const {
    return 4 * axes + axes * (axes - 1) / 2 + number;
  }
  [[nodiscard]] FLUXWALK_INLINE constexpr u32 per_checkpoint() const { return mark(marks); }
  [[nodiscard]] FLUXWALK_INLINE constexpr u32 per_task() const {
    return checkpoints * per_checkpoint();
  }
};

/// The registers of a program that its back end reads.
struct OutputRegisters {
  u32 fault;         ///< as `first_fault` leaves it
  u32 displacement;  ///< Each axis has two, and its displacement is the first less the second.
  u32 marks;
};

}  // namespace fluxwalk
