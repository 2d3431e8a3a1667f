// The cluster of a build without MPI: it cannot be constructed.

#include "base/error.hpp"
#include "src/sweep/cluster.hpp"

namespace fluxwalk {

bool Cluster::available() { return false; }

Cluster::Cluster() {
  throw InputError(
      "this build has no MPI, so its ranks cannot share a sweep; start one process with --workers, "
      "or install Open MPI and rebuild");
}

Cluster::~Cluster() = default;
std::vector<std::unique_ptr<SweepWorker>> Cluster::followers() const { __builtin_unreachable(); }
int Cluster::follow(const std::function<std::unique_ptr<SweepWorker>()>& /*hire*/,
                    StopToken /*stop*/) {
  __builtin_unreachable();
}

}  // namespace fluxwalk
