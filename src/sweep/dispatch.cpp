#include "src/sweep/dispatch.hpp"

#include <fmt/format.h>

#include <atomic>

#include "base/interrupt.hpp"
#include "src/console.hpp"

namespace fluxwalk {
namespace {

class Dispatcher {
 public:
  explicit Dispatcher(const std::vector<std::uint32_t>& fingerprints)
      : fingerprints_(fingerprints), outcomes_(fingerprints.size()), deaths_(fingerprints.size()) {}

  std::vector<Row> run(const std::vector<std::unique_ptr<Slot>>& slots) {
    const std::size_t points = outcomes_.size();
    const Progress progress([&]() -> Progress::Status {
      return {static_cast<double>(finished_) / static_cast<double>(points),
              fmt::format("{} of {} points", finished_.load(), points), 0};
    });
    std::vector<std::optional<std::size_t>> working(slots.size());
    while (finished_ < points) {
      std::vector<const Slot*> busy;
      for (std::size_t i = 0; i < slots.size(); ++i) {
        check_interrupt();
        if (working[i] && collect(*slots[i], *working[i])) working[i].reset();
        if (!working[i] && next_ < points) start(*slots[i], working[i].emplace(next_++));
        if (working[i]) busy.push_back(slots[i].get());
      }
      if (!busy.empty()) wait_for(busy);
    }
    return std::move(outcomes_);
  }

 private:
  void start(Slot& slot, std::size_t point) const {
    slot.start({{{"point", static_cast<std::int64_t>(point)},
                 {"fingerprint", std::int64_t{fingerprints_[point]}}}});
  }

  /// Returns whether the slot has come free.
  bool collect(Slot& slot, std::size_t point) {
    constexpr int most_deaths = 3;
    std::optional<Row> outcome = slot.poll();
    if (!outcome) return false;
    if (outcome->text("status") == "interrupted")
      request_interrupt(static_cast<int>(outcome->number("signal")));
    check_interrupt();
    const std::string message = outcome->text("message");
    if (outcome->text("status") == "died" && ++deaths_[point] < most_deaths) {
      warn(fmt::format("point {}: {}; another takes over", point, message));
      start(slot, point);
      return false;
    }
    if (outcome->text("status") != "complete") {
      report_error(fmt::format("point {} failed: {}", point, message));
      outcome = failure(message);
    }
    outcomes_[point] = std::move(*outcome);
    ++finished_;
    return true;
  }

  const std::vector<std::uint32_t>& fingerprints_;
  std::vector<Row> outcomes_;
  std::vector<int> deaths_;
  std::size_t next_ = 0;
  std::atomic<std::size_t> finished_ = 0;
};

}  // namespace

std::vector<Row> dispatch(std::vector<std::unique_ptr<Slot>> slots,
                          const std::vector<std::uint32_t>& fingerprints) {
  try {
    return Dispatcher(fingerprints).run(slots);
  } catch (...) {
    for (const auto& slot : slots) slot->stop();
    throw;
  }
}

}  // namespace fluxwalk
