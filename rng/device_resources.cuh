#pragma once

#include <cuda_runtime.h>

#include <functional>
#include <map>
#include <memory>

#include "rng/device_context.hpp"
#include "rng/launch_timer.hpp"

struct curandStatePhilox4_32_10;

namespace fluxwalk {

/// Throws a `GpuError` with the cause and the remedy unless `code` is success.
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

struct DeviceContext::Resources {
  struct DestroyStream {
    void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
  };

  struct FreeHost {
    void operator()(void* memory) const { cudaFreeHost(memory); }
  };

  [[nodiscard]] curandStatePhilox4_32_10* state();

  [[nodiscard]] std::size_t attribute(cudaDeviceAttr name) const {
    int value = 0;
    check_cuda(cudaDeviceGetAttribute(&value, name, device));
    return static_cast<std::size_t>(value);
  }

  /// Memory of the host that kernels write directly, which spares small results a copy. One more
  /// word follows it, for `launch_until_finished`.
  static constexpr std::size_t mailbox_bytes = 4096;
  [[nodiscard]] void* mailbox() const { return mailbox_memory.get(); }

  template <class T>
  T* upload(DeviceBuffer& buffer, const T* values, std::size_t count) {
    T* copy = buffer.reserve<T>(count);
    check_cuda(
        cudaMemcpyAsync(copy, values, count * sizeof(T), cudaMemcpyHostToDevice, stream.get()));
    return copy;
  }

  /// The device's copy of a table, which is sent only if it is not the last one.
  const u32* mirror(const std::shared_ptr<const std::vector<u32>>& words) {
    if (table_source.lock() != words) {
      table_source.reset();
      upload(table, words->data(), words->size());
      table_source = words;
    }
    return table.reserve<u32>(words->size());
  }

  /// Waits for the stream's work. `values` may be on the host or on any device.
  template <class T>
  void download(T* values, const T* source, std::size_t count) {
    check_cuda(cudaMemcpyAsync(values, source, count * sizeof(T), cudaMemcpyDefault, stream.get()));
    check_cuda(cudaStreamSynchronize(stream.get()));
  }

  /// Has `launch` queue a kernel of this grid, as often as its timer needs. `collect` fetches the
  /// results and waits for the stream. It may also be called once while they are incomplete.
  void launch_until_finished(const TimedGrid& grid,
                             const std::function<void(const LaunchTimer&)>& launch,
                             const std::function<void()>& collect);

  int device = 0;
  LaunchLimits limits;
  u64 timed_launches = 0;
  std::unique_ptr<CUstream_st, DestroyStream> stream;
  std::unique_ptr<void, FreeHost> mailbox_memory;
  DeviceBuffer state_buffer;
  DeviceBuffer boxes;
  DeviceBuffer parameters;
  DeviceBuffer table;
  std::weak_ptr<const void> table_source;  ///< the host data that `table` mirrors
  DeviceBuffer lane_tallies;
  DeviceBuffer box_tallies;
  DeviceBuffer scratch;
  DeviceBuffer launch_records;  ///< two, which launches use in turn
  DeviceBuffer block_statuses;
  DeviceBuffer paused_work;
  DeviceBuffer reduction_partials;  ///< a total for each block of a reduction
  DeviceBuffer
      reduction_counters;  ///< how many of those blocks have finished; zero between launches
  std::map<std::string, std::shared_ptr<void>> kernels;  ///< those compiled at run time, by source
};

}  // namespace fluxwalk
