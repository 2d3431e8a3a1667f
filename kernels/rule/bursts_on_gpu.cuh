#pragma once
// The GPU's side of a rule, which NVRTC compiles with the generated `Program`. A block does one
// task, and a thread is one walker.

#include "kernels/rule/burst_walk.hpp"

namespace fluxwalk {

template <class Program>
struct ThreadWalker {
  static constexpr SumLayout layout = Program::layout;
  static constexpr OutputRegisters outputs = Program::outputs;

  const BurstTask& task;
  Generator generator;
  const u32* tables;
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
                                  const u32* tables, const u32* state, double* sums) {
  constexpr u32 count = Program::layout.per_task();
  constexpr u32 warps = walkers_per_burst / walkers_per_warp;
  __shared__ double warp_sums[warps * count];
  __shared__ u32 fault;
  for (u32 i = threadIdx.x; i < warps * count; i += walkers_per_burst) warp_sums[i] = 0;
  if (threadIdx.x == 0) fault = 0;
  __syncthreads();

  const BurstTask task = tasks[blockIdx.x];
  ThreadWalker<Program> walker{task, PhiloxStateWords::generator_of(state), tables,
                               warp_sums + threadIdx.x / walkers_per_warp * count};
  FLUXWALK_UNROLL
  for (u32 i = 0; i < Program::parameters; ++i)
    walker.registers[i] = parameters[task.parameters + i];
  walk_bursts(walker, task);
  atomicMax(&fault, static_cast<u32>(walker.registers[Program::outputs.fault]));
  __syncthreads();

  double* own = sums + u64{blockIdx.x} * (count + 1);
  for (u32 i = threadIdx.x; i < count; i += walkers_per_burst)
    own[i] = sum_of_warps(warp_sums + i, count);
  if (threadIdx.x == 0) own[count] = fault;
}

}  // namespace fluxwalk
