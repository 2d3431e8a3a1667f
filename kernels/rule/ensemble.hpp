#pragma once
// Many bursts of some twins: copies of a box that draw the same random numbers, and differ only in
// what they read of the slow inputs. The bursts fall into equal groups, which are independent.

#include "kernels/rule/compiled_rule.hpp"

namespace fluxwalk {

using AxisValues = std::array<double, 3>;

inline char axis_letter(std::size_t axis) { return static_cast<char>('x' + axis); }

/// Of the walkers' displacements at one checkpoint, along the axes x, y and z. They are scaled from
/// the mean time at which the bursts really reached it to the nominal one.
struct Moments {
  AxisValues mean{};
  std::array<AxisValues, 3> covariance{};
  AxisValues excess_kurtosis{};  ///< 0 for a Gaussian
};

/// The rates at which the moments grow between two checkpoints, per time.
struct Rates {
  AxisValues drift{};
  std::array<AxisValues, 3> tensor{};  ///< half that of the covariance
};

/// Window w lies between the checkpoints w and w + 1, so the last is the second half of a burst.
inline constexpr u32 windows = checkpoints - 1;
inline constexpr u32 last_window = windows - 1;
inline constexpr u32 last_checkpoint = checkpoints - 1;

class Ensemble {
 public:
  struct Copy {
    BoxView view;
    bool is_mirrored = false;
  };

  struct Design {
    std::vector<Copy> copies;
    u32 ticks;  ///< of a burst
    u32 box;    ///< These two are as in `BurstTask`.
    u32 stream;
    u32 groups;
    AxisValues centre;  ///< a guess at the drift in a tick, which keeps the sums' digits
    /// If not 0, walkers go on through this many bursts before they start afresh.
    u32 bursts_in_a_life = 0;
  };

  /// In place of a group's number.
  static constexpr u32 all_groups = ~u32{0};

  Ensemble(const CompiledRule& rule, Design given);

  [[nodiscard]] Moments moments(std::size_t copy, u32 group, u32 checkpoint) const;
  [[nodiscard]] Rates rates(std::size_t copy, u32 group, u32 window) const;
  /// Over all the copies, as for walkers and their mirror images.
  [[nodiscard]] Rates mean_rates(u32 group, u32 window) const;

  /// In ticks: the mean of the times at which the steps of a window begin.
  [[nodiscard]] double middle_of(u32 group, u32 window) const;

  /// The share of the first copy's walkers that have one of the program's marks.
  [[nodiscard]] double marked_share(u32 mark, u32 checkpoint) const;

  [[nodiscard]] double time_at(u32 checkpoint) const {
    return ticks_at(checkpoint, design.ticks) * rule_->rule.tick;
  }
  [[nodiscard]] double walkers() const {  ///< of one copy
    return static_cast<double>(bursts) * design.groups * walkers_per_burst;
  }
  /// For one more burst in each group.
  [[nodiscard]] double steps_per_round() const {
    return static_cast<double>(design.copies.size()) * design.groups * walkers_per_burst *
           design.ticks;
  }
  [[nodiscard]] double steps_wanted() const {
    return static_cast<double>(wanted_bursts - bursts) * steps_per_round();
  }

  /// Asks for this many in each group, as far as their numbers fit in 32 bits.
  void want(double count) {
    wanted_bursts =
        std::max(bursts, static_cast<u64>(std::min(count, (0x1p32 - 1) / design.groups)));
  }

  /// Adds what `CompiledRule::run` gives for one task.
  void add(std::size_t copy, u32 group, const BurstTask& task, std::span<const double> sums);

  /// Throws a `RunError` that names the line if a value was not finite.
  void throw_any_fault() const;

  Design design;
  u64 bursts = 0;  ///< in each group
  u64 wanted_bursts = 1;
  /// By copy: one more than the number of a line whose value was not finite, or else 0.
  std::vector<std::size_t> faults;

 private:
  [[nodiscard]] double sum(std::size_t copy, u32 group, u32 checkpoint, u32 number) const;

  /// Means over the bursts, of the ticks at a checkpoint and of their square.
  struct Ticks {
    double mean = 0;
    double square = 0;
  };
  [[nodiscard]] Ticks ticks_of(u32 group, u32 checkpoint) const;

  const CompiledRule* rule_;
  SumLayout layout_;
  std::vector<double> sums_;  ///< by copy, then by group, and then as a task has them
  std::vector<std::array<Ticks, checkpoints>> tick_sums_;  ///< by group
};

/// Runs the bursts that the ensembles want. `after_launch` hears how many steps each launch drew.
void fill_ensembles(Engine& engine, const CompiledRule& rule, std::span<Ensemble* const> ensembles,
                    const std::function<void(double steps)>& after_launch);

}  // namespace fluxwalk
