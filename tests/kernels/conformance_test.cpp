// Every model on every back end gives the same numbers.

#include <map>

#include "base/checksum.hpp"
#include "kernels/baseline/crystal_benchmark.hpp"
#include "kernels/crystal/ensemble.hpp"
#include "kernels/free/analog.hpp"
#include "kernels/free/colour.hpp"
#include "kernels/lattice_gas/boxes.hpp"
#include "kernels/porous/porous.hpp"
#include "kernels/porous/sphere_pack.hpp"
#include "src/pores/method.hpp"
#include "tests/support/engines.hpp"
#include "tests/support/rules.hpp"

namespace fluxwalk {
namespace {

using Numbers = std::vector<double>;

Numbers colour(Engine& engine) {
  const Executor executor = engine.on_gpu() ? engine.gpu_executor() : engine.host_executor();
  const RowArray samples(executor, 6, 7);
  ColourSampler sampler;
  sampler.sample(engine, {.replicas = 5}, 7, executor, samples.rows());
  return executor.download(samples[0], samples.size());
}

Numbers analog(Engine& engine) {
  const std::vector<AnalogState> states{
      {1, 3, 1, 2, 1, 0}, {2, -9, 1, -1, 1, 1}, {0, 0, 1, 0, 1, 2}};
  return run_analog(engine, {0x1p-9, 500, 300, 0x1p-4}, states);
}

Numbers porous(Engine& engine) {
  Voxels graded = sphere_pack({13, 9, 10}, 2, 0.6, 3);
  const auto binary = std::make_shared<PoreSpace>(graded);
  const auto flat = std::make_shared<PoreSpace>(sphere_pack({21, 18, 1}, 2, 0.8, 3));
  for (std::size_t i = 0; i < graded.phase.size(); i += 3) graded.phase[i] = 2;
  graded.diffusivity = {1, 0.25};
  graded.edge = {1, 2, 1};
  Numbers numbers;
  for (const PorousEstimate& estimate :
       PorousSampler(
           {{binary, 0}, {binary, 2}, {flat, 1}, {std::make_shared<PoreSpace>(graded), 1}})
           .measure(engine, {.tolerance = 0.04})) {
    numbers.insert(numbers.end(), estimate.replicas.begin(), estimate.replicas.end());
  }
  return numbers;
}

/// Every other way to measure an image: flat and not, with one, four and sixteen bits a voxel.
Numbers pore_methods(Engine& engine) {
  const Voxels open = sphere_pack({13, 9, 10}, 2, 0.6, 3);
  Voxels stretched = open;
  stretched.edge = {2, 3, 1};
  Voxels grey = sphere_pack({15, 12, 1}, 2, 0.8, 3);
  grey.diffusivity = {0.02, 0.3, 1};
  grey.porosity = {0.1, 0.5, 1};
  for (std::size_t i = 0; i < grey.count(); ++i)
    grey.level.push_back(static_cast<u16>(grey.phase[i] * (1 + i * i % 7 % 3)));
  const std::vector<std::pair<Voxels, PoreMethod>> cases{
      {open, {}},
      {grey, {}},
      {open, {.periodic = true}},
      {stretched, {.periodic = true}},
      {grey, {.periodic = true}},
      {open, {.mean_free_path = infinity}},
      {stretched, {.periodic = true, .mean_free_path = 3}},
      {sphere_pack({15, 12, 1}, 2, 0.8, 3), {.mean_free_path = 2}},
      {sphere_pack({33, 32, 34}, 3, 0.5, 1), {.on_grid = true}},
      {sphere_pack({200, 170, 1}, 3, 0.8, 1), {.on_grid = true, .periodic = true}}};
  Numbers numbers;
  for (const auto& [voxels, method] : cases) {
    PoreImage image(voxels);
    SteadyQuestion question{{0, 1}, {.replicas = 4, .tolerance = 0.1, .max_steps = 3e5}};
    if (!method.periodic && !method.mean_free_path) question.layer_axes = {0, 0};
    const SteadyAnswer answer = measure_steady(engine, image, method, question);
    for (const std::size_t axis : question.axes) {
      numbers.insert(numbers.end(), {answer.tensor[axis][0].value, answer.tensor[axis][1].value,
                                     answer.tensor[axis][axis].error});
      if (const std::optional<FlowByLayer>& flow = answer.layers[axis])
        numbers.insert(numbers.end(), flow->values[0].begin(), flow->values[0].end());
    }
  }
  return numbers;
}

Numbers lattice_gas(Engine& engine) {
  Numbers numbers;
  for (const Gas& gas :
       {Gas{1, 1}, Gas{2, 1}, Gas{2, -0.5, 0.05, 2}, Gas{3, 0.5}, Gas{3, 0, 0.05, 4}}) {
    const std::vector<GasBoxes::Box> boxes{{0, 0, 0, 4, 4, 6}, {1, 3, 0, 4, 4, 0}};
    for (const GasBoxes::Tally& tally : GasBoxes(gas, gas.dimensions == 2 ? 0.001 : 0.01)
                                            .run(engine, boxes, std::array{gas.interaction})) {
      numbers.insert(numbers.end(), tally.sites.begin(), tally.sites.end());
      numbers.insert(numbers.end(), tally.window_products.begin(), tally.window_products.end());
      numbers.push_back(tally.bias_squares);
    }
  }
  return numbers;
}

Numbers own_rule(Engine& engine) {
  const CompiledRule compiled(rule_from(rule_with_everything));
  std::vector<BurstTask> tasks;
  for (u32 i = 0; i < 5; ++i)
    tasks.push_back({0,
                     shortest_burst << i % 2,
                     1000 + i,
                     2000,
                     7,
                     64,
                     1 + i % 3,
                     0 - i % 2,
                     99,
                     i / 3,
                     {0.1, 0.2, 0}});
  return compiled.run(engine, tasks, parameters_in_a_gradient(compiled));
}

/// Both ways to find a hop, with two species, disorder, pairs, counts, and a block that is cut
/// short.
Numbers own_crystal(Engine& engine) {
  using namespace crystal;
  Crystal mixture = cubic_crystal(0.4);
  mixture.species = 2;
  mixture.sites[0].energies = {parse_formula("0.3*n", {}, {"n"}), Formula(0.5)};
  mixture.sites[0].draws = {FrozenDraw::normal};
  mixture.hops[0].law = RateLaw::midpoint;
  mixture.hops[0].barrier = parse_formula("0.2*n", {}, {"n"}).renamed(0, most_draws);
  mixture.hops[0].counts = {{1, 1.2}};
  Numbers numbers;
  for (const Crystal& one : {cubic_crystal(0.5), mixture}) {
    const Medium medium(one);
    const Supercell& box = medium.box(one.species == 1 ? 1 : 0);
    const Landscape landscape(medium.lattice, box, 1, {});
    const Sample sample(medium.lattice, landscape, {medium.lattice, landscape, {}}, 0);
    BoxBatch batch{box.shape, box.geometry, sample.words};
    BoxTask task{
        0, sample.layout, {fixed_energy(1), fixed_energy(1)}, BoxTask::no_pattern, 2, 0.8F, 5, 2, 2,
        3, true};
    for (const u32 most_hops : {100000U, 50U}) {
      task.unit_rate = fixed_energy(3);
      task.most_hops = most_hops;
      batch.add(task);
    }
    plan_tries(task, sample, box, 0.1);
    batch.add(task);
    task.pattern = append_words(batch.samples, quench_box(engine, batch));
    batch.add(task);
    std::vector<BlockRecord> records;
    run_boxes(engine, batch, records);
    for (const BlockRecord& record : records) {
      numbers.insert(numbers.end(),
                     {static_cast<double>(record.moments[third_moment]), record.energy,
                      record.slots_done, record.highest_rate, 1.0 * record.on_each_kind[0]});
      for (const auto& slots : {record.moved, record.drifted[0], record.drifted[1]}) {
        for (const auto& slot : slots) numbers.insert(numbers.end(), slot.begin(), slot.end());
      }
      for (const auto& sums : {record.bias_squares, record.step_squares, record.true_step_squares,
                               record.tracer_squares[0], record.tracer_squares[3]})
        numbers.insert(numbers.end(), sums.begin(), sums.end());
    }
  }
  return numbers;
}

struct PinnedModel {
  Numbers (*measure)(Engine&);
  std::uint32_t known_checksum;
  u64 known_steps;
};

const std::map<std::string, PinnedModel> models{
    {"colour", {colour, 405790858, 14246400}},
    {"analog", {analog, 735790937, 329761}},
    {"porous", {porous, 502206689, 2400132}},
    {"lattice_gas", {lattice_gas, 3311447351, 1294336}},
    {"pore_methods", {pore_methods, 514364789, 3082951}},
    {"rule", {own_rule, 867003134, 180224}},
    {"crystal", {own_crystal, 1463318686, 41139}}};

class Conformance : public testing::TestWithParam<std::string> {
 protected:
  static void expect_known_answer(const EngineOptions& options) {
    const PinnedModel& model = models.at(GetParam());
    const auto engine = seeded(2026, options);
    const Numbers numbers = model.measure(*engine);
    EXPECT_EQ(checksum(std::as_bytes(std::span(numbers))), model.known_checksum)
        << engine->description();
    EXPECT_EQ(engine->steps(), model.known_steps);
    engine->advance();
    EXPECT_NE(model.measure(*engine), numbers) << "the next round must be fresh";
  }
};

TEST_P(Conformance, AnyThreadsAndVectorWidth) {
  for (const int width : usable_widths()) {
    for (const std::size_t threads : {1U, 3U}) expect_known_answer({{}, threads, width});
  }
}

TEST_P(Conformance, OneGpuAndThreeShares) {
  SKIP_WITHOUT_GPU();
  expect_known_answer({{0}});
  expect_known_answer({{0, 0, 0}});
}

/// With no time at all, each launch begins few blocks, and every box pauses wherever it can.
TEST_P(Conformance, LaunchesThatHaveNoTime) {
  SKIP_WITHOUT_GPU();
  expect_known_answer({.devices = {0}, .launch_seconds = 0});
}

INSTANTIATE_TEST_SUITE_P(Models, Conformance,
                         testing::Values("colour", "analog", "porous", "pore_methods",
                                         "lattice_gas", "rule", "crystal"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace fluxwalk
