#include "kernels/crystal/sums.hpp"

namespace fluxwalk::crystal {
namespace {

/// The bias's integral has a rounding error of 1e-16 steps times the highest rate in a slot.
constexpr float stiffest_rate = 1e12F;

/// Twice the slopes of the sum of a series of steps, for a slot of unit time. With c_k the mean
/// product of two steps k slots apart, M(m) = m c_0 + 2 sum of (m - k) c_k. Each product takes one
/// factor from each of two samples of the series.
Slopes twice_slopes(const BlockRecord::BySlot& first, const BlockRecord::BySlot& second) {
  Slopes slopes{};
  for (u32 lag = 0; lag < slots_in_window; ++lag) {
    std::array<Channels, channel_count> products{};
    for (u32 slot = lag; slot < slots_in_block; ++slot) {
      for (u32 a = 0; a < channel_count; ++a) {
        for (u32 b = 0; b < channel_count; ++b) {
          products[a][b] += double{first[slot][a]} * second[slot - lag][b] +
                            double{second[slot][a]} * first[slot - lag][b];
        }
      }
    }
    for (u32 slope = 0; slope < slope_count; ++slope) {
      const double taper = std::clamp(2 - lag / static_cast<double>(1U << slope), 0.0, 1.0);
      const double weight = (lag == 0 ? 1 : 2) * taper / (4 * (slots_in_block - lag));
      for_each_product([&](u32 product, u32 a, u32 b) {
        slopes[slope][product] += weight * (products[a][b] + products[b][a]);
      });
    }
  }
  return slopes;
}

BlockValues values_of(const BlockRecord& record, const BoxTask& task, const Sample& sample,
                      u32 sites, double slot_time) {
  BlockValues values{};
  std::ranges::copy(record.particles, values.particles.begin());
  std::ranges::copy(record.on_each_kind, values.on_each_kind.begin());
  if (!task.hops) return values;
  values.direct = twice_slopes(record.moved, record.moved);
  values.lost = twice_slopes(record.drifted[0], record.drifted[1]);
  const double per_site_and_time = 1 / (2 * slot_time * sites);
  for_each_product([&](u32 product, u32 a, u32 b) {
    const double unit = sample.step_units[a] * sample.step_units[b] * per_site_and_time;
    values.bare[product] = unit * record.step_squares[product] / slots_in_block;
    values.uncorrelated[product] = sample.true_step_unit * sample.true_step_unit *
                                   per_site_and_time * record.true_step_squares[product] /
                                   slots_in_block;
    // Tries make time discrete. A hop then also remembers the bias of the try that follows it,
    // which the integral counts only by half.
    const double of_same_try =
        task.tries > 0 ? record.bias_squares[product] / (2.0 * slots_in_block * task.tries) : 0;
    for (u32 slope = 0; slope < slope_count; ++slope) {
      values.direct[slope][product] *= unit;
      values.lost[slope][product] = unit * (values.lost[slope][product] + of_same_try);
      values.tracer[slope][product] =
          unit *
          (record.tracer_squares[slope + 1][product] - record.tracer_squares[slope][product]) *
          slots_in_window / (slots_in_block << slope);
    }
  });
  return values;
}

/// The means of one box.
struct BoxMeans {
  BlockValues blocks{};
  std::array<double, third_moment + 1> moments{};
  Observables observables{};
};

}  // namespace

void Sums::add_twins(std::span<const BlockRecord> records, const BoxTask& task,
                     const Sample& sample, u32 sites, double slot_time) {
  std::array<BoxMeans, 2> means{};
  const double per_block = 1.0 / task.blocks;
  for (std::size_t number = 0; number < records.size(); ++number) {
    const BlockRecord& record = records[number];
    BoxMeans& box = means[number / task.blocks];
    const BlockValues values = values_of(record, task, sample, sites, slot_time);
    add_scaled(box.blocks, per_block, values);
    for (u32 one = 0; one < most_species; ++one) {
      if (values.particles[one] > 0)
        add_scaled(with_particles[one], values.particles[one] * per_block / 2, values);
    }
    for (std::size_t i = 0; i < box.moments.size(); ++i)
      box.moments[i] +=
          static_cast<double>(record.moments[i]) * per_block * task.blocks_in_spell / task.sweeps;
    box.observables.back() += real_energy(1) * record.energy * per_block;
    hops += record.hop_count;
    slots += record.slots_done;
    cut_blocks += task.hops && record.slots_done < slots_in_block ? 1 : 0;
    stiff_blocks += record.highest_rate > stiffest_rate ? 1 : 0;
  }

  for (u32 side = 0; side < 2; ++side) {
    BoxMeans& box = means[side];
    const BoxMeans& twin = means[1 - side];
    add_scaled(blocks, 0.5, box.blocks);
    for (u32 one = 0; one < most_species; ++one) {
      const double mean = box.observables[one] = box.moments[one + 1];
      particles[one] += mean / 2;
      if (twin.blocks.particles[one] > 0)
        add_scaled(with_particles[one], -twin.blocks.particles[one] / 2, box.blocks);
      for (u32 other = 0; other < most_species; ++other) {
        covariances[one][other] +=
            (box.moments[(one + 1) * moment_side + other + 1] - mean * twin.moments[other + 1]) / 2;
      }
    }
    const double mean = box.moments[1];
    third_cumulant += (box.moments[third_moment] - 3 * mean * box.moments[moment_side + 1] +
                       2 * mean * mean * mean) /
                      2;
  }
  for (std::size_t i = 0; i < gaps.size(); ++i) {
    const double gap = means[0].observables[i] - means[1].observables[i];
    gaps[i] += gap;
    squared_gaps[i] += gap * gap;
  }
}

}  // namespace fluxwalk::crystal
