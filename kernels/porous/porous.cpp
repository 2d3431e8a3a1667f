#include "kernels/porous/porous.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

namespace fluxwalk {
namespace {

using Lane = PorousWalk::Box;
constexpr double steps_per_chunk = PorousWalk::steps_per_chunk + 1;

/// With fewer walkers than this left for each host thread, a round is one long chain of dependent
/// steps, which a CPU core takes faster than a GPU does. The tallies are the same.
constexpr std::size_t few_walkers = 64;

/// About what a large GPU holds at once. More would wait for a second wave, and lengthen the
/// finish.
constexpr double lanes_in_all = 163840;

/// The transmissions that give the tolerance, and leave no replica without any.
double transmissions_for(const Sampling& sampling, double transmitted_share) {
  return std::max({(1 - transmitted_share) / (sampling.tolerance * sampling.tolerance),
                   16.0 * sampling.replicas, 64.0});
}

/// Estimates the share of walkers that one image transmits along one axis. Its lanes start walkers
/// until enough have been transmitted or are likely to be, and then finish those that they have:
/// cutting them off would favour the short walks. Every walker is an independent trial, so the
/// error is binomial.
class TransmissionEstimator {
 public:
  TransmissionEstimator(const ImageAxis& image_axis, u32 layout, u32 id, const Sampling& sampling,
                        double most_lanes)
      : image_axis_(image_axis), sampling_(sampling), counts_(sampling.replicas) {
    if (!image_axis.space->census().percolates(image_axis.axis)) return;
    const double affordable = sampling.max_steps / (30 * length() * length());
    const double lanes = std::min({1.5 * transmissions_for(sampling, 0), affordable, most_lanes});
    const u32 whole_vectors =
        static_cast<u32>(std::max({lanes, 64.0, 1.0 * sampling.replicas})) + 15;
    lane_count_ = whole_vectors / 16 * 16;
    vacant_ = {layout, id, 0, 0, image_axis.space->starts(image_axis.axis)[0].brick, 0};
    begin_starting();
  }

  [[nodiscard]] bool finished() const { return lanes_.empty(); }

  [[nodiscard]] double progress() const {
    const double done = (transmitted_ + under_way_ / 2) / needed();
    return finished() ? 1 : std::min(1.0, std::max(done, spent_ / sampling_.max_steps));
  }

  /// Appends this round's lanes, in whole vectors.
  void plan(std::vector<Lane>& batch) {
    const double affordable =
        (sampling_.max_steps - spent_) / (steps_per_chunk * static_cast<double>(lanes_.size()));
    chunks_ = std::max(1.0, std::floor(std::min({chunks_, affordable, longest_round()})));
    vacant_.plan = 2 * static_cast<u32>(chunks_) + (starting_ ? 1 : 0);
    first_in_batch_ = batch.size();
    for (Lane& lane : lanes_) lane.plan = vacant_.plan;
    batch.insert(batch.end(), lanes_.begin(), lanes_.end());
    batch.resize((batch.size() + widest_vector - 1) / widest_vector * widest_vector, vacant_);
  }

  /// Returns the round's steps.
  u64 absorb(const std::vector<PorousWalk::Tally>& tallies) {
    const double before = expected();
    u64 steps = 0;
    u64 depths = 0;
    std::size_t kept = 0;
    walking_ = 0;
    for (std::size_t i = 0; i < lanes_.size(); ++i) {
      const PorousWalk::Tally& tally = tallies[first_in_batch_ + i];
      Counts& counts = counts_[lanes_[i].lane / most_lanes];
      counts.started += tally.started;
      counts.transmitted += tally.transmitted;
      steps += tally.steps;
      depths += tally.local >> PorousWalk::depth_shift;
      walking_ += tally.local != 0 ? 1 : 0;
      lanes_[i].brick = tally.brick;
      lanes_[i].local = tally.local;
      if (starting_ || tally.local != 0) lanes_[kept++] = lanes_[i];
    }
    lanes_.resize(kept);
    spent_ += static_cast<double>(steps);
    under_way_ = (static_cast<double>(depths) + 0.5 * static_cast<double>(walking_)) / length();
    started_ = transmitted_ = 0;
    for (const Counts& counts : counts_) {
      started_ += static_cast<double>(counts.started);
      transmitted_ += static_cast<double>(counts.transmitted);
    }
    decide((expected() - before) / chunks_);
    return steps;
  }

