#include "src/models/rule.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

#include "base/machine.hpp"
#include "kernels/baseline/rule_benchmark.hpp"
#include "src/input/walker_keys.hpp"

namespace fluxwalk {
namespace {

// clang-format off
constexpr std::array rule_keys{
  Key{"walkers.rule", "text", "", limits::any, "[Assignments](rules.md), a line each, which give the move `dx`, `dy`, `dz` of one tick."},
  tick_key,
  Key{"walkers.start", "text", "", limits::any, "Assignments that name the walker's own variables, and give their first values."},
  Key{"walkers.period", "numbers", "", {1e-30, 1e30}, "The lengths of a repeating cell, in which the walker's place is `px`, `py`, `pz`."},
  Key{"walkers.balanced", "flag", "false", limits::any, "Declares that there is no mean drift where nothing varies. That is then tested, and not measured."},
  Key{"walkers.longest_burst", "count", "1048576", {shortest_burst, longest_possible_burst}, "In ticks. Walkers that do not diffuse by then have no macroscopic law."},
};
// clang-format on

class RuleWalkers : public Model {
 public:
  explicit RuleWalkers(RuleSetup setup) : setup_(std::move(setup)) {}

  /// This is for the shortest bursts, since only the walkers can tell how long they must be.
  [[nodiscard]] Cost cost(const Sampling& sampling) const override {
    constexpr double walkers_at_unit_tolerance = 6;
    constexpr double twins_per_control = 8;
    constexpr double nodes_per_control = 5;
    if (!setup_.compiled) return {0};
    const auto controls = static_cast<double>(setup_.compiled->inputs.controls().size());
    return {walkers_at_unit_tolerance / (sampling.tolerance * sampling.tolerance) * shortest_burst *
                (1 + twins_per_control * controls),
            std::pow(nodes_per_control, controls)};
  }

  [[nodiscard]] double steps_per_second(std::size_t threads) const override {
    Engine engine({{}, threads});
    const Stopwatch stopwatch;
    run_bursts_for_timing(engine, *setup_.compiled,
                          std::vector(setup_.compiled->inputs.terms().size(), 1.0), 64 * threads,
                          1);
    return static_cast<double>(engine.steps()) / stopwatch.seconds();
  }

  [[nodiscard]] bool prefers_concurrent_coupling() const override {
    return material.local && std::ranges::any_of(material.local->controls, &Field::uses_position);
  }
  [[nodiscard]] bool shares_sampler() const override { return false; }

  [[nodiscard]] std::vector<Row> measure_flux(Engine& engine,
                                              const FluxQuestion& question) const override {
    return measure_rule_flux(engine, setup_, question);
  }
  [[nodiscard]] std::shared_ptr<LocalSampler> local_sampler() const override {
    return make_rule_sampler(setup_);
  }

