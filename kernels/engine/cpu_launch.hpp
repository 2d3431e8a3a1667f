#pragma once
// The CPU's launcher. The build instantiates it for each walk and each FLUXWALK_WIDTH.

#include <array>

#include "kernels/engine/batch.hpp"

namespace fluxwalk {

/// One thread plays a whole team, a vector of members after another.
struct CpuTeam {
  static constexpr u32 first = 0;
  template <class Work>
  FLUXWALK_INLINE static void each(u32 members, Work work) {
    for (u32 member = 0; member < members; member += FLUXWALK_WIDTH) work(member);
  }
  FLUXWALK_INLINE static void meet() {}
  FLUXWALK_INLINE static i64 sum(i64 value) { return value; }
  FLUXWALK_INLINE static const u32* saved_work() { return nullptr; }
  [[nodiscard]] FLUXWALK_INLINE bool is_due() const {
    stop.check();
    return false;
  }
  FLUXWALK_INLINE static u32* pause() { return nullptr; }

  StopToken stop;
};

template <class Walk, int Width>
__attribute__((flatten)) void run_on_cpu(const Share<Walk>& share, Generator generator, u64 begin,
                                         u64 end, [[maybe_unused]] StopToken stop) {
  static_assert(Width == FLUXWALK_WIDTH);
  if constexpr (TeamWalk<Walk>) {
    alignas(Vector) std::array<u32, Walk::most_memory_words> memory;
    for (u64 box = begin; box < end; ++box) {
      Walk::template run<Vector>(share, generator, box, CpuTeam{stop}, memory.data());
    }
  } else {
    for (u64 lane = begin; lane < end; lane += Width) {
      Walk::template run<Vector>(share, generator, lane);
    }
  }
}

}  // namespace fluxwalk
