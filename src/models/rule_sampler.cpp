// The boxes of a rule in a run, which measure the coefficients of a local law.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/models/rule.hpp"

namespace fluxwalk {
namespace {

/// A question, and what each of its quantities and gradients is for.
struct BoxOrder {
  struct Use {
    std::size_t axis;         ///< of the flux
    std::size_t other;        ///< of the gradient; a run has no place for it unless it is the same
    std::size_t coefficient;  ///< as in `LocalCoefficients`
    double factor;            ///< from the quantity to that
  };
  RuleQuestion question;
  std::vector<Use> uses;
  std::vector<std::size_t> controls;  ///< by gradient
};

class RuleSampler : public LocalSampler {
 public:
  explicit RuleSampler(RuleSetup setup)
      : setup_(std::move(setup)), inputs_(setup_.compiled->inputs) {}

  [[nodiscard]] std::string name() const override { return setup_.name(); }

  [[nodiscard]] Controls controls_at(std::span<const double> variables) const override {
    Controls controls{};
    std::ranges::copy(inputs_.controls_at(variables), controls.begin());
    return controls;
  }

  [[nodiscard]] std::vector<Formula> terms() const override {
    std::vector<Formula> all;
    for (const SlowInputs::Term& term : inputs_.terms()) {
      if (term.varies) all.push_back(term.value);
    }
    return all;
  }

  std::vector<LocalMeasurement> measure(Engine& engine, const LocalRequest& request,
                                        std::span<const LocalState> states) override {
    std::vector<BoxOrder> orders;
    std::vector<RuleQuestion> questions;
    for (const LocalState& state : states)
      questions.push_back(orders.emplace_back(order_for(request, state)).question);
    const bool are_nodes = !states.empty() && !states[0].axis;
    const std::vector<RuleAnswer> answers = measure_rule(
        engine, *setup_.compiled, setup_.options, request.sampling, questions, {are_nodes, true});
    for (std::size_t i = 0; i < answers.size(); ++i) {
      if (!answers[i].why_no_law.empty())
        throw RunError(fmt::format("{} has no macroscopic law{}: {}", name(),
                                   describe(questions[i]), answers[i].why_no_law));
    }
    std::vector<LocalMeasurement> all;
    for (std::size_t i = 0; i < answers.size(); ++i)
      all.push_back(measurement_of(request, orders[i], answers[i]));
    warnings_.tell(engine, setup_, answers);
    return all;
  }

 private:
  [[nodiscard]] static std::string describe(const RuleQuestion& question) {
    if (question.controls.empty()) return "";
    return fmt::format(" where its control{} {:.4g}",
                       question.controls.size() > 1 ? "s are" : " is",
                       fmt::join(question.controls, ", "));
  }

  [[nodiscard]] BoxOrder order_for(const LocalRequest& request, const LocalState& state) const {
    using Kind = Coefficient::Kind;
    using Floor = Quantity::Floor;
    using Local = LocalCoefficients;
    // An off-diagonal term is measured this many times as finely as the tolerance, to be seen
    // early.
    constexpr double scrutiny = 2;
    const Grid& grid = request.grid;
    const std::size_t controls = inputs_.controls().size();
    BoxOrder order{
        {{state.controls.begin(), state.controls.begin() + static_cast<std::ptrdiff_t>(controls)}},
        {},
        {}};
    RuleQuestion& question = order.question;
    question.plan.ticks = static_cast<u32>(state.plan.burst);
    const auto ask = [&](const Coefficient& part, Floor floor, const BoxOrder::Use& use) {
      question.quantities.push_back({{part}, floor, use.axis, use.other});
      order.uses.push_back(use);
    };
    const auto are_coupled = [&](std::size_t a, std::size_t b) {
      return !state.axis && a != b && grid.cells[a] > 1 && grid.cells[b] > 1;
    };
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
      question.lengths[axis] = grid.length[axis];
      if (state.axis.value_or(axis) != axis) continue;
      question.axes[axis] = true;
      ask({Kind::tensor, axis, axis}, Floor::diffusivity, {axis, axis, Local::diffusivity, 1});
      ask({Kind::drift, axis}, Floor::velocity, {axis, axis, Local::drift, 1});
      for (std::size_t other = 0; other < axis; ++other) {
        if (are_coupled(axis, other))
          ask({Kind::tensor, axis, other, scrutiny}, Floor::diffusivity,
              {axis, other, Local::diffusivity, 1 / scrutiny});
      }
      for (std::size_t k = 0; k < controls; ++k) {
        const double change = request.changes[axis][k];
        if (change == 0) continue;
        for (std::size_t driven = 0; driven < grid.dimensions; ++driven) {
          if (driven != axis && !are_coupled(axis, driven)) continue;
          ask({Kind::response, driven, question.gradients.size()},
              driven == axis ? Floor::response : Floor::none,
              {driven, axis, Local::first_response + k, driven == axis ? 1 / change : 1});
        }
        question.gradients.push_back({axis, std::vector<double>(controls), grid.length[axis]});
        question.gradients.back().changes[k] = change;
        question.plan.strengths.push_back(state.plan.strengths[axis][k]);
        order.controls.push_back(k);
      }
    }
    return order;
  }

