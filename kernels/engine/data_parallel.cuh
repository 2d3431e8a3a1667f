#pragma once
// The GPU's launchers of data-parallel kernels. A .cu file lists the kernels that it compiles, with
// FLUXWALK_FOR_EACH_ON_GPU and FLUXWALK_REDUCE_ON_GPU.

#include "kernels/engine/data_parallel.hpp"
#include "rng/device_resources.cuh"

namespace fluxwalk {

/// The members' numbers, four bits each. A row of blocks serves one of them.
struct PackedMembers {
  u64 numbers = 0;

  explicit PackedMembers(Members members) {
    u32 row = 0;
    for (const u32 member : members) numbers |= u64{member} << 4 * row++;
  }
  __device__ u32 of_this_block() const { return numbers >> 4 * blockIdx.y & 15; }
};
static_assert(largest_batch == 16);

inline constexpr u32 items_per_block = 256;

template <class Kernel>
__global__ void __launch_bounds__(items_per_block)
    for_each_kernel(const __grid_constant__ Kernel kernel, PackedMembers members, u32 items) {
  const u32 item = blockIdx.x * items_per_block + threadIdx.x;
  if (item < items) kernel(members.of_this_block(), item);
}

/// The total of `count` items in the fixed tree, for the block's first thread. `add(i, total)` adds
/// item i to its lane.
template <class Total, class Add>
__device__ __forceinline__ Total total_in_block(u32 count, Total* shared, Add add) {
  const u32 lanes = reduction_lanes(count);
  const u32 lane = threadIdx.x;
  Total total;
  for (u32 item = lane; lane < lanes && item < count; item += lanes) add(item, total);
#pragma unroll 1
  for (u32 half = lanes / 2; half > 0; half /= 2) {
    if (lane >= half && lane < 2 * half) shared[lane] = total;
    if (half >= warpSize) {
      __syncthreads();
    } else {
      __syncwarp();
    }
    if (lane < half) total.include(shared[lane + half]);
  }
  return total;
}

/// A block takes a chunk. The block that finishes last goes on to add up the chunks.
template <class Kernel, class Total>
__global__ void __launch_bounds__(most_reduction_lanes)
    reduce_kernel(const __grid_constant__ Kernel kernel, PackedMembers members, u32 items,
                  Total* partials, u32* counters, Total* totals) {
  // Shared variables may not have constructors, so the lanes are raw bytes.
  __shared__ alignas(Total) unsigned char lane_bytes[most_reduction_lanes * sizeof(Total)];
  __shared__ bool is_last;
  Total* lanes = reinterpret_cast<Total*>(lane_bytes);
  const u32 member = members.of_this_block();
  const u32 chunks = gridDim.x;
  const u32 begin = blockIdx.x * reduction_chunk;

  Total total = total_in_block(min(reduction_chunk, items - begin), lanes,
                               [&](u32 item, Total& lane) { kernel(member, begin + item, lane); });
  if (chunks > 1) {
    partials += std::size_t{member} * chunks;
    if (threadIdx.x == 0) {
      partials[blockIdx.x] = total;
      __threadfence();
      is_last = atomicInc(&counters[member], chunks - 1) == chunks - 1;  // It wraps round to zero.
      __threadfence();
    }
    __syncthreads();
    if (!is_last) return;
    total = total_in_block(chunks, lanes,
                           [&](u32 chunk, Total& lane) { lane.include(partials[chunk]); });
  }
  if (threadIdx.x == 0) totals[member] = total;
}

template <class Kernel>
void for_each_on_gpu(const DeviceContext& context, Members members, u32 items,
                     const Kernel& kernel) {
  const dim3 blocks((items + items_per_block - 1) / items_per_block, members.count());
  for_each_kernel<<<blocks, items_per_block, 0, context.resources().stream.get()>>>(
      kernel, PackedMembers(members), items);
  check_cuda(cudaGetLastError());
}

template <class Kernel>
void reduce_on_gpu(const DeviceContext& context, Members members, u32 items, const Kernel& kernel,
                   typename Kernel::Total* totals) {
  using Total = typename Kernel::Total;
  DeviceContext::Resources& device = context.resources();
  if (device.reduction_counters.bytes() == 0) {
    context.fill_with_zeros(device.reduction_counters.reserve<u32>(largest_batch),
                            largest_batch * sizeof(u32));
  }
  static_assert(largest_batch * sizeof(Total) <= DeviceContext::Resources::mailbox_bytes);
  Total* results = static_cast<Total*>(device.mailbox());
  const u32 chunks = items > 0 ? (items - 1) / reduction_chunk + 1 : 1;
  reduce_kernel<<<dim3(chunks, members.count()), most_reduction_lanes, 0, device.stream.get()>>>(
      kernel, PackedMembers(members), items,
      device.reduction_partials.reserve<Total>(std::size_t{chunks} * members.extent()),
      device.reduction_counters.reserve<u32>(largest_batch), results);
  check_cuda(cudaGetLastError());
  check_cuda(cudaStreamSynchronize(device.stream.get()));
  for (const u32 member : members) totals[member] = results[member];
}

}  // namespace fluxwalk

#define FLUXWALK_FOR_EACH_ON_GPU(...) \
  template void for_each_on_gpu(const DeviceContext&, Members, u32, const __VA_ARGS__&)
#define FLUXWALK_REDUCE_ON_GPU(...)                                                   \
  template void reduce_on_gpu(const DeviceContext&, Members, u32, const __VA_ARGS__&, \
                              __VA_ARGS__::Total*)
