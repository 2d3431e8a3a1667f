#pragma once

#include <memory>

#include "base/stop_token.hpp"
#include "src/api/observer.hpp"
#include "src/sweep/worker.hpp"

namespace fluxwalk {

/// Hands each point to the next worker that comes free, and returns the outcomes by point. A point
/// whose worker dies is tried three times. A worker that cannot start, or that loses points which
/// others then complete, is retired; once all are, the `reserve` takes over, if there is one. After
/// a signal it stops all workers and throws.
std::vector<Row> dispatch(SweepWorkers workers, const std::vector<std::uint32_t>& fingerprints,
                          Observer& observer, StopToken stop,
                          const std::function<SweepWorkers()>& reserve = {});

}  // namespace fluxwalk
