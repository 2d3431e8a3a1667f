#pragma once

#include <algorithm>
#include <cmath>

namespace fluxwalk {

/// The mean of independent samples and its standard error, from sums that threads can make apart.
/// It is for samples that scatter by about their own size, so that no digits cancel.
struct Moments {
  double count = 0;
  double sum = 0;
  double squares = 0;

  void add(double sample) { include({1, sample, sample * sample}); }
  void include(const Moments& other) {
    count += other.count;
    sum += other.sum;
    squares += other.squares;
  }

  [[nodiscard]] double mean() const { return sum / count; }
  [[nodiscard]] double error() const {
    return std::sqrt(std::max(0.0, squares - sum * mean()) / (count * (count - 1)));
  }

  /// With what a rare kind of sample, of up to this size, could add to the mean though none has
  /// been drawn. Walkers in one crack among many narrow pores are of such a kind. If three are
  /// expected, some are drawn 19 times in 20, and the scatter then shows them.
  [[nodiscard]] double error_with_unseen(double largest) const {
    const double unseen = 3 * largest / count;
    return std::sqrt(error() * error() + unseen * unseen);
  }
};

}  // namespace fluxwalk
