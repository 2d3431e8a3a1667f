#pragma once

#include <cuda_runtime.h>
#include <curand_kernel.h>
#include <thrust/device_ptr.h>

#include <memory>

#include "rng/device_context.hpp"

namespace fluxwalk {

/// Throws a `RunError` with the cause and the remedy unless `code` is success.
void check_cuda(cudaError_t code);

/// Device memory from Thrust that only ever grows, so that a steady run allocates nothing.
class DeviceBuffer {
 public:
  /// Room for `count` values. The contents do not survive growth.
  template <class T>
  T* reserve(std::size_t count) {
    return static_cast<T*>(reserve_bytes(count * sizeof(T)));
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  struct Free {
    void operator()(void* memory) const;
  };

  void* reserve_bytes(std::size_t bytes);

  std::unique_ptr<void, Free> memory_;
  std::size_t bytes_ = 0;
};

/// Lends Thrust's algorithms their temporary storage, one piece at a time.
struct ScratchAllocator {
  using value_type = char;
  char* allocate(std::ptrdiff_t bytes) { return buffer->reserve<char>(bytes); }
  void deallocate(char* /*memory*/, std::size_t /*bytes*/) {}
  DeviceBuffer* buffer;
};

struct DeviceContext::Resources {
  struct DestroyStream {
    void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
  };

  [[nodiscard]] curandStatePhilox4_32_10_t* state() {
    return state_buffer.reserve<curandStatePhilox4_32_10_t>(1);
  }

  template <class T>
  T* upload(DeviceBuffer& buffer, const T* values, std::size_t count) {
    T* copy = buffer.reserve<T>(count);
    check_cuda(
        cudaMemcpyAsync(copy, values, count * sizeof(T), cudaMemcpyHostToDevice, stream.get()));
    return copy;
  }

  /// Waits for the stream's work.
  template <class T>
  void download(T* values, const T* source, std::size_t count) {
    check_cuda(
        cudaMemcpyAsync(values, source, count * sizeof(T), cudaMemcpyDeviceToHost, stream.get()));
    check_cuda(cudaStreamSynchronize(stream.get()));
  }

  int device = 0;
  std::unique_ptr<CUstream_st, DestroyStream> stream;
  DeviceBuffer state_buffer;
  DeviceBuffer boxes;
  DeviceBuffer table;
  std::weak_ptr<const void> table_source;  ///< the host data that `table` mirrors
  DeviceBuffer lane_tallies;
  DeviceBuffer box_tallies;
  DeviceBuffer scratch;
};

}  // namespace fluxwalk
