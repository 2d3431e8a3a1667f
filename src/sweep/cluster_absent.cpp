// The cluster of a build without MPI: it cannot be constructed.

#include "base/error.hpp"
#include "src/sweep/cluster.hpp"

namespace fluxwalk {

bool Cluster::available() { return false; }

Cluster::Cluster(const std::string& /*folder*/, std::uint32_t /*work*/) {
  expect(false, "the build has MPI");
}

Cluster::~Cluster() = default;
SweepWorkers Cluster::followers() const { __builtin_unreachable(); }
int Cluster::follow(const std::function<std::unique_ptr<SweepWorker>()>& /*hire*/,
                    StopToken /*stop*/) const {
  __builtin_unreachable();
}

}  // namespace fluxwalk
