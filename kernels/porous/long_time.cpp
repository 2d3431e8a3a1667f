#include "kernels/porous/long_time.hpp"

#include "kernels/porous/moments.hpp"

namespace fluxwalk {
namespace {

/// A walk has this many legs, and the window T is four of them.
constexpr std::size_t legs_per_walk = Legs::most;
constexpr std::size_t legs_per_window = 4;

/// The least 2 s T, over the square of the image's length.
constexpr double least_spread = 0.25;

/// The variance of one walker's slope, over its square, if it diffuses freely.
constexpr double variance_of_a_walker = 1.8;

constexpr double pilot_walkers = 512;
constexpr double fewest_walkers = 64;

/// The window doubles if the bound on the bias is above the first of these shares of the tolerance
/// by two of its own errors, or above the second once sampling has met the tolerance.
constexpr double wanted_bias = 0.45;
constexpr double largest_bias = 0.65;

template <class T>
using ByPair = std::array<std::array<T, 3>, 3>;  // Only the terms with row <= column are used.

template <class Visit>
void for_each_pair(Visit visit) {
  for (std::size_t a = 0; a < 3; ++a) {
    for (std::size_t b = a; b < 3; ++b) visit(a, b);
  }
}

/// What the walks of one window length have shown. A walker is one independent sample.
class Slopes {
 public:
  Slopes(double leg_time, double open_diffusivity, u32 replicas)
      : leg_time_(leg_time), open_diffusivity_(open_diffusivity), replicas_(replicas) {}

  void add_walk(const Displacement* legs, std::size_t replica) {
    std::array<std::array<double, 3>, legs_per_walk + 1> path{};
    for (std::size_t k = 0; k < legs_per_walk; ++k) {
      for (std::size_t a = 0; a < 3; ++a) path[k + 1][a] = path[k][a] + legs[k][a];
    }
    const auto mean_square = [&](std::size_t lag, std::size_t a, std::size_t b) {
      double sum = 0;
      for (std::size_t k = lag; k < path.size(); ++k)
        sum += (path[k][a] - path[k - lag][a]) * (path[k][b] - path[k - lag][b]);
      return sum / static_cast<double>(path.size() - lag);
    };
    for_each_pair([&](std::size_t a, std::size_t b) {
      const auto slope_at = [&](std::size_t lag) {
        return (mean_square(2 * lag, a, b) - mean_square(lag, a, b)) /
               (2 * leg_time_ * static_cast<double>(lag));
      };
      const double slope = slope_at(legs_per_window);
      slope_[a][b].add(slope);
      bias_[a][b].add((slope_at(1) - slope) / (legs_per_window - 1));
      if (a == b) replicas_[replica][a].add(slope);
    });
  }

  void include(const Slopes& other) {
    for_each_pair([&](std::size_t a, std::size_t b) {
      slope_[a][b].include(other.slope_[a][b]);
      bias_[a][b].include(other.bias_[a][b]);
    });
    for (std::size_t replica = 0; replica < replicas_.size(); ++replica) {
      for (std::size_t a = 0; a < 3; ++a)
        replicas_[replica][a].include(other.replicas_[replica][a]);
    }
  }

  [[nodiscard]] double leg_time() const { return leg_time_; }
  [[nodiscard]] double walkers() const { return slope_[0][0].count; }
  [[nodiscard]] const Moments& slope(std::size_t axis) const { return slope_[axis][axis]; }
  [[nodiscard]] double noise(std::size_t axis) const {
    return slope(axis).error_with_unseen(open_diffusivity_);
  }
  [[nodiscard]] double bias_noise(std::size_t axis) const { return bias_[axis][axis].error(); }

  /// Without the part of its square that is only noise.
  [[nodiscard]] double bias(std::size_t a, std::size_t b) const {
    const double mean = bias_[a][b].mean();
    const double noise = bias_[a][b].error();
    return std::sqrt(std::max(0.0, mean * mean - noise * noise));
  }

  [[nodiscard]] PorousEstimate estimate(std::size_t a, std::size_t b) const {
    const Moments& own = slope_[a][b];
    PorousEstimate result{{own.mean(), own.error()}};
    for (std::size_t replica = 0; a == b && replica < replicas_.size(); ++replica)
      result.replicas.push_back(replicas_[replica][a].mean());
    const double unseen = a == b ? noise(a) * noise(a) - own.error() * own.error() : 0;
    return with_shared_error(result, std::sqrt(unseen + bias(a, b) * bias(a, b)));
  }

