#include "kernels/rule/box_measurement.hpp"

#include <fmt/format.h>

#include <bit>

namespace fluxwalk {
namespace {

constexpr u32 fewest_groups = 64;
constexpr u32 groups_of_pilot = 16;

/// Scouts are followed for this many bursts, and for at least so many ticks.
constexpr u32 bursts_of_scouts = 16;
constexpr u32 fewest_ticks_of_scouts = 1U << 16;

/// A round multiplies the bursts by at most this, so that little is lost if a test then fails.
constexpr double largest_growth = 8;

/// Each use of random numbers in a box. A response takes two, from `first_response` on.
enum Role : u32 { pilots, plain_walkers, balance_test, scouts, veterans, first_response = 6 };

}  // namespace

BoxMeasurement::BoxMeasurement(const CompiledRule& rule, const RuleOptions& options,
                               const Sampling& sampling, const RuleQuestion& question, u32 box)
    : rule_(rule),
      options_(options),
      sampling_(sampling),
      question_(question),
      box_(box),
      follows_plan_(question.plan.ticks > 0),
      terms_(rule.inputs.terms_at(question.controls)),
      ticks_(std::max(question.plan.ticks, shortest_burst)),
      plain_(rule, design(pilots, 0, false)) {
  for (std::size_t i = 0; i < question.gradients.size(); ++i)
    responses_.emplace_back(rule, question, question.gradients[i],
                            follows_plan_ ? question.plan.strengths.at(i) : 0);
  begin(follows_plan_ && options.is_balanced ? Stage::confirm : Stage::pilot);
}

u32 BoxMeasurement::groups_for(const Sampling& sampling) {
  return (fewest_groups + sampling.replicas - 1) / sampling.replicas * sampling.replicas;
}

Ensemble::Design BoxMeasurement::design(u32 role, u32 groups, bool with_mirror) const {
  constexpr u32 roles = 64;
  expect(role < roles, "a box has few gradients");
  std::vector<Ensemble::Copy> copies{{{terms_}}};
  if (with_mirror) copies.push_back({{terms_}, true});
  return {copies, ticks_, box_, static_cast<u32>(std::countr_zero(ticks_)) * roles + role,
          groups, centre_};
}

void BoxMeasurement::send_out_scouts() {
  const u32 ticks =
      std::min(options_.longest_burst, std::max(bursts_of_scouts * ticks_, fewest_ticks_of_scouts));
  if (ticks <= ticks_) return;
  if (!scouts_ || scouts_->design.ticks < ticks) {
    scouts_.emplace(rule_, design(scouts, groups_of_pilot, false));
    scouts_->design.ticks = ticks;
  }
  if (rule_.program.watched_variables.empty()) return;
  Ensemble::Design ageing = design(veterans, groups_of_pilot, false);
  recruits_.emplace(rule_, ageing).want(static_cast<double>(ticks) / ticks_);
  ageing.bursts_in_a_life = ticks / ticks_;
  veterans_.emplace(rule_, ageing).want(ageing.bursts_in_a_life);
}

void BoxMeasurement::begin(Stage stage) {
  stage_ = stage;
  has_forecast_ = false;
  if (stage < Stage::scout) {
    mirrored_.reset();
    veterans_.reset();
    recruits_.reset();
  }
  const u32 groups = groups_for(sampling_);
  if (stage == Stage::pilot) {
    plain_ = Ensemble(rule_, design(pilots, groups_of_pilot, false));
  } else if (stage == Stage::confirm) {
    // A mirror image takes all the noise out of a drift that is merely added to the steps.
    plain_ = Ensemble(rule_, design(plain_walkers, groups, !options_.is_balanced));
    if (options_.is_balanced && !follows_plan_)
      mirrored_.emplace(rule_, design(balance_test, groups, true));
  } else if (stage == Stage::scout) {
    send_out_scouts();
  } else {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (options_.is_balanced && question_.axes[axis]) centre_[axis] = 0;
    }
    for (u32 i = 0; i < responses_.size(); ++i) {
      responses_[i].start({terms_, design(first_response + 2 * i, groups, false),
                           answer_.spreads[question_.gradients[i].axis], sampling_.tolerance});
    }
  }
}

