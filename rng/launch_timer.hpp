#pragma once
// Keeps a kernel's launches short on any GPU, by that GPU's own clock. A card that drives a display
// ends a kernel after a few seconds, and the host can answer a signal only between launches.
//
// A block of threads does not begin once the launch has lasted its time, and a block that has
// itself run that long may save its work and pause. The host launches the same grid again until
// every block has finished. So a launch lasts at most about twice that time. Each block does the
// same work in whichever launch it runs, so the results do not depend on the clock.

#include "base/portable.hpp"

namespace fluxwalk {

/// What the blocks of one launch share. It is all zeros when the launch begins.
struct LaunchRecord {
  u64 start;  ///< in nanoseconds: when the first block that had work to do began
  u32 paused_blocks;
  u32 is_unfinished;
};

/// An argument of a kernel. `DeviceContext::Resources::launch_until_finished` makes it.
struct LaunchTimer {
  /// A block's status between launches. That of a paused block is `paused` plus its slot.
  static constexpr u32 finished = 0;
  static constexpr u32 waiting = 1;
  static constexpr u32 paused = 2;

  i64 nanoseconds;
  LaunchRecord* record;
  LaunchRecord* next_record;  ///< which this launch clears for the next
  u32* host_flag;             ///< becomes 1 if another launch is needed
  u32* statuses;              ///< by block
  u32 is_first;               ///< 1 if the statuses are not yet written, and all blocks are waiting

  /// Paused blocks keep their work in slots. A launch reads those that the last one has filled.
  u32 slot_count;
  u32 slot_words;
  const u32* filled_slots;
  u32* empty_slots;

#ifdef __CUDACC__
  /// All of a block's threads call this first. It returns false if they should return at once.
  __device__ bool admit() const {
    bool may_run = false;
    if (threadIdx.x == 0) {
      if (blockIdx.x == 0) *next_record = {};
      const i64 time = now();
      const u32 status = is_first != 0 ? waiting : statuses[blockIdx.x];
      const bool is_late = status == waiting && time - launch_start(time) > nanoseconds;
      statuses[blockIdx.x] = is_late ? waiting : finished;
      if (is_late) ask_for_another_launch();
      block() = {time, status};
      may_run = status != finished && !is_late;
    }
    return __syncthreads_or(may_run) != 0;
  }

  /// What this block saved when it paused, or null if it begins afresh.
  __device__ const u32* saved_work() const { return slot_in(filled_slots); }

  /// Whether the block has run for its time. All its threads call this together, and meet here.
  __device__ bool is_due() const {
    return __syncthreads_or(now() - block().start > nanoseconds) != 0;
  }

  /// All the threads call this once they are due, save their work in the slot that it gives, and
  /// return. If it gives none, the block will begin afresh, which never happens while the whole
  /// grid fits on the GPU at once. It belongs after the walk's loops: within one, the compiler
  /// could no longer tell that a warp stays together, and would guard every exchange between its
  /// lanes.
  __device__ u32* pause() const {
    __syncthreads();
    if (threadIdx.x == 0) {
      const u32 slot = atomicAdd(&record->paused_blocks, 1);
      statuses[blockIdx.x] = block().status = slot < slot_count ? paused + slot : waiting;
      ask_for_another_launch();
    }
    __syncthreads();
    return slot_in(empty_slots);
  }

 private:
  struct BlockState {
    i64 start;
    u32 status;
  };

  __device__ static BlockState& block() {
    __shared__ BlockState state;
    return state;
  }

  template <class Word>
  __device__ Word* slot_in(Word* slots) const {
    const u32 status = block().status;
    return status < paused ? nullptr : slots + u64{status - paused} * slot_words;
  }

  __device__ static i64 now() {
    i64 time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  }

  /// The first block to ask sets it, so at least one block runs in every launch.
  __device__ i64 launch_start(i64 time) const {
    auto* start = reinterpret_cast<unsigned long long*>(&record->start);
    u64 known = *static_cast<volatile unsigned long long*>(start);
    if (known == 0) known = atomicCAS(start, 0, static_cast<u64>(time));
    return known == 0 ? time : static_cast<i64>(known);
  }

  /// A write to the host is slow, so only one block makes it.
  __device__ void ask_for_another_launch() const {
    if (atomicExch(&record->is_unfinished, 1) == 0) *host_flag = 1;
  }
#endif
};

}  // namespace fluxwalk
