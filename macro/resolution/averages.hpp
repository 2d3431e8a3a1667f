#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "kernels/engine/executor.hpp"
#include "macro/resolution/quadrature.hpp"

namespace fluxwalk {

/// The quadrature of one formula in an executor's memory. Several threads may use it at once.
class Averages {
 public:
  struct Points {
    AverageView view;
    double doubt;  ///< as in `Quadrature`
    Array<u32> starts;
    Array<AveragePoint> points;
    Array<u8> cuts;
  };

  /// All three must outlive this.
  Averages(const Executor& executor, const Grid& grid, const Averaging& averaging)
      : executor_(executor), grid_(grid), averaging_(averaging) {}

  /// The points depend on the time only if the formula's features move.
  [[nodiscard]] std::shared_ptr<const Points> at(double time) const;

 private:
  const Executor& executor_;
  const Grid& grid_;
  const Averaging& averaging_;
  mutable std::mutex mutex_;
  mutable std::deque<std::pair<double, std::shared_ptr<const Points>>> recent_;
};

}  // namespace fluxwalk