std::vector<Ensemble*> BoxMeasurement::hungry_ensembles() {
  std::vector<Ensemble*> all{&plain_};
  for (std::optional<Ensemble>* one : {&mirrored_, &scouts_, &veterans_, &recruits_})
    all.push_back(*one ? &**one : nullptr);
  for (Response& response : responses_) {
    for (Ensemble& pair : response.ensembles())
      all.push_back(stage_ == Stage::refine ? &pair : nullptr);
  }
  std::erase_if(all,
                [](const Ensemble* one) { return one == nullptr || one->steps_wanted() == 0; });
  return all;
}

std::vector<Ensemble*> BoxMeasurement::begin_round() {
  std::vector<Ensemble*> hungry = hungry_ensembles();
  double steps = 0;
  for (const Ensemble* ensemble : hungry) steps += ensemble->steps_wanted();
  steps_ += steps;
  steps_left_ = std::max(steps_left_, steps);
  return hungry;
}

void BoxMeasurement::review() {
  steps_left_ = 0;
  check_faults(plain_);
  for (const std::optional<Ensemble>* one : {&mirrored_, &scouts_, &veterans_, &recruits_}) {
    if (*one) check_faults(**one);
  }
  const Moments last = plain_.moments(0, Ensemble::all_groups, last_checkpoint);
  for (std::size_t axis = 0; axis < 3; ++axis)
    answer_.spreads[axis] = std::sqrt(last.covariance[axis][axis]);
  switch (stage_) {
    // clang-format off
    case Stage::pilot: return review_pilot();
    case Stage::confirm: return review_confirmation();
    case Stage::scout: return review_scouts();
    default: return review_refinement();
      // clang-format on
  }
}

void BoxMeasurement::check_faults(const Ensemble& ensemble) {
  const RuleProgram& program = rule_.program;
  ensemble.throw_any_fault();
  for (std::size_t table = 0; table < program.tables.size(); ++table) {
    if (ensemble.marked_share(static_cast<u32>(program.watched_variables.size() + table),
                              last_checkpoint) > 0)
      answer_.overrun_tables.insert(program.tables[table]->name());
  }
}

void BoxMeasurement::lengthen(const std::string& obstacle, u32 least_ticks) {
  if (ticks_ >= options_.longest_burst) {
    return finish(
        fmt::format("{}. If that ends later, raise {}.longest_burst", obstacle, rule_.rule.home));
  }
  if (steps_ >= sampling_.max_steps)
    return finish(obstacle + ". No more was tried, because sampling.max_steps was reached");
  ticks_ = std::max(2 * ticks_, least_ticks);
  begin(stage_ == Stage::pilot || stage_ == Stage::scout ? Stage::pilot : Stage::confirm);
}

void BoxMeasurement::review_pilot() {
  // Far from their centre, the bursts' unequal lengths would distort the kurtosis.
  constexpr double farthest_centre = 0.3;
  const Moments last = plain_.moments(0, Ensemble::all_groups, last_checkpoint);
  bool is_centred = true;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    is_centred &= std::abs(last.mean[axis] - centre_[axis] * ticks_) <=
                  farthest_centre * answer_.spreads[axis];
    centre_[axis] = last.mean[axis] / ticks_;
  }
  if (follows_plan_) return begin(Stage::confirm);
  if (!std::exchange(has_centre_, true) && !is_centred) return begin(Stage::pilot);
  if (const std::string obstacle = find_obstacle(take_readings()); !obstacle.empty())
    return lengthen(obstacle);
  begin(Stage::confirm);
}

void BoxMeasurement::review_confirmation() {
  const Rates rates =
      (mirrored_ ? *mirrored_ : plain_).mean_rates(Ensemble::all_groups, last_window);
  for (std::size_t axis = 0; axis < 3; ++axis) centre_[axis] = rates.drift[axis] * rule_.rule.tick;
  if (follows_plan_) return begin(Stage::refine);
  const Readings readings = take_readings();
  if (const std::string obstacle = find_obstacle(readings); !obstacle.empty())
    return lengthen(obstacle);
  if (const std::string trait = rule_.dependence.lasting_trait(); !trait.empty()) {
    return finish(fmt::format(
        "the walkers differ for good, since each keeps its own {}. Give each kind of walker a "
        "species of its own; or, if it is only a phase, put it into the variable that advances",
        trait));
  }
  begin(Stage::scout);
}

void BoxMeasurement::review_scouts() {
  const Readings readings = take_readings();
  if (lengthen_if_ageing(readings)) return;
  if (scouts_ && scouts_->design.ticks > ticks_) {
    const std::string obstacle = obstacle_at_long_times(rule_, plain_, *scouts_, question_.axes);
    if (!obstacle.empty()) return lengthen(obstacle, scouts_->design.ticks);
  }
  if (mirrored_) readings.check_balance(*mirrored_);
  begin(Stage::refine);
}

