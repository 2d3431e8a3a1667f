#include "kernels/porous/layer_walkers.hpp"

#include <numeric>

#include "kernels/porous/profile_walk.hpp"

namespace fluxwalk {
namespace {

/// Every lane starts the same number of walkers, and follows each to its end. So the replicas are
/// independent and alike, and no long walk is cut off.
///
/// Walkers from the inlet measure a layer's mean of c, and those from the outlet its mean of 1 - c.
/// The two add up to the share of the layer's pores that walkers have reached, so nothing is missed
/// unseen.
class LayerWalkers {
 public:
  LayerWalkers(Engine& engine, const Sampling& sampling, const Voxels& voxels,
               const Connectivity& connectivity, const ImageAxis& image_axis,
               std::size_t layer_axis, const LayerMeans& means)
      : engine_(engine),
        executor_(engine.on_gpu() ? engine.gpu_executor() : engine.host_executor()),
        sampling_(sampling),
        voxels_(voxels),
        space_(*image_axis.space),
        axis_(image_axis.axis),
        layer_axis_(layer_axis),
        layers_(voxels.shape[layer_axis]),
        means_(means),
        faces_(axis_ == layer_axis_ ? 2 : 1),
        table_(executor_, *make_walk_table({&image_axis, 1})),
        lanes_(lane_count()),
        tallies_(executor_, lanes_.size() * layers_) {
    executor_.fill_with_zeros(tallies_.data(), tallies_.size() * sizeof(double));
    std::vector<double> weights{0};
    for (std::size_t phase = 1; phase <= voxels.diffusivity.size(); ++phase)
      weights.push_back(voxels.porosity_of(phase) / space_.hop_rates().storage[phase]);
    phase_weights_.assign(executor_, weights);
    for (std::size_t face = 0; face < faces_; ++face) find_starts(connectivity, face);
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane)
      lanes_[lane].face = static_cast<u32>(lane / sampling.replicas % faces_);
  }

