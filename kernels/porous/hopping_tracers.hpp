#pragma once

#include "kernels/porous/bricks.hpp"
#include "kernels/porous/connectivity.hpp"
#include "kernels/porous/hopping_walk.hpp"
#include "kernels/porous/lottery.hpp"
#include "kernels/porous/tracers.hpp"

namespace fluxwalk {

/// Their unit of time is one attempt to hop.
class HoppingTracers : public Tracers {
 public:
  /// They start on the voxels that have any of these `marks`, in proportion to the rates' storage.
  /// The image and its connectivity must outlive them.
  HoppingTracers(const Voxels& voxels, const Connectivity& connectivity, unsigned marks,
                 HopRates rates, Engine& engine);

  [[nodiscard]] static Scales scales_of(const Voxels& voxels);
  [[nodiscard]] Scales scales() const override { return scales_of(voxels_); }
  void release(Engine& engine, std::size_t count) override;
  void advance(Engine& engine, const Legs& legs, std::span<Displacement> moved) override;

  /// With a number of attempts for each walker, which are used up.
  void advance(Engine& engine, std::span<u64> attempts, std::span<Displacement> moved,
               Range progress);

  /// The attempts in the time edge^2 / D, with the edge along x and the open fluid's D.
  [[nodiscard]] static double attempt_rate_of(const Voxels& voxels, const HopRates& rates);
  [[nodiscard]] double attempt_rate() const { return attempt_rate_of(voxels_, rates_); }

  /// The storage of the voxels on which they start, over the number of all voxels.
  [[nodiscard]] double mean_storage() const {
    return lottery_.total() / static_cast<double>(voxels_.count());
  }

 private:
  [[nodiscard]] auto storage_by_voxel() const {
    return [this](std::size_t voxel) {
      return (connectivity_.marks[voxel] & marks_) != 0 ? rates_.storage[voxels_.phase_at(voxel)]
                                                        : 0;
    };
  }

  const Voxels& voxels_;
  const Connectivity& connectivity_;
  unsigned marks_;
  HopRates rates_;
  Lottery lottery_;
  HoppingWalk::Settings settings_{};
  Table table_;
  std::vector<HoppingWalk::Box> walkers_;
  std::vector<HoppingWalk::Tally> tallies_;
};

}  // namespace fluxwalk
