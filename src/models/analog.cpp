#include "src/models/analog.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "macro/closure/analog_closure.hpp"
#include "src/input/case.hpp"
#include "src/input/walker_keys.hpp"

namespace fluxwalk {
namespace {

constexpr double default_box_in_steps = 32;
constexpr double most_steps_in_a_box = 1e10;

class AnalogWalkers : public Model {
 public:
  explicit AnalogWalkers(const AnalogRule& rule) : rule_(rule) {}

  /// Both stages of a step run their own boxes.
  [[nodiscard]] Cost cost(const Sampling& sampling) const override {
    return {.steps_per_estimate = 2.0 * rule_.count * rule_.ticks * sampling.replicas,
            .diffusivity_is_known = true};
  }

  [[nodiscard]] bool prefers_concurrent_coupling() const override { return true; }
  [[nodiscard]] bool prefers_explicit_steps() const override { return true; }
  [[nodiscard]] std::string obstacle_to_regions() const override {
    return "the analog estimator cannot go with regions; use the colour estimator";
  }

  void check_run(const Section& root, const Section& home, const Case& setup,
                 bool has_grid) const override {
    const Problem& problem = setup.problem;
    if (setup.tabulated) {
      root.child("sampling")
          .complain("coupling",
                    "the analog estimator measures each face as it is, so it cannot be tabulated; "
                    "set it to \"concurrent\"");
    }
    if (problem.schedule.steady) {
      root.child("time").complain(
          "steady", "the analog estimator needs explicit steps in time; use the colour estimator");
    } else if (!problem.schedule.explicit_steps) {
      root.child("time").complain("scheme", "the analog estimator needs scheme = \"explicit\"");
    }
    for (std::size_t axis = 0; has_grid && axis < problem.grid.dimensions; ++axis) {
      if (const double longest = problem.grid.narrowest_width(axis) / 2; rule_.step > longest) {
        home.child("walkers").complain(
            "step",
            fmt::format("an analog box must fit into a cell, so the step may be at most {:g}",
                        longest));
      }
    }
  }

  void check_states(const Species& species, const Mesh& mesh,
                    const std::vector<FaceState>& states) const override {
    mesh.for_each_face(
        [&](const Face& face) { analog_box(mesh, species, rule_, face, states[face.number]); });
  }

  [[nodiscard]] std::string obstacle_to_flux(const FluxQuestion& question) const override {
    for (const AnalogState& state : states_of(question)) {
      if (std::string obstacle = analog_obstacle(rule_, state); !obstacle.empty()) return obstacle;
    }
    return "";
  }

  [[nodiscard]] std::vector<Row> measure_flux(Engine& engine,
                                              const FluxQuestion& question) const override {
    const std::vector<AnalogState> states = states_of(question);
    std::vector<Row> rows;
    for (const Estimate& flux : estimate_analog(engine, rule_, question.sampling, states)) {
      const AnalogState& state = states[rows.size()];
      const double gradient =
          state.concentration > 0 && state.gradient != 0 ? state.gradient : std::nan("");
      rows.push_back(question.row(
          rows.size(),
          {flux_share_at(question.place) * flux.value, flux_share_at(question.place) * flux.error},
          {(state.velocity * state.concentration - flux.value) / gradient,
           flux.error / std::abs(gradient), flux.converged}));
    }
    return rows;
  }

  [[nodiscard]] std::unique_ptr<Closure> own_closure(const Problem& problem, const Species& species,
                                                     Engine& engine, const Executor& executor,
                                                     const Mesh& mesh) const override {
    return std::make_unique<AnalogClosure>(engine, executor, mesh, problem, species, rule_,
                                           material_on_grid());
  }

 private:
  [[nodiscard]] std::vector<AnalogState> states_of(const FluxQuestion& question) const {
    std::vector<AnalogState> states;
    for (std::size_t i = 0; i < question.concentrations.size(); ++i) {
      states.push_back({question.concentrations[i], question.gradient,
                        question.base_diffusivities[i],
                        material.velocity.at({question.place})[question.axis]});
    }
    return states;
  }

  AnalogRule rule_;
};

}  // namespace

std::shared_ptr<Model> read_analog(const Section& section, double step) {
  section.require("step", "step = 1e-4, which the analog estimator needs");
  AnalogRule rule{step, whole(section.number("count"), 1), whole(section.number("ticks"), 10),
                  default_box_in_steps * step};
  if (static_cast<double>(rule.count) * rule.ticks > most_steps_in_a_box) {
    section.complain("ticks", "count times ticks may be at most 1e10; lower one of them");
  }
  if (section.has("box") && lower_case(section.find("box")->text) == "particles") {
    section.record("box", "\"particles\"");
    rule.box = 0;
  } else if (section.has("box")) {
    rule.box = section.number("box");
    if (rule.box < step) section.complain("box", "is shorter than a step; lengthen it");
  }
  return std::make_shared<AnalogWalkers>(rule);
}

KnownAnswer test_analog(Engine& engine, const Sampling& sampling) {
  const std::array states{AnalogState{.concentration = 1, .gradient = -1, .diffusivity = 1}};
  return {"analog", estimate_analog(engine, {.step = 0.03, .box = 0.96}, sampling, states)[0], 1};
}

}  // namespace fluxwalk
