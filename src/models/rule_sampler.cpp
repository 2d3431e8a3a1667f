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
  std::vector<std::size_t> controls;  ///< by gradient in place

  /// What a change in time of one control does along one axis. After the uses, each has two
  /// quantities: how far it moves the walkers, and what its rate adds to their diffusivity.
  struct Lag {
    std::size_t control;
    std::size_t axis;
    double change;
  };
  std::vector<Lag> lags{};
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

  [[nodiscard]] std::vector<Formula> shapes() const override {
    std::vector<Formula> all;
    for (const SlowInputs::Shape& shape : inputs_.shapes()) all.push_back(shape.of_controls);
    return all;
  }

  std::vector<Sketch> sketch(Engine& engine, std::span<const Controls> points,
                             const LocalPlan& plan) override {
    std::vector<std::vector<double>> controls;
    for (const Controls& point : points) controls.emplace_back(point.begin(), point.end());
    std::vector<Sketch> all;
    for (const RuleSketch& groups :
         sketch_rule(engine, *setup_.compiled, controls, static_cast<u32>(plan.burst))) {
      Sketch& own = all.emplace_back();
      for (const auto& [drift, diffusivity] : groups) {
        for (std::size_t axis = 0; axis < own.size(); ++axis)
          own[axis].push_back({{diffusivity[axis], drift[axis]}});
      }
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
    for (std::size_t i = 0; i < answers.size(); ++i) {
      all.push_back(measurement_of(request, orders[i], answers[i]));
      account_for_lags(engine, request, orders[i], answers[i], all.back());
    }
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
    if (!state.axis && setup_.compiled->dependence.may_lag()) ask_for_lags(request, order);
    return order;
  }

  /// A walker sees a control change in time where that does so at one place, and where it drifts up
  /// a gradient.
  void ask_for_lags(const LocalRequest& request, BoxOrder& order) const {
    RuleQuestion& question = order.question;
    for (std::size_t k = 0; k < question.controls.size(); ++k) {
      double change = request.changes_in_time[k];
      for (const Controls& along : request.changes)
        change = std::max(change, setup_.options.is_balanced ? 0 : along[k]);
      if (change == 0) continue;
      for (std::size_t axis = 0; axis < request.grid.dimensions; ++axis) {
        question.quantities.push_back(
            {{{Coefficient::Kind::response, axis, question.gradients.size()}},
             Quantity::Floor::length,
             axis});
        question.quantities.push_back(
            {{{Coefficient::Kind::tensor_lag, axis, question.gradients.size()}},
             Quantity::Floor::none,
             axis});
        order.lags.push_back({k, axis, change});
      }
      question.gradients.push_back({0, std::vector<double>(question.controls.size()), 0, true});
      question.gradients.back().changes[k] = change;
    }
  }

  /// The law has no term for a lag. What the drift makes of it is a bias of the response. What the
  /// time does cannot be put into the errors, so it is warned of, or refused if it is large.
  void account_for_lags(Engine& engine, const LocalRequest& request, const BoxOrder& order,
                        const RuleAnswer& answer, LocalMeasurement& measured) {
    constexpr double largest_share = 0.1;
    for (std::size_t i = 0; i < order.lags.size(); ++i) {
      const auto& [control, axis, change] = order.lags[i];
      const double shift = answer.values[order.uses.size() + 2 * i].size_beyond_noise() / change;
      const double spreading =
          answer.values[order.uses.size() + 2 * i + 1].size_beyond_noise() / change;
      std::vector<LocalCoefficients>& rows = measured.coefficients[axis];
      double& response = rows.back()[LocalCoefficients::first_response + control];
      response += std::copysign(shift * rows[0][LocalCoefficients::drift], response);

      const double diffusivity = rows[0][LocalCoefficients::diffusivity];
      const double moved = shift * request.changes_in_time[control] / request.grid.length[axis];
      const double spread =
          diffusivity > 0 ? spreading * request.rates_in_time[control] / diffusivity : 0;
      const double share = std::max(moved, spread);
      if (share <= request.sampling.tolerance) continue;
      const std::string amount = share > largest_share
                                     ? fmt::format("{:.0f}%", 100 * share)
                                     : fmt::format("up to {:g}%", 100 * largest_share);
      const std::string effect =
          moved > spread
              ? fmt::format("moves them along {} by {} of the grid's length", axis_names[axis],
                            amount)
              : fmt::format("changes their diffusivity along {} by {}", axis_names[axis], amount);
      const std::string cause =
          fmt::format("the walkers respond to how fast control {} changes in time, which {}",
                      control + 1, effect);
      if (share > largest_share)
        throw RunError(
            fmt::format("{} has no macroscopic law that a run can use: {}", name(), cause));
      warnings_.warn_once(engine, fmt::format("in {}, {}. The result and its errors leave that out",
                                              name(), cause));
    }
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
      // A steady field follows the drift over the diffusivity, in which these biases do not cancel.
      rows.back()[coefficient] =
          factor * (value.value + (coefficient == LocalCoefficients::diffusivity
                                       ? -value.bias
                                       : std::copysign(value.bias, value.value)));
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
