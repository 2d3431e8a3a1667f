#pragma once
// The CPU's team, which is one thread. The build compiles this for each FLUXWALK_WIDTH.

#include <bit>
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

  template <class ValueOf>
  FLUXWALK_INLINE static auto ask(u32 lane, ValueOf value_of) {
    return value_of(lane);
  }
  FLUXWALK_INLINE static BoxBond fetch(const BoxBond& bond) { return bond; }

  template <class Work>
  FLUXWALK_INLINE static void everyone(Work work) {
    for (u32 lane = 0; lane < team_size; ++lane) work(lane);
  }
  template <class Work>
  FLUXWALK_INLINE static void spread(u32 count, Work work) {
    for (u32 i = 0; i < count; ++i) work(i, i % team_size);
  }
  /// The tests come first, so that there is no branch on each of them.
  template <class Test, class Work>
  FLUXWALK_INLINE static void spread_where(u32 count, Test test, Work work) {
    constexpr u32 chunk = 256;
    std::array<u32, chunk> chosen;
    for (u32 first = 0; first < count; first += chunk) {
      u32 passed = 0;
      for (u32 i = first; i < std::min(count, first + chunk); ++i) {
        chosen[passed] = i;
        passed += u32{test(i)};
      }
      for (u32 i = 0; i < passed; ++i) work(chosen[i], chosen[i] % team_size);
    }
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
  template <class Work>
  FLUXWALK_INLINE static void by(u32 /*lane*/, Work work) {
    work();
  }
  template <class Work>
  FLUXWALK_INLINE static void each(u32 lanes, Work work) {
    for (; lanes != 0; lanes &= lanes - 1) work(static_cast<u32>(std::countr_zero(lanes)));
  }
  template <class Test, class Act>
  FLUXWALK_INLINE static u32 in_order(u32 count, Test test, Act act) {
    u32 passed = 0;
    for (u32 lane = 0; lane < count; ++lane) {
      if (!test(lane)) continue;
      act(lane);
      passed |= 1U << lane;
    }
    return passed;
  }

  FLUXWALK_INLINE static i32 choose(bool condition, i32 a, i32 b) {
    return b ^ ((a ^ b) & -static_cast<i32>(condition));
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

/// One box, with its memory. The compiler knows that no write to that can change the copies here.
template <int Width>
struct HostBox {
  HostBox(const BoxBatch& batch, const BoxTask& given)
      : shape(batch.shape),
        task(given),
        geometry(GeometryTables::in(batch.geometry->data(), shape)),
        sample(SampleTables::in(batch.samples.data(), task)),
        state(batch.shape.state_words()),
        tree(batch.shape.level_start[batch.shape.levels]),
        tallies(tally_words(batch.shape, given.layout.bond_kinds)) {}

  BoxState<ThreadTeam<Width>> view() {
    return {{}, shape, task, geometry, sample, {state.data(), tree.data(), tallies.data()}};
  }

  const BoxShape shape;
  const BoxTask task;
  const GeometryTables geometry;
  const SampleTables sample;
  std::vector<u32> state;
  std::vector<float> tree;
  std::vector<i32> tallies;
};

template <int Width>
__attribute__((flatten)) void run_box_on_cpu(const BoxBatch& batch, const BoxTask& task,
                                             Generator generator, BlockRecord* records,
                                             StopToken stop) {
  HostBox<Width> box(batch, task);
  records += task.first_record;
  std::fill_n(records, task.blocks, BlockRecord{});
  const auto pauses = [&](auto /*bookmark*/) {
    stop.check();
    return false;
  };
  if (task.search == HopSearch::tries) {
    run_box<HopSearch::tries>(box.view(), generator, records, {}, pauses);
  } else {
    run_box<HopSearch::tree>(box.view(), generator, records, {}, pauses);
  }
}

template <int Width>
__attribute__((flatten)) std::vector<u32> quench_box_on_cpu(const BoxBatch& batch,
                                                            Generator generator, StopToken stop) {
  constexpr float cooling = 0.9F;
  constexpr u32 cold_sweeps = 64;
  using Team = ThreadTeam<Width>;
  const BoxTask& task = batch.tasks[0];
  HostBox<Width> memory(batch, task);
  const BoxState<Team> box = memory.view();
  Draws<Team> draws({}, generator, task.id);
  HeatBath<Team> bath(box, draws);
  bath.start();
  bath.settle(0, [&](u32 /*sweeps*/) {
    stop.check();
    return false;
  });
  float heat = 1;
  for (u32 sweep = 0; sweep < cold_sweeps; ++sweep) bath.sweep(heat *= cooling);
  return {memory.state.begin(), memory.state.begin() + batch.shape.site_count};
}

template void run_box_on_cpu<FLUXWALK_WIDTH>(const BoxBatch&, const BoxTask&, Generator,
                                             BlockRecord*, StopToken);
template std::vector<u32> quench_box_on_cpu<FLUXWALK_WIDTH>(const BoxBatch&, Generator, StopToken);

}  // namespace fluxwalk::crystal
