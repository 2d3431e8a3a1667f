#pragma once

#include <memory>

#include "base/stop_token.hpp"
#include "src/api/observer.hpp"
#include "src/sweep/worker.hpp"

namespace fluxwalk {

/// Hands each point to the next worker that comes free, and returns the outcomes by point. A point
/// whose worker dies is tried three times. After a signal it stops all workers and throws.
std::vector<Row> dispatch(std::vector<std::unique_ptr<SweepWorker>> workers,
                          const std::vector<std::uint32_t>& fingerprints, Observer& observer,
                          StopToken stop);

}  // namespace fluxwalk
