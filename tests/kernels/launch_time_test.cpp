// Work that outlasts a launch goes on in the next with the same bits, and can be stopped.

#include <csignal>
#include <future>

#include "kernels/baseline/crystal_benchmark.hpp"
#include "kernels/crystal/ensemble.hpp"
#include "kernels/free/colour_walk.hpp"
#include "kernels/lattice_gas/boxes.hpp"
#include "tests/support/engines.hpp"
#include "tests/support/rules.hpp"

namespace fluxwalk {
namespace {

using Tallied = std::vector<double>;

/// `scale` lengthens each box.
using LongWork = Tallied (*)(Engine&, u32 scale);

/// Far more lanes than any GPU holds at once.
Tallied many_short_lanes(Engine& engine, u32 /*scale*/) {
  std::vector<u32> tallies;
  engine.run<ColourWalk>({.settings = {256, 4}, .count = 1000, .lanes = 1000}, tallies);
  return {tallies.begin(), tallies.end()};
}

Tallied long_gas_boxes(Engine& engine, u32 scale) {
  Tallied numbers;
  for (const Gas& gas : {Gas{1, 1}, Gas{2, -0.5, 0.05, 2}, Gas{3, 0.5}}) {
    const std::vector<GasBoxes::Box> boxes{
        {0, 0, 0, 300, 300, 2050 * scale}, {1, 3, 0, 4, 512, 0}, {2, 1, 0, 4, 4, 1024}};
    for (const GasBoxes::Tally& tally : GasBoxes(gas, gas.dimensions == 2 ? 0.001 : 0.01)
                                            .run(engine, boxes, std::array{gas.interaction})) {
      numbers.insert(numbers.end(), tally.sites.begin(), tally.sites.end());
      numbers.insert(numbers.end(), tally.window_products.begin(), tally.window_products.end());
      numbers.insert(numbers.end(), {tally.bias_squares, static_cast<double>(tally.hop_attempts)});
    }
  }
  return numbers;
}

/// One long burst, many short ones, and walkers that live through several.
Tallied long_bursts(Engine& engine, u32 scale) {
  const CompiledRule compiled(rule_from(rule_with_everything));
  const std::vector<BurstTask> tasks{{0, 8192, 1, 2, 7, 64, scale, 0, 99, 0, {}},
                                     {0, shortest_burst, 2, 2, 7, 64, 40, ~0U, 99, 0, {}},
                                     {0, 1024, 3, 2, 7, 64, 5, 0, 99, 1, {0.1, 0.2, 0}}};
  return compiled.run(engine, tasks, parameters_in_a_gradient(compiled));
}

/// Both ways to find a hop.
Tallied long_crystal_boxes(Engine& engine, u32 scale) {
  using namespace crystal;
  const Medium medium(cubic_crystal(0.5));
  const Supercell& box = medium.box(0);
  const Landscape landscape(medium.lattice, box, 1, {});
  const Sample sample(medium.lattice, landscape, {medium.lattice, landscape, {}}, 0);
  BoxBatch batch{box.shape, box.geometry, sample.words};
  BoxTask task{
      0, sample.layout, {fixed_energy(1)}, BoxTask::no_pattern, 2, 0.8F, 5 * scale * scale, 4, 2,
      3, true};
  task.unit_rate = fixed_energy(1);
  task.most_hops = 100000;
  batch.add(task);
  plan_tries(task, sample, box, 0.3);
  batch.add(task);
  std::vector<BlockRecord> records;
  run_boxes(engine, batch, records);
  // A record is whole words without padding, so equal words are equal results.
  const std::span words(reinterpret_cast<const u32*>(records.data()),
                        records.size() * sizeof(BlockRecord) / sizeof(u32));
  return {words.begin(), words.end()};
}

TEST(LaunchTime, WorkThatIsCutIntoManyLaunchesGivesTheBitsOfTheCpu) {
  SKIP_WITHOUT_GPU();
  for (const LongWork work : {many_short_lanes, long_gas_boxes, long_bursts, long_crystal_boxes}) {
    const Tallied expected = work(*seeded(1), 1);
    const auto whole = seeded(1, {{0}});
    const auto cut = seeded(1, {.devices = {0}, .launch_seconds = 0});
    EXPECT_EQ(work(*whole, 1), expected);
    EXPECT_EQ(work(*cut, 1), expected);
    EXPECT_GT(cut->devices()[0]->timed_launches(), 3 * whole->devices()[0]->timed_launches());
  }
}

/// Each box would run for many minutes, so the test ends only if the stop is noticed within one.
void expect_stop_within_a_box(const std::vector<int>& devices) {
  for (const LongWork work : {long_gas_boxes, long_bursts, long_crystal_boxes}) {
    std::atomic<int> signal = 0;
    const auto engine = seeded(1, {.devices = devices, .threads = 2, .stop = StopToken(signal)});
    const Tallied before = work(*engine, 1);
    const auto asking = std::async(std::launch::async, [&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
      signal = SIGTERM;
    });
    EXPECT_THROW(work(*engine, 14000), Interrupted);
    asking.wait();
    signal = 0;
    engine->start({{1}});
    EXPECT_EQ(work(*engine, 1), before) << "the engine must still work";
  }
}

TEST(LaunchTime, AStopIsNoticedWithinALongBoxOnTheCpu) {
  SKIP_UNDER_SANITIZERS();
  expect_stop_within_a_box({});
}

TEST(LaunchTime, AStopIsNoticedWithinALongBoxOnAGpu) {
  SKIP_WITHOUT_GPU();
  expect_stop_within_a_box({0});
}

}  // namespace
}  // namespace fluxwalk
