#pragma once

#include <algorithm>

#include "base/machine.hpp"

namespace fluxwalk {

/// `work(size)` returns how much it has done, such as the steps that it drew. The size grows until
/// a call lasts `seconds`, and the shorter calls before that are the warm-up.
template <class Work>
double rate_of(double seconds, double size, Work work) {
  for (;;) {
    const Stopwatch stopwatch{};
    const double done = work(size);
    const double elapsed = stopwatch.seconds();
    if (elapsed >= seconds) return done / elapsed;
    size *= std::clamp(1.3 * seconds / elapsed, 1.3, 8.0);
  }
}

}  // namespace fluxwalk
