#pragma once
// What a walk is, and what a back end is handed to run it. A walk is a struct with
//   Settings  what all the boxes of a batch have in common
//   Box       what one box has of its own; empty if its number says it all
//   Tally     the integers that one lane reports
//   summed    whether a box has several lanes, whose tallies add up
//   gpu_registers  for a GPU thread; fewer would spill, and more leave too few threads
// and one of
//   run<W>(share, generator, lane)               for lanes that never meet, `width_of<W>` at once
//   run<W>(share, generator, box, team, memory)  for a team of lanes that share a box's memory
// A team's `each` does some work for every member, `meet` waits for them all, and `sum` adds up.
// A team's box may run for long, so it must pause as rng/launch_timer.hpp describes: `saved_work`,
// `is_due` and `pause` are the timer's, and `saved_words(settings)` is the size of a slot. A CPU
// never has to pause, but answers a signal when it is asked.

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "base/stop_token.hpp"
#include "rng/generator.hpp"

namespace fluxwalk {

class DeviceContext;

/// Large read-only data, such as an image, that stays on the devices from round to round.
using Table = std::shared_ptr<const std::vector<u32>>;

/// Appends the bytes of some values, from a multiple of 16 on, and returns where they start.
template <class Offset = u32, class T>
Offset append_words(std::vector<u32>& words, const std::vector<T>& values) {
  static_assert(sizeof(T) % sizeof(u32) == 0);
  const std::size_t start = (words.size() + 3) / 4 * 4;
  words.resize(start + std::span(values).size_bytes() / sizeof(u32));
  std::ranges::copy(std::as_bytes(std::span(values)),
                    std::as_writable_bytes(std::span(words).subspan(start)).begin());
  return static_cast<Offset>(start);
}

template <class Walk>
struct Batch {
  typename Walk::Settings settings{};
  std::size_t count = 0;                      ///< boxes
  const typename Walk::Box* boxes = nullptr;  ///< `count` of them, unless `Box` is empty
  u32 lanes = 1;                              ///< per box
  Table table{};
};

/// Consecutive boxes of a batch, in the memory of the device that runs them.
template <class Walk>
struct Share {
  typename Walk::Settings settings;
  u64 first;  ///< the number in the batch of `boxes[0]`
  u64 count;
  u32 lanes;
  const typename Walk::Box* boxes;
  const u32* table;
  typename Walk::Tally* tallies;  ///< one a lane

  [[nodiscard]] FLUXWALK_INLINE u64 total_lanes() const { return count * lanes; }

  /// A vector may reach past the last lane. It then repeats that lane, and `store` drops the copy.
  [[nodiscard]] FLUXWALK_INLINE u64 existing(u64 lane) const {
    return lane < total_lanes() ? lane : total_lanes() - 1;
  }

  /// Writes `tally(i)` for each lane i of the word that starts at `lane`.
  template <class W, class MakeTally>
  FLUXWALK_INLINE void store(u64 lane, MakeTally tally) const {
    for (u32 i = 0; i < width_of<W> && lane + i < total_lanes(); ++i) tallies[lane + i] = tally(i);
  }
};

/// Shares and CPU tasks start at multiples of this, so the lanes of one vector are always the same.
inline constexpr std::size_t widest_vector = 16;

template <class Walk>
concept TeamWalk = requires(typename Walk::Settings settings) {
  Walk::team_size(settings);
  Walk::memory_words(settings);
  Walk::saved_words(settings);
};

/// Runs lanes [begin, end). Compiled once for each vector width, by cpu_launch.hpp.
template <class Walk, int Width>
void run_on_cpu(const Share<Walk>& share, Generator generator, u64 begin, u64 end, StopToken stop);

/// Runs boxes [first, first + count) and waits for their tallies, which may be wanted on the host
/// or on any GPU. Compiled by gpu_launch.cuh.
template <class Walk>
void run_on_gpu(DeviceContext& context, const Batch<Walk>& batch, u64 first, u64 count,
                typename Walk::Tally* tallies);

}  // namespace fluxwalk
