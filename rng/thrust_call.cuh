#pragma once
// Every call of Thrust goes through here, so that its failures become `GpuError`s too.

#include <thrust/system/cuda/execution_policy.h>
#include <thrust/system_error.h>

#include <new>

#include "rng/device_resources.cuh"

namespace fluxwalk {

/// Thrust reports a failed allocation as `bad_alloc`, and other faults as its own `system_error`.
template <class Call>
void call_thrust(Call call) {
  try {
    call();
  } catch (const thrust::system_error& error) {
    check_cuda(static_cast<cudaError_t>(error.code().value()));
    throw;
  } catch (const std::bad_alloc&) {
    // An allocation also fails after an earlier fault, which is then the real cause.
    check_cuda(cudaDeviceSynchronize());
    check_cuda(cudaErrorMemoryAllocation);
  }
}

/// Lends Thrust's algorithms their temporary storage, one piece at a time.
struct ScratchAllocator {
  using value_type = char;
  char* allocate(std::ptrdiff_t bytes) { return buffer->reserve<char>(bytes); }
  void deallocate(char* /*memory*/, std::size_t /*bytes*/) {}
  DeviceBuffer* buffer;
};

/// Hands `algorithm` the execution policy that queues its work on the device's stream.
template <class Algorithm>
void call_thrust(DeviceContext::Resources& device, Algorithm algorithm) {
  ScratchAllocator scratch{&device.scratch};
  call_thrust([&] { algorithm(thrust::cuda::par_nosync(scratch).on(device.stream.get())); });
}

}  // namespace fluxwalk
