#include "src/sweep/dispatch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <map>

namespace fluxwalk {
namespace {

/// A point is tried so often on a worker that dies, and on so many workers that have proved sound.
constexpr int most_tries = 3;

/// A sound GPU may fault once, or be too small for one point. It is retired after so many in a row.
constexpr int most_strikes = 2;

struct WorkerState {
  std::unique_ptr<SweepWorker> worker;
  std::optional<std::size_t> point{};  ///< that it is working on
  int deaths = 0;                      ///< during that point
  bool has_completed_any = false;
  int strikes = 0;  ///< points in a row that have failed here, and then succeeded elsewhere
  bool is_retired = false;
};

/// A point that a worker has lost, by a fault of its GPU or by dying again and again. Either of the
/// two may be to blame, and a try on another worker tells which.
struct LostPoint {
  std::map<std::size_t, std::string> messages;  ///< by the worker that lost it
  int fair_tries = 0;
  bool is_waiting = true;
};

class Dispatcher {
 public:
  Dispatcher(const std::vector<std::uint32_t>& fingerprints, Observer& observer, StopToken stop)
      : observer_(observer),
        stop_(stop),
        fingerprints_(fingerprints),
        outcomes_(fingerprints.size()) {}

  std::vector<Row> run(SweepWorkers workers, std::function<SweepWorkers()> reserve) {
    const std::size_t points = outcomes_.size();
    const std::shared_ptr<void> watching = observer_.watch([&]() -> Progress {
      return {static_cast<double>(finished_) / static_cast<double>(points),
              fmt::format("{} of {} points", finished_.load(), points), 0};
    });
    hire(std::move(workers));
    while (finished_ < points) {
      std::vector<const SweepWorker*> busy;
      for (std::size_t i = 0; i < states_.size(); ++i) {
        stop_.check();
        if (states_[i].point) collect(i);
        if (!states_[i].point && !states_[i].is_retired) give_work(i);
        if (states_[i].point) busy.push_back(states_[i].worker.get());
      }
      if (reserve && std::ranges::all_of(states_, &WorkerState::is_retired))
        hire(std::exchange(reserve, nullptr)());
      give_up_hopeless_points();
      if (!busy.empty()) wait_for(busy);
    }
    return std::move(outcomes_);
  }

  void stop_all() const {
    for (const WorkerState& state : states_) state.worker->stop();
  }

 private:
  void hire(SweepWorkers workers) {
    for (auto& worker : workers) states_.push_back({std::move(worker)});
  }

  void start(WorkerState& state, std::size_t point) const {
    state.point = point;
    state.worker->start({{{"point", static_cast<std::int64_t>(point)},
                          {"fingerprint", std::int64_t{fingerprints_[point]}}}});
  }

  /// Lost points come first. A worker that has lost one takes no new point until that is settled,
  /// or a broken one would run through the whole sweep while the others are busy.
  void give_work(std::size_t number) {
    states_[number].deaths = 0;
    bool is_suspect = false;
    for (auto& [point, lost] : lost_) {
      if (lost.messages.contains(number)) {
        is_suspect = true;
      } else if (lost.is_waiting && lost.fair_tries < most_tries) {
        lost.is_waiting = false;
        return start(states_[number], point);
      }
    }
    if (!is_suspect && next_ < outcomes_.size()) start(states_[number], next_++);
  }

  void collect(std::size_t number) {
    WorkerState& state = states_[number];
    std::optional<Row> outcome = state.worker->poll();
    if (!outcome) return;
    const std::string status = outcome->text("status");
    const std::string message = outcome->text("message");
    if (status == "interrupted") throw Interrupted(static_cast<int>(outcome->number("signal")));
    stop_.check();
    const std::size_t point = std::exchange(state.point, std::nullopt).value_or(0);
    if (status == "died" && ++state.deaths < most_tries) {
      observer_.warning(fmt::format("point {}: {}; another takes over", point, message));
      start(state, point);
    } else if (status == "died" || status == "unusable" || outcome->number("gpu_fault") == 1) {
      LostPoint& lost = lost_[point];
      lost.messages[number] = message;
      lost.is_waiting = true;
      if (status == "unusable") {
        retire(state, message);
      } else if (state.has_completed_any) {
        ++lost.fair_tries;
      }
    } else if (status == "complete") {
      state.has_completed_any = true;
      state.strikes = 0;
      blame_those_that_lost(point);
      finish(point, std::move(*outcome));
    } else {
      fail(point, message);
    }
  }

  void blame_those_that_lost(std::size_t point) {
    if (!lost_.contains(point)) return;
    for (const auto& [number, message] : lost_.at(point).messages) {
      WorkerState& state = states_[number];
      if (++state.strikes >= most_strikes || !state.has_completed_any) {
        retire(state, message);
      } else {
        observer_.warning(
            fmt::format("point {} failed on {}, and another worker has completed it: {}", point,
                        state.worker->name, message));
      }
    }
  }

  void retire(WorkerState& state, const std::string& message) {
    if (std::exchange(state.is_retired, true)) return;
    last_retirement_ = message;
    observer_.warning(fmt::format("{} is retired, and its points go to any other workers: {}",
                                  state.worker->name, message));
  }

  void give_up_hopeless_points() {
    const bool has_no_worker = std::ranges::all_of(states_, &WorkerState::is_retired);
    for (auto next = lost_.begin(); next != lost_.end();) {
      const auto& [point, lost] = *next++;
      bool has_taker = false;
      for (std::size_t i = 0; i < states_.size(); ++i)
        has_taker = has_taker || !(states_[i].is_retired || lost.messages.contains(i));
      if (!lost.is_waiting || (has_taker && lost.fair_tries < most_tries)) continue;
      // A worker that could not even start says nothing about the point.
      const auto telling = std::ranges::find_if(
          lost.messages, [&](const auto& one) { return !states_[one.first].is_retired; });
      fail(point,
           std::string((telling == lost.messages.end() ? lost.messages.begin() : telling)->second));
    }
    if (!has_no_worker || next_ == outcomes_.size()) return;
    observer_.failure(
        fmt::format("no worker is left for the last {} points", outcomes_.size() - next_));
    while (next_ < outcomes_.size()) finish(next_++, failure(last_retirement_));
  }

  void fail(std::size_t point, const std::string& message) {
    observer_.failure(fmt::format("point {} failed: {}", point, message));
    finish(point, failure(message));
  }

  void finish(std::size_t point, Row outcome) {
    outcomes_[point] = std::move(outcome);
    lost_.erase(point);
    ++finished_;
  }

  Observer& observer_;
  StopToken stop_;
  const std::vector<std::uint32_t>& fingerprints_;
  std::vector<Row> outcomes_;
  std::vector<WorkerState> states_;
  std::map<std::size_t, LostPoint> lost_;
  std::string last_retirement_;
  std::size_t next_ = 0;
  std::atomic<std::size_t> finished_ = 0;
};

}  // namespace

std::vector<Row> dispatch(SweepWorkers workers, const std::vector<std::uint32_t>& fingerprints,
                          Observer& observer, StopToken stop,
                          const std::function<SweepWorkers()>& reserve) {
  Dispatcher dispatcher(fingerprints, observer, stop);
  try {
    return dispatcher.run(std::move(workers), reserve);
  } catch (...) {
    dispatcher.stop_all();
    throw;
  }
}

}  // namespace fluxwalk
