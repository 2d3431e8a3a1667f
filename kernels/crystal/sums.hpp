#pragma once
// What the records of boxes add up to. Boxes come in twins, which share a sample of the disorder
// and nothing else. A thermal covariance is then unbiased however short the boxes are:
//
//   cov(f, n) = (<f n>_a + <f n>_b - <f>_a <n>_b - <f>_b <n>_a) / 2.

#include <bit>
#include <span>

#include "kernels/crystal/ideal_isotherm.hpp"
#include "kernels/crystal/sample.hpp"

namespace fluxwalk::crystal {

/// A struct of nothing but doubles, as an array of them.
template <class T>
using Flat = std::array<double, sizeof(T) / sizeof(double)>;

/// The struct whose entries are `combine` of those of the others.
template <class Combine, class T, class... Others>
T entrywise(Combine combine, const T& first, const Others&... others) {
  auto result = std::bit_cast<Flat<T>>(first);
  [&](const auto&... flat) {
    for (std::size_t i = 0; i < result.size(); ++i) result[i] = combine(result[i], flat[i]...);
  }(std::bit_cast<Flat<T>>(others)...);
  return std::bit_cast<T>(result);
}

template <class T>
void add_scaled(T& sum, double factor, const T& other) {
  sum = entrywise([factor](double a, double b) { return a + factor * b; }, sum, other);
}

/// A mean square displacement M(t) gives the slopes (M(2 t) - M(t)) / (2 t), for t of 1, 2 and 4
/// slots.
inline constexpr u32 slope_count = lag_count - 1;
using Slopes = std::array<Products, slope_count>;

/// What one block has measured. Tensors are in the unit of a mobility for one site.
struct BlockValues {
  Products bare;          ///< half the squared steps, per time
  Products uncorrelated;  ///< the same for the true steps and rates
  Slopes direct;          ///< of the summed displacement
  Slopes lost;            ///< of the bias's integral, by which the mobility is below the bare one
  Slopes tracer;          ///< of the particles' own displacements, summed
  BySpecies particles;
  ByKind on_each_kind;
};

/// What the ideal gas gives on the same samples.
struct IdealValues {
  Products mobility;
  Products uncorrelated;
};

/// The number of each species, and then the energy.
using Observables = std::array<double, most_species + 1>;

/// Sums over twins, of means over both boxes.
struct Sums {
  double twins = 0;

  BlockValues blocks{};
  std::array<BlockValues, most_species> with_particles{};  ///< their covariances

  // These are over the bath's sweeps, which far outnumber the blocks.
  BySpecies particles{};
  SpeciesMatrix covariances{};
  double third_cumulant = 0;  ///< of the first species
  Observables gaps{};         ///< between the twins
  Observables squared_gaps{};

  IdealValues ideal_at_target{};
  IdealValues ideal_in_boxes{};
  Products slowed_ideal_mobility{};

  double hops = 0;
  double slots = 0;
  double cut_blocks = 0;    ///< that used up their hops
  double stiff_blocks = 0;  ///< whose rates were too high for the bias's integral

  /// Adds twins that ran this task on this sample, with slots of this time.
  void add_twins(std::span<const BlockRecord> records, const BoxTask& task, const Sample& sample,
                 u32 sites, double slot_time);
};

}  // namespace fluxwalk::crystal
