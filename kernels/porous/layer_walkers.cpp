#include "kernels/porous/layer_walkers.hpp"

#include <numeric>

#include "kernels/porous/profile_walk.hpp"

namespace fluxwalk {
namespace {

/// Every lane starts the same number of walkers, and follows each to its end. So the replicas are
/// independent and alike, and no long walk is cut off.
class LayerWalkers {
 public:
  LayerWalkers(Engine& engine, const Sampling& sampling, const Voxels& voxels,
               const ImageAxis& image_axis, std::size_t layer_axis, const LayerMeans& means)
      : engine_(engine),
        executor_(engine.on_gpu() ? engine.gpu_executor() : engine.host_executor()),
        sampling_(sampling),
        voxels_(voxels),
        space_(*image_axis.space),
        axis_(image_axis.axis),
        layer_axis_(layer_axis),
        layers_(voxels.shape[layer_axis]),
        means_(means),
        table_(executor_, *make_walk_table({&image_axis, 1})),
        lanes_(lane_count()),
        tallies_(executor_, lanes_.size() * layers_) {
    executor_.fill_with_zeros(tallies_.data(), tallies_.size() * sizeof(double));
    std::vector<double> weights{0};
    for (std::size_t phase = 1; phase <= voxels.diffusivity.size(); ++phase)
      weights.push_back(voxels.porosity_of(phase) / space_.hop_rates().storage[phase]);
    phase_weights_.assign(executor_, weights);
  }

  WalkedLayers measure() {
    // A replica's share of a flow needs some hundreds of walkers that get across, to be above 0.
    constexpr double transmissions_per_replica = 250;
    constexpr double largest_growth = 30;
    const double needed = std::max(1 / (sampling_.tolerance * sampling_.tolerance),
                                   transmissions_per_replica * sampling_.replicas);
    for (double more = 1;;) {
      const bool finished = walk(static_cast<u64>(std::ceil(more)), needed);
      const LayerValues values = read_tallies();
      const double error = layer_axis_ == axis_ ? largest_error(values) : 0;
      const bool converged = finished && transmitted_ >= needed && error <= sampling_.tolerance;
      const double affordable = started_ * (sampling_.max_steps / steps_ - 1) / 2;
      if (converged || affordable < 1) return {values, converged};
      more =
          std::max(started_ * (1.05 * needed / (transmitted_ + 1) - 1),
                   transmitted_ < needed ? 1 : further_work(started_, error, sampling_.tolerance));
      more = std::min({more, largest_growth * started_, affordable});
    }
  }

 private:
  /// A GPU needs many lanes, and each has a tally for every layer.
  [[nodiscard]] std::size_t lane_count() const {
    constexpr std::size_t most_lanes_in_all = 32768;
    constexpr std::size_t most_tallies = std::size_t{1} << 23;
    // A walker takes about 6 steps for each layer, on average.
    const double affordable =
        sampling_.max_steps / (30 * static_cast<double>(voxels_.shape[axis_]));
    const auto lanes = static_cast<std::size_t>(std::min(
        affordable, static_cast<double>(std::min(most_lanes_in_all, most_tallies / layers_))));
    return std::max<std::size_t>(1, lanes / sampling_.replicas) * sampling_.replicas;
  }

