#pragma once
// The GPU's side of a rule, which NVRTC compiles with the generated `Program`. A block does one
// task, and a thread is one walker.

#include "kernels/rule/burst_walk.hpp"
#include "rng/launch_timer.hpp"

namespace fluxwalk {

template <class Program>
struct ThreadWalker {
  static constexpr SumLayout layout = Program::layout;
  static constexpr OutputRegisters outputs = Program::outputs;

  static constexpr u32 sum_count = walkers_per_burst / walkers_per_warp * layout.per_task();

  /// What a task keeps while it is paused. `saved_words` in cuda_source.cpp gives its size.
  struct Saved {
    double sums[sum_count];
    BurstBookmark bookmark;
    float registers[Program::lasting_registers][walkers_per_burst];
  };

  const LaunchTimer& timer;
  const BurstTask& task;
  Generator generator;
  const u32* tables;
  double* block_sums;  ///< those of each warp in turn
  double* warp_sums;
  u32 burst = 0;
  float registers[Program::registers] = {};

  FLUXWALK_INLINE void take_streams(u32 number) { burst = number; }
  FLUXWALK_INLINE void clear(u32 number) { registers[number] = 0; }

  FLUXWALK_INLINE void start() {
    Program::start(registers, stream_of(generator, task, burst, threadIdx.x), 0, task.mirror,
                   tables);
  }

  FLUXWALK_INLINE void advance(u32 block) {
    Program::advance(registers, stream_of(generator, task, burst, threadIdx.x),
                     Program::draws_in_start + block * Program::draws_in_tick, task.mirror, tables);
  }

  FLUXWALK_INLINE void mark() {
    Program::mark(registers, stream_of(generator, task, burst, threadIdx.x), 0, task.mirror,
                  tables);
  }

  FLUXWALK_INLINE bool is_due() const { return Program::can_pause && timer.is_due(); }

  FLUXWALK_INLINE void pause(BurstBookmark bookmark) {
    auto* saved = reinterpret_cast<Saved*>(timer.pause());
    if (saved == nullptr) return;
    if (threadIdx.x == 0) saved->bookmark = bookmark;
    for (u32 i = threadIdx.x; i < sum_count; i += walkers_per_burst) saved->sums[i] = block_sums[i];
    Program::for_each_lasting(
        registers, [&](u32 i, float value) { saved->registers[i][threadIdx.x] = value; });
  }

  /// Sets the sums and the registers to what they were at the last pause, if there was one.
  FLUXWALK_INLINE BurstBookmark resume() {
    const auto* saved =
        Program::can_pause ? reinterpret_cast<const Saved*>(timer.saved_work()) : nullptr;
    for (u32 i = threadIdx.x; i < sum_count; i += walkers_per_burst)
      block_sums[i] = saved == nullptr ? 0 : saved->sums[i];
    if (saved == nullptr) return {};
    Program::for_each_lasting(
        registers, [&](u32 i, float& value) { value = saved->registers[i][threadIdx.x]; });
    return saved->bookmark;
  }

  template <class Visit>
  FLUXWALK_INLINE void for_each_warp(Visit visit) {
    visit([&](u32 number) { return static_cast<double>(registers[number]); },
          [&](u32 sum, double value) {
            FLUXWALK_UNROLL
            for (u32 apart = walkers_per_warp / 2; apart > 0; apart /= 2)
              value += __shfl_down_sync(~0U, value, apart);
            if (threadIdx.x % walkers_per_warp == 0) warp_sums[sum] += value;
          });
  }
};

/// `state` is the context's cuRAND state. Each task's sums are followed by its highest fault.
template <class Program>
__device__ void run_bursts_on_gpu(const BurstTask* tasks, const float* parameters,
                                  const u32* tables, const u32* state, double* sums,
                                  const LaunchTimer& timer) {
  if (!timer.admit()) return;
  constexpr u32 count = Program::layout.per_task();
  __shared__ double warp_sums[ThreadWalker<Program>::sum_count];
  __shared__ u32 fault;
  if (threadIdx.x == 0) fault = 0;

  const BurstTask task = tasks[blockIdx.x];
  ThreadWalker<Program> walker{
      timer,  task,      PhiloxStateWords::generator_of(state),
      tables, warp_sums, warp_sums + threadIdx.x / walkers_per_warp * count};
  FLUXWALK_UNROLL
  for (u32 i = 0; i < Program::parameters; ++i)
    walker.registers[i] = parameters[task.parameters + i];
  BurstBookmark bookmark = walker.resume();
  __syncthreads();
  if (!walk_bursts(walker, task, bookmark)) return walker.pause(bookmark);
  atomicMax(&fault, static_cast<u32>(walker.registers[Program::outputs.fault]));
  __syncthreads();

  double* own = sums + u64{blockIdx.x} * (count + 1);
  for (u32 i = threadIdx.x; i < count; i += walkers_per_burst)
    own[i] = sum_of_warps(warp_sums + i, count);
  if (threadIdx.x == 0) own[count] = fault;
}

}  // namespace fluxwalk