  [[nodiscard]] LocalMeasurement measurement_of(const LocalRequest& request, const BoxOrder& order,
                                                const RuleAnswer& answer) const {
    LocalMeasurement measured{.coefficients = {},
                              .warm_up = answer.burst / 2,
                              .magnification = least_magnification(order.question, answer)};
    measured.plan.burst = answer.plan.ticks;
    for (std::size_t axis = 0; axis < request.grid.dimensions; ++axis) {
      if (order.question.axes[axis])
        measured.coefficients[axis].resize(request.sampling.replicas + 2);
      measured.limits[axis] = {answer.memories[axis].length, answer.memories[axis].time};
    }
    for (std::size_t i = 0; i < order.controls.size(); ++i) {
      const ControlGradient& gradient = order.question.gradients[i];
      const std::size_t k = order.controls[i];
      measured.plan.strengths[gradient.axis][k] = answer.plan.strengths[i];
      measured.limits[gradient.axis].steepest[k] = answer.steepest[i] * gradient.changes[k];
    }
    for (std::size_t i = 0; i < order.uses.size(); ++i) {
      const auto& [axis, other, coefficient, factor] = order.uses[i];
      const RuleAnswer::Value& value = answer.values[i];
      if (axis != other) {
        refuse_if_it_matters(request, order, answer, i);
        continue;
      }
      std::vector<LocalCoefficients>& rows = measured.coefficients[axis];
      rows.front()[coefficient] = factor * value.value;
      for (std::size_t replica = 0; replica < value.replicas.size(); ++replica)
        rows[replica + 1][coefficient] = factor * value.replicas[replica];
      rows.back()[coefficient] = factor * (value.value + value.bias);
    }
    return measured;
  }

  /// The grid's stencil has no place for a flux along one axis that a gradient along another
  /// drives.
  void refuse_if_it_matters(const LocalRequest& request, const BoxOrder& order,
                            const RuleAnswer& answer, std::size_t quantity) const {
    constexpr double errors_of_noise = 4.5;
    const auto& [axis, other, coefficient, factor] = order.uses[quantity];
    const double value = factor * answer.values[quantity].value;
    const double error = factor * answer.values[quantity].error();
    const double diagonal = answer.spreads[axis] * answer.spreads[other] / (2 * answer.burst);
    if (std::abs(value) <= std::max(errors_of_noise * error, request.sampling.tolerance * diagonal))
      return;
    const bool is_tensor = coefficient == LocalCoefficients::diffusivity;
    throw RunError(fmt::format(
        "{} has an off-diagonal term{}: a gradient {}along {} drives a flux along {}, with {:.3g} "
        "± {:.2g} against a "
        "diffusivity of {:.3g}. A run cannot use such a tensor on this grid; {}",
        name(), describe(order.question), is_tensor ? "" : "in what it reads ", axis_names[other],
        axis_names[axis], value, error, diagonal,
        is_tensor ? "turn the rule so that its principal axes are the grid's, or use one dimension"
                  : "use one dimension"));
  }

  RuleSetup setup_;
  const SlowInputs& inputs_;
  RuleWarnings warnings_;
};

}  // namespace

std::shared_ptr<LocalSampler> make_rule_sampler(const RuleSetup& setup) {
  return std::make_shared<RuleSampler>(setup);
}

}  // namespace fluxwalk