  [[nodiscard]] PorousEstimate result() const {
    PorousEstimate estimate;
    estimate.replicas.resize(counts_.size());
    if (started_ == 0) return estimate;  // a blocked axis
    // Walkers that `max_steps` cut off count by their depth, and widen the error by all they could
    // do.
    const double scale = image_axis_.space->diffusivity_per_transmission(image_axis_.axis);
    const double variance = std::max(1.0, transmitted_) * (1 - transmitted_ / (started_ + 1));
    estimate.value = scale * (transmitted_ + under_way_) / started_;
    estimate.error = scale * (std::sqrt(variance) + under_way_) / started_;
    estimate.converged = walking_ == 0 && transmitted_ >= needed();
    for (std::size_t replica = 0; replica < counts_.size(); ++replica) {
      const Counts& counts = counts_[replica];
      estimate.replicas[replica] =
          scale * (static_cast<double>(counts.transmitted) / static_cast<double>(counts.started) +
                   under_way_ / started_);
    }
    return estimate;
  }

 private:
  struct Counts {
    u64 started = 0;
    u64 transmitted = 0;
  };

  [[nodiscard]] double length() const {
    return static_cast<double>(image_axis_.space->shape()[image_axis_.axis]);
  }
  [[nodiscard]] double needed() const {
    return transmissions_for(sampling_, transmitted_ / (started_ + 1));
  }
  [[nodiscard]] double expected() const { return transmitted_ + trust_ * under_way_; }
  [[nodiscard]] double longest_round() const { return starting_ ? 16384 : 2048; }

  void begin_starting() {
    lanes_.assign(lane_count_, vacant_);
    for (u32 i = 0; i < lane_count_; ++i) {
      lanes_[i].lane = i % sampling_.replicas * most_lanes + i / sampling_.replicas;
    }
    starting_ = true;
    chunks_ = spent_ == 0 ? length() * length() / 64 : 1;
  }

  /// Chooses the next round, from the gain in expected transmissions per chunk of the last.
  void decide(double rate) {
    // The margin covers the chance in the walkers under way, so that one finish is usually enough.
    const double missing = needed() + 2 * std::sqrt(under_way_) + 0.03 * under_way_ - expected();
    const bool can_afford = spent_ < 0.8 * sampling_.max_steps;
    if (spent_ + steps_per_chunk * static_cast<double>(lanes_.size()) > sampling_.max_steps) {
      lanes_.clear();
    } else if (starting_ && missing > 0 && can_afford) {
      chunks_ = std::min(rate > 0 ? 1.05 * missing / rate + 1 : 4 * chunks_, 4 * chunks_);
    } else if (starting_) {
      starting_ = false;
      promised_ = under_way_;
      transmitted_before_finish_ = transmitted_;
      chunks_ = std::max(16.0, length() * length() / 32);
      std::erase_if(lanes_, [](const Lane& lane) { return lane.local == 0; });
    } else {
      chunks_ *= 1.5;
    }
    if (lanes_.empty() && walking_ == 0 && transmitted_ < needed() && can_afford) {
      trust_ = std::min(1.0, (transmitted_ - transmitted_before_finish_) / (promised_ + 1));
      begin_starting();
    }
  }

