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
    if (threadIdx.x == 0) {
      if (blockIdx.x == 0) *next_record = {};
      const i64 time = now();
      const u32 status = is_first != 0 ? waiting : statuses[blockIdx.x];
      const bool is_late = status == waiting && time - launch_start(time) > nanoseconds;
      statuses[blockIdx.x] = is_late ? waiting : finished;
      if (is_late) ask_for_another_launch();
      block() = {time, is_late ? finished : status, nullptr};
    }
    __syncthreads();
    return block().status != finished;
  }

  /// What this block saved when it paused, or null if it begins afresh.
  __device__ const u32* saved_work() const {
    const u32 status = block().status;
    return status < paused ? nullptr : filled_slots + u64{status - paused} * slot_words;
  }

  /// All of a block's threads call this where it could pause, and meet here. If it gives them a
  /// slot, they must save their work there and return. Otherwise they go on.
  __device__ u32* slot_if_due() const {
    __syncthreads();
    if (threadIdx.x == 0 && now() - block().start > nanoseconds) {
      if (const u32 slot = atomicAdd(&record->paused_blocks, 1); slot < slot_count) {
        statuses[blockIdx.x] = paused + slot;
        block().slot = empty_slots + u64{slot} * slot_words;
        ask_for_another_launch();
      }
    }
    __syncthreads();
    return block().slot;
  }

 private:
  struct BlockState {
    i64 start;
    u32 status;
    u32* slot;
  };

  __device__ static BlockState& block() {
    __shared__ BlockState state;
    return state;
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
