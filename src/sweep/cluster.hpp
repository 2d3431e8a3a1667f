#pragma once

#include <functional>
#include <memory>

#include "base/stop_token.hpp"
#include "src/sweep/worker.hpp"

namespace fluxwalk {

/// How `mpirun` or `srun` started this process. Finding out does not start MPI.
struct Launch {
  std::size_t rank = 0;
  std::size_t ranks = 1;
};

Launch launch();

/// MPI, for as long as it lives. Rank 0 leads the sweep, and the others follow.
class Cluster {
 public:
  static bool available();

  /// Throws an `InputError` if this build has no MPI.
  Cluster();
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] std::size_t local_rank() const { return static_cast<std::size_t>(local_rank_); }
  [[nodiscard]] std::size_t local_size() const { return static_cast<std::size_t>(local_size_); }

  /// For rank 0: the other ranks.
  [[nodiscard]] std::vector<std::unique_ptr<SweepWorker>> followers() const;

  /// For the other ranks: passes tasks to a worker of their own until rank 0 is done.
  static int follow(const std::function<std::unique_ptr<SweepWorker>()>& hire, StopToken stop);

 private:
  int rank_ = 0;
  [[maybe_unused]] int size_ = 1;  // without MPI
  int local_rank_ = 0;
  int local_size_ = 1;
};

}  // namespace fluxwalk