  const ImageAxis& image_axis_;
  const Sampling& sampling_;
  std::vector<Counts> counts_;  ///< of each replica
  std::vector<Lane> lanes_;
  Lane vacant_{};
  u32 lane_count_ = 0;
  std::size_t first_in_batch_ = 0;
  bool starting_ = false;
  double chunks_ = 0;
  double spent_ = 0;
  double started_ = 0;
  double transmitted_ = 0;
  std::size_t walking_ = 0;
  double under_way_ = 0;  ///< the walkers' depths over the length: what open space would transmit
  double trust_ = 1;      ///< how much of that the last finish delivered
  double promised_ = 0;
  double transmitted_before_finish_ = 0;
};

}  // namespace

Table make_walk_table(std::span<const ImageAxis> image_axes) {
  struct Offsets {
    u64 image;
    u64 hop_rates;
  };
  std::vector<PorousWalk::AxisLayout> layouts(image_axes.size());
  std::map<const PoreSpace*, Offsets> images;
  std::size_t words = layouts.size() * sizeof(PorousWalk::AxisLayout) / 4;
  for (const auto& [space, axis] : image_axes) {
    if (images.emplace(space.get(), Offsets{}).second)
      words += space->bricks().words.size() + space->hop_rates().words.size() + 8;
    words += 4 * space->starts(axis).size();
  }
  std::vector<u32> table;
  table.reserve(words);
  append_words<u64>(table, layouts);
  for (auto& [space, offsets] : images) {
    offsets.image = append_words<u64>(table, space->bricks().words);
    offsets.hop_rates = append_words<u64>(table, space->hop_rates().words);
  }
  for (std::size_t i = 0; i < image_axes.size(); ++i) {
    const auto& [space, axis] = image_axes[i];
    layouts[i] = space->layout(axis);
    layouts[i].image = images[space.get()].image;
    layouts[i].hop_rates = images[space.get()].hop_rates;
    layouts[i].starts = append_words<u64>(table, space->starts(axis));
    std::memcpy(&table[i * sizeof layouts[i] / 4], &layouts[i], sizeof layouts[i]);
  }
  return std::make_shared<const std::vector<u32>>(std::move(table));
}

PorousSampler::PorousSampler(std::vector<ImageAxis> image_axes)
    : image_axes_(std::move(image_axes)), table_(make_walk_table(image_axes_)) {}

std::vector<PorousEstimate> PorousSampler::measure(Engine& engine, const Sampling& sampling) const {
  std::vector<u32> all(image_axes_.size());
  std::iota(all.begin(), all.end(), 0);
  return measure(engine, sampling, all);
}

std::vector<PorousEstimate> PorousSampler::measure(Engine& engine, const Sampling& sampling,
                                                   std::span<const u32> wanted) const {
  std::vector<TransmissionEstimator> estimators;
  const double lanes_each = lanes_in_all / static_cast<double>(wanted.size()) - 16;
  for (u32 id = 0; id < wanted.size(); ++id) {
    estimators.emplace_back(image_axes_[wanted[id]], wanted[id], id, sampling, lanes_each);
  }

  std::vector<PorousWalk::Tally> tallies;
  for (std::vector<Lane> lanes;; lanes.clear()) {
    for (TransmissionEstimator& estimator : estimators) {
      if (!estimator.finished()) estimator.plan(lanes);
    }
    if (lanes.empty()) break;
    const Batch<PorousWalk> batch{.count = lanes.size(), .boxes = lanes.data(), .table = table_};
    if (lanes.size() <= few_walkers * engine.pool().size()) {
      engine.run_on_host(batch, tallies);
    } else {
      engine.run(batch, tallies);
    }
    engine.advance();
    double progress = 0;
    for (TransmissionEstimator& estimator : estimators) {
      if (!estimator.finished()) engine.count_steps(estimator.absorb(tallies));
      progress += estimator.progress() / static_cast<double>(estimators.size());
    }
    engine.measured_fraction = progress;
  }

  std::vector<PorousEstimate> estimates;
  for (const TransmissionEstimator& estimator : estimators) {
    estimates.push_back(estimator.result());
    engine.count_unconverged(estimates.back().converged ? 0 : 1);
  }
  return estimates;
}

double expected_porous_steps(const Shape& shape, const PoreCensus& census, std::size_t axis,
                             const Sampling& sampling) {
  if (!census.percolates(axis)) return 0;
  const auto length = static_cast<double>(shape[axis]);
  const double dimensions = shape[2] == 1 ? 2 : 3;
  return std::min(sampling.max_steps, transmissions_for(sampling, 0) * length * length *
                                          dimensions / std::sqrt(census.porosity()));
}

}  // namespace fluxwalk
