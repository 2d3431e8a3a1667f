// The flux of a rule at one point. With the law of rule_box.hpp, along the axis a,
//
//   velocity      = A0_a + sum over b and k of R_abk du_k/dx_b,
//   diffusivity_b = B_ab - c sum over k of R_abk du_k/dc.
//
// Walkers that lag behind what they read also drift by Q_ak du_k/dt, which the velocity includes.

#include <fmt/format.h>

#include "macro/closure/local_validity.hpp"
#include "src/models/rule.hpp"

namespace fluxwalk {
namespace {

/// The quantities of a question, in order.
enum FluxQuantity : std::size_t {
  velocity,
  first_diffusivity,
  whole_flux = first_diffusivity + 3,
  induced_velocity,
  change_of_diffusivity,  ///< per length
  change_of_drift_with_c,
  lag_in_place,        ///< Q du/dx
  lag_in_c,            ///< Q c du/dc
  lag_of_diffusivity,  ///< what du/dt adds to B
  flux_quantities
};

std::array<double, variable::first_series> variables_at(const FluxQuestion& asked,
                                                        double concentration, double time) {
  return {asked.place[0], asked.place[1], asked.place[2], time, concentration};
}

RuleQuestion question_at(const RuleSetup& setup, const FluxQuestion& asked, double concentration) {
  using Kind = Coefficient::Kind;
  using Floor = Quantity::Floor;
  const CompiledRule& rule = *setup.compiled;
  const std::size_t axis = asked.axis;
  const auto variables = variables_at(asked, concentration, 0);
  RuleQuestion question{rule.inputs.controls_at(variables)};
  question.axes[axis] = true;
  std::vector<Quantity>& all = question.quantities;
  all.push_back({{{Kind::drift, axis}}, Floor::velocity, axis});
  for (std::size_t other = 0; other < 3; ++other)
    all.push_back({{{Kind::tensor, axis, other}}, Floor::diffusivity, axis, other});
  all.resize(flux_quantities, {{}, Floor::none, axis});
  all[induced_velocity].floor = Floor::induced;

  // The gradient of c is taken as c over a length that is left open.
  const auto add_gradient = [&](std::size_t along, u32 by, bool is_in_time = false) {
    if (!rule.rule.moves[axis]) return false;
    const bool is_in_place = by != variable::concentration;
    ControlGradient gradient{along,
                             {},
                             by == (is_in_time ? variable::time : variable::x + along) ? 1.0 : 0.0,
                             is_in_time};
    for (const SlowInputs::Control& control : rule.inputs.controls()) {
      const double slope = derivative(control.value, by)(variables);
      gradient.changes.push_back(is_in_place         ? slope
                                 : concentration > 0 ? concentration * slope
                                                     : 0);
      if (!std::isfinite(gradient.changes.back()))
        throw RunError(rule.rule.line_of(control.node).description +
                       ", has an infinite gradient there");
    }
    if (std::ranges::count(gradient.changes, 0) == std::ssize(gradient.changes)) return false;
    question.gradients.push_back(gradient);
    return true;
  };
  for (const std::size_t along : rule.program.axes) {
    if (add_gradient(along, variable::x + static_cast<u32>(along))) {
      for (const std::size_t quantity : {velocity, induced_velocity})
        all[quantity].parts.push_back({Kind::response, axis, question.gradients.size() - 1});
      if (along == axis)
        all[change_of_diffusivity].parts = {
            {Kind::tensor_change, axis, question.gradients.size() - 1}};
    }
    if (add_gradient(along, variable::concentration)) {
      all[first_diffusivity + along].parts.push_back(
          {Kind::response, axis, question.gradients.size() - 1, -1});
      if (along == axis)
        all[change_of_drift_with_c].parts = {
            {Kind::drift_change, axis, question.gradients.size() - 1}};
    }
  }
  const auto add_lag = [&](u32 by, std::initializer_list<std::size_t> quantities) {
    if (!rule.dependence.may_lag() || !add_gradient(axis, by, true)) return false;
    for (const std::size_t quantity : quantities)
      all[quantity].parts.push_back({Kind::response, axis, question.gradients.size() - 1});
    return true;
  };
  if (add_lag(variable::time, {velocity, induced_velocity})) {
    for (const std::size_t quantity : {first_diffusivity + axis, std::size_t{lag_of_diffusivity}})
      all[quantity].parts.push_back({Kind::tensor_lag, axis, question.gradients.size() - 1});
  }
  if (!setup.options.is_balanced) {
    add_lag(variable::x + static_cast<u32>(axis), {lag_in_place});
    add_lag(variable::concentration, {lag_in_c});
  }
  const auto add_to_flux = [&](std::size_t quantity, double factor) {
    for (Coefficient part : all[quantity].parts) {
      part.weight *= factor;
      all[whole_flux].parts.push_back(part);
    }
  };
  add_to_flux(velocity, concentration);
  add_to_flux(first_diffusivity + axis, -asked.gradient);
  return question;
}

constexpr const char* too_quick =
    "what it reads changes with t within a walker's memory. For a quick drive, give the walker a "
    "clock of its own";

/// Whether something that the rule reads rises and falls in time, within some of its walkers'
/// memories.
bool oscillates(const CompiledRule& rule, const FluxQuestion& asked, double concentration,
                double memory_time) {
  constexpr int samples = 997;
  constexpr double memories = 30;
  return std::ranges::any_of(rule.inputs.shapes(), [&](const SlowInputs::Shape& shape) {
    const Formula slope = derivative(shape.of_slow_variables, variable::time);
    int turns = 0;
    double last = 0;
    for (int n = 0; n < samples; ++n) {
      const double now =
          slope(variables_at(asked, concentration, memories * memory_time * n / samples));
      if (now * last < 0) ++turns;
      if (now != 0) last = now;
    }
    return turns > 1;
  });
}

/// Why the gradients at the point are too steep for the law; empty if they are not.
std::string obstacle_of_gradients(const RuleQuestion& question, const RuleAnswer& answer,
                                  std::size_t axis) {
  for (std::size_t i = 0; i < question.gradients.size(); ++i) {
    const ControlGradient& gradient = question.gradients[i];
    if (gradient.length == 0 || gradient.length * answer.steepest[i] >= 1) continue;
    return gradient.is_in_time ? too_quick : too_steep_for_law;
  }
  const RuleAnswer::Value& collective = answer.values[first_diffusivity + axis];
  if (collective.value < 0 && collective.size_beyond_noise() > collective.bias)
    return clusters_without_law;
  const double knudsen = knudsen_number(
      answer.memories[axis].length, answer.values[induced_velocity].size_beyond_noise(),
      answer.values[change_of_diffusivity].size_beyond_noise(),
      answer.spreads[axis] * answer.spreads[axis] / (2 * answer.burst));
  return knudsen > largest_knudsen_number ? describe_knudsen_number(knudsen) : "";
}

Row row_of(const FluxQuestion& asked, std::size_t number, const RuleQuestion& question,
           RuleAnswer answer) {
  const std::size_t axis = asked.axis;
  // A walker that drifts sees a gradient as a change in time, and where the drift follows c, c
  // itself changes in time. The law leaves both out, and these bound what they add.
  const double speed = std::abs(answer.values[velocity].value);
  const double change = std::abs(answer.values[change_of_drift_with_c].value);
  double in_diffusivity = change * (change + speed) * answer.memories[axis].time +
                          speed * answer.values[lag_in_c].size_beyond_noise();
  const double in_velocity = speed * answer.values[lag_in_place].size_beyond_noise();
  // What du/dt adds to B is measured to first order, so its square is a bias.
  const double added = answer.values[lag_of_diffusivity].value;
  const double whole = answer.values[first_diffusivity + axis].value;
  if (added != 0) in_diffusivity += 2 * added * added / std::abs(whole - added);
  answer.values[first_diffusivity + axis].bias += in_diffusivity;
  answer.values[velocity].bias += in_velocity;
  answer.values[whole_flux].bias +=
      in_diffusivity * std::abs(asked.gradient) + in_velocity * asked.concentrations[number];

  const auto estimate = [&](std::size_t quantity) {
    return Estimate{answer.values[quantity].value + 0, answer.values[quantity].error(),
                    answer.converged};
  };
  Row row = asked.row(number, estimate(whole_flux), estimate(first_diffusivity + axis));
  const auto add = [&](const std::string& name, std::size_t quantity) {
    row.append({{{name, estimate(quantity).value}, {name + "_error", estimate(quantity).error}}});
  };
  add("velocity", velocity);
  for (std::size_t other = 0; other < 3; ++other)
    add(fmt::format("diffusivity_{}", axis_names[other]), first_diffusivity + other);
  const double magnification = least_magnification(question, answer);
  row.append({{{"warm_up", answer.burst / 2},
               {"burst", answer.burst},
               {"magnification", magnification > 0 ? Cell(magnification) : Cell()},
               {"memory_length", answer.memories[axis].length}}});
  return row;
}

}  // namespace

std::vector<Row> measure_rule_flux(Engine& engine, const RuleSetup& setup,
                                   const FluxQuestion& question) {
  std::vector<RuleQuestion> questions;
  for (const double concentration : question.concentrations)
    questions.push_back(question_at(setup, question, concentration));
  std::vector<RuleAnswer> answers =
      measure_rule(engine, *setup.compiled, setup.options, question.sampling, questions);
  RuleWarnings warnings;
  warnings.tell(engine, setup, answers);
  if (!setup.compiled->rule.moves[question.axis])
    warnings.warn_once(engine, setup.describe_idle_axis(question.axis));
  std::vector<Row> rows;
  for (std::size_t i = 0; i < answers.size(); ++i) {
    RuleAnswer& answer = answers[i];
    if (answer.why_no_law.empty())
      answer.why_no_law = obstacle_of_gradients(questions[i], answer, question.axis);
    if (answer.why_no_law.empty() &&
        oscillates(*setup.compiled, question, question.concentrations[i],
                   answer.memories[question.axis].time))
      answer.why_no_law = too_quick;
    if (!answer.why_no_law.empty()) {
      answer.converged = false;
      warnings.warn_once(
          engine,
          fmt::format(
              "{} has no macroscopic law{}: {}", setup.name(),
              answers.size() > 1 ? fmt::format(" at c = {:g}", question.concentrations[i]) : "",
              answer.why_no_law));
    }
    rows.push_back(row_of(question, i, questions[i], answer));
  }
  return rows;
}

}  // namespace fluxwalk
