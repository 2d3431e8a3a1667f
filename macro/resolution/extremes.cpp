#include "macro/resolution/extremes.hpp"

#include <queue>

#include "kernels/formula/structure.hpp"

namespace fluxwalk {
namespace {

using Ranges = std::vector<Range>;

constexpr int most_bisections = 2000;

/// A part of the box that is waiting to be cut. The one with the most promise comes first.
struct WaitingPart {
  double promise;
  Enclosure enclosure;
  Ranges box;
  double weight = 1;  ///< in its promise

  bool operator<(const WaitingPart& other) const { return promise < other.promise; }
};

std::vector<double> point_of(const Ranges& box, double share) {
  std::vector<double> point;
  for (const Range& range : box) point.push_back(range.at(share));
  return point;
}

/// Of a set of variables, the one whose range is the largest share of the whole box's, with that
/// share.
std::pair<std::size_t, double> widest_of(const Ranges& box, std::span<const Range> whole,
                                         u32 variables) {
  std::pair<std::size_t, double> widest{0, 0};
  for (u32 i = 0; i < box.size(); ++i) {
    if ((variables & bit_of(i)) != 0 && box[i].width() > widest.second * whole[i].width())
      widest = {i, box[i].width() / whole[i].width()};
  }
  return widest;
}

std::array<Ranges, 2> halves_of(const Ranges& box, std::size_t variable) {
  std::array halves{box, box};
  halves[0][variable].most = halves[1][variable].least = box[variable].at(0.5);
  return halves;
}

}  // namespace

Range extremes_of(const Formula& formula, std::span<const Range> box,
                  const std::function<void(std::span<const double>)>& on_invalid) {
  constexpr double accuracy = 1e-3;
  constexpr double narrowest = 0x1p-30;
  Range seen;
  const auto sample = [&](const std::vector<double>& point) {
    if (const double value = formula(point); std::isfinite(value)) {
      seen.include(value);
    } else if (on_invalid) {
      on_invalid(point);
    }
  };
  for (const double sign : {1, -1}) {
    std::priority_queue<WaitingPart> parts;
    const auto add = [&](const Ranges& part) {
      for (const double share : {0.0, 0.5, 1.0}) sample(point_of(part, share));
      const Enclosure enclosure = bounds(formula, part);
      parts.push({sign > 0 ? enclosure.values.most : -enclosure.values.least, enclosure, part});
    };
    add({box.begin(), box.end()});
    for (int cut = 0; cut < most_bisections && !parts.empty(); ++cut) {
      const WaitingPart best = parts.top();
      parts.pop();
      if (best.promise <= (sign > 0 ? seen.most : -seen.least) + accuracy * seen.width()) break;
      if (const auto [variable, share] = widest_of(best.box, box, best.enclosure.varies);
          share > narrowest)
        std::ranges::for_each(halves_of(best.box, variable), add);
    }
  }
  return seen;
}

std::optional<std::vector<double>> find_jump(const Formula& formula, std::span<const Range> box,
                                             u32 variables) {
  constexpr double inset = 1e-7;  // A jump on the box's edge is not inside it.
  constexpr double narrowest = 0x1p-24;
  constexpr double least_jump = 1e-3;  // of the formula's range
  // A jump keeps its height as its part shrinks, where a kink's falls by 0.7 or less in a cut. With
  // this reward for each cut, the search follows a jump down first.
  constexpr double reward = 1.2;
  Ranges inside;
  for (const Range& range : box) inside.push_back({range.at(inset), range.at(1 - inset)});
  if ((bounds(formula, inside).jumps & variables) == 0) return std::nullopt;
  const double range = extremes_of(formula, inside).width();
  std::priority_queue<WaitingPart> parts;
  const auto add = [&](const Ranges& part, double weight) {
    const Enclosure enclosure = bounds(formula, part);
    if ((enclosure.jumps & variables) != 0 && enclosure.values.width() > least_jump * range)
      parts.push({weight * std::min(enclosure.values.width(), range), enclosure, part, weight});
  };
  add(inside, 1);
  for (int cut = 0; cut < most_bisections && !parts.empty(); ++cut) {
    const auto [promise, enclosure, part, weight] = parts.top();
    parts.pop();
    if (const auto [variable, share] = widest_of(part, box, enclosure.varies); share > narrowest) {
      for (const Ranges& half : halves_of(part, variable)) add(half, reward * weight);
      continue;
    }
    // Two branches may meet without a jump, so this looks a little to either side.
    for (u32 i = 0; i < part.size(); ++i) {
      std::vector<double> point = point_of(part, 0.5);
      point[i] = std::max(part[i].at(-1), box[i].least);
      const double before = formula(point);
      point[i] = std::min(part[i].at(2), box[i].most);
      if ((enclosure.jumps & variables & bit_of(i)) != 0 &&
          std::abs(formula(point) - before) > least_jump * range)
        return point_of(part, 0.5);
    }
  }
  return std::nullopt;
}

}  // namespace fluxwalk
