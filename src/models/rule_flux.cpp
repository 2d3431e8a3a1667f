// The flux of a rule at one point. With the law of rule_box.hpp, along the axis a,
//
//   velocity      = A0_a + sum over b and k of R_abk du_k/dx_b, for the controls' gradients in
//   place, diffusivity_b = B_ab - c sum over k of R_abk du_k/dc.

#include <fmt/format.h>

#include "src/models/rule.hpp"

namespace fluxwalk {
namespace {

/// The quantities of a question, in order.
enum FluxQuantity : std::size_t {
  velocity,
  first_diffusivity,
  whole_flux = first_diffusivity + 3,
  induced_velocity,
  change_of_drift_with_c
};

RuleQuestion question_at(const CompiledRule& rule, const FluxQuestion& asked,
                         double concentration) {
  using Kind = Coefficient::Kind;
  using Floor = Quantity::Floor;
  const std::size_t axis = asked.axis;
  const std::array<double, variable::first_series> variables{asked.place[0], asked.place[1],
                                                             asked.place[2], 0, concentration};
  RuleQuestion question{rule.inputs.controls_at(variables)};
  question.axes[axis] = true;
  std::vector<Quantity>& all = question.quantities;
  all.push_back({{{Kind::drift, axis}}, Floor::velocity, axis});
  for (std::size_t other = 0; other < 3; ++other)
    all.push_back({{{Kind::tensor, axis, other}}, Floor::diffusivity, axis, other});
  all.resize(change_of_drift_with_c + 1, {{}, Floor::none, axis});
  all[induced_velocity].floor = Floor::induced;

  // The gradient of c is taken as c over a length that is left open.
  const auto add_gradient = [&](std::size_t along, u32 by) {
    const bool is_in_place = by != variable::concentration;
    ControlGradient gradient{along, {}, is_in_place ? 1.0 : 0.0};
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
    }
    if (add_gradient(along, variable::concentration)) {
      all[first_diffusivity + along].parts.push_back(
          {Kind::response, axis, question.gradients.size() - 1, -1});
      if (along == axis)
        all[change_of_drift_with_c].parts = {
            {Kind::drift_change, axis, question.gradients.size() - 1}};
    }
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

/// Why the gradients at the point are too steep for the law; empty if they are not.
std::string obstacle_of_gradients(const RuleQuestion& question, const RuleAnswer& answer,
                                  std::size_t axis) {
  for (std::size_t i = 0; i < question.gradients.size(); ++i) {
    if (question.gradients[i].length * answer.steepest[i] < 1 && question.gradients[i].length > 0)
      return "the gradient there is so steep that the drift is no longer proportional to it";
  }
  const Memory& memory = answer.memories[axis];
  const double change = memory.length * std::abs(answer.values[induced_velocity].value);
  const double diffusivity = answer.spreads[axis] * answer.spreads[axis] / (2 * answer.burst);
  if (change <= largest_knudsen_number * diffusivity) return "";
  return fmt::format(
      "the scales are not far apart, since what it reads changes the walkers' motion by {:.0f}% "
      "within "
      "the distance of {:.3g} that they remember",
      100 * change / diffusivity, memory.length);
}

Row row_of(const FluxQuestion& asked, std::size_t number, const RuleQuestion& question,
           RuleAnswer answer) {
  const std::size_t axis = asked.axis;
  // Where the drift follows c, a walker sees c change in time as well as in place. The law leaves
  // that out, and it changes the diffusivity by up to this much.
  const double change = std::abs(answer.values[change_of_drift_with_c].value);
  const double left_out =
      change * (change + std::abs(answer.values[velocity].value)) * answer.memories[axis].time;
  answer.values[first_diffusivity + axis].bias += left_out;
  answer.values[whole_flux].bias += left_out * std::abs(asked.gradient);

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
    questions.push_back(question_at(*setup.compiled, question, concentration));
  std::vector<RuleAnswer> answers =
      measure_rule(engine, *setup.compiled, setup.options, question.sampling, questions);
  RuleWarnings warnings;
  warnings.tell(engine, setup, answers);
  std::vector<Row> rows;
  for (std::size_t i = 0; i < answers.size(); ++i) {
    RuleAnswer& answer = answers[i];
    if (answer.why_no_law.empty())
      answer.why_no_law = obstacle_of_gradients(questions[i], answer, question.axis);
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
