#pragma once
// Where walkers start. The host chooses their places, so both back ends get the same ones.

#include <algorithm>
#include <limits>
#include <numeric>
#include <vector>

#include "base/thread_pool.hpp"
#include "rng/stream.hpp"

namespace fluxwalk {

/// The random words that the host draws for one walker in one round, as a standard generator.
class HostRandom {
 public:
  using result_type = u32;  // NOLINT(readability-identifier-naming)

  HostRandom(Generator generator, std::size_t walker)
      : stream_(generator, Purpose::tracer_start, 0, static_cast<u32>(walker), 0) {}

  static constexpr u32 min() { return 0; }
  static constexpr u32 max() { return std::numeric_limits<u32>::max(); }

  u32 operator()() {
    if (used_ % 4 == 0) words_ = stream_.block(used_ / 4);
    return words_[used_++ % 4];
  }

  /// From 0 to just under 1, with 53 bits.
  double uniform() {
    const u64 high = (*this)();
    return static_cast<double>((high << 32 | (*this)()) >> 11) * 0x1p-53;
  }

 private:
  Stream<u32> stream_;
  Block<u32> words_{};
  u32 used_ = 0;
};

/// Draws among very many items by their weights. It keeps only a running total for each run of
/// items, and asks again for the weights within the run that it has drawn.
class Lottery {
 public:
  /// `weight(item)` may be called from several threads.
  template <class Weight>
  Lottery(std::size_t items, const Weight& weight, ThreadPool& pool)
      : items_(items), totals_((items + run_length - 1) / run_length + 1) {
    constexpr std::size_t runs_per_task = 1024;
    pool.run_ranges(totals_.size() - 1, runs_per_task, [&](std::size_t begin, std::size_t end) {
      for (std::size_t run = begin; run < end; ++run) {
        double sum = 0;
        for (std::size_t item = run * run_length; item < end_of(run); ++item) sum += weight(item);
        totals_[run + 1] = sum;
      }
    });
    std::partial_sum(totals_.begin(), totals_.end(), totals_.begin());
  }

  [[nodiscard]] double total() const { return totals_.back(); }

  /// With the same weights, of which some must be above 0.
  template <class Weight>
  std::size_t draw(HostRandom& random, const Weight& weight) const {
    for (;;) {  // Rounding may leave a ticket just beyond its run, and it is then drawn again.
      double ticket = random.uniform() * total();
      const auto run =
          static_cast<std::size_t>(std::ranges::upper_bound(totals_, ticket) - totals_.begin() - 1);
      ticket -= totals_[run];
      for (std::size_t item = run * run_length; item < end_of(run); ++item) {
        ticket -= weight(item);
        if (ticket < 0) return item;
      }
    }
  }

 private:
  static constexpr std::size_t run_length = 64;

  [[nodiscard]] std::size_t end_of(std::size_t run) const {
    return std::min(items_, (run + 1) * run_length);
  }

  std::size_t items_;
  std::vector<double> totals_;  ///< of all the runs before each
};

}  // namespace fluxwalk
