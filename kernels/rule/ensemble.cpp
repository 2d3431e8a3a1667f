#include "kernels/rule/ensemble.hpp"

#include <cmath>

#include "rng/philox.hpp"

namespace fluxwalk {
namespace {

/// The work is cut into about this many tasks, which fill a large GPU several times over. The cuts
/// set the order of the sums, so they must not depend on the back end.
constexpr double tasks_in_round = 16384;
constexpr u32 most_ticks_in_task = 1U << 16;

/// So much takes well under a second on a large GPU or a core, so that progress shows.
constexpr double steps_in_launch_on_gpu = 6e10;
constexpr double steps_in_launch_per_thread = 1e8;
constexpr std::size_t most_tasks_in_launch = 1 << 16;

/// Gathers tasks until they are worth a launch, and hands their sums to their ensembles in order.
class Launcher {
 public:
  Launcher(Engine& engine, const CompiledRule& rule,
           const std::function<void(double)>& after_launch)
      : engine_(engine),
        rule_(rule),
        after_launch_(after_launch),
        most_steps_(rule.prepare_gpus(engine)
                        ? steps_in_launch_on_gpu * static_cast<double>(engine.devices().size())
                        : steps_in_launch_per_thread * static_cast<double>(engine.pool().size())) {}

  void queue(Ensemble& ensemble, u32 bursts_in_task) {
    const auto& [copies, ticks, box, stream, groups, centre, life] = ensemble.design;
    const Generator generator = engine_.ledger().generator;
    if (life > 0) bursts_in_task = life;
    BurstTask task{.parameters = 0,
                   .ticks = ticks,
                   .box = box,
                   .stream = stream,
                   .first_burst = 0,
                   .burst_stride = groups,
                   .bursts = 0,
                   .mirror = 0,
                   .salt = philox<u32>({generator.round}, static_cast<u32>(generator.seed),
                                       static_cast<u32>(generator.seed >> 32))[0],
                   .ages = life > 0 ? 1U : 0U,
                   .centre = {}};
    for (std::size_t i = 0; i < rule_.program.axes.size(); ++i)
      task.centre[i] = centre[rule_.program.axes[i]];
    for (std::size_t copy = 0; copy < copies.size(); ++copy) {
      task.parameters = static_cast<u32>(parameters_.size());
      rule_.program.append_parameters(copies[copy].view, parameters_);
      task.mirror = copies[copy].is_mirrored ? ~u32{0} : 0;
      for (u64 first = ensemble.bursts; first < ensemble.wanted_bursts; first += bursts_in_task) {
        task.bursts =
            static_cast<u32>(std::min<u64>(bursts_in_task, ensemble.wanted_bursts - first));
        for (u32 group = 0; group < groups; ++group) {
          task.first_burst = static_cast<u32>(first * groups + group);
          tasks_.push_back(task);
          owners_.push_back({&ensemble, copy, group});
        }
        steps_ += static_cast<double>(groups) * task.bursts * ticks * walkers_per_burst;
        if (steps_ >= most_steps_ || tasks_.size() >= most_tasks_in_launch) launch();
      }
    }
    ensemble.bursts = ensemble.wanted_bursts;
  }

  void launch() {
    if (tasks_.empty()) return;
    const std::vector<double> sums = rule_.run(engine_, tasks_, parameters_);
    const std::size_t stride = sums.size() / tasks_.size();
    for (std::size_t i = 0; i < owners_.size(); ++i)
      owners_[i].ensemble->add(owners_[i].copy, owners_[i].group, tasks_[i],
                               std::span(sums).subspan(i * stride, stride));
    tasks_.clear();
    owners_.clear();
    after_launch_(std::exchange(steps_, 0));
  }

 private:
  struct Owner {
    Ensemble* ensemble;
    std::size_t copy;
    u32 group;
  };

