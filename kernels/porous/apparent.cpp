#include "kernels/porous/apparent.hpp"

#include <fmt/format.h>

#include <random>

#include "base/range.hpp"
#include "kernels/porous/hopping_tracers.hpp"
#include "kernels/porous/moments.hpp"

namespace fluxwalk {
namespace {

/// Over its mean squared, for a normal distribution.
constexpr double variance_of_a_square = 2;

/// A Poisson number with a mean below 1, given that it is not 0.
u64 draw_at_least_one(HostRandom& random, double mean) {
  u64 number = 1;
  double probability = mean / std::expm1(mean);
  for (double rest = random.uniform() - probability; rest >= 0 && probability > 0;
       rest -= probability)
    probability *= mean / static_cast<double>(++number);
  return number;
}

/// Those along which some walker can make a hop.
unsigned axes_with_links(const Voxels& voxels, Tiling tiling) {
  const Shape& shape = voxels.shape;
  const Shape stride{1, shape[0], shape[0] * shape[1]};
  unsigned found = 0;
  for (std::size_t axis = 0; axis < voxels.dimensions(); ++axis) {
    for (std::size_t i = 0; i < voxels.count() && (found >> axis & 1) == 0; ++i) {
      if (voxels.phase[i] == 0) continue;
      const std::size_t place = i / stride[axis] % shape[axis];
      const bool is_last = place + 1 == shape[axis];
      const bool meets_its_image = tiling == Tiling::mirrored && (place == 0 || is_last);
      if (meets_its_image ||
          voxels.phase[is_last ? i - place * stride[axis] : i + stride[axis]] != 0)
        found |= 1U << axis;
    }
  }
  return found;
}

/// The most that walkers can spread along an axis, in units of a voxel's edge along x.
struct SpreadLimit {
  double per_attempt;  ///< of the mean square, in the fastest phase
  double in_all;       ///< infinite unless the pores are sealed along the axis
};

std::array<SpreadLimit, 3> spread_limits(const Voxels& voxels, const PoreCensus& census,
                                         double attempt_rate) {
  double fastest = 0;
  for (std::size_t phase = 1; phase <= voxels.diffusivity.size(); ++phase)
    fastest = std::max(fastest, voxels.diffusivity_of(phase) / voxels.porosity_of(phase));
  std::array<SpreadLimit, 3> limits{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double length = voxels.lengths()[axis];
    limits[axis] = {2 * fastest / attempt_rate,
                    census.percolates(axis) ? infinity : length * length};
  }
  return limits;
}

/// Follows one set of walkers through some times, which are given as mean numbers of attempts.
///
/// Within less than one attempt most walkers would stay where they are. Such a time gets walkers of
/// its own, which all make an attempt, and its result is weighted by the probability of that.
class SpreadingWalkers {
 public:
  SpreadingWalkers(Engine& engine, HoppingTracers& tracers,
                   const std::array<SpreadLimit, 3>& limits, std::span<const double> attempts)
      : engine_(engine),
        tracers_(tracers),
        limits_(limits),
        attempts_(attempts),
        squares_(attempts.size()) {}

  /// Returns the estimates at each time.
  std::vector<std::array<Estimate, 3>> measure(const Sampling& sampling, Members axes) {
    constexpr double fewest_walkers = 64;
    constexpr double first_walkers = 1024;
    constexpr double largest_growth = 64;
    const double affordable = sampling.max_steps / std::max(1.0, attempts_.back());
    if (affordable < fewest_walkers) {
      throw InputError(
          fmt::format("the last time takes {:.2g} steps for each walker, and the cap on all steps "
                      "is {:g}; a time "
                      "is in the square of the voxel's unit of length, with a diffusivity of 1",
                      attempts_.back(), sampling.max_steps));
    }
    const double usual = variance_of_a_square / (sampling.tolerance * sampling.tolerance);
    for (double more = std::max(first_walkers, usual / 2); more > 0;) {
      const double total = std::floor(std::min(walkers() + more, affordable));
      if (total == walkers()) break;
      while (walkers() < total) {
        const double count = std::min<double>(total - walkers(), most_tracers);
        const double all = std::max(total, usual);
        walk(static_cast<std::size_t>(count), {walkers() / all, (walkers() + count) / all});
      }
      double worst = 0;
      for (std::size_t time = 0; time < attempts_.size(); ++time) {
        for (const u32 axis : axes) worst = std::max(worst, relative_error(time, axis));
      }
      more = worst <= sampling.tolerance
                 ? 0
                 : std::min(further_work(walkers(), worst, sampling.tolerance),
                            largest_growth * walkers());
    }
    return estimates(sampling, axes);
  }

 private:
  /// The share of all walkers for which these stand.
  [[nodiscard]] double weight() const { return is_brief() ? -std::expm1(-attempts_[0]) : 1; }

