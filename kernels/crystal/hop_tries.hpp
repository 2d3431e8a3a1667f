#pragma once
// Hops by rejection, for rates that are alike. Each try picks a bond at random, and succeeds with
// its rate over the highest possible one. A team tests 32 tries at once, and again after each hop,
// so they act in their order.
//
// A slot is cut into strata. The bias is sampled twice in each, before tries that are drawn
// independently, so that the product of the two sums has the mean of the squared integral.

#include "kernels/crystal/hop_tally.hpp"

namespace fluxwalk::crystal {

template <class Team>
class HopTries {
 public:
  FLUXWALK_INLINE HopTries(const BoxState<Team>& box, Draws<Team>& draws, HopTally<Team>& tally,
                           BlockRecord& record)
      : box_(box), draws_(draws), tally_(tally), record_(record) {}

  /// Returns the share of the slot that it has run, which is all of it.
  FLUXWALK_INLINE float run_slot(u32 slot) {
    const u32 tries = box_.task.tries;
    for (u32 stratum = 0; stratum < box_.task.strata; ++stratum) {
      const auto draws = draws_.exponential(1);
      const u32 first = multiply_high(box_.team.read(draws.words, 0), tries);
      const u32 second = multiply_high(box_.team.read(draws.words, 1), tries);
      const u32 earlier = second < first ? 1 : 0;
      u32 done = 0;
      FLUXWALK_KEEP_LOOP
      for (u32 part = 0; part < 3; ++part) {
        const u32 sample = part ^ earlier;
        const u32 end = part == 2 ? tries : sample == 0 ? first : second;
        make_tries(end - done);
        done = end;
        if (part < 2) sample_bias(record_.drifted[sample][slot]);
      }
    }
    return 1;
  }

 private:
  template <class T>
  using Lanes = typename Team::template Lanes<T>;

  /// What one lane tries, with all that no other lane's hop can change.
  struct Try {
    u32 number;  ///< of its bond
    BoxBond bond;
    BondRule rule;
    i32 energy;           ///< It succeeds if its hop's E is at most this.
    Allowance allowance;  ///< the same, if no barrier counts its neighbours
  };

  FLUXWALK_INLINE void make_tries(u32 count) {
    for (u32 done = 0; done < count; done += team_size) {
      const auto draws = draws_.exponential(static_cast<float>(energy_per_halving));
      Lanes<Try> tries;
      box_.team.everyone([&](u32 lane) FLUXWALK_INLINE_LAMBDA {
        Try& own = tries[lane];
        own.number = multiply_high(draws.words[lane], box_.shape.bond_count);
        own.bond = box_.bond(own.number);
        own.rule = box_.rule(own.bond.kind);
        own.energy = own.rule.attempt - box_.task.unit_rate + static_cast<i32>(draws.values[lane]);
        own.allowance = Allowance::of(own.rule.law(), own.rule.barrier, own.energy);
      });
      const u32 left = count - done < team_size ? count - done : team_size;
      if (box_.shape.has_counts) {
        test_in_order<true>(left, tries);
      } else {
        test_in_order<false>(left, tries);
      }
    }
  }

  /// Only the configuration changes between the tests. The tallies wait until all lanes can make
  /// theirs at once.
  template <bool HasCounts>
  FLUXWALK_INLINE void test_in_order(u32 count, const Lanes<Try>& tries) {
    const Team& team = box_.team;
    Lanes<Ends> ends{};
    const u32 passed = team.in_order(
        count,
        [&](u32 lane) FLUXWALK_INLINE_LAMBDA {
          const Try& own = tries[lane];
          ends[lane] = box_.ends_of(own.bond);
          const auto [before, after] = box_.energies_of(own.bond, own.rule, ends[lane]);
          const u32 is_open = ends[lane].are_open_to(own.rule.occupant());
          if constexpr (HasCounts) {
            return is_open != 0 &&
                   activation_energy(own.rule.law(), box_.barrier(own.number, own.rule), before,
                                     after) <= own.energy;
          } else {
            return (is_open & u32{own.allowance.admits(before, after)}) != 0;
          }
        },
        [&](u32 owner) FLUXWALK_INLINE_LAMBDA {
          const auto ends_of = [&](u32 lane)
                                   FLUXWALK_INLINE_LAMBDA { return tries[lane].bond.ends; };
          const auto mover_of = [&](u32 lane) FLUXWALK_INLINE_LAMBDA {
            const auto occupant = static_cast<i32>(tries[lane].rule.occupant());
            return Team::choose(ends[lane].is_along(), occupant, -occupant);
          };
          box_.move_fields({team.ask(owner, ends_of), 0}, team.ask(owner, mover_of));
          team.by(owner,
                  [&]() FLUXWALK_INLINE_LAMBDA { box_.swap_ends(tries[owner].bond, ends[owner]); });
          team.meet();
        });
    tally_.count(passed, [&](u32 lane) FLUXWALK_INLINE_LAMBDA {
      return Hop{ends[lane], tries[lane].bond.kind};
    });
  }

  /// Adds the displacement that a stratum's tries would make on average, if the box stayed as it
  /// is.
  FLUXWALK_INLINE void sample_bias(ChannelsOf<float>& drifted) {
    const Team& team = box_.team;
    Lanes<ChannelsOf<float>> parts{};
    const auto is_open = [&](u32 number) FLUXWALK_INLINE_LAMBDA {
      const BoxBond bond = box_.bond(number);
      return box_.ends_of(bond).are_open_to(box_.rule(bond.kind).occupant());
    };
    team.spread_where(box_.shape.bond_count, is_open,
                      [&](u32 number, u32 lane) FLUXWALK_INLINE_LAMBDA {
                        const BoxBond bond = box_.bond(number);
                        const float rate = box_.signed_rate(number, bond);
                        const BondStep step = box_.step(bond.kind);
                        FLUXWALK_UNROLL
                        for (u32 channel = 0; channel < channel_count; ++channel)
                          parts[lane][channel] += rate * static_cast<float>(step.shifted[channel]);
                      });
    ChannelsOf<float> bias = team.sum(parts);
    const float tries_per_bond =
        static_cast<float>(box_.task.tries) / static_cast<float>(box_.shape.bond_count);
    team.once([&]() FLUXWALK_INLINE_LAMBDA {
      FLUXWALK_UNROLL
      for (u32 channel = 0; channel < channel_count; ++channel) {
        bias[channel] *= tries_per_bond;
        drifted[channel] += bias[channel];
      }
      add_square(record_.bias_squares, 1.0F, bias);
    });
  }

  const BoxState<Team>& box_;
  Draws<Team>& draws_;
  HopTally<Team>& tally_;
  BlockRecord& record_;
};

}  // namespace fluxwalk::crystal
