#include "src/backend.hpp"

#include <fmt/format.h>

#include <numeric>

#include "base/error.hpp"
#include "base/machine.hpp"
#include "src/console.hpp"

namespace fluxwalk {
namespace {

[[noreturn]] void refuse_gpu(const std::string& problem) {
  throw InputError("cannot use the GPU: " + problem + "; or run with --backend cpu");
}

}  // namespace

std::vector<int> usable_devices(const BackendOptions& options, std::string& reason) {
  if (options.backend == "cpu") {
    if (!options.devices.empty())
      throw InputError("--devices names GPUs, so it contradicts --backend cpu");
    reason = "as asked";
    return {};
  }
  const CudaStatus status = query_cuda();
  if (!status.problem.empty()) {
    if (options.insists_on_gpu()) refuse_gpu(status.problem);
    reason = status.problem;
    return {};
  }
  for (const int device : options.devices) {
    if (device >= std::ssize(status.gpus)) {
      refuse_gpu(fmt::format("--devices names GPU {}, and the last visible one is {}", device,
                             status.gpus.size() - 1));
    }
  }
  reason = options.insists_on_gpu() ? "as asked" : "a GPU is usable";
  std::vector<int> all(status.gpus.size());
  std::iota(all.begin(), all.end(), 0);
  return options.devices.empty() ? all : options.devices;
}

std::unique_ptr<Engine> start_engine(const BackendOptions& options) {
  std::string reason;
  EngineOptions chosen{usable_devices(options, reason), options.thread_count()};
  if (options.devices.empty() && !chosen.devices.empty()) chosen.devices = {0};
  std::unique_ptr<Engine> engine;
  try {
    engine = std::make_unique<Engine>(chosen);
  } catch (const RunError& error) {
    if (options.insists_on_gpu()) refuse_gpu(error.what());
    warn(fmt::format("using the CPU, because {}", error.what()));
    reason = "the GPU is not usable";
    chosen.devices.clear();
    engine = std::make_unique<Engine>(chosen);
  }
  note(fmt::format("backend {}: {} ({})", engine->backend(), engine->description(), reason));
  return engine;
}

}  // namespace fluxwalk
