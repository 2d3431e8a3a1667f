#include "kernels/baseline/baselines.hpp"

#include <random>

namespace fluxwalk {

template <class Baseline>
double run_baseline(Engine& engine, const Baseline& baseline, u32 steps,
                    const std::vector<std::uint8_t>& shared) {
#ifdef FLUXWALK_CUDA
  if (engine.on_gpu()) return run_baseline_on_gpu(*engine.devices()[0], baseline, steps, shared);
#endif
  std::vector<u32> results(16 * engine.pool().size());
  engine.pool().run(results.size(), [&](std::size_t walker, std::size_t /*thread*/) {
    std::mt19937 generator(walker);
    const auto uniform = [&] {
      return static_cast<float>(static_cast<int>(generator() >> 8)) * 0x1p-24F;
    };
    std::array<std::uint8_t, Baseline::bytes_per_thread> own{};
    results[walker] = baseline(uniform, steps, shared.data(), own.data());
  });
  return static_cast<double>(results.size()) * steps;
}

template double run_baseline(Engine&, const FreeBaseline&, u32, const std::vector<std::uint8_t>&);
template double run_baseline(Engine&, const PorousBaseline&, u32, const std::vector<std::uint8_t>&);
template double run_baseline(Engine&, const LatticeGasBaseline&, u32,
                             const std::vector<std::uint8_t>&);

}  // namespace fluxwalk
