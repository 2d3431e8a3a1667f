#pragma once
// A rough look at a local law, at many equally spaced values of one control. A feature that walkers
// meet through their memory shows in no formula, and could lie between the nodes of a table. All
// the values share their random numbers, so the sketch of a smooth rule is smooth.

#include "macro/closure/local_sampler.hpp"

namespace fluxwalk {

class LocalSketch {
 public:
  /// Over the `span` of one control, with the others as in `point`. All the references must outlive
  /// this.
  LocalSketch(Engine& engine, LocalSampler& sampler, const LocalRequest& request,
              const LocalState& point, std::size_t control, const Range& span);

  /// Whether, within one interval of these nodes, it strays from the cubic through its values at
  /// them.
  [[nodiscard]] bool strays(std::span<const double> nodes, std::size_t interval) const;

  /// Where the diffusivity changes as abruptly in a much finer sketch as it does in this one.
  [[nodiscard]] std::optional<double> find_jump() const;

 private:
  static constexpr std::size_t steps = 128;

  [[nodiscard]] double position_of(std::size_t step) const {
    return span_.at(static_cast<double>(step) / steps);
  }
  [[nodiscard]] std::size_t step_of(double position) const;
  [[nodiscard]] bool strays_at(std::size_t step, std::span<const double> known) const;

  /// A step after which the diffusivity changes far more than it does just before and just after.
  [[nodiscard]] std::optional<std::size_t> find_abrupt_step() const;

  Engine& engine_;
  LocalSampler& sampler_;
  const LocalRequest& request_;
  LocalState point_;
  std::size_t control_;
  Range span_;
  std::vector<LocalSampler::Sketch> values_;  ///< by step
};

}  // namespace fluxwalk
