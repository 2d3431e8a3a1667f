#include "kernels/rule/rule_box.hpp"

#include <fmt/format.h>

#include "base/machine.hpp"
#include "kernels/rule/box_measurement.hpp"

namespace fluxwalk {
namespace {

/// The boxes that go through their rounds together have this many groups, which bounds the memory.
constexpr std::size_t groups_in_batch = 8192;

/// Projects the time that a measurement will take, and announces a long one. No result depends on
/// it.
class Forecast {
 public:
  Forecast(Engine& engine, const CompiledRule& rule) : engine_(engine), rule_(rule) {}
  Forecast(const Forecast&) = delete;
  Forecast& operator=(const Forecast&) = delete;
  ~Forecast() { engine_.seconds_left = 0; }

  /// Before a round of these boxes, after which so many batches like theirs follow. A box that has
  /// no forecast yet is taken to need what the others do.
  void expect(std::span<BoxMeasurement* const> boxes, double later_batches) {
    double all = 0;
    double for_drift = 0;
    Spread known;
    for (const BoxMeasurement* box : boxes) {
      all += box->steps_left();
      if (box->would_gain_from_balance()) for_drift += box->steps_left();
      if (box->has_forecast()) known.add(box->steps_left());
    }
    would_gain_from_balance_ = for_drift > all / 2;
    all += known.mean() * (static_cast<double>(boxes.size()) - known.count());
    steps_left_ = all + later_batches * (batch_steps_ + all);
  }

  void next_batch() { batch_steps_ = 0; }

  void count(double steps) {
    constexpr double least_timed = 0.5;  // seconds; short launches would understate the rate
    constexpr double long_wait = 10;
    constexpr double very_long_wait = 120;
    done_ += steps;
    batch_steps_ += steps;
    timed_steps_ += steps;
    steps_left_ = std::max(0.0, steps_left_ - steps);
    engine_.measured_fraction = done_ / (done_ + steps_left_);
    if (stopwatch_.seconds() < least_timed) return;
    const double seconds =
        steps_left_ * std::exchange(stopwatch_, {}).seconds() / std::exchange(timed_steps_, 0);
    engine_.seconds_left = seconds;
    // A forecast is repeated only if it has grown much, as it does when the burst doubles twice.
    if (seconds < std::max(long_wait, 4 * announced_)) return;
    announced_ = seconds;
    const std::string advice =
        would_gain_from_balance_
            ? fmt::format(
                  ". Most of that measures a drift that is zero so far; if the rule has none, set "
                  "{}.balanced = true",
                  rule_.rule.home)
            : "";
    (seconds < very_long_wait ? engine_.listener.note : engine_.listener.warning)(
        fmt::format("measuring the rule will take about {}, for {:.2g} more walker steps{}",
                    format_duration(seconds), steps_left_, advice));
  }

 private:
  Engine& engine_;
  const CompiledRule& rule_;
  Stopwatch stopwatch_;
  double timed_steps_ = 0;
  double done_ = 0;
  double batch_steps_ = 0;
  double steps_left_ = 0;
  double announced_ = 0;
  bool would_gain_from_balance_ = false;
};

}  // namespace

double least_magnification(const RuleQuestion& question, const RuleAnswer& answer) {
  Range seen;
  for (std::size_t i = 0; i < question.gradients.size(); ++i) {
    const ControlGradient& gradient = question.gradients[i];
    if (const double reach = answer.plan.strengths[i] * gradient.length;
        reach > 0 && !gradient.is_in_time)
      seen.include(reach / answer.spreads[gradient.axis]);
  }
  return std::isfinite(seen.least) ? seen.least : 0;
}

std::vector<RuleSketch> sketch_rule(Engine& engine, const CompiledRule& rule,
                                    std::span<const std::vector<double>> controls, u32 ticks) {
  constexpr u32 groups = 16;
  std::deque<Ensemble> ensembles;
  std::vector<Ensemble*> all;
  for (const std::vector<double>& point : controls)
    all.push_back(&ensembles.emplace_back(
        rule, Ensemble::Design{{{{rule.inputs.terms_at(point)}}}, ticks, 0, 0, groups, {}}));
  fill_ensembles(engine, rule, all, [](double /*steps*/) {});
  engine.advance();
  std::vector<RuleSketch> sketches;
  for (const Ensemble& ensemble : ensembles) {
    ensemble.throw_any_fault();
    const double time = ensemble.time_at(last_checkpoint);
    sketches.emplace_back(groups);
    for (u32 group = 0; group < groups; ++group) {
      const Moments moments = ensemble.moments(0, group, last_checkpoint);
      for (std::size_t axis = 0; axis < 3; ++axis) {
        sketches.back()[group][0][axis] = moments.mean[axis] / time;
        sketches.back()[group][1][axis] = moments.covariance[axis][axis] / (2 * time);
      }
    }
  }
  return sketches;
}

std::vector<RuleAnswer> measure_rule(Engine& engine, const CompiledRule& rule,
                                     const RuleOptions& options, const Sampling& sampling,
                                     std::span<const RuleQuestion> questions,
                                     BatchOptions batch_options) {
  const auto [shares_streams, stops_without_law] = batch_options;
  const auto has_no_law = [](const BoxMeasurement& box) {
    return !box.answer().why_no_law.empty();
  };
  const std::size_t batch = groups_in_batch / BoxMeasurement::groups_for(sampling);
  std::vector<RuleAnswer> answers;
  rule.prepare_gpus(engine);
  Forecast forecast(engine, rule);
  while (answers.size() < questions.size()) {
    std::deque<BoxMeasurement> boxes;
    for (u32 box = 0; box < std::min(batch, questions.size() - answers.size()); ++box)
      boxes.emplace_back(rule, options, sampling, questions[answers.size() + box],
                         shares_streams ? 0 : box);
    const double later =
        static_cast<double>(questions.size() - answers.size()) / static_cast<double>(boxes.size()) -
        1;
    forecast.next_batch();
    for (;;) {
      std::vector<BoxMeasurement*> active;
      std::vector<Ensemble*> hungry;
      for (BoxMeasurement& box : boxes) {
        if (box.is_done()) continue;
        active.push_back(&box);
        std::ranges::copy(box.begin_round(), std::back_inserter(hungry));
      }
      if (active.empty() || (stops_without_law && std::ranges::any_of(boxes, has_no_law))) break;
      forecast.expect(active, later);
      fill_ensembles(engine, rule, hungry, [&](double steps) { forecast.count(steps); });
      engine.pool().run(active.size(),
                        [&](std::size_t box, std::size_t /*thread*/) { active[box]->review(); });
    }
    for (const BoxMeasurement& box : boxes) answers.push_back(box.answer());
    if (stops_without_law && std::ranges::any_of(boxes, has_no_law))
      answers.resize(questions.size());
    if (!shares_streams || answers.size() == questions.size()) engine.advance();
  }
  return answers;
}

}  // namespace fluxwalk
