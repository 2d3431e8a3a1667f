#include "kernels/engine/engine.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "rng/cuda_status.hpp"

namespace fluxwalk {

std::vector<int> usable_widths() {
  std::vector<int> widths;
#ifdef FLUXWALK_HAS_WIDTH_4
  widths.push_back(4);
#endif
#ifdef FLUXWALK_HAS_WIDTH_8
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) widths.push_back(8);
#endif
#ifdef FLUXWALK_HAS_WIDTH_16
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    widths.push_back(16);
  }
#endif
  return widths;
}

int native_width() {
  const std::vector<int> widths = usable_widths();
  if (widths.empty()) {
    throw RunError(
        "this build is for a processor with wider vectors than this one has; build again here, or "
        "with -DFLUXWALK_NATIVE=OFF for any machine");
  }
  return widths.back();
}

std::size_t share_start(std::size_t count, std::size_t share, std::size_t shares) {
  return count * share / shares;
}

Engine::Engine(const EngineOptions& options)
    : stop_(options.stop),
      pool_(options.threads, stop_),
      device_threads_(options.devices.size(), stop_),
      width_(options.width),
      launch_seconds_(options.launch_seconds) {
  if (options.devices.empty()) {
    const char* vectors = width_ == 16 ? "AVX-512" : width_ == 8 ? "AVX2" : "128-bit vectors";
    description_ =
        fmt::format("CPU, {} thread{}, {}", pool_.size(), pool_.size() > 1 ? "s" : "", vectors);
    return;
  }
  const CudaStatus status = query_cuda();
  for (const int device : options.devices) {
    devices_.push_back(
        std::make_unique<DeviceContext>(device, LaunchLimits{options.launch_seconds, stop_}));
    description_ +=
        (description_.empty() ? "" : ", ") + status.gpus.at(static_cast<std::size_t>(device)).name;
  }
}

void Engine::start(const Ledger& ledger) {
  generator_ = ledger.generator;
  steps_ = ledger.steps;
  unconverged_ = ledger.unconverged;
  measured_fraction = 0;
  seconds_left = 0;
  for (const auto& device : devices_) device->seed(generator_);
}

void Engine::share_among_gpus(
    std::size_t count, const std::function<void(DeviceContext&, std::size_t, std::size_t)>& work) {
  device_threads_.run(devices_.size(), [&](std::size_t share, std::size_t /*thread*/) {
    const std::size_t first = share_start(count, share, devices_.size());
    const std::size_t end = share_start(count, share + 1, devices_.size());
    if (end > first) work(*devices_[share], first, end - first);
  });
}

void Engine::advance() {
  if (++generator_.round >= most_rounds) {
    throw RunError("the run has used all 2^30 rounds of its random streams; take longer steps");
  }
  for (const auto& device : devices_) device->advance();
}

void Engine::count_steps(u64 steps) { steps_ += std::min(steps, ~u64{0} - steps_); }

}  // namespace fluxwalk
