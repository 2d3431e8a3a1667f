#include "src/api/rehearsal.hpp"

#include <fmt/format.h>

#include "macro/error/frame_maker.hpp"
#include "macro/time/steady.hpp"

namespace fluxwalk {
namespace {

/// A larger grid is only evaluated, since a step would take longer than a check should.
constexpr std::size_t most_cells_to_step = 1 << 18;

/// Every measured factor is 1.
class UnmeasuredClosure : public Closure {
 public:
  UnmeasuredClosure(const Executor& executor, const Case& setup)
      : materials_(setup.materials()), cell_material_(executor, setup.cell_walkers) {
    std::vector<MaterialView> views;
    for (const Material& material : materials_) views.push_back(material.view());
    views_.assign(executor, views);
  }

  [[nodiscard]] ClosureTraits traits() const override {
    ClosureTraits all;
    for (const Material& material : materials_) all.include(ClosureTraits::of(material));
    return all;
  }
  [[nodiscard]] std::span<const Material> materials() const override { return materials_; }
  [[nodiscard]] ClosureView view() const override {
    return {views_.data(), cell_material_.data(), nullptr, {}, {}, {}};
  }
  void begin_step(const States& /*states*/) override {}

 private:
  std::vector<Material> materials_;
  Array<u8> cell_material_;
  Array<MaterialView> views_;
};

void start(const Case& setup, const System& system) {
  const Problem& problem = system.problem;
  WorkspacePool pool(system, {});
  RowArray solution(system.executor, 1, problem.unknowns());
  system.load_initial_field(solution[0]);
  Transport& transport = pool.front().transport;
  SolutionBatch batch(0, 1);
  // A steady solve starts from trial values.
  transport.evaluate(
      batch, one_member, 0, solution.rows(),
      {.finds_surfaces = !problem.schedule.steady, .is_trial = problem.schedule.steady});
  batch.throw_any_failure();
  if (problem.unknowns() > most_cells_to_step) return;

  const auto no_table = [](const std::vector<Range>& /*visited*/) { return false; };
  const bool known = std::all_of(
      setup.walkers.begin(), setup.walkers.end(),
      [&](const auto& model) { return model->cost(setup.sampling).diffusivity_is_known; });
  if (problem.schedule.steady) {
    // No measurement can balance what the sides and the source of a closed domain do not.
    if (known && problem.species[0].is_closed() && !system.sources_use_species)
      settle_first(system, pool, solution, no_table);
    return;
  }
  setup.walkers[0]->check_states(setup, system.mesh, transport.states(0, 0, 0, solution[0]));
  const std::vector<Exchange> gained(system.species());
  if (problem.schedule.stop &&
      problem.schedule.stop(0, FrameMaker(system, pool).survey({0, solution, gained})))
    return;
  Stepper stepper(system, pool, Stepper::Task::first_solution);
  Timeline timeline(problem, system.materials());
  const Pace pace{.peaks = {*std::max_element(solution[0], solution[0] + solution.length())}};
  try {
    StepControl(problem.schedule, timeline, problem.schedule.max_step, 0, pace)
        .find_step(
            [&](const Interval& tried) { return stepper.attempt(tried, pace.peaks, solution); },
            no_table);
  } catch (const StepFailure& failure) {
    if (known || failure.kind == StepFailure::Kind::bounds) throw;
  }
}

}  // namespace

void rehearse(const Case& setup, const Context& context) {
  ThreadPool threads(
      setup.problem.unknowns() < fewest_unknowns_to_share ? 1 : context.input.threads,
      context.stop);
  const Executor executor(context.stop, threads);
  Problem problem = setup.problem;
  problem.replicas = 0;
  problem.has_own_guide = false;
  const Grid& grid = problem.grid;
  const Mesh mesh(executor, grid, problem.periodic_axes());
  UnmeasuredClosure closure(executor, setup);
  try {
    start(setup, System(executor, problem, mesh, {&closure}));
  } catch (const StepFailure& failure) {
    throw InputError(fmt::format("a run would stop {}near {}: {}",
                                 problem.schedule.steady ? "" : "at t = 0, ",
                                 grid.describe(grid.position(failure.cell)), failure.what()));
  }
}

}  // namespace fluxwalk
