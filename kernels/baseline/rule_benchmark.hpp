#pragma once

#include "kernels/baseline/benchmarks.hpp"
#include "kernels/rule/compiled_rule.hpp"

namespace fluxwalk {

/// Runs so many groups of bursts with these values of the rule's terms, as a measurement would.
void run_bursts_for_timing(Engine& engine, const CompiledRule& rule,
                           const std::vector<double>& terms, std::size_t groups, u64 bursts,
                           u32 ticks = shortest_burst);

/// A tracer in an array of vortices, beside `VortexBaseline`.
std::vector<Benchmark> benchmark_rule(Engine& engine, double seconds);

}  // namespace fluxwalk
