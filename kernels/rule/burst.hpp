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

/// Walkers count their ticks in single precision, which is exact up to here.
inline constexpr u32 longest_possible_burst = 1U << 24;

/// Sums go over this many walkers at a time, in the order of a GPU's shuffles.
inline constexpr u32 walkers_per_warp = 32;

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
  /// For each axis along which the rule moves: the drift in a tick, which the sums leave out.
  double centre[3];  // NOLINT(modernize-avoid-c-arrays): NVRTC has no standard library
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