  WalkedLayers measure() {
    // A replica's share of a flow needs some hundreds of walkers that get across, to be above 0.
    constexpr double transmissions_per_replica = 250;
    constexpr double largest_growth = 30;
    const double needed = std::max(1 / (sampling_.tolerance * sampling_.tolerance),
                                   transmissions_per_replica * sampling_.replicas);
    for (double more = 1;;) {
      const bool finished = walk(static_cast<u64>(std::ceil(more)), needed);
      WalkedLayers walked = read_tallies();
      double error = 0;
      for (std::size_t layer = 0; layer_axis_ == axis_ && layer < layers_; ++layer)
        error = std::max(error, error_of(walked.values, layer));
      walked.converged = finished && transmitted_ >= needed && error <= sampling_.tolerance;
      const double affordable = started_ * (sampling_.max_steps / steps_ - 1) / 2;
      if (walked.converged || affordable < 1) return walked;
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
    return std::max<std::size_t>(1, lanes / groups()) * groups();
  }

  /// The lanes of one replica at one face are a group.
  [[nodiscard]] u32 groups() const { return faces_ * sampling_.replicas; }

  /// On the voxels of a face that belong to clusters that span the axis.
  void find_starts(const Connectivity& connectivity, std::size_t face) {
    const BrickLayout& bricks = space_.bricks().layout;
    const std::size_t first = (axis_ + 1) % 3;
    const std::size_t second = (axis_ + 2) % 3;
    std::vector<PorousWalk::Start> starts;
    std::vector<double> weights;
    std::array<u32, 3> place{};
    place[axis_] = static_cast<u32>(face * (voxels_.shape[axis_] - 1));
    const u32 depth = place[axis_] << PorousWalk::depth_shift;
    for (place[second] = 0; place[second] < voxels_.shape[second]; ++place[second]) {
      for (place[first] = 0; place[first] < voxels_.shape[first]; ++place[first]) {
        const std::size_t voxel = voxels_.index(place[0], place[1], place[2]);
        if ((connectivity.marks[voxel] >> axis_ & 1) == 0) continue;
        starts.push_back(
            {bricks.brick_of(place), bricks.local_of(place) | PorousWalk::present | depth, 0, 0});
        weights.push_back(voxels_.diffusivity_of(voxels_.phase_at(voxel)));
      }
    }
    face_diffusivity_[face] = std::accumulate(weights.begin(), weights.end(), 0.0);
    weigh_starts(starts, weights, face_diffusivity_[face]);
    starts_[face].assign(executor_, starts);
    starting_faces_[face] = {starts_[face].data(), static_cast<u32>(starts.size())};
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
          WalkThroughLayers{table_.data(), starting_faces_, engine_.ledger().generator,
                            space_.bricks().layout, static_cast<u32>(layer_axis_),
                            static_cast<u32>(layers_), blocks_in_a_round, phase_weights_.data(),
                            lanes_there_.data(), tallies_.data()});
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
  /// to its reservoir, and K that of the links which the voxel tries: its storage times two along
  /// each axis, and two more along the walk's axis at an end.
  [[nodiscard]] double concentration_per_tally(std::size_t face, std::size_t layer) const {
    const std::array<double, 3> weights = voxels_.link_weights();
    const bool is_end = layer == 0 || layer + 1 == layers_;
    const double tried = 2 * (weights[0] + weights[1] + weights[2] + (is_end ? weights[axis_] : 0));
    const double entrance = 2 * weights[axis_] * face_diffusivity_[face];
    const double area = static_cast<double>(voxels_.count()) / static_cast<double>(layers_);
    return entrance / (tried * area * means_.porosity[layer]);
  }

  /// For each walker that has entered at this face, as a concentration if the layers lie across the
  /// walk.
  [[nodiscard]] LayerValues means_at_face(const std::vector<double>& sums, std::size_t face) const {
    const u32 replicas = sampling_.replicas;
    const double walkers = started_ * static_cast<double>(lanes_.size()) / groups();
    LayerValues values(replicas + 1, std::vector<double>(layers_));
    for (std::size_t layer = 0; layer < layers_; ++layer) {
      const double factor =
          (layer_axis_ == axis_ ? concentration_per_tally(face, layer) : 1) / walkers;
      for (std::size_t replica = 0; replica < replicas; ++replica) {
        values[replica + 1][layer] = factor * sums[(face * replicas + replica) * layers_ + layer];
        values[0][layer] += values[replica + 1][layer] / replicas;
      }
    }
    return values;
  }

  [[nodiscard]] WalkedLayers read_tallies() const {
    const Array<double> sums_there(executor_, groups() * layers_);
    executor_.for_each(one_member, sums_there.size(),
                       SumLayers{tallies_.data(), static_cast<u32>(lanes_.size()),
                                 static_cast<u32>(layers_), groups(), sums_there.data()});
    const std::vector<double> sums = executor_.download(sums_there.data(), sums_there.size());
    WalkedLayers walked{means_at_face(sums, 0), false};
    if (faces_ == 1) return walked;

    constexpr double significant = 5;  // standard errors
    const double least_noise = 1 / std::sqrt(transmitted_ + 1);
    LayerValues reached = means_at_face(sums, 1);
    for (std::size_t layer = 0; layer < layers_; ++layer) {
      for (std::size_t row = 0; row < reached.size(); ++row) {
        double& concentration = walked.values[row][layer];
        reached[row][layer] += concentration;
        // Walkers that `max_steps` has cut off may have left a layer empty. The replicas then take
        // the two extremes in turn.
        concentration = reached[row][layer] > 0 ? concentration / reached[row][layer]
                        : row == 0              ? 0.5
                                                : static_cast<double>(row % 2);
      }
      const double missed = 1 - reached[0][layer];
      if (missed > significant * std::max(error_of(reached, layer), least_noise))
        walked.missed_share = std::max(walked.missed_share, missed);
    }
    return walked;
  }

  static double error_of(const LayerValues& values, std::size_t layer) {
    Spread spread;
    for (std::size_t row = 1; row < values.size(); ++row) spread.add(values[row][layer]);
    return spread.error();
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
  u32 faces_;  ///< at which walkers enter
  std::array<Array<PorousWalk::Start>, 2> starts_;
  std::array<StartingFace, 2> starting_faces_{};
  std::array<double, 2> face_diffusivity_{};  ///< summed over the starts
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
                                 const Connectivity& connectivity, const ImageAxis& image_axis,
                                 std::size_t layer_axis, const LayerMeans& means) {
  return LayerWalkers(engine, sampling, voxels, connectivity, image_axis, layer_axis, means)
      .measure();
}

}  // namespace fluxwalk