bool BoxMeasurement::lengthen_if_ageing(const Readings& readings) {
  constexpr u32 factor = 8;
  const std::optional<std::size_t> axis =
      veterans_ && recruits_ ? readings.ageing_axis(*recruits_, *veterans_) : std::nullopt;
  if (!axis) return false;
  lengthen(
      fmt::format(
          "the motion along {} has not settled: after {} ticks it still changes as the walkers age",
          axis_letter(*axis), ticks_),
      std::min(factor * ticks_, options_.longest_burst));
  return true;
}

void BoxMeasurement::review_refinement() {
  bool are_ready = true;
  for (Response& response : responses_) {
    are_ready &= response.review();
    if (!response.failure().empty()) return finish(response.failure());
  }
  if (!are_ready) return;
  const Readings readings = take_readings();
  if (!follows_plan_) {
    if (const std::string obstacle = find_obstacle(readings); !obstacle.empty())
      return lengthen(obstacle);
    if (lengthen_if_ageing(readings)) return;
    if (options_.is_balanced) readings.check_balance(plain_);
  }
  if (!plan_more_bursts(readings)) finish("");
}

Readings BoxMeasurement::take_readings() const {
  return Readings({rule_, question_, sampling_.tolerance, options_.is_balanced, plain_,
                   stage_ == Stage::refine ? &responses_ : nullptr, !follows_plan_});
}

std::string BoxMeasurement::find_obstacle(const Readings& readings) const {
  std::string obstacle = obstacle_to_diffusion(rule_, plain_, question_.axes);
  if (const auto axis = readings.unsettled_axis(); obstacle.empty() && axis)
    obstacle = describe_unsettled(plain_, *axis);
  return obstacle;
}

bool BoxMeasurement::plan_more_bursts(const Readings& readings) {
  std::vector bursts{static_cast<double>(plain_.bursts)};
  std::vector work{bursts[0] * plain_.steps_per_round()};
  for (const Response& response : responses_)
    work.push_back(bursts.emplace_back(response.bursts()) * response.steps_per_burst());
  const auto [factors, caveat, would_gain_from_balance] = readings.demand(work);
  for (std::size_t i = 0; i < work.size(); ++i) steps_left_ += (factors[i] - 1) * work[i];
  has_forecast_ = true;
  would_gain_from_balance_ =
      would_gain_from_balance && (factors[0] - 1) * work[0] > steps_left_ / 2;
  answer_.caveat = caveat;
  answer_.converged = steps_left_ == 0 && caveat.empty();
  if (steps_left_ == 0) return false;

  const double affordable = std::clamp((sampling_.max_steps - steps_) / steps_left_, 0.0, 1.0);
  steps_left_ *= affordable;
  for (std::size_t i = 0; i < work.size(); ++i) {
    const double wanted = bursts[i] * std::min(1 + affordable * (factors[i] - 1), largest_growth);
    const double whole = affordable < 1 ? std::floor(wanted) : std::ceil(wanted);
    i == 0 ? plain_.want(whole) : responses_[i - 1].want(whole);
  }
  // The veterans keep up with a quarter of the plain walkers' bursts, and so see finer ageing too.
  if (veterans_ && recruits_) {
    const double life = veterans_->design.bursts_in_a_life;
    veterans_->want(life * std::floor(static_cast<double>(plain_.wanted_bursts) / life));
    recruits_->want(static_cast<double>(veterans_->wanted_bursts));
  }
  return !hungry_ensembles().empty();
}

void BoxMeasurement::finish(const std::string& why_no_law) {
  const Readings readings = take_readings();
  answer_.values = readings.values(why_no_law.empty() ? sampling_.replicas : 0);
  answer_.converged &= why_no_law.empty();
  answer_.why_no_law = why_no_law;
  answer_.plan.ticks = plain_.design.ticks;
  answer_.burst = plain_.time_at(last_checkpoint);
  for (const Response& response : responses_) {
    answer_.plan.strengths.push_back(response.strength());
    answer_.steepest.push_back(response.steepest());
  }
  for (std::size_t axis = 0; axis < 3; ++axis)
    answer_.memories[axis] = memory_of(rule_, plain_, axis, readings.response_time());
  stage_ = Stage::done;
}

}  // namespace fluxwalk
