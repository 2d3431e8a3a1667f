#pragma once
// Hops without rejection, for rates of any range. The leaves of a tree hold the bonds' rates, and
// each node the sum of its branches, so a hop is found by one descent. A node is always summed
// afresh, so no rounding error builds up.
//
// The bias B is the sum of rate times step over the bonds. Its integral over a slot is exact: by
// parts, it is B at the end less the sum of t times each change of B.

#include "kernels/crystal/hop_tally.hpp"

namespace fluxwalk::crystal {

template <class Team>
class HopTree {
 public:
  FLUXWALK_INLINE HopTree(const BoxState<Team>& box, Draws<Team>& draws, HopTally<Team>& tally,
                          BlockRecord& record)
      : box_(box), draws_(draws), tally_(tally), record_(record) {
    const BoxShape& shape = box_.shape;
    for (u32 level = 0; level < shape.levels; ++level) {
      const u32 count = shape.level_start[level + 1] - shape.level_start[level];
      const u32 used = level == 0
                           ? shape.bond_count
                           : (shape.level_start[level] - shape.level_start[level - 1]) / branches;
      box_.team.spread(count, [&](u32 i, u32 /*lane*/) FLUXWALK_INLINE_LAMBDA {
        node(level, i) = i >= used    ? 0
                         : level == 0 ? box_.signed_rate(i, box_.bond(i))
                                      : sum_below(level, i);
      });
      box_.team.meet();
    }
  }

  /// Returns the share of the slot that it has run before the block's hops were used up.
  FLUXWALK_INLINE float run_slot(u32 slot) {
    constexpr float log_of_two = 0.693147181F;
    const Team& team = box_.team;
    Drift drift{};
    double time = 0;
    float highest_rate = 0;
    typename Draws<Team>::Batch draws;
    for (u32 lane = 0;; lane = (lane + 1) % team_size) {
      if (lane == 0) draws = draws_.exponential(log_of_two);
      const float total = sum_below(box_.shape.levels, 0);
      highest_rate = total > highest_rate ? total : highest_rate;
      // A wait has no memory, so the one that outlasts the slot is simply dropped.
      time += static_cast<double>(team.read(draws.values, lane) / total);
      if (!(time < 1)) break;
      if (tally_.hop_count() == box_.task.most_hops) return static_cast<float>(time);

      const u32 number =
          descend(static_cast<float>(team.read(draws.words, lane)) * 0x1p-32F * total);
      const BoxBond bond = box_.bond(number);
      const Ends ends = box_.ends_of(bond);
      box_.move_fields(bond, Team::choose(ends.is_along(), 1, -1) *
                                 static_cast<i32>(ends.mover() & occupant_mask));
      team.once([&]() FLUXWALK_INLINE_LAMBDA { box_.swap_ends(bond, ends); });
      team.meet();
      tally_.count(1, [&](u32 /*lane*/) FLUXWALK_INLINE_LAMBDA { return Hop{ends, bond.kind}; });
      update_leaves(bond.from(), time, drift);
      update_leaves(bond.to(), time, drift);
      update_nodes(bond);
    }
    team.spread(box_.shape.bond_count, [&](u32 number, u32 lane) FLUXWALK_INLINE_LAMBDA {
      const float rate = node(0, number);
      if (rate != 0) add_step(drift[lane], rate, box_.bond(number).kind);
    });
    const Channels drifted = team.sum(drift);
    team.once([&]() FLUXWALK_INLINE_LAMBDA {
      FLUXWALK_UNROLL
      for (u32 channel = 0; channel < channel_count; ++channel) {
        record_.drifted[0][slot][channel] = static_cast<float>(drifted[channel]);
        record_.drifted[1][slot][channel] = static_cast<float>(drifted[channel]);
      }
      if (highest_rate > record_.highest_rate) record_.highest_rate = highest_rate;
    });
    return 1;
  }

 private:
  using Drift = typename Team::template Lanes<Channels>;

  struct alignas(16) Branches {
    std::array<float, branches> rates;
  };

