#pragma once
// Walkers that follow a rule of the user's own. rule.cpp has the keys, rule_flux.cpp what `flux`
// asks of a box, and rule_sampler.cpp what a run does.

#include "kernels/rule/rule_box.hpp"
#include "src/models/model.hpp"

namespace fluxwalk {

struct RuleSetup {
  std::shared_ptr<const CompiledRule> compiled;
  RuleOptions options;

  [[nodiscard]] std::string name() const { return compiled->rule.home + ".rule"; }
  [[nodiscard]] std::string describe_idle_axis(std::size_t axis) const;
};

std::vector<Row> measure_rule_flux(Engine& engine, const RuleSetup& setup,
                                   const FluxQuestion& question);

std::shared_ptr<LocalSampler> make_rule_sampler(const RuleSetup& setup);

/// What the answers have to tell besides their numbers. It remembers what it has said.
class RuleWarnings {
 public:
  /// Also counts the answers that `max_steps` has cut short.
  void tell(Engine& engine, const RuleSetup& setup, std::span<const RuleAnswer> answers);
  void warn_once(Engine& engine, const std::string& text);

 private:
  std::set<std::string> said_;
};

}  // namespace fluxwalk
