#pragma once
// The whole life of a box, for both back ends.

#include <type_traits>

#include "kernels/crystal/heat_bath.hpp"
#include "kernels/crystal/hop_tree.hpp"
#include "kernels/crystal/hop_tries.hpp"

namespace fluxwalk::crystal {

/// `records` are those of the task's blocks, and start as zeros. After each sweep and each slot the
/// box calls `pauses` with a function that gives its bookmark. If that returns true, the box has
/// paused, and this returns true at once.
template <HopSearch Search, class Team, class Pauses>
FLUXWALK_INLINE bool run_box(const BoxState<Team>& box, Generator generator, BlockRecord* records,
                             const BoxBookmark& from, Pauses pauses) {
  using Hops = std::conditional_t<Search == HopSearch::tries, HopTries<Team>, HopTree<Team>>;
  const BoxTask& task = box.task;
  Draws<Team> draws(box.team, generator, task.id);
  draws.skip_to(from.drawn);
  HeatBath<Team> bath(box, draws, from.counts);
  const auto pauses_at = [&](u32 settled, u32 block, u32 swept, u32 slot,
                             u32 hop_count) FLUXWALK_INLINE_LAMBDA {
    return pauses([&]() FLUXWALK_INLINE_LAMBDA {
      return BoxBookmark{bath.counts(), draws.drawn(), settled, block, swept, slot, hop_count};
    });
  };
  if (from.drawn == 0) bath.start();
  if (!bath.settle(from.settled, [&](u32 settled) FLUXWALK_INLINE_LAMBDA {
        return pauses_at(settled, 0, 0, 0, 0);
      }))
    return true;
  for (u32 block = from.block; block < task.blocks; ++block) {
    BlockRecord& record = records[block];
    const auto at_first = [&](u32 number)
                              FLUXWALK_INLINE_LAMBDA { return block == from.block ? number : 0; };
    if (at_first(from.slot) == 0) {
      const u32 sweeps = block % task.blocks_in_spell == 0 ? task.sweeps : 0;
      if (!bath.exchange(at_first(from.swept), sweeps, record,
                         [&](u32 swept) FLUXWALK_INLINE_LAMBDA {
                           return pauses_at(task.settling_sweeps, block, swept, 0, 0);
                         }))
        return true;
      bath.report(record);
    }
    if (!task.hops) continue;
    HopTally<Team> tally(box, record, at_first(from.hop_count));
    Hops hops(box, draws, tally, record);
    float slots_done = slots_in_block;
    for (u32 slot = at_first(from.slot); slot < slots_in_block; ++slot) {
      const u32 in_window =
          (block * slots_in_block + slot) % (slots_in_window * task.blocks_in_spell);
      if (in_window == 0) tally.begin_window();
      if (const float share = hops.run_slot(slot); share < 1) {
        slots_done = static_cast<float>(slot) + share;
        break;
      }
      tally.end_slot(slot, in_window + 1);
      if (pauses_at(task.settling_sweeps, block, 0, slot + 1, tally.hop_count())) return true;
    }
    tally.end_block(slots_done);
  }
  return false;
}

}  // namespace fluxwalk::crystal
