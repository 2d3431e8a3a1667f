#include "kernels/free/colour.hpp"

#include <algorithm>

#include "kernels/free/colour_samples.hpp"
#include "kernels/free/colour_walk.hpp"

namespace fluxwalk {
namespace {

constexpr double walkers = ColourWalk::walkers_per_lane;
constexpr u64 quantum = ColourWalk::ticks_per_count;

/// The ring's length times the distance between its reservoirs. It turns transmissions per walker
/// and tick into a diffusivity.
constexpr double ring_factor = ColourWalk::sites * (ColourWalk::sites + 1);

/// Plans the work: a count of N transmissions has a variance of at most this times N.
constexpr double variance_per_count = 0.75;

double steps_for(double tolerance) {
  return variance_per_count * ring_factor / (tolerance * tolerance);
}

/// One round for `boxes` boxes: at most `wanted` ticks for each, over all its lanes. Small batches
/// get more lanes, to fill a GPU. A round stays short, and its counts fit 32 bits.
Batch<ColourWalk> plan_round(std::size_t boxes, u32 replicas, u64 wanted) {
  constexpr u64 shortest_lane = u64{4} * ColourWalk::sites * ColourWalk::sites;
  constexpr u64 longest_lane = u64{1} << 20;
  const u64 longest_round = std::clamp((u64{1} << 39) / boxes, shortest_lane, u64{1} << 30);
  const u64 ticks = std::min(wanted, longest_round);
  const u64 to_fill_gpu = ((u64{1} << 20) + boxes - 1) / boxes;
  const u64 lanes = std::max((ticks + longest_lane - 1) / longest_lane,
                             std::min(ticks / (4 * shortest_lane), to_fill_gpu));
  return {.settings = {static_cast<u32>(ticks / lanes / quantum * quantum), replicas},
          .count = boxes,
          .lanes = static_cast<u32>(lanes)};
}

/// Runs each box for `wanted` ticks, or up to 1% fewer where they do not divide among the lanes.
/// `run_round(batch, first)` runs one round and adds up its tallies. Returns the ticks.
template <class RunRound>
u64 run_ticks(Engine& engine, std::size_t states, u32 replicas, u64 wanted, RunRound run_round) {
  u64 done = 0;
  while (wanted - done >= std::max(quantum, wanted / 100)) {
    const Batch<ColourWalk> batch = plan_round(states * replicas, replicas, wanted - done);
    run_round(batch, done == 0);
    engine.advance();
    const u64 ticks = u64{batch.settings.ticks} * batch.lanes;
    engine.count_steps(ticks * batch.count * ColourWalk::walkers_per_lane);
    done += ticks;
    engine.measured_fraction = static_cast<double>(done) / static_cast<double>(wanted);
  }
  return done;
}

u64 ticks_in(double steps, u32 boxes) { return static_cast<u64>(steps / (walkers * boxes)); }

u64 ticks_per_replica(const Sampling& sampling) {
  // Even the least gives about 30 transmissions, so no replica measures a diffusivity of zero.
  const u64 least = 256;
  const u64 needed = ticks_in(steps_for(sampling.tolerance), sampling.replicas) + quantum;
  const u64 allowed = ticks_in(sampling.max_steps, sampling.replicas);
  return std::max(least, std::min(std::max(needed, 4 * least), allowed));
}

}  // namespace

double ColourSampler::steps_per_state(const Sampling& sampling) {
  return static_cast<double>(ticks_per_replica(sampling)) * walkers * sampling.replicas;
}

void ColourSampler::sample(Engine& engine, const Sampling& sampling, std::size_t states,
                           const Executor& executor, Rows<double> samples) {
  if (states == 0) return;
  const u32 replicas = sampling.replicas;
  const auto run_round = [&](const Batch<ColourWalk>& batch, bool first) {
    if (executor.on_gpu()) {
      gpu_tallies_.resize(executor, batch.count);
      engine.run_on_gpus(batch, gpu_tallies_.data());
    } else {
      engine.run(batch, host_tallies_);
    }
    const u32* tallies = executor.on_gpu() ? gpu_tallies_.data() : host_tallies_.data();
    executor.for_each(one_member, states, AddTransmissions{tallies, samples, replicas, first});
  };
  const u64 ticks = run_ticks(engine, states, replicas, ticks_per_replica(sampling), run_round);
  const double scale = ring_factor / (walkers * static_cast<double>(ticks));
  executor.for_each(one_member, states, TransmissionsToDiffusivities{samples, replicas, scale});
  if (sampling.max_steps < steps_for(sampling.tolerance)) engine.count_unconverged(states);
}

std::vector<Estimate> estimate_colour(Engine& engine, const Sampling& sampling,
                                      std::size_t states) {
  constexpr u32 groups = 256;  // of lanes; their spread gives the error
  std::vector<u64> counts(states * groups);
  std::vector<u32> tallies;
  std::vector<Estimate> estimates(states);
  const u64 allowed = std::max(quantum, ticks_in(sampling.max_steps, groups));
  u64 wanted = std::max<u64>(256, ticks_in(1.2 * steps_for(sampling.tolerance), groups));
  for (u64 ticks = 0; ticks + quantum <= allowed;) {
    ticks += run_ticks(engine, states, groups, std::min(wanted, allowed - ticks),
                       [&](const Batch<ColourWalk>& batch, bool /*first*/) {
                         engine.run(batch, tallies);
                         for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += tallies[i];
                       });
    const double scale = ring_factor / (walkers * static_cast<double>(ticks));
    double worst = 0;
    for (std::size_t state = 0; state < states; ++state) {
      Spread spread;
      for (u32 group = 0; group < groups; ++group) {
        spread.add(scale * static_cast<double>(counts[state * groups + group]));
      }
      const double relative = spread.mean() > 0 ? spread.error() / spread.mean() : 1;
      estimates[state] = {spread.mean(), spread.error(), relative <= sampling.tolerance};
      worst = std::max(worst, relative);
    }
    if (worst <= sampling.tolerance) break;
    wanted = quantum +
             static_cast<u64>(further_work(static_cast<double>(ticks), worst, sampling.tolerance));
  }
  for (const Estimate& estimate : estimates) engine.count_unconverged(estimate.converged ? 0 : 1);
  return estimates;
}

}  // namespace fluxwalk
