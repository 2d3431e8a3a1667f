#include "src/sweep/dispatch.hpp"

#include <gtest/gtest.h>

#include <random>

namespace fluxwalk {
namespace {

using Behaviour = std::function<Row(int point)>;

/// It answers after so many polls, so that a broken worker can be far quicker than a sound one.
class ScriptedWorker : public SweepWorker {
 public:
  ScriptedWorker(std::size_t number, Behaviour behaviour, int polls)
      : SweepWorker("worker " + std::to_string(number)),
        behaviour_(std::move(behaviour)),
        polls_(polls) {}

  void start(const Row& task) override {
    point_ = static_cast<int>(task.number("point"));
    left_ = polls_;
  }
  std::optional<Row> poll() override {
    return --left_ > 0 ? std::nullopt : std::optional(behaviour_(point_));
  }

 private:
  Behaviour behaviour_;
  int polls_;
  int point_ = 0;
  int left_ = 0;
};

Row sound(int point) { return completion({{{"answer", 1.0 * point}}}); }
Row unusable(int /*point*/) { return failure("cannot use the GPU", "unusable"); }
Row dying(int /*point*/) { return failure("killed", "died"); }
Row faulting(int /*point*/) {
  Row outcome = failure("the GPU's memory is full");
  outcome.add("gpu_fault", true);
  return outcome;
}

struct ScriptedSweep : Observer {
  explicit ScriptedSweep(const std::vector<std::pair<Behaviour, int>>& scripts,
                         const std::function<SweepWorkers()>& reserve = {}) {
    SweepWorkers workers;
    for (const auto& [behaviour, polls] : scripts)
      workers.push_back(std::make_unique<ScriptedWorker>(workers.size(), behaviour, polls));
    const std::vector<Row> outcomes =
        dispatch(std::move(workers), std::vector<std::uint32_t>(12), *this, {}, reserve);
    for (int point = 0; point < std::ssize(outcomes); ++point) {
      const Row& outcome = outcomes[static_cast<std::size_t>(point)];
      if (outcome.number("answer") != point)
        failed[point] = outcome.text("status") + ": " + outcome.text("message");
    }
  }

  void warning(const std::string& text) override {
    if (const std::size_t end = text.find(" is retired"); end != std::string::npos)
      retired.push_back(text.substr(0, end));
  }

  std::map<int, std::string> failed;
  std::vector<std::string> retired;
};

TEST(Dispatch, AQuickBrokenWorkerIsRetiredAndLosesNoPoint) {
  for (const Behaviour& broken : std::vector<Behaviour>{unusable, faulting, dying}) {
    const ScriptedSweep sweep({{sound, 4}, {broken, 1}});
    EXPECT_TRUE(sweep.failed.empty());
    EXPECT_EQ(sweep.retired, std::vector<std::string>{"worker 1"});
  }
}

TEST(Dispatch, APointThatFaultsEverywhereRetiresNobody) {
  int tries = 0;
  const Behaviour fussy = [&](int point) {
    tries += point == 7 ? 1 : 0;
    return point == 7 ? faulting(point) : sound(point);
  };
  const ScriptedSweep sweep(std::vector<std::pair<Behaviour, int>>(5, {fussy, 2}));
  EXPECT_EQ(sweep.failed, (std::map<int, std::string>{{7, "failed: the GPU's memory is full"}}));
  EXPECT_TRUE(sweep.retired.empty());
  EXPECT_EQ(tries, 3);
}

TEST(Dispatch, OneFaultIsForgivenAndAGpuThatBreaksIsNot) {
  for (const int faults : {1, 100}) {
    int calls = 0;
    const Behaviour ageing = [&](int point) {
      return ++calls > 1 && calls <= 1 + faults ? faulting(point) : sound(point);
    };
    const ScriptedSweep sweep({{sound, 3}, {ageing, 1}});
    EXPECT_TRUE(sweep.failed.empty());
    EXPECT_EQ(sweep.retired.size(), faults > 1 ? 1U : 0U);
    EXPECT_TRUE(faults > 1 ? calls == 3 : calls > 3) << calls;
  }
}

TEST(Dispatch, WithNoWorkerLeftTheReserveTakesOverOrEveryPointSaysWhy) {
  const ScriptedSweep stranded({{unusable, 1}, {unusable, 2}});
  ASSERT_EQ(stranded.failed.size(), 12U);
  for (const auto& [point, message] : stranded.failed)
    EXPECT_EQ(message, "failed: cannot use the GPU");
  const ScriptedSweep rescued({{unusable, 1}, {unusable, 2}}, [] {
    SweepWorkers reserve;
    reserve.push_back(std::make_unique<ScriptedWorker>(2, sound, 1));
    return reserve;
  });
  EXPECT_TRUE(rescued.failed.empty());
}

/// Whatever the others do, one sound worker completes every point that can be completed.
TEST(Dispatch, AnyMixOfWorkersAndPoints) {
  std::mt19937 random(16);
  for (int trial = 0; trial < 40; ++trial) {
    const int hopeless = static_cast<int>(random() % 16);
    const Behaviour good = [=](int point) {
      return point == hopeless ? faulting(point) : sound(point);
    };
    const std::vector<Behaviour> kinds{good, unusable, faulting, dying};
    std::vector<std::pair<Behaviour, int>> scripts{{good, 1 + random() % 2}};
    for (auto more = random() % 6; more > 0; --more)
      scripts.emplace_back(kinds[random() % 4], 1 + random() % 2);
    std::shuffle(scripts.begin(), scripts.end(), random);
    const ScriptedSweep sweep(scripts);
    EXPECT_EQ(sweep.failed.size(), hopeless < 12 ? 1U : 0U) << "trial " << trial;
    EXPECT_EQ(sweep.failed.contains(hopeless), hopeless < 12) << "trial " << trial;
  }
}

}  // namespace
}  // namespace fluxwalk
