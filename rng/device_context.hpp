#pragma once

#include <cstddef>
#include <memory>

#include "rng/generator.hpp"

namespace fluxwalk {

/// Owns one GPU's stream, buffers and cuRAND Philox state. Kernels reach them through
/// `resources()`, which device_resources.cuh defines.
class DeviceContext {
 public:
  struct Resources;

  /// Throws a `RunError` that names the cause if the GPU cannot run this build.
  explicit DeviceContext(int device);
  DeviceContext(const DeviceContext&) = delete;
  DeviceContext& operator=(const DeviceContext&) = delete;
  ~DeviceContext();

  void seed(Generator generator);

  /// Moves the state on to the next round.
  void advance();

  /// Reads the state back from the device.
  [[nodiscard]] Generator generator() const;

  /// The bytes that this context's buffers hold.
  [[nodiscard]] std::size_t held_bytes() const;

  /// The bytes that the driver reports free on the device.
  [[nodiscard]] std::size_t free_bytes() const;

  /// Makes the device current for the calling thread.
  [[nodiscard]] Resources& resources() const;

 private:
  std::unique_ptr<Resources> resources_;
};

}  // namespace fluxwalk
