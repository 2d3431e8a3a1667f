#include "kernels/rule/magnification.hpp"

namespace fluxwalk {
namespace {

/// How far two twins have parted, from the differences between their groups' means.
struct Separation {
  double mean_square;     ///< of the distance between a walker and its twin
  double sharing_groups;  ///< how many groups carry that; a third of them all if it is Gaussian
};

Separation separation_of(const Ensemble& trial, std::size_t first_copy, u32 checkpoint,
                         std::size_t axis) {
  std::vector<double> differences;
  for (u32 group = 0; group < trial.design.groups; ++group) {
    differences.push_back(trial.moments(first_copy, group, checkpoint).mean[axis] -
                          trial.moments(first_copy + 1, group, checkpoint).mean[axis]);
  }
  const double mean = spread_of(differences).mean();
  double squares = 0;
  double fourths = 0;
  for (const double difference : differences) {
    const double square = (difference - mean) * (difference - mean);
    squares += square;
    fourths += square * square;
  }
  const double groups = trial.design.groups;
  return {mean * mean + squares / groups * trial.walkers() / groups,
          fourths > 0 ? squares * squares / fourths : 0};
}

}  // namespace

double gentle_change(double tolerance) {
  constexpr double largest = 0.2;
  return std::min(std::sqrt(tolerance), largest);
}

/// Twins that have parted show the change in the variance with an error of sqrt(3 / walkers).
double bursts_of_trial(double tolerance) {
  const double error = gentle_change(tolerance) / 4;
  return std::ceil(3 / (error * error) / (groups_of_trial * walkers_per_burst));
}

/// The even change in the variance goes as the square of the tilt. The odd one, and the shift of
/// the mean, go as the tilt, and their squares tell the size of the next order.
double disturbance(const Ensemble& trial, const AxisSet& axes, double tolerance) {
  const auto moments = [&](std::size_t copy) {
    return trial.moments(copy, Ensemble::all_groups, last_checkpoint);
  };
  const Moments up = moments(0);
  const Moments down = moments(1);
  const Moments plain = moments(2);
  double largest = 0;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const double variance = plain.covariance[axis][axis];
    if (variance == 0 || !axes[axis]) continue;
    const double even =
        (up.covariance[axis][axis] + down.covariance[axis][axis]) / (2 * variance) - 1;
    const double odd = (up.covariance[axis][axis] - down.covariance[axis][axis]) / (2 * variance);
    const double shift = (up.mean[axis] - down.mean[axis]) / 2;
    largest = std::max({largest, std::abs(even), odd * odd, shift * shift / (2 * variance)});
  }
  return std::sqrt(largest / gentle_change(tolerance));
}

/// Four times the tilt parts twins 16 times as far in the mean square, or 4 times where it only
/// makes a rare choice differ. That ends once they are as far apart as strangers, so this looks at
/// the last checkpoint before.
bool saturates(const Ensemble& trial, const AxisSet& axes) {
  constexpr double least_growth = 1.8;
  constexpr Range telling{1e-8, 0.4};  // of the variance; below it is rounding
  constexpr double fewest_sharing_groups = 12;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    for (u32 checkpoint = checkpoints; axes[axis] && checkpoint-- > 0;) {
      const double variance =
          trial.moments(2, Ensemble::all_groups, checkpoint).covariance[axis][axis];
      const Separation full = separation_of(trial, 0, checkpoint, axis);
      if (full.mean_square > telling.most * variance) continue;
      const Separation quarter = separation_of(trial, 3, checkpoint, axis);
      if (full.mean_square > telling.least * variance &&
          quarter.sharing_groups >= fewest_sharing_groups &&
          full.mean_square < least_growth * quarter.mean_square)
        return true;
      break;
    }
  }
  return false;
}

}  // namespace fluxwalk
