#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "base/stop_token.hpp"
#include "rng/generator.hpp"
#include "rng/runtime_compiler.hpp"

namespace fluxwalk {

/// How long work on a GPU may go on before the host hears of it; see launch_timer.hpp.
struct LaunchLimits {
  /// A launch may last twice this. That is within the 2 s which a display allows on some systems,
  /// and long enough that the GPU is seldom partly idle at its end.
  double seconds = 0.4;
  StopToken stop{};  ///< is checked between launches
};

struct TimedGrid {
  std::size_t blocks;
  u32 threads;
  std::size_t saved_words = 0;  ///< what a block needs to pause; 0 if it never does
};

/// A launch of a kernel that was compiled at run time. Its arguments are the device's copies of
/// `boxes`, `parameters` and `table`, the cuRAND state, the room for `results`, and a
/// `LaunchTimer`.
struct KernelLaunch {
  TimedGrid grid;
  std::span<const std::byte> boxes;
  std::span<const std::byte> parameters;
  std::shared_ptr<const std::vector<u32>> table;
  std::span<std::byte> results;
};

/// Owns one GPU's stream, buffers and cuRAND Philox state. Kernels reach them through
/// `resources()`, which device_resources.cuh defines.
class DeviceContext {
 public:
  struct Resources;

  /// Throws a `GpuError` that names the cause if the GPU cannot run this build.
  explicit DeviceContext(int device, const LaunchLimits& limits = {});
  DeviceContext(const DeviceContext&) = delete;
  DeviceContext& operator=(const DeviceContext&) = delete;
  ~DeviceContext();

  /// Another context on the same GPU, whose work can overlap with this one's.
  [[nodiscard]] std::unique_ptr<DeviceContext> sibling() const;

  void seed(Generator generator);

  /// Moves the state on to the next round.
  void advance();

  /// Reads the state back from the device.
  [[nodiscard]] Generator generator() const;

  /// The bytes that this context's buffers hold.
  [[nodiscard]] std::size_t held_bytes() const;

  /// The bytes that the driver reports free on the device.
  [[nodiscard]] std::size_t free_bytes() const;

  /// Device memory that is freed with its last owner, which must not outlive this context.
  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes) const;

  /// Queues a copy behind the stream's work. Either end may be on the host. A source on the host
  /// may be reused at once, and a destination on the host is ready after `wait`.
  void copy(void* destination, const void* source, std::size_t bytes) const;

  void fill_with_zeros(void* destination, std::size_t bytes) const;

  /// Replaces each of the values, which are on the device, by the sum of those before it.
  void exclusive_scan(u32* values, std::size_t count) const;

  /// Such as 90.
  [[nodiscard]] int architecture() const;

  /// A kernel that has been loaded stays for the life of this context.
  [[nodiscard]] bool has_kernel(const KernelSource& source) const;
  void load_kernel(const KernelSource& source, const std::string& code);

  /// Waits for the results.
  void run_kernel(const KernelSource& source, const KernelLaunch& launch);

  /// How often walks have been launched, counting each repeat for work that was left over.
  [[nodiscard]] u64 timed_launches() const;

  /// Returns when all queued work is done.
  void wait() const;

  /// Makes the device current for the calling thread.
  [[nodiscard]] Resources& resources() const;

 private:
  std::unique_ptr<Resources> resources_;
};

}  // namespace fluxwalk
