#pragma once

#include <functional>
#include <memory>

#include "base/stop_token.hpp"
#include "src/sweep/worker.hpp"

namespace fluxwalk {

/// MPI, for as long as it lives. The ranks that name one folder share a sweep: the first of them
/// leads it, and the others follow. Ranks that name other folders have sweeps of their own.
class Cluster {
 public:
  static bool available();

  /// The build must have MPI. `work` is a checksum of the case, or 0 if that cannot be read. Throws
  /// an `InputError` if ranks have different work for one folder.
  Cluster(const std::string& folder, std::uint32_t work);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  /// The ranks that share this sweep, in rising order.
  [[nodiscard]] const std::vector<int>& members() const { return members_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] bool leads() const { return rank_ == members_[0]; }
  [[nodiscard]] std::size_t local_rank() const { return static_cast<std::size_t>(local_rank_); }
  [[nodiscard]] std::size_t local_size() const { return static_cast<std::size_t>(local_size_); }

  /// For the leader: the other members.
  [[nodiscard]] SweepWorkers followers() const;

  /// For the others: passes tasks to a worker of their own until the leader is done, and returns
  /// its `exit_status`.
  int follow(const std::function<std::unique_ptr<SweepWorker>()>& hire, StopToken stop) const;

  int exit_status = 1;

 private:
  std::vector<int> members_;
  int rank_ = 0;
  int local_rank_ = 0;
  int local_size_ = 1;
};

}  // namespace fluxwalk
