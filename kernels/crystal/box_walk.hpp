#pragma once
// The whole life of a box, for both back ends.

#include <type_traits>

#include "kernels/crystal/heat_bath.hpp"
#include "kernels/crystal/hop_tree.hpp"
#include "kernels/crystal/hop_tries.hpp"

namespace fluxwalk::crystal {

/// `records` are those of the task's blocks, and start as zeros.
template <HopSearch Search, class Team>
FLUXWALK_INLINE void run_box(const BoxState<Team>& box, Generator generator, BlockRecord* records) {
  using Hops = std::conditional_t<Search == HopSearch::tries, HopTries<Team>, HopTree<Team>>;
  const BoxTask& task = box.task;
  Draws<Team> draws(box.team, generator, task.id);
  HeatBath<Team> bath(box, draws);
  bath.settle();
  for (u32 block = 0; block < task.blocks; ++block) {
    BlockRecord& record = records[block];
    bath.exchange(block % task.blocks_in_spell == 0 ? task.sweeps : 0, record);
    if (!task.hops) continue;
    HopTally<Team> tally(box, record);
    Hops hops(box, draws, tally, record);
    float slots_done = 0;
    for (u32 slot = 0; slot < slots_in_block; ++slot) {
      const u32 in_window =
          (block * slots_in_block + slot) % (slots_in_window * task.blocks_in_spell);
      if (in_window == 0) tally.begin_window();
      const float share = hops.run_slot(slot);
      slots_done += share;
      if (share < 1) break;
      tally.end_slot(slot, in_window + 1);
    }
    tally.end_block(slots_done);
  }
}

}  // namespace fluxwalk::crystal
