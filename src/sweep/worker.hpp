#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "src/sweep/outcome.hpp"

namespace fluxwalk {

/// Works on one point at a time. Destroying it stops the work, and waits for the checkpoint.
class SweepWorker {
 public:
  explicit SweepWorker(std::string own_name) : name(std::move(own_name)) {}
  SweepWorker(const SweepWorker&) = delete;
  SweepWorker& operator=(const SweepWorker&) = delete;
  virtual ~SweepWorker() = default;

  virtual void start(const Row& task) = 0;

  /// The outcome, once there is one. Its `status` is "complete", "failed", "died" if the worker
  /// was lost, "unusable" if it cannot start its back end, or "interrupted" with a `signal` if the
  /// whole sweep should stop. `gpu_fault` is true if the point has failed with a `GpuError`.
  virtual std::optional<Row> poll() = 0;

  /// Asks the work to stop, without waiting.
  virtual void stop() {}

  /// Becomes readable when `poll` has news; -1 if there is no such thing.
  [[nodiscard]] virtual int descriptor() const { return -1; }

  const std::string name;  ///< such as "the worker on GPU 1"
};

using SweepWorkers = std::vector<std::unique_ptr<SweepWorker>>;

/// Sleeps until one of the workers may have news, or a signal comes.
void wait_for(const std::vector<const SweepWorker*>& workers);

/// Stands for a worker that could not be set up, and answers every task with the reason.
class UnusableWorker : public SweepWorker {
 public:
  UnusableWorker(std::string own_name, std::string reason)
      : SweepWorker(std::move(own_name)), reason_(std::move(reason)) {}

  void start(const Row& /*task*/) override {}
  std::optional<Row> poll() override { return failure(reason_, "unusable"); }

 private:
  std::string reason_;
};

/// A child process of this same program, started when needed and again after it dies.
class WorkerProcess : public SweepWorker {
 public:
  WorkerProcess(std::string own_name, std::vector<std::string> arguments)
      : SweepWorker(std::move(own_name)), arguments_(std::move(arguments)) {}
  ~WorkerProcess() override { retire(); }

  void start(const Row& task) override;
  std::optional<Row> poll() override;
  void stop() override;
  [[nodiscard]] int descriptor() const override { return socket_; }

 private:
  void spawn();
  /// Returns the status with which it ended.
  int retire();

  std::vector<std::string> arguments_;
  pid_t process_ = -1;
  int socket_ = -1;
  std::string received_;
};

}  // namespace fluxwalk
