#include "src/sweep/dispatch.hpp"

#include <fmt/format.h>

#include <atomic>

namespace fluxwalk {
namespace {

class Dispatcher {
 public:
  Dispatcher(const std::vector<std::uint32_t>& fingerprints, Observer& observer, StopToken stop)
      : observer_(observer),
        stop_(stop),
        fingerprints_(fingerprints),
        outcomes_(fingerprints.size()),
        deaths_(fingerprints.size()) {}

  std::vector<Row> run(const std::vector<std::unique_ptr<SweepWorker>>& workers) {
    const std::size_t points = outcomes_.size();
    const std::shared_ptr<void> watching = observer_.watch([&]() -> Progress {
      return {static_cast<double>(finished_) / static_cast<double>(points),
              fmt::format("{} of {} points", finished_.load(), points), 0};
    });
    std::vector<std::optional<std::size_t>> working(workers.size());
    while (finished_ < points) {
      std::vector<const SweepWorker*> busy;
      for (std::size_t i = 0; i < workers.size(); ++i) {
        stop_.check();
        if (working[i] && collect(*workers[i], *working[i])) working[i].reset();
        if (!working[i] && next_ < points) start(*workers[i], working[i].emplace(next_++));
        if (working[i]) busy.push_back(workers[i].get());
      }
      if (!busy.empty()) wait_for(busy);
    }
    return std::move(outcomes_);
  }

 private:
  void start(SweepWorker& worker, std::size_t point) const {
    worker.start({{{"point", static_cast<std::int64_t>(point)},
                   {"fingerprint", std::int64_t{fingerprints_[point]}}}});
  }

  /// Returns whether the worker has come free.
  bool collect(SweepWorker& worker, std::size_t point) {
    constexpr int most_deaths = 3;
    std::optional<Row> outcome = worker.poll();
    if (!outcome) return false;
    if (outcome->text("status") == "interrupted")
      throw Interrupted(static_cast<int>(outcome->number("signal")));
    stop_.check();
    const std::string message = outcome->text("message");
    if (outcome->text("status") == "died" && ++deaths_[point] < most_deaths) {
      observer_.warning(fmt::format("point {}: {}; another takes over", point, message));
      start(worker, point);
      return false;
    }
    if (outcome->text("status") != "complete") {
      observer_.failure(fmt::format("point {} failed: {}", point, message));
      outcome = failure(message);
    }
    outcomes_[point] = std::move(*outcome);
    ++finished_;
    return true;
  }

  Observer& observer_;
  StopToken stop_;
  const std::vector<std::uint32_t>& fingerprints_;
  std::vector<Row> outcomes_;
  std::vector<int> deaths_;
  std::size_t next_ = 0;
  std::atomic<std::size_t> finished_ = 0;
};

}  // namespace

std::vector<Row> dispatch(std::vector<std::unique_ptr<SweepWorker>> workers,
                          const std::vector<std::uint32_t>& fingerprints, Observer& observer,
                          StopToken stop) {
  try {
    return Dispatcher(fingerprints, observer, stop).run(workers);
  } catch (...) {
    for (const auto& worker : workers) worker->stop();
    throw;
  }
}

}  // namespace fluxwalk
