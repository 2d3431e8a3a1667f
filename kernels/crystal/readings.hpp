#pragma once
// From the sums of an ensemble to the coefficients at the question's filling, with the jackknife.

#include "kernels/crystal/ensemble.hpp"

namespace fluxwalk::crystal {

/// What is linear in the sums, and so can be extrapolated.
struct Transport {
  Equilibrium equilibrium{};
  Products onsager{};
  Products tracer{};        ///< the share of the sites times the tracer diffusivity
  Products uncorrelated{};  ///< the same for as many hops without any memory
};

Properties properties_of(const Transport& transport, const Brief& brief);

/// The weights of the three slopes in an estimate.
using SlopeWeights = std::array<double, slope_count>;

/// Estimates from all the groups first, then without each group, and then without each replica.
template <class T>
struct Resampled {
  std::vector<T> estimates;
  std::size_t groups;

  [[nodiscard]] const T& value() const { return estimates[0]; }

  [[nodiscard]] T error() const {
    const auto count = static_cast<double>(groups);
    const auto less_value = [&](const T& one) { return entrywise(std::minus(), one, value()); };
    T mean{};
    T squares{};
    for (const T& one : std::span(estimates).subspan(1, groups))
      add_scaled(mean, 1 / count, less_value(one));
    for (const T& one : std::span(estimates).subspan(1, groups)) {
      squares = entrywise([](double sum, double x, double m) { return sum + (x - m) * (x - m); },
                          squares, less_value(one), mean);
    }
    return entrywise([count](double sum) { return std::sqrt(sum * (count - 1) / count); }, squares);
  }

  /// What each replica would have given alone, to first order.
  [[nodiscard]] std::vector<T> replicas() const {
    const auto without = std::span(estimates).subspan(1 + groups);
    const auto others = static_cast<double>(without.size() - 1);
    std::vector<T> all;
    for (const T& one : without) {
      all.push_back(entrywise(
          [others](double whole, double x) { return whole + others * (whole - x); }, value(), one));
    }
    return all;
  }
};

/// The estimates that `make` gives from those of the others.
template <class Make, class First, class... Others>
auto resample(Make make, const Resampled<First>& first, const Resampled<Others>&... others) {
  Resampled<decltype(make(first.value(), others.value()...))> made{{}, first.groups};
  for (std::size_t i = 0; i < first.estimates.size(); ++i)
    made.estimates.push_back(make(first.estimates[i], others.estimates[i]...));
  return made;
}

class Readings {
 public:
  explicit Readings(const Ensemble& ensemble);

  /// The mobility has two estimators, which are mixed with the weights that make it quietest.
  [[nodiscard]] Resampled<Transport> transport(const SlopeWeights& weights) const {
    return transport(weights, direct_shares_);
  }

  /// With this share of the direct one.
  [[nodiscard]] Resampled<Transport> transport(const SlopeWeights& weights,
                                               const Products& direct_shares) const;

  /// The bare mobility of the hops that were made, over that of the ideal gas.
  [[nodiscard]] Resampled<Channels> hops_over_ideal() const;

  /// The share of the bare mobility that the hops' memory takes away, at the question's filling.
  [[nodiscard]] Resampled<Channels> lost_share() const;

 private:
  /// Means, at the filling that the boxes should have, and with the crystal's symmetry.
  struct Means {
    BlockValues blocks;
    Equilibrium equilibrium;
    IdealValues ideal_at_target;
    IdealValues ideal_in_boxes;
    Products slowed_ideal_mobility;
  };

  [[nodiscard]] Means means_of(const Sums& sums) const;
  [[nodiscard]] Transport in_boxes(const Means& means, const SlopeWeights& weights,
                                   const Products& direct_shares) const;
  [[nodiscard]] Transport at_target(const Means& means, const Transport& measured) const;

  const Ensemble& ensemble_;
  Resampled<Means> means_;
  Products direct_shares_{};
};

}  // namespace fluxwalk::crystal
