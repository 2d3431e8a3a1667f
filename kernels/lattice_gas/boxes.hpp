#pragma once

#include <span>
#include <vector>

#include "kernels/engine/engine.hpp"
#include "kernels/lattice_gas/gas.hpp"
#include "kernels/lattice_gas/lattice_gas_walk.hpp"

namespace fluxwalk {

/// The boxes that measure a gas to a tolerance: their size, their clock and their rules.
class GasBoxes {
 public:
  using Box = LatticeGasWalk::Box;
  using Tally = LatticeGasWalk::Tally;

  GasBoxes(const Gas& gas, double tolerance);

  /// The two parts of the integral in `mobility_loss`, by their mean lags in windows.
  struct Loss {
    double early = 0;  ///< up to 1.5
    double late = 0;   ///< from there to 3.5
  };

  /// Runs one round. A box's `bath` is an index into `potentials`. `done` hears, on any thread, the
  /// `steps_of` each box that has finished.
  std::vector<Tally> run(
      Engine& engine, std::span<const Box> boxes, std::span<const double> potentials,
      const std::function<void(double)>& done = [](double /*steps*/) {}) const;

  [[nodiscard]] double sites() const { return 32.0 * classes() * settings_.words; }

  /// False so near the ordering point that the largest box is short of its correlations.
  [[nodiscard]] bool large_enough() const { return large_enough_; }

  [[nodiscard]] u32 settling_sweeps() const { return settling_sweeps_; }

  /// The time that one step of hops stands for.
  [[nodiscard]] double step_time() const { return 1 / (gas_.dimensions * classes() * rate_bound_); }

  /// The heat bath's updates and the hop attempts of a box, if it runs its hops.
  [[nodiscard]] double steps_of(const Box& box) const;

  /// How much the memory of the hops lowers the mobility, from one box's tally. With b(t) the net
  /// rate of all the hops that are possible along an axis, and N the sites, Green and Kubo's
  /// formula gives the integral of <b(0) b(t)> / N over t from 0 on.
  [[nodiscard]] Loss mobility_loss(const Box& box, const Tally& tally) const;

 private:
  [[nodiscard]] u32 classes() const { return LatticeGasWalk::classes_in(gas_.dimensions); }
  void lay_out_helix();

  Gas gas_;
  LatticeGasWalk::Settings settings_{};
  double rate_bound_;
  bool large_enough_ = true;
  u32 settling_sweeps_ = 1;
};

}  // namespace fluxwalk
