#pragma once
// The CPU's team, which is one thread. The build compiles this for each FLUXWALK_WIDTH.

#include <cstring>

#include "kernels/crystal/box_walk.hpp"
#include "kernels/crystal/boxes.hpp"

namespace fluxwalk::crystal {

/// The width keeps the code of different instruction sets apart.
template <int Width>
struct ThreadTeam {
  template <class T>
  using Lanes = std::array<T, team_size>;

  static constexpr u32 words_in_team = team_size / Width;

  FLUXWALK_INLINE static Vector lanes_of(u32 part) {
    return from_lanes<Vector>([part](u32 lane) { return part * Width + lane; });
  }
  template <class T, class Word>
  FLUXWALK_INLINE static void put(Lanes<T>& lanes, u32 part, Word word) {
    std::memcpy(&lanes[std::size_t{part} * Width], &word, sizeof(word));
  }
  template <class T>
  FLUXWALK_INLINE static T read(const Lanes<T>& lanes, u32 lane) {
    return lanes[lane];
  }

  template <class Work>
  FLUXWALK_INLINE static void spread(u32 count, Work work) {
    for (u32 i = 0; i < count; ++i) work(i, i % team_size);
  }
  template <class Work>
  FLUXWALK_INLINE static void spread_both(u32 count, Work work) {
    for (u32 i = 0; i < count; ++i) {
      work(false, i);
      work(true, i);
    }
  }
  template <class Work>
  FLUXWALK_INLINE static void once(Work work) {
    work();
  }
  template <class Test, class Act>
  FLUXWALK_INLINE static void in_order(u32 count, Test test, Act act) {
    for (u32 lane = 0; lane < count; ++lane) {
      if (test(lane)) act(lane);
    }
  }

  template <class T>
  FLUXWALK_INLINE static void add(T* address, T value) {
    *address += value;
  }
  template <class Sums>
  FLUXWALK_INLINE static Sums sum(Lanes<Sums> lanes) {
    for (u32 half = team_size / 2; half > 0; half /= 2) {
      for (u32 lane = 0; lane < half; ++lane) {
        for (u32 i = 0; i < lanes[0].size(); ++i) lanes[lane][i] += lanes[lane + half][i];
      }
    }
    return lanes[0];
  }
  FLUXWALK_INLINE static void meet() {}
};

/// The memory of one box.
template <int Width>
struct HostMemory {
  HostMemory(const BoxBatch& batch, const BoxTask& task)
      : state(batch.shape.state_words()),
        tree(batch.shape.level_start[batch.shape.levels]),
        tallies(tally_words(batch.shape, task.layout.bond_kinds)),
        view{batch.geometry->data(), batch.samples.data(), state.data(), tree.data(),
             tallies.data()} {}

  std::vector<u32> state;
  std::vector<float> tree;
  std::vector<i32> tallies;
  BoxMemory view;
};

template <int Width>
__attribute__((flatten)) void run_box_on_cpu(const BoxBatch& batch, const BoxTask& given,
                                             Generator generator, BlockRecord* records) {
  // The compiler knows that no write to the box can change these copies.
  const BoxShape shape = batch.shape;
  const BoxTask task = given;
  const HostMemory<Width> memory(batch, task);
  records += task.first_record;
  std::fill_n(records, task.blocks, BlockRecord{});
  if (task.search == HopSearch::tries) {
    run_box<HopSearch::tries>(ThreadTeam<Width>{}, shape, task, memory.view, generator, records);
  } else {
    run_box<HopSearch::tree>(ThreadTeam<Width>{}, shape, task, memory.view, generator, records);
  }
}

template <int Width>
__attribute__((flatten)) std::vector<u32> quench_box_on_cpu(const BoxBatch& batch,
                                                            Generator generator) {
  constexpr float cooling = 0.9F;
  constexpr u32 cold_sweeps = 64;
  using Team = ThreadTeam<Width>;
  const BoxTask& task = batch.tasks[0];
  const HostMemory<Width> memory(batch, task);
  const BoxState<Team> box{{}, batch.shape, task, memory.view, batch.samples.data() + task.sample};
  Draws<Team> draws({}, generator, task.id);
  HeatBath<Team> bath(box, draws);
  bath.settle();
  float heat = 1;
  for (u32 sweep = 0; sweep < cold_sweeps; ++sweep) bath.sweep(heat *= cooling);
  return {memory.state.begin(), memory.state.begin() + batch.shape.site_count};
}

template void run_box_on_cpu<FLUXWALK_WIDTH>(const BoxBatch&, const BoxTask&, Generator,
                                             BlockRecord*);
template std::vector<u32> quench_box_on_cpu<FLUXWALK_WIDTH>(const BoxBatch&, Generator);

}  // namespace fluxwalk::crystal