 private:
  RuleSetup setup_;
};

std::string count_of(std::size_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// So that the user sees whether the rule was read as it was meant.
std::string describe_rule(const RuleSetup& setup, const std::vector<std::string>& species) {
  std::vector<std::string> names{"x", "y", "z", "t", "c", "porosity"};
  names.insert(names.end(), species.begin(), species.end());
  const Rule& rule = setup.compiled->rule;
  std::vector<std::string> moves;
  for (const std::size_t axis : setup.compiled->program.axes) moves.emplace_back(axis_names[axis]);
  std::string text =
      fmt::format("{} moves along {}, with {} and {} a tick", setup.name(),
                  fmt::join(moves, " and "), count_of(rule.variables.size(), "variable"),
                  count_of(rule.draws.size() - rule.draws_in_start, "draw"));
  std::size_t number = 0;
  for (const SlowInputs::Control& control : setup.compiled->inputs.controls())
    text += fmt::format("; control {} is {}", ++number, to_text(control.value, names));
  return text;
}

std::shared_ptr<const CompiledRule> compile_rule(const Section& section, const RuleText& text) {
  Reading& reading = section.reading();
  // A name whose definition has a mistake has been reported, and must not be so again as unknown.
  Definitions definitions = reading.definitions;
  for (const std::string& name : reading.broken) definitions.constants.emplace(name, no_number);
  const Scope slow =
      reading.vocabulary.scope(may_use::place | may_use::time | may_use::species, definitions);
  try {
    auto compiled = std::make_shared<const CompiledRule>(parse_rule(text, definitions, slow));
    if (compiled->inputs.controls().size() <= most_controls) return compiled;
    section.complain("rule",
                     fmt::format("reads {} quantities that vary independently with place, time and "
                                 "concentrations, and may read at most {}",
                                 compiled->inputs.controls().size(), most_controls));
  } catch (const RuleError& error) {
    section.complain(error.is_in_start ? "start" : "rule", error.what());
  }
  return nullptr;
}

LocalInputs local_inputs_of(const RuleSetup& setup) {
  const SlowInputs& inputs = setup.compiled->inputs;
  LocalInputs local{{}, {}, {}, !setup.options.is_balanced || !inputs.controls().empty()};
  for (const SlowInputs::Control& control : inputs.controls())
    local.controls.push_back({control.value, setup.name()});
  for (const SlowInputs::Term& term : inputs.terms()) {
    if (term.varies) local.terms.push_back({term.of_slow_variables, setup.name()});
  }
  for (const SlowInputs::Shape& shape : inputs.shapes())
    local.shapes.push_back({shape.of_slow_variables, setup.name()});
  return local;
}

std::shared_ptr<Model> read_rule(const Section& section, std::size_t dimensions,
                                 ImageCache& /*images*/) {
  section.forbid({"diffusivity"},
                 "a rule's walkers measure their own diffusivity; remove this key");
  section.require("tick", "tick = 0.01, the time of one pass through the rule");
  section.require("rule", "rule = \"dx = 0.01*coin()\"");
  const RuleText text{section.text("rule"), section.text("start"), section.number("tick"),
                      section.numbers("period"), section.dotted("")};
  RuleSetup setup{nullptr,
                  {section.flag("balanced"),
                   std::bit_floor(whole(section.number("longest_burst"), shortest_burst))}};
  const auto is_text = [&](const char* name) {
    return section.has(name) && section.find(name)->kind == Value::Kind::text;
  };
  if (text.period.size() > axis_names.size()) {
    section.complain("period", "has more than three entries");
  } else if (is_text("rule") && (is_text("start") || !section.has("start")) &&
             section.has("period") != text.period.empty()) {
    setup.compiled = compile_rule(section, text);
  }
  auto model = std::make_shared<RuleWalkers>(setup);
  model->material.diffusivity = Field::constant(1, section.dotted("rule"));
  if (!setup.compiled) return model;

  model->material.local = local_inputs_of(setup);
  Reading& reading = section.reading();
  const Rule& rule = setup.compiled->rule;
  reading.notes.push_back(describe_rule(setup, reading.vocabulary.species));
  std::ranges::copy(rule.warnings, std::back_inserter(reading.warnings));
  for (std::size_t axis = 0; axis < dimensions; ++axis) {
    if (!rule.moves[axis]) reading.warnings.push_back(setup.describe_idle_axis(axis));
  }
  return model;
}

std::shared_ptr<Sampler> make_no_sampler(std::span<const Model* const> /*variants*/) {
  return nullptr;
}

/// A walker that turns round in a quarter of its ticks has the diffusivity 3/2.
std::vector<KnownAnswer> test_rule(Engine& engine, const Sampling& sampling) {
  const CompiledRule rule(parse_rule({"dx = uniform() < 0.25 ? -dx : dx", "dx = coin()"}, {}, {}));
  const RuleQuestion question{
      .controls = {},
      .axes = {true},
      .quantities = {{{{Coefficient::Kind::tensor, 0}}, Quantity::Floor::diffusivity, 0}}};
  const RuleAnswer::Value diffusivity =
      measure_rule(engine, rule, {}, sampling, {&question, 1})[0].values[0];
  return {{"rule", {diffusivity.value, diffusivity.error()}, 1.5}};
}

}  // namespace

std::string RuleSetup::describe_idle_axis(std::size_t axis) const {
  return fmt::format("{0} does not assign d{1}, so nothing moves along {1}", name(),
                     axis_names[axis]);
}

void RuleWarnings::warn_once(Engine& engine, const std::string& text) {
  if (said_.insert(text).second) engine.listener.warning(text);
}

void RuleWarnings::tell(Engine& engine, const RuleSetup& setup,
                        std::span<const RuleAnswer> answers) {
  for (const RuleAnswer& answer : answers) {
    for (const std::string& table : answer.overrun_tables) {
      warn_once(engine,
                fmt::format("{} may read tables.{} past an end, and then gets that end's value",
                            setup.name(), table));
    }
    if (!answer.caveat.empty()) {
      warn_once(engine, answer.caveat);
    } else if (!answer.converged && answer.why_no_law.empty()) {
      engine.count_unconverged(1);
    }
  }
}

extern const ModelKind rule_model{"rule",          rule_keys, read_rule,
                                  make_no_sampler, test_rule, benchmark_rule};

}  // namespace fluxwalk
