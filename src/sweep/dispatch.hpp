#pragma once

#include <memory>

#include "src/sweep/slot.hpp"

namespace fluxwalk {

/// Hands each point to the next slot that comes free, and returns the outcomes by point. A point
/// whose worker dies is tried three times. After a signal it stops all slots and throws.
std::vector<Row> dispatch(std::vector<std::unique_ptr<Slot>> slots,
                          const std::vector<std::uint32_t>& fingerprints);

}  // namespace fluxwalk