 private:
  double leg_time_;
  double open_diffusivity_;
  ByPair<Moments> slope_{};
  ByPair<Moments> bias_{};
  std::vector<std::array<Moments, 3>> replicas_;
};

/// The leg at which walkers of this diffusivity have spread across the image.
double leg_to_spread(double image_length, double diffusivity) {
  return least_spread * image_length * image_length / (2 * diffusivity * legs_per_window);
}

double first_leg(const Tracers::Scales& scales, unsigned axes) {
  double leg = scales.shortest_time;
  for (const u32 axis : Members{axes})
    leg = std::max(leg, leg_to_spread(scales.image_length[axis], scales.open_diffusivity));
  return leg;
}

class LongTimeEstimator {
 public:
  LongTimeEstimator(Engine& engine, const Sampling& sampling, Tracers& tracers, unsigned axes,
                    const LeastSampling& least)
      : engine_(engine),
        sampling_(sampling),
        tracers_(tracers),
        scales_(tracers.scales()),
        axes_{axes},
        steps_at_start_(engine.steps()),
        // Each replica needs enough walkers for its slope to be surely above 0.
        least_walkers_(
            std::max({pilot_walkers, fewest_walkers * sampling.replicas, least.walkers})),
        least_leg_(least.window / legs_per_window) {}

  Tensor measure() {
    double leg = std::max(least_leg_, first_leg(scales_, axes_.bits));
    for (bool is_pilot = true;;) {
      if (latest_.walkers() > 0 && affordable_walkers(leg) < 2 * least_walkers_)
        return result(false);
      latest_ = no_slopes(affordable_leg(leg));
      if (is_pilot) {
        walk(std::max<double>(pilot_walkers, 2 * sampling_.replicas));
        // The pilot's walks are not kept, since those that pass it would be too fast.
        is_pilot = growth_to_spread() > largest_trusted_growth;
        leg = latest_.leg_time() * std::max(1.0, growth_to_spread());
      } else if (sample_to_tolerance()) {
        return result(relative_error() <= sampling_.tolerance);
      } else {
        leg = 2 * latest_.leg_time();
      }
    }
  }

 private:
  /// A pilot's slope foretells one at a window that is up to this many times as long.
  static constexpr double largest_trusted_growth = 3;

  [[nodiscard]] Slopes no_slopes(double leg) const {
    return {leg, scales_.open_diffusivity, sampling_.replicas};
  }
  [[nodiscard]] double steps_left() const {
    return sampling_.max_steps - static_cast<double>(engine_.steps() - steps_at_start_);
  }
  [[nodiscard]] double affordable_walkers(double leg) const {
    return steps_left() / (legs_per_walk * leg * scales_.steps_per_time);
  }

  /// The first walks are shortened to fit `max_steps`, so that there is always some answer.
  [[nodiscard]] double affordable_leg(double leg) const {
    const double share = affordable_walkers(leg) / least_walkers_;
    return scales_.shortest_time * std::ceil(leg * std::min(1.0, share) / scales_.shortest_time);
  }

  void walk(double walkers) {
    const double total = latest_.walkers() + std::ceil(walkers);
    while (latest_.walkers() < total) {
      const double before = latest_.walkers();
      const double batches = std::ceil((total - before) / most_tracers);
      const auto count = static_cast<std::size_t>(std::ceil((total - before) / batches));
      tracers_.release(engine_, count);
      legs_.resize(legs_per_walk * count);
      const double all = std::max(total, usual_walkers());
      tracers_.advance(engine_,
                       {latest_.leg_time(),
                        legs_per_walk,
                        {before / all, (before + static_cast<double>(count)) / all}},
                       legs_);
      add_walks(count);
    }
  }

  void add_walks(std::size_t count) {
    const auto first = static_cast<std::size_t>(latest_.walkers());
    std::vector parts((count - 1) / tracers_per_task + 1, no_slopes(latest_.leg_time()));
    engine_.pool().run_ranges(count, tracers_per_task, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i)
        parts[i / tracers_per_task].add_walk(&legs_[i * legs_per_walk],
                                             (first + i) % sampling_.replicas);
    });
    for (const Slopes& part : parts) latest_.include(part);
  }

  [[nodiscard]] double usual_walkers() const {
    return variance_of_a_walker / (sampling_.tolerance * sampling_.tolerance);
  }

