#include <fmt/format.h>

#include <iostream>

#include "base/error.hpp"
#include "base/machine.hpp"
#include "src/api/self_test.hpp"
#include "src/cli/commands.hpp"
#include "src/sweep/cluster.hpp"

namespace fluxwalk {
namespace {

Row test_row(const std::string& backend, const std::string& device, const std::string& fault) {
  return {
      {{"backend", backend}, {"device", device}, {"passed", fault.empty()}, {"message", fault}}};
}

std::string test_gpu(int device, const SelfTest& on_cpu, StopToken stop) {
  try {
    Engine engine({.devices = {device}, .stop = stop});
    const SelfTest on_gpu = self_test(engine);
    return on_gpu.fault.empty() && on_gpu.values != on_cpu.values
               ? "its numbers differ from the CPU's"
               : on_gpu.fault;
  } catch (const RunError& error) {
    return error.what();
  }
}

/// Empty for a build without CUDA.
std::string describe_nvrtc(const CudaStatus& status) {
  try {
    return status.runtime_version > 0 ? runtime_compiler_version() : "";
  } catch (const NoCompiler& error) {
    return fmt::format("none, so rules run on the CPU: {}", error.what());
  }
}

}  // namespace

int doctor_command(const Arguments& arguments, Context& context) {
  const CudaStatus status = query_cuda();
  std::string reason;
  const std::vector<int> devices = usable_devices(arguments.backend, reason);
  const auto version = [](int number) {
    return number > 0 ? Cell(format_cuda_version(number)) : Cell();
  };
  const Row build{{{"version", std::string(FLUXWALK_VERSION)},
                   {"compiler", std::string(FLUXWALK_COMPILER)},
                   {"mpi", Cluster::available()},
                   {"cuda_runtime", version(status.runtime_version)},
                   {"cuda_architectures", status.architectures},
                   {"cuda_driver", version(status.driver_version)},
                   {"cuda_problem", status.problem},
                   {"nvrtc", describe_nvrtc(status)}}};
  std::vector<Row> gpus;
  for (const GpuInfo& gpu : status.gpus) {
    gpus.push_back({{{"name", gpu.name},
                     {"architecture", std::int64_t{gpu.architecture}},
                     {"memory", static_cast<std::int64_t>(gpu.memory)}}});
  }
  Engine cpu({.devices = {}, .threads = arguments.backend.thread_count(), .stop = context.stop});
  const SelfTest on_cpu = self_test(cpu);
  std::vector<Row> tests{test_row("cpu", cpu.description(), on_cpu.fault)};
  for (const int device : devices) {
    tests.push_back(
        test_row("cuda", fmt::format("GPU {}", device), test_gpu(device, on_cpu, context.stop)));
  }

  std::vector<std::vector<std::string>> lines;
  for (const auto& cell : build.cells)
    lines.push_back({cell.first, build.text(cell.first).empty() ? "none" : build.text(cell.first)});
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    lines.push_back(
        {fmt::format("GPU {}", i),
         fmt::format("{}, architecture {}, {}", gpus[i].text("name"), gpus[i].text("architecture"),
                     format_bytes(gpus[i].number("memory")))});
  }
  bool passed = true;
  for (const Row& test : tests) {
    passed &= test.text("message").empty();
    lines.push_back(
        {"self-test",
         test.text("device") +
             (test.text("message").empty() ? ": passed" : ": FAILED: " + test.text("message"))});
  }
  std::cout << (arguments.format == Format::json
                    ? to_json(build, {{"gpus", gpus}, {"self_tests", tests}})
                    : align(lines));
  return passed ? 0 : 1;
}

}  // namespace fluxwalk