  Engine& engine_;
  const CompiledRule& rule_;
  const std::function<void(double)>& after_launch_;
  double most_steps_;
  double steps_ = 0;
  std::vector<float> parameters_;
  std::vector<BurstTask> tasks_;
  std::vector<Owner> owners_;
};

}  // namespace

Ensemble::Ensemble(const CompiledRule& rule, Design given)
    : design(std::move(given)),
      faults(design.copies.size()),
      rule_(&rule),
      layout_(rule.program.view().layout),
      sums_(design.copies.size() * design.groups * layout_.per_task()),
      tick_sums_(design.groups) {}

void Ensemble::add(std::size_t copy, u32 group, const BurstTask& task,
                   std::span<const double> sums) {
  for (u32 burst = 0; copy == 0 && burst < task.bursts; ++burst) {
    for (u32 checkpoint = 0; checkpoint < checkpoints; ++checkpoint) {
      const double ticks = task.blocks_at(burst, checkpoint) * ticks_per_block;
      tick_sums_[group][checkpoint].mean += ticks;
      tick_sums_[group][checkpoint].square += ticks * ticks;
    }
  }
  double* own = &sums_[(copy * design.groups + group) * layout_.per_task()];
  for (u32 i = 0; i < layout_.per_task(); ++i) own[i] += sums[i];
  faults[copy] = std::max(faults[copy], static_cast<std::size_t>(sums.back()));
  // A move that reads no variable and no risky function is not watched, but it can still overflow.
  for (u32 i = 0; faults[copy] == 0 && i < layout_.axes; ++i) {
    if (std::isfinite(sum(copy, group, last_checkpoint, SumLayout::power(i, 4)))) continue;
    const Rule& rule = rule_->rule;
    const Rule::Line& line = rule.line_of(rule.moves[rule_->program.axes[i]].value_or(0));
    faults[copy] = static_cast<std::size_t>(&line - rule.lines.data()) + 1;
  }
}

void Ensemble::throw_any_fault() const {
  const std::size_t line = std::ranges::max(faults);
  if (line == 0) return;
  throw RunError(rule_->rule.lines.at(line - 1).description +
                 ", gives a value that is not a number, or that is infinite in single precision");
}

double Ensemble::sum(std::size_t copy, u32 group, u32 checkpoint, u32 number) const {
  if (group != all_groups) {
    return sums_[((copy * design.groups + group) * checkpoints + checkpoint) *
                     layout_.per_checkpoint() +
                 number];
  }
  double total = 0;
  for (u32 each = 0; each < design.groups; ++each) total += sum(copy, each, checkpoint, number);
  return total;
}

Ensemble::Ticks Ensemble::ticks_of(u32 group, u32 checkpoint) const {
  const auto groups =
      group == all_groups ? std::span(tick_sums_) : std::span(tick_sums_).subspan(group, 1);
  Ticks sum;
  for (const auto& own : groups)
    sum = {sum.mean + own[checkpoint].mean, sum.square + own[checkpoint].square};
  const auto count = static_cast<double>(bursts * groups.size());
  return {sum.mean / count, sum.square / count};
}

double Ensemble::middle_of(u32 group, u32 window) const {
  const Ticks before = ticks_of(group, window);
  const Ticks after = ticks_of(group, window + 1);
  if (after.mean == before.mean) return before.mean;
  return (after.square - before.square) / (2 * (after.mean - before.mean)) - 0.5;
}

/// Bursts of unequal length add to the moments. With the relative variance v of their times, a mean
/// offset adds v times its square to the variance, and diffusion adds 3 v to the excess kurtosis.
Moments Ensemble::moments(std::size_t copy, u32 group, u32 checkpoint) const {
  // Walkers that all move alike still show this share of their squared offset as a variance.
  constexpr double rounding_of_sums = 1e-13;
  constexpr double rounding_of_walkers = 1e-14;  // and this share of their squared displacement
  const double count = walkers() / (group == all_groups ? 1 : design.groups);
  const auto mean_of = [&](u32 number) { return sum(copy, group, checkpoint, number) / count; };
  const Ticks ticks = ticks_of(group, checkpoint);
  const double unevenness = ticks.square / (ticks.mean * ticks.mean) - 1;
  const double scale = ticks_at(checkpoint, design.ticks) / ticks.mean;
  const std::vector<std::size_t>& axes = rule_->program.axes;
  const auto covariance = [&](u32 i, u32 j) {
    return mean_of(layout_.product(i, j)) -
           (1 + unevenness) * mean_of(SumLayout::power(i, 1)) * mean_of(SumLayout::power(j, 1));
  };
  Moments all;
  for (u32 i = 0; i < axes.size(); ++i) {
    const std::size_t axis = axes[i];
    const double offset = mean_of(SumLayout::power(i, 1));
    const double square = offset * offset;
    const double mean = offset + design.centre[axis] * ticks.mean;
    all.mean[axis] = scale * mean;
    if (covariance(i, i) <=
        rounding_of_sums * square + rounding_of_walkers * mean * mean / ticks.mean)
      continue;
    const double variance = mean_of(SumLayout::power(i, 2)) - square;
    const double fourth = mean_of(SumLayout::power(i, 4)) -
                          4 * offset * mean_of(SumLayout::power(i, 3)) + 6 * square * variance +
                          3 * square * square;
    all.excess_kurtosis[axis] = fourth / variance / variance / (1 + unevenness) - 3;
    for (u32 j = 0; j <= i; ++j) {
      if (j < i && all.covariance[axes[j]][axes[j]] == 0) continue;
      all.covariance[axis][axes[j]] = all.covariance[axes[j]][axis] =
          scale * covariance(i, j) * count / (count - 1 - unevenness);
    }
  }
  return all;
}

Rates Ensemble::rates(std::size_t copy, u32 group, u32 window) const {
  const Moments before = moments(copy, group, window);
  const Moments after = moments(copy, group, window + 1);
  const double time = time_at(window + 1) - time_at(window);
  Rates all;
  for (std::size_t a = 0; a < 3; ++a) {
    all.drift[a] = (after.mean[a] - before.mean[a]) / time;
    for (std::size_t b = 0; b < 3; ++b)
      all.tensor[a][b] = (after.covariance[a][b] - before.covariance[a][b]) / (2 * time);
  }
  return all;
}

Rates Ensemble::mean_rates(u32 group, u32 window) const {
  const auto copies = static_cast<double>(design.copies.size());
  Rates mean;
  for (std::size_t copy = 0; copy < design.copies.size(); ++copy) {
    const Rates own = rates(copy, group, window);
    for (std::size_t a = 0; a < 3; ++a) {
      mean.drift[a] += own.drift[a] / copies;
      for (std::size_t b = 0; b < 3; ++b) mean.tensor[a][b] += own.tensor[a][b] / copies;
    }
  }
  return mean;
}

double Ensemble::marked_share(u32 mark, u32 checkpoint) const {
  return sum(0, all_groups, checkpoint, layout_.mark(mark)) / walkers();
}

void fill_ensembles(Engine& engine, const CompiledRule& rule, std::span<Ensemble* const> ensembles,
                    const std::function<void(double)>& after_launch) {
  double steps = 0;
  for (const Ensemble* ensemble : ensembles) steps += ensemble->steps_wanted();
  const double ticks_in_task =
      std::min<double>(steps / walkers_per_burst / tasks_in_round, most_ticks_in_task);
  Launcher launcher(engine, rule, after_launch);
  for (Ensemble* ensemble : ensembles)
    launcher.queue(*ensemble,
                   std::max(1U, static_cast<u32>(ticks_in_task) / ensemble->design.ticks));
  launcher.launch();
}

}  // namespace fluxwalk