  /// Gives each lane so many more walkers. Returns false if `max_steps` has cut some of them off.
  bool walk(u64 walkers, double needed) {
    constexpr u32 blocks_in_a_round = 2048;
    for (ProfileLane& lane : lanes_) lane.to_start += walkers;
    started_ += static_cast<double>(walkers);
    lanes_there_.assign(executor_, lanes_);
    for (bool busy = true; busy; engine_.stop().check()) {
      if (steps_ >= sampling_.max_steps) return false;
      executor_.for_each_long(
          lanes_.size(),
          WalkThroughLayers{table_.data(), engine_.ledger().generator, space_.bricks().layout,
                            static_cast<u32>(layer_axis_), static_cast<u32>(layers_),
                            blocks_in_a_round, phase_weights_.data(), lanes_there_.data(),
                            tallies_.data()});
      engine_.advance();
      executor_.download(lanes_.data(), lanes_there_.data(), lanes_.size());
      u64 steps = 0;
      transmitted_ = 0;
      busy = false;
      for (const ProfileLane& lane : lanes_) {
        steps += lane.steps;
        transmitted_ += static_cast<double>(lane.transmitted);
        busy |= lane.local != 0 || lane.to_start > 0;
      }
      engine_.count_steps(steps - static_cast<u64>(steps_));
      steps_ = static_cast<double>(steps);
      engine_.measured_fraction = std::min(1.0, transmitted_ / needed);
    }
    return true;
  }

  /// A walker makes K c / G steps on a voxel of concentration c, on average. G is the conductance
  /// to the inlet, and K that of the links which the voxel tries: its storage times two along each
  /// axis, and two more along the walk's axis at an end.
  [[nodiscard]] double concentration_per_tally(std::size_t layer) const {
    const std::array<double, 3> weights = voxels_.link_weights();
    const bool is_end = layer == 0 || layer + 1 == layers_;
    const double tried = 2 * (weights[0] + weights[1] + weights[2] + (is_end ? weights[axis_] : 0));
    const double inlet = 2 * weights[axis_] * space_.face_diffusivity(axis_);
    const double area = static_cast<double>(voxels_.count()) / static_cast<double>(layers_);
    return inlet / (tried * area * means_.porosity[layer]);
  }

  [[nodiscard]] LayerValues read_tallies() const {
    const u32 replicas = sampling_.replicas;
    const Array<double> sums(executor_, replicas * layers_);
    executor_.for_each(one_member, sums.size(),
                       SumLayers{tallies_.data(), static_cast<u32>(lanes_.size()),
                                 static_cast<u32>(layers_), replicas, sums.data()});
    const std::vector<double> all = executor_.download(sums.data(), sums.size());
    const double walkers = started_ * static_cast<double>(lanes_.size()) / replicas;
    LayerValues values(replicas + 1, std::vector<double>(layers_));
    for (std::size_t layer = 0; layer < layers_; ++layer) {
      const double factor = (layer_axis_ == axis_ ? concentration_per_tally(layer) : 1) / walkers;
      for (std::size_t replica = 0; replica < replicas; ++replica) {
        values[replica + 1][layer] = factor * all[replica * layers_ + layer];
        values[0][layer] += values[replica + 1][layer] / replicas;
      }
    }
    return values;
  }

  static double largest_error(const LayerValues& values) {
    double largest = 0;
    for (std::size_t layer = 0; layer < values[0].size(); ++layer) {
      Spread spread;
      for (std::size_t row = 1; row < values.size(); ++row) spread.add(values[row][layer]);
      largest = std::max(largest, spread.error());
    }
    return largest;
  }

  Engine& engine_;
  Executor executor_;
  const Sampling& sampling_;
  const Voxels& voxels_;
  const PoreSpace& space_;
  std::size_t axis_;
  std::size_t layer_axis_;
  std::size_t layers_;
  const LayerMeans& means_;
  Array<u32> table_;
  std::vector<ProfileLane> lanes_;
  Array<ProfileLane> lanes_there_;  ///< in the executor's memory
  Array<double> tallies_;
  Array<double> phase_weights_;
  double started_ = 0;  ///< by each lane
  double transmitted_ = 0;
  double steps_ = 0;
};

}  // namespace

WalkedLayers walk_through_layers(Engine& engine, const Sampling& sampling, const Voxels& voxels,
                                 const ImageAxis& image_axis, std::size_t layer_axis,
                                 const LayerMeans& means) {
  return LayerWalkers(engine, sampling, voxels, image_axis, layer_axis, means).measure();
}

}  // namespace fluxwalk