  [[nodiscard]] FLUXWALK_INLINE float& node(u32 level, u32 i) const {
    return box_.memory.tree[box_.shape.level_start[level] + i];
  }

  [[nodiscard]] FLUXWALK_INLINE Branches below(u32 level, u32 i) const {
    Branches sizes = *reinterpret_cast<const Branches*>(&node(level - 1, i * branches));
    FLUXWALK_UNROLL
    for (u32 branch = 0; branch < branches; ++branch)
      sizes.rates[branch] = std::abs(sizes.rates[branch]);
    return sizes;
  }

  [[nodiscard]] FLUXWALK_INLINE float sum_below(u32 level, u32 i) const {
    const auto [a, b, c, d, e, f, g, h] = below(level, i).rates;
    return ((a + e) + (c + g)) + ((b + f) + (d + h));
  }

  /// The bond at which the running sum of the rates passes `target`. Rounding never leads to a bond
  /// without a rate, since each step takes a part whose sum is above zero.
  [[nodiscard]] FLUXWALK_INLINE u32 descend(float target) const {
    u32 i = 0;
    for (u32 level = box_.shape.levels; level > 0; --level) {
      std::array<float, branches> sums = below(level, i).rates;
      FLUXWALK_UNROLL
      for (u32 branch = 1; branch < branches; ++branch) sums[branch] += sums[branch - 1];
      const float most = sums[branches - 1] * (1 - 0x1p-23F);
      target = target < most ? target : most;
      u32 passed = 0;
      float before = 0;
      FLUXWALK_UNROLL
      for (u32 branch = 0; branch + 1 < branches; ++branch) {
        const u32 is_passed = sums[branch] <= target ? 1 : 0;
        const float candidate = sums[branch] * static_cast<float>(is_passed);
        passed += is_passed;
        before = candidate > before ? candidate : before;
      }
      target -= before;
      i = i * branches + passed;
    }
    return i;
  }

  FLUXWALK_INLINE void add_step(Channels& sum, double weight, u32 kind) const {
    const BondStep step = box_.step(kind);
    FLUXWALK_UNROLL
    for (u32 channel = 0; channel < channel_count; ++channel)
      sum[channel] += weight * static_cast<double>(step.shifted[channel]);
  }

  [[nodiscard]] FLUXWALK_INLINE const u32* affected_starts(u32 site) const {
    return box_.geometry.affected_starts + site * box_.shape.levels;
  }
  [[nodiscard]] FLUXWALK_INLINE u32 affected(u32 entry) const {
    return box_.geometry.affected[entry];
  }

  FLUXWALK_INLINE void update_leaves(u32 site, double time, Drift& drift) const {
    const u32 first = affected_starts(site)[0];
    box_.team.spread(affected_starts(site)[1] - first, [&](u32 i, u32 lane) FLUXWALK_INLINE_LAMBDA {
      const u32 number = affected(first + i);
      const BoxBond bond = box_.bond(number);
      const float rate = box_.signed_rate(number, bond);
      add_step(drift[lane],
               time * (static_cast<double>(node(0, number)) - static_cast<double>(rate)),
               bond.kind);
      node(0, number) = rate;
    });
    box_.team.meet();
  }

  FLUXWALK_INLINE void update_nodes(const BoxBond& bond) const {
    for (u32 level = 1; level < box_.shape.levels; ++level) {
      FLUXWALK_UNROLL
      for (u32 end = 0; end < 2; ++end) {
        const u32* starts = affected_starts(end == 0 ? bond.from() : bond.to()) + level;
        box_.team.spread(starts[1] - starts[0], [&](u32 i, u32 /*lane*/) FLUXWALK_INLINE_LAMBDA {
          const u32 number = affected(starts[0] + i);
          node(level, number) = sum_below(level, number);
        });
        box_.team.meet();
      }
    }
  }

  const BoxState<Team>& box_;
  Draws<Team>& draws_;
  HopTally<Team>& tally_;
  BlockRecord& record_;
};

}  // namespace fluxwalk::crystal
