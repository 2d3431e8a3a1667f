#include "kernels/porous/hopping_tracers.hpp"

namespace fluxwalk {
namespace {

/// A round this long takes a fraction of a second, and a GPU cannot pause within it.
constexpr u64 most_attempts_in_a_round = u64{1} << 18;

double sum_of(const std::array<double, 3>& values) { return values[0] + values[1] + values[2]; }

}  // namespace

HoppingTracers::HoppingTracers(const Voxels& voxels, const Connectivity& connectivity,
                               unsigned marks, HopRates rates, Engine& engine)
    : voxels_(voxels),
      connectivity_(connectivity),
      marks_(marks),
      rates_(std::move(rates)),
      lottery_(voxels.count(), storage_by_voxel(), engine.pool()) {
  Bricks bricks(voxels, engine.stop());
  settings_.bricks = bricks.layout;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    settings_.voxels[axis] = static_cast<u32>(voxels.shape[axis]);
    settings_.period[axis] =
        settings_.voxels[axis] * (connectivity.tiling == Tiling::mirrored ? 2 : 1);
  }
  settings_.dimensions = static_cast<u32>(voxels.dimensions());
  settings_.axis_below = thresholds_of(voxels.link_weights());
  settings_.hop_rates = append_words(bricks.words, rates_.words);
  table_ = std::make_shared<const std::vector<u32>>(std::move(bricks.words));
}

double HoppingTracers::attempt_rate_of(const Voxels& voxels, const HopRates& rates) {
  return 2 * rates.pace * sum_of(voxels.link_weights());
}

Tracers::Scales HoppingTracers::scales_of(const Voxels& voxels) {
  // Walkers in open space change their parity with every hop, and an even time hides that.
  constexpr double shortest_time = 4;
  return {voxels.lengths(), 1 / (2 * sum_of(voxels.link_weights())), shortest_time, 1};
}

void HoppingTracers::release(Engine& engine, std::size_t count) {
  const Generator generator = engine.ledger().generator;
  const Shape& shape = voxels_.shape;
  walkers_.resize(count);
  engine.pool().run_ranges(count, tracers_per_task, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      HostRandom random(generator, i);
      const std::size_t voxel = lottery_.draw(random, storage_by_voxel());
      walkers_[i].place = {static_cast<u32>(voxel % shape[0]),
                           static_cast<u32>(voxel / shape[0] % shape[1]),
                           static_cast<u32>(voxel / shape[0] / shape[1])};
    }
  });
  engine.advance();
}

void HoppingTracers::advance(Engine& engine, const Legs& legs, std::span<Displacement> moved) {
  std::vector<u64> attempts(walkers_.size());
  std::vector<Displacement> own(walkers_.size());
  for (u32 leg = 0; leg < legs.count; ++leg) {
    std::ranges::fill(attempts, static_cast<u64>(legs.time));
    advance(engine, attempts, own,
            {legs.progress.at(1.0 * leg / legs.count), legs.progress.at((leg + 1.0) / legs.count)});
    for (std::size_t i = 0; i < own.size(); ++i) moved[i * legs.count + leg] = own[i];
  }
}

void HoppingTracers::advance(Engine& engine, std::span<u64> attempts, std::span<Displacement> moved,
                             Range progress) {
  std::ranges::fill(moved, Displacement{});
  Displacement edge{};
  for (std::size_t axis = 0; axis < 3; ++axis)
    edge[axis] = static_cast<float>(voxels_.edge[axis] / voxels_.edge[0]);
  const double all_steps = std::accumulate(attempts.begin(), attempts.end(), 0.0);
  for (double done = 0;;) {
    u64 steps = 0;
    for (std::size_t i = 0; i < walkers_.size(); ++i) {
      walkers_[i].attempts = static_cast<u32>(std::min(attempts[i], most_attempts_in_a_round));
      attempts[i] -= walkers_[i].attempts;
      steps += walkers_[i].attempts;
    }
    if (steps == 0) return;
    engine.run<HoppingWalk>({settings_, walkers_.size(), walkers_.data(), 1, table_}, tallies_);
    engine.advance();
    engine.count_steps(steps);
    done += static_cast<double>(steps);
    engine.measured_fraction = progress.at(done / all_steps);
    for (std::size_t i = 0; i < walkers_.size(); ++i) {
      walkers_[i].place = tallies_[i].place;
      for (std::size_t axis = 0; axis < 3; ++axis)
        moved[i][axis] += edge[axis] * static_cast<float>(tallies_[i].moved[axis]);
    }
  }
}

}  // namespace fluxwalk
