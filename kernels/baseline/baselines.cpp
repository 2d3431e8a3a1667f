#include "kernels/baseline/baselines.hpp"

namespace fluxwalk {

template <class Baseline>
double run_baseline(Engine& engine, const Baseline& baseline, u32 steps,
                    const std::vector<std::uint8_t>& shared) {
#ifdef FLUXWALK_CUDA
  if (engine.on_gpu()) return run_baseline_on_gpu(*engine.devices()[0], baseline, steps, shared);
#endif
  std::vector<u32> results(16 * engine.pool().size());
  with_width(engine.width(), [&]<int Width>() {
    engine.pool().run(results.size(), [&](std::size_t walker, std::size_t /*thread*/) {
      results[walker] =
          run_baseline_on_cpu<Baseline, Width>(baseline, steps, shared.data(), walker);
    });
  });
  return static_cast<double>(results.size()) * steps;
}

template double run_baseline(Engine&, const FreeBaseline&, u32, const std::vector<std::uint8_t>&);
template double run_baseline(Engine&, const PorousBaseline&, u32, const std::vector<std::uint8_t>&);
template double run_baseline(Engine&, const FlightBaseline&, u32, const std::vector<std::uint8_t>&);
template double run_baseline(Engine&, const LatticeGasBaseline&, u32,
                             const std::vector<std::uint8_t>&);
template double run_baseline(Engine&, const VortexBaseline&, u32, const std::vector<std::uint8_t>&);

}  // namespace fluxwalk
