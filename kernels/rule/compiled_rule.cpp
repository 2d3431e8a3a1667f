#include "kernels/rule/compiled_rule.hpp"

#include <fmt/format.h>

#include "base/machine.hpp"
#include "kernels/rule/cuda_source.hpp"

namespace fluxwalk {

bool CompiledRule::prepare_gpus(Engine& engine) const {
  if (!engine.on_gpu() || engine.lacks_runtime_compiler) return false;
  const KernelSource source = cuda_source(program.view());
  std::map<int, std::string> by_architecture;
  const Stopwatch stopwatch;
  try {
    for (const auto& device : engine.devices()) {
      if (device->has_kernel(source)) continue;
      std::string& code = by_architecture[device->architecture()];
      if (code.empty()) code = compile_kernel(source, device->architecture());
      device->load_kernel(source, code);
    }
  } catch (const NoCompiler& error) {
    engine.lacks_runtime_compiler = true;
    engine.listener.warning(
        fmt::format("the rule runs on the CPU, with the same results, because {}", error.what()));
    return false;
  }
  if (!by_architecture.empty())
    engine.listener.note(
        fmt::format("compiled the rule for the GPU in {:.2f} s", stopwatch.seconds()));
  return true;
}

std::vector<double> CompiledRule::run(Engine& engine, std::span<const BurstTask> tasks,
                                      std::span<const float> parameters) const {
  const RuleProgramView view = program.view();
  const std::size_t stride = view.layout.per_task() + 1;
  std::vector<double> sums(tasks.size() * stride);
  if (prepare_gpus(engine)) {
    const KernelSource source = cuda_source(view);
    const std::size_t words = saved_words(view);
    engine.share_among_gpus(
        tasks.size(), [&](DeviceContext& device, std::size_t first, std::size_t count) {
          device.run_kernel(source, {.grid = {count, walkers_per_burst, words},
                                     .boxes = std::as_bytes(tasks.subspan(first, count)),
                                     .parameters = std::as_bytes(parameters),
                                     .table = program.table_words,
                                     .results = std::as_writable_bytes(
                                         std::span(sums).subspan(first * stride, count * stride))});
        });
  } else {
    const Generator generator = engine.ledger().generator;
    with_width(engine.width(), [&]<int Width>() {
      engine.pool().run(tasks.size(), [&](std::size_t task, std::size_t /*thread*/) {
        std::vector<BurstRegister> registers(view.registers);
        std::vector<double> warp_sums(walkers_per_burst / walkers_per_warp * stride);
        run_bursts_on_cpu<Width>(view, tasks[task], parameters.data(), generator,
                                 {registers.data(), warp_sums.data(), engine.stop()},
                                 &sums[task * stride]);
      });
    });
  }
  u64 blocks = 0;
  for (const BurstTask& task : tasks) {
    for (u32 burst = 0; burst < task.bursts; ++burst)
      blocks += task.blocks_at(burst, checkpoints - 1);
  }
  engine.count_steps(blocks * ticks_per_block * walkers_per_burst);
  return sums;
}

}  // namespace fluxwalk
