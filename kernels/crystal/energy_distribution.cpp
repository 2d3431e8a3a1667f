#include "kernels/crystal/energy_distribution.hpp"

#include <numbers>
#include <utility>

#include "kernels/crystal/landscape.hpp"
#include "kernels/formula/bounds.hpp"

namespace fluxwalk::crystal {
namespace {

/// A range of each draw.
using Part = std::array<Range, most_draws>;

constexpr double widest_normal = 14;

/// With more, the jumps depend on several draws at once, or are steps too small to matter.
constexpr std::size_t most_parts = 64;

/// The values of one draw at which an energy jumps, whatever the other draws are.
std::vector<double> jumps_along(const SiteKind& kind, const Part& whole, u32 draw) {
  constexpr int halvings = 50;
  std::vector<Range> suspects{whole[draw]};
  for (int halving = 0; halving < halvings; ++halving) {
    for (const Range& suspect : std::exchange(suspects, {})) {
      for (const Range& half :
           {Range{suspect.least, suspect.at(0.5)}, Range{suspect.at(0.5), suspect.most}}) {
        Part part = whole;
        part[draw] = half;
        const auto jumps = [&](const Formula& energy) {
          return (bounds(energy, part).jumps >> draw & 1) != 0;
        };
        if (std::ranges::any_of(kind.energies, jumps)) suspects.push_back(half);
      }
    }
    if (suspects.size() > 4 * most_parts) return {};
  }
  std::vector<double> places;
  for (std::size_t i = 0; i < suspects.size(); ++i) {
    if (i == 0 || suspects[i].least > suspects[i - 1].most) places.push_back(suspects[i].at(0.5));
  }
  return places;
}

std::vector<Part> smooth_parts(const SiteKind& kind) {
  Part whole{};
  for (std::size_t draw = 0; draw < kind.draws.size(); ++draw)
    whole[draw] =
        kind.draws[draw] == FrozenDraw::normal ? Range{-widest_normal, widest_normal} : Range{0, 1};
  std::vector parts{whole};
  for (u32 draw = 0; draw < kind.draws.size(); ++draw) {
    std::vector<double> cuts = jumps_along(kind, whole, draw);
    cuts.push_back(whole[draw].most);
    if (parts.size() * cuts.size() > most_parts) continue;
    for (Part part : std::exchange(parts, {})) {
      part[draw].most = part[draw].least;
      for (const double cut : cuts) {
        part[draw] = {part[draw].most, cut};
        parts.push_back(part);
      }
    }
  }
  return parts;
}

double probability_of(FrozenDraw draw, const Range& range) {
  if (draw == FrozenDraw::uniform) return range.width();
  const double side = (range.at(0.5) > 0 ? 1 : -1) / std::numbers::sqrt2;
  return std::abs(elementary::erfc(side * range.least) - elementary::erfc(side * range.most)) / 2;
}

struct WeightedDraw {
  double value;
  double weight;  ///< up to a constant
};

/// From a number u that is spread evenly from 0 to 1. A normal draw goes through the logistic law,
/// whose tails are far longer. A uniform one goes through u^3 / (u^3 + (1 - u)^3), which resolves
/// such as its logarithm.
WeightedDraw spread_over(FrozenDraw draw, const Range& range, double u) {
  if (draw == FrozenDraw::uniform) {
    const double sum = u * u * u + (1 - u) * (1 - u) * (1 - u);
    const double root_of_weight = u * (1 - u) / sum;
    return {range.at(std::min(u * u * u / sum, 1 - 0x1p-52)), root_of_weight * root_of_weight};
  }
  const auto logistic = [](double x) { return 1 / (1 + elementary::exp(-x)); };
  const double share = std::lerp(logistic(range.least), logistic(range.most), u);
  const double value = elementary::log(share / (1 - share));
  return {value, elementary::exp(-value * value / 2) / (share * (1 - share))};
}

}  // namespace

/// The points are evenly spaced in the first draw, and follow Kronecker's sequence in the others.
EnergyDistribution energy_distribution(const Crystal& crystal, u32 kind, double kT, u32 rule,
                                       std::size_t points) {
  constexpr std::array<double, most_draws> primes{2, 3, 5, 7, 11, 13, 17, 19};
  const std::vector<FrozenDraw>& draws = crystal.sites[kind].draws;
  const std::vector<Part> parts = smooth_parts(crystal.sites[kind]);
  const std::size_t count = draws.empty() ? 1 : points / parts.size();
  EnergyDistribution all;
  for (const Part& part : parts) {
    EnergyDistribution own;
    double total = 0;
    for (std::size_t point = 0; point < count; ++point) {
      std::array<double, most_draws> values{};
      double weight = 1;
      for (std::size_t i = 0; i < draws.size(); ++i) {
        const double u = i == 0
                             ? (static_cast<double>(point) + (rule + 0.5) / independent_rules) /
                                   static_cast<double>(count)
                             : static_cast<double>(point + rule * count + 1) * std::sqrt(primes[i]);
        const WeightedDraw drawn = spread_over(draws[i], part[i], u - std::floor(u));
        values[i] = drawn.value;
        weight *= drawn.weight;
      }
      own[site_energies_of(crystal, kind, values, kT)] += weight;
      total += weight;
    }
    double probability = 1;
    for (std::size_t i = 0; i < draws.size(); ++i) probability *= probability_of(draws[i], part[i]);
    for (const auto& [energies, weight] : own) all[energies] += probability * weight / total;
  }
  return all;
}

}  // namespace fluxwalk::crystal
