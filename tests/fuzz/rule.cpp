// The input is a rule, and after a NUL byte its start. One that is accepted runs for a burst.

#include "base/text.hpp"
#include "kernels/baseline/rule_benchmark.hpp"
#include "kernels/rule/cuda_source.hpp"
#include "tests/support/rules.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace fluxwalk;
  const std::vector<std::string> parts = split({data, size}, '\0');
  try {
    const CompiledRule rule(rule_from({parts[0], parts.size() > 1 ? parts[1] : "", 0.1, {1, 2}}));
    cuda_source(rule.program.view());
    const std::vector<double> controls = rule.inputs.controls_at(std::array{0.5, 0.25});
    const std::vector<double> terms = rule.inputs.terms_at(controls);
    Engine engine({});
    run_bursts_for_timing(engine, rule, terms, 1, 1);
  } catch (const RuleError&) {
    // A refusal is a right answer.
  } catch (const RunError&) {
    // So is a value that is not finite.
  }
  return 0;
}
