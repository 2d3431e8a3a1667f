#include "kernels/baseline/rule_benchmark.hpp"

#include "kernels/baseline/baselines.hpp"
#include "kernels/baseline/timing.hpp"
#include "kernels/rule/ensemble.hpp"

namespace fluxwalk {

void run_bursts_for_timing(Engine& engine, const CompiledRule& rule,
                           const std::vector<double>& terms, std::size_t groups, u64 bursts,
                           u32 ticks) {
  Ensemble ensemble(rule, {{{{terms}}}, ticks, 0, 0, static_cast<u32>(groups), {}});
  ensemble.want(static_cast<double>(bursts));
  fill_ensembles(engine, rule, std::array{&ensemble}, [](double /*steps*/) {});
}

std::vector<Benchmark> benchmark_rule(Engine& engine, double seconds) {
  constexpr u32 ticks_in_burst = 1024;  // as `flux` chooses for this rule
  constexpr VortexBaseline baseline{20e-3F, 0.0447214F};
  const Stopwatch compiling;
  const CompiledRule rule(
      parse_rule({.rule = "dx = 20*tick*sin(2*pi*px)*cos(2*pi*py) + sqrt(2*tick)*normal()\n"
                          "dy = -20*tick*cos(2*pi*px)*sin(2*pi*py) + sqrt(2*tick)*normal()",
                  .tick = 1e-3,
                  .period = {1, 1}},
                 {}, {}));
  rule.prepare_gpus(engine);
  const double compile_seconds = compiling.seconds();
  const std::vector<double> terms = rule.inputs.terms_at({});
  const double rate = counted_rate(engine, seconds, 1, [&](double size) {
    run_bursts_for_timing(engine, rule, terms, 64, static_cast<u64>(size), ticks_in_burst);
  });
  return {{.name = "rule",
           .rate = rate,
           .baseline_rate = baseline_rate(engine, seconds, baseline),
           .compile_seconds = compile_seconds}};
}

}  // namespace fluxwalk