  /// The factor by which the window falls short of letting the walkers spread across the image.
  [[nodiscard]] double growth_to_spread() const {
    constexpr double significant = 3;  // standard errors
    constexpr double growth_in_the_dark = 4;
    constexpr double largest_growth = 16;
    double growth = least_leg_ / latest_.leg_time();
    for (const u32 axis : axes_) {
      const Moments& slope = latest_.slope(axis);
      growth = std::max(
          growth, slope.mean() > significant * slope.error()
                      ? leg_to_spread(scales_.image_length[axis], slope.mean()) / latest_.leg_time()
                      : growth_in_the_dark);
    }
    return std::min(growth, largest_growth);
  }

  /// A pilot's forecast may have been short by this much.
  [[nodiscard]] bool has_spread() const { return growth_to_spread() <= 2; }

  [[nodiscard]] double relative_error() const {
    double largest = 0;
    for (const u32 axis : axes_) {
      const Estimate own = latest_.estimate(axis, axis);
      largest = std::max(largest, own.error / own.value);
    }
    return largest;
  }

  /// Adds walkers until the tolerance or `max_steps` is reached. Returns false as soon as the
  /// window proves too short.
  bool sample_to_tolerance() {
    // A quarter of the work comes first, which shows most biases before the rest is spent.
    for (double more = std::max(least_walkers_, usual_walkers() / 4); more > 0;) {
      more = std::min(more, affordable_walkers(latest_.leg_time()));
      if (more < fewest_walkers) return true;
      walk(more);
      if (!has_spread()) return false;
      more = 0;
      for (const u32 axis : axes_) {
        const double allowed = sampling_.tolerance * latest_.slope(axis).mean();
        const double noise = latest_.noise(axis);
        const double bias = latest_.bias(axis, axis);
        if (bias - 2 * latest_.bias_noise(axis) > wanted_bias * allowed) return false;
        if (noise * noise + bias * bias <= allowed * allowed) continue;
        if (bias > largest_bias * allowed && noise < allowed) return false;
        const double expected_bias =
            std::min(bias, (noise < allowed ? largest_bias : wanted_bias) * allowed);
        const double left = std::sqrt(allowed * allowed - expected_bias * expected_bias);
        more = std::max({more, fewest_walkers, further_work(latest_.walkers(), noise, left)});
      }
    }
    return true;
  }

  [[nodiscard]] Tensor result(bool converged) const {
    Tensor tensor;
    for_each_pair([&](std::size_t a, std::size_t b) {
      PorousEstimate own = latest_.estimate(a, b);
      own.converged = converged;
      if (!has_spread()) {
        // What the walkers have not met yet may stop them altogether.
        const double size = std::sqrt(std::abs(latest_.slope(a).mean() * latest_.slope(b).mean()));
        own.error = std::max(own.error, size);
      }
      tensor[a][b] = tensor[b][a] = own;
    });
    return tensor;
  }

  Engine& engine_;
  const Sampling& sampling_;
  Tracers& tracers_;
  Tracers::Scales scales_;
  Members axes_;
  u64 steps_at_start_;
  double least_walkers_;
  double least_leg_;
  Slopes latest_{0, 0, 0};
  std::vector<Displacement> legs_;  ///< by walker, then by leg
};

}  // namespace

PorousEstimate scaled(PorousEstimate estimate, double factor) {
  estimate.value *= factor;
  estimate.error *= std::abs(factor);
  for (double& replica : estimate.replicas) replica *= factor;
  return estimate;
}

Tensor scaled(Tensor tensor, double factor) {
  for (auto& row : tensor) {
    for (PorousEstimate& term : row) term = scaled(term, factor);
  }
  return tensor;
}

PorousEstimate with_shared_error(PorousEstimate estimate, double error) {
  const double whole = std::sqrt(estimate.error * estimate.error + error * error);
  const double widening = estimate.error > 0 ? whole / estimate.error : 1;
  for (double& replica : estimate.replicas)
    replica = estimate.value + widening * (replica - estimate.value);
  estimate.error = whole;
  return estimate;
}

Tensor measure_long_time_tensor(Engine& engine, const Sampling& sampling, Tracers& tracers,
                                unsigned axes, const LeastSampling& least) {
  return LongTimeEstimator(engine, sampling, tracers, axes, least).measure();
}

double expected_long_time_steps(const Tracers::Scales& scales, const Sampling& sampling,
                                unsigned axes) {
  const double walkers =
      pilot_walkers + variance_of_a_walker / (sampling.tolerance * sampling.tolerance);
  return std::min(sampling.max_steps,
                  walkers * legs_per_walk * first_leg(scales, axes) * scales.steps_per_time);
}

}  // namespace fluxwalk