  [[nodiscard]] double error(std::size_t time, u32 axis) const {
    const SpreadLimit& limit = limits_[axis];
    return squares_[time][axis].error_with_unseen(
        std::min(limit.per_attempt * attempts_[time] / weight(), limit.in_all));
  }

  [[nodiscard]] double relative_error(std::size_t time, u32 axis) const {
    const Moments& squares = squares_[time][axis];
    return squares.sum > 0 ? error(time, axis) / squares.mean() : infinity;
  }

  [[nodiscard]] bool is_brief() const { return attempts_.back() < 1; }
  [[nodiscard]] double walkers() const { return squares_[0][0].count; }

  void draw_attempts(double mean, std::vector<u64>& attempts) {
    const Generator generator = engine_.ledger().generator;
    const std::poisson_distribution<u64>::param_type poisson(mean);
    engine_.pool().run_ranges(
        attempts.size(), tracers_per_task, [&](std::size_t begin, std::size_t end) {
          for (std::size_t i = begin; i < end; ++i) {
            HostRandom random(generator, i);
            attempts[i] = is_brief() ? draw_at_least_one(random, mean)
                                     : std::poisson_distribution<u64>(poisson)(random);
          }
        });
    engine_.advance();
  }

  void walk(std::size_t count, Range progress) {
    tracers_.release(engine_, count);
    std::vector<u64> attempts(count);
    std::vector<Displacement> leg(count);
    std::vector<std::array<double, 3>> whole(count);
    for (std::size_t time = 0; time < attempts_.size(); ++time) {
      // Two times may be so close that they round to the same number of attempts.
      const double before = time > 0 ? attempts_[time - 1] : 0;
      const double mean = attempts_[time] - before;
      if (mean > 0) draw_attempts(mean, attempts);
      tracers_.advance(engine_, attempts, leg,
                       {progress.at(before / attempts_.back()),
                        progress.at(attempts_[time] / attempts_.back())});
      for (std::size_t i = 0; i < count; ++i) {
        for (std::size_t axis = 0; axis < 3; ++axis) {
          whole[i][axis] += leg[i][axis];
          squares_[time][axis].add(whole[i][axis] * whole[i][axis]);
        }
      }
    }
  }

  [[nodiscard]] std::vector<std::array<Estimate, 3>> estimates(const Sampling& sampling,
                                                               Members axes) const {
    std::vector<std::array<Estimate, 3>> all(attempts_.size());
    for (std::size_t time = 0; time < all.size(); ++time) {
      const double factor = weight() * tracers_.attempt_rate() / (2 * attempts_[time]);
      for (const u32 axis : axes) {
        all[time][axis] = {factor * squares_[time][axis].mean(), factor * error(time, axis),
                           relative_error(time, axis) <= sampling.tolerance};
      }
    }
    return all;
  }

  Engine& engine_;
  HoppingTracers& tracers_;
  std::array<SpreadLimit, 3> limits_;
  std::span<const double> attempts_;
  std::vector<std::array<Moments, 3>> squares_;  ///< by time, then by axis
};

}  // namespace

std::vector<std::array<Estimate, 3>> measure_apparent_diffusivity(
    Engine& engine, const Sampling& sampling, const Voxels& voxels,
    const Connectivity& connectivity, std::span<const double> times, unsigned axes) {
  axes &= axes_with_links(voxels, connectivity.tiling);
  if (axes == 0) return std::vector<std::array<Estimate, 3>>(times.size());
  HoppingTracers tracers(voxels, connectivity, Connectivity::conducts,
                         HopRates::in_real_time(voxels), engine);
  std::vector<double> attempts;
  for (const double time : times)
    attempts.push_back(time / voxels.edge[0] / voxels.edge[0] * tracers.attempt_rate());

  const std::array<SpreadLimit, 3> limits =
      spread_limits(voxels, connectivity.census, tracers.attempt_rate());
  std::vector<std::array<Estimate, 3>> all;
  while (all.size() < times.size()) {
    const std::span<const double> rest = std::span(attempts).subspan(all.size());
    SpreadingWalkers walkers(engine, tracers, limits, rest[0] < 1 ? rest.first(1) : rest);
    std::ranges::copy(walkers.measure(sampling, {axes}), std::back_inserter(all));
  }
  return all;
}

double expected_apparent_steps(const Sampling& sampling, const Voxels& voxels, double last_time) {
  const double attempts = last_time / voxels.edge[0] / voxels.edge[0] *
                          HoppingTracers::attempt_rate_of(voxels, HopRates::in_real_time(voxels));
  return std::min(sampling.max_steps,
                  attempts * variance_of_a_square / (sampling.tolerance * sampling.tolerance));
}

}  // namespace fluxwalk
