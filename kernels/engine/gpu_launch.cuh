#pragma once
// The GPU's launcher. The build instantiates it for each walk.

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>

#include <type_traits>

#include "kernels/engine/batch.hpp"
#include "rng/stream.hpp"
#include "rng/thrust_call.cuh"

namespace fluxwalk {

inline constexpr u32 threads_per_block = 128;

/// That a multiprocessor is sure to hold.
#if __CUDA_ARCH__ >= 800
inline constexpr u32 resident_threads = 1536;
#else
inline constexpr u32 resident_threads = 1024;
#endif

/// A block is a team, and a thread one member.
struct GpuTeam {
  u32 size;
  u32 first;
  i64* partial_sums;  ///< one a warp
  const LaunchTimer& timer;

  __device__ const u32* saved_work() const { return timer.saved_work(); }
  __device__ bool is_due() const { return timer.is_due(); }
  __device__ u32* pause() const { return timer.pause(); }

  template <class Work>
  __device__ void each(u32 /*members*/, Work work) const {
    work(first);
  }

  __device__ static void meet() { __syncthreads(); }

  /// The members meet here too.
  __device__ i64 sum(i64 value) const {
#if __CUDA_ARCH__ >= 800
    // One instruction sums 32 bits across a warp. The values have fewer than 48.
    value = (i64{__reduce_add_sync(~0U, static_cast<int>(value >> 24))} << 24) +
            __reduce_add_sync(~0U, static_cast<int>(value & 0xffffff));
#else
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(~0U, value, offset);
#endif
    if (size == 32) {
      __syncwarp();
      return value;
    }
    if (first % 32 == 0) partial_sums[first / 32] = value;
    meet();
    value = 0;
#pragma unroll 1
    for (u32 warp = 0; warp < size / 32; ++warp) value += partial_sums[warp];
    meet();
    return value;
  }
};

template <class Walk>
inline constexpr u32 largest_block = TeamWalk<Walk> ? 256 : threads_per_block;

/// Asking for enough blocks to share out a multiprocessor's 65536 registers limits each thread's.
template <class Walk>
inline constexpr u32 resident_blocks =
    std::min(65536 / Walk::gpu_registers, resident_threads) / largest_block<Walk>;

template <class Walk>
__global__ void __launch_bounds__(largest_block<Walk>, resident_blocks<Walk>)
    walk_kernel(const __grid_constant__ Share<Walk> share, const curandStatePhilox4_32_10_t* state,
                const __grid_constant__ LaunchTimer timer) {
  if (!timer.admit()) return;
  if constexpr (TeamWalk<Walk>) {
    __shared__ i64 partial_sums[32];
    extern __shared__ u32 memory[];
    Walk::template run<u32>(share, generator_of(*state), blockIdx.x,
                            GpuTeam{blockDim.x, threadIdx.x, partial_sums, timer}, memory);
  } else {
    const u64 lane = u64{blockIdx.x} * blockDim.x + threadIdx.x;
    if (lane < share.total_lanes()) Walk::template run<u32>(share, generator_of(*state), lane);
  }
}

struct BoxOfLane {
  u32 lanes;
  __host__ __device__ u64 operator()(u64 lane) const { return lane / lanes; }
};

template <class Tally>
Tally* sum_lanes(DeviceContext::Resources& device, const Tally* tallies, u64 boxes, u32 lanes) {
  Tally* sums = device.box_tallies.reserve<Tally>(boxes);
  const auto box =
      thrust::make_transform_iterator(thrust::counting_iterator<u64>(0), BoxOfLane{lanes});
  call_thrust(device, [&](const auto& policy) {
    thrust::reduce_by_key(policy, box, box + boxes * lanes, tallies,
                          thrust::make_discard_iterator(), sums);
  });
  return sums;
}

template <class Walk>
void run_on_gpu(DeviceContext& context, const Batch<Walk>& batch, u64 first, u64 count,
                typename Walk::Tally* tallies) {
  DeviceContext::Resources& device = context.resources();
  Share<Walk> share{batch.settings, first, count, batch.lanes, nullptr, nullptr, nullptr};
  if constexpr (!std::is_empty_v<typename Walk::Box>) {
    share.boxes = device.upload(device.boxes, batch.boxes + first, count);
  }
  if (batch.table) share.table = device.mirror(batch.table);
  share.tallies = device.lane_tallies.reserve<typename Walk::Tally>(share.total_lanes());

  TimedGrid grid{(share.total_lanes() + threads_per_block - 1) / threads_per_block,
                 threads_per_block};
  std::size_t shared_bytes = 0;
  if constexpr (TeamWalk<Walk>) {
    grid = {count, Walk::team_size(batch.settings), Walk::saved_words(batch.settings)};
    shared_bytes = Walk::memory_words(batch.settings) * sizeof(u32);
  }
  const auto launch = [&](const LaunchTimer& timer) {
    walk_kernel<<<grid.blocks, grid.threads, shared_bytes, device.stream.get()>>>(
        share, device.state(), timer);
  };
  device.launch_until_finished(grid, launch, [&] {
    const typename Walk::Tally* by_box = share.tallies;
    if constexpr (Walk::summed) {
      if (batch.lanes > 1) by_box = sum_lanes(device, share.tallies, count, batch.lanes);
    }
    device.download(tallies, by_box, count);
  });
}

}  // namespace fluxwalk
