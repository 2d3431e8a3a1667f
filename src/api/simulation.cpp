#include "src/api/simulation.hpp"

#include <fmt/format.h>

#include "base/parts.hpp"
#include "macro/closure/local_closure.hpp"
#include "macro/closure/measured_closure.hpp"
#include "src/api/cost.hpp"
#include "src/models/table.hpp"

namespace fluxwalk {
namespace {

/// The fields may take this share of a GPU's free memory, since their estimate is not exact, less
/// what the walkers' buffers and the kernels' stacks need.
constexpr double usable_share_of_gpu = 0.85;
constexpr double gpu_bytes_for_walkers = 5e8;

Placing place_and_tell(const Case& setup, Context& context) {
  Engine& engine = context.engine();
  const auto free_bytes =
      engine.on_gpu() ? std::optional(static_cast<double>(engine.devices()[0]->free_bytes()))
                      : std::nullopt;
  Placing placing =
      place_fields(setup, context.options.solver_backend, free_bytes, engine.pool().size());
  if (!placing.warning.empty()) context.observer.warning(placing.warning);
  if (placing.on_gpu) {
    context.observer.note(fmt::format("the fields are on the GPU, and take about {}",
                                      format_bytes(RunMemory(setup).fields.bytes(placing.layout))));
  }
  return placing;
}

/// The walkers of each kind share a sampler, if they can.
std::vector<SampledMaterials> make_samplers(const Walkers& walkers) {
  std::vector<SampledMaterials> all;
  for (const ModelKind* kind : all_models()) {
    std::vector<const Model*> variants;
    std::vector<std::size_t> numbers;
    for (std::size_t number = 0; number < walkers.models.size(); ++number) {
      const Model* model = walkers.models[number].get();
      if (model->kind != kind) continue;
      if (model->shares_sampler()) {
        variants.push_back(model);
        numbers.push_back(number);
      } else {
        all.push_back({kind->make_sampler({&model, 1}), {number}});
      }
    }
    if (!variants.empty()) all.push_back({kind->make_sampler(variants), numbers});
  }
  std::erase_if(all, [](const SampledMaterials& one) { return !one.sampler; });
  return all;
}

std::vector<std::unique_ptr<Closure>> make_closures(const Case& setup, Engine& engine,
                                                    const Executor& executor, const Mesh& mesh) {
  std::vector<std::unique_ptr<Closure>> all(setup.walkers.size());
  for (std::size_t number = 0; number < all.size(); ++number) {
    const Walkers& walkers = setup.walkers[number];
    const Species& species = setup.problem.species[number];
    if (!walkers.moves()) continue;
    all[number] = walkers.models[0]->own_closure(setup.problem, species, engine, executor, mesh);
    if (all[number]) continue;
    all[number] = std::make_unique<MeasuredClosure>(
        engine, executor, mesh,
        MeasuredClosure::Description{walkers.materials(), walkers.by_cell, make_samplers(walkers),
                                     setup.sampling, setup.tabulated,
                                     std::ranges::any_of(species.sides, &Side::is_activity),
                                     setup.problem.schedule.frames.back()});
    std::vector<std::shared_ptr<LocalSampler>> local;
    for (const auto& model : walkers.models) local.push_back(model->local_sampler());
    if (std::ranges::count(local, nullptr) == std::ssize(local)) continue;
    all[number] = std::make_unique<LocalClosure>(
        engine, executor, mesh, std::move(all[number]),
        LocalClosure::Description{setup.problem, static_cast<u32>(number), walkers.by_cell, local,
                                  setup.sampling, setup.tabulated});
  }
  return all;
}

std::vector<Closure*> pointers_to(const std::vector<std::unique_ptr<Closure>>& closures) {
  std::vector<Closure*> pointers;
  for (const auto& closure : closures) pointers.push_back(closure.get());
  return pointers;
}

std::unique_ptr<GridErrors> make_grid_errors(const Case& setup, const System& system,
                                             Engine& engine) {
  if (!setup.problem.estimates_grid_errors) return nullptr;
  std::vector<std::span<const u8>> cell_materials;
  for (const Walkers& walkers : setup.walkers) cell_materials.emplace_back(walkers.by_cell);
  return std::make_unique<GridErrors>(system, cell_materials, engine.host_executor());
}

/// Says at once what a CPU would otherwise keep the user waiting to find out.
void warn_of_long_walks(const Case& setup, Context& context) {
  constexpr double long_wait = 60;  // seconds
  const std::string reason = setup.reason_for_cost();
  if (reason.empty() || context.engine().on_gpu()) return;
  const double seconds = estimate_cost(setup, context.engine().pool().size()).walking_seconds;
  if (seconds < long_wait) return;
  context.observer.warning(
      fmt::format("the walkers may take about {} on this CPU, because {}; a GPU is much quicker",
                  format_duration(seconds), reason));
}

}  // namespace

Placing place_fields(const Case& setup, const std::string& wish, std::optional<double> gpu_bytes,
                     std::size_t threads) {
  const RunMemory memory(setup);
  Placing on_host{false, memory.host_layout(threads), ""};
  if (!gpu_bytes || wish == "cpu" || (wish == "auto" && !gains_from_gpu(setup.problem)))
    return on_host;

  const double usable = std::max(0.0, usable_share_of_gpu * *gpu_bytes - gpu_bytes_for_walkers);
  const std::optional<Layout> layout = gpu_layout(setup.problem, memory.fields, usable);
  if (!layout) {
    const std::string cause = fmt::format(
        "the fields need about {} and the GPU can spare {} of its free {}",
        format_bytes(memory.fields.bytes({})), format_bytes(usable), format_bytes(*gpu_bytes));
    if (wish == "cuda")
      throw InputError(cause + "; lower grid.cells or sampling.replicas, or solve on the host");
    on_host.warning = cause + ", so they are solved on the host; the walkers stay on the GPU";
    return on_host;
  }
  const bool cramped =
      layout->batch < gpu_layout(setup.problem, memory.fields, infinity).value_or(*layout).batch;
  return {true, *layout,
          cramped
              ? fmt::format(
                    "the GPU has only {} free, so the replicas are solved in turn, {} at a time",
                    format_bytes(*gpu_bytes), layout->batch)
              : ""};
}

Simulation::Simulation(const Case& setup, Context& context,
                       std::function<void(const Frame&)> deliver)
    : setup_(setup),
      context_(context),
      engine_(context.engine()),
      placing_(place_and_tell(setup, context)),
      executor_(placing_.on_gpu ? engine_.gpu_executor() : engine_.host_executor()),
      mesh_(executor_, setup.problem.grid, setup.problem.periodic_axes()),
      closures_(make_closures(setup, engine_, executor_, mesh_)),
      system_(executor_, setup.problem, mesh_, pointers_to(closures_)),
      grid_errors_(make_grid_errors(setup, system_, engine_)),
      solver_(system_, placing_.layout,
              {std::move(deliver),
               [&context](const std::string& text) { context.observer.warning(text); },
               [&context](const std::string& text) { context.observer.note(text); }},
              grid_errors_.get()) {
  engine_.start({{setup.seed}});
}

void Simulation::run(const std::function<void()>& after_step) {
  const double end = setup_.problem.schedule.frames.back();
  constexpr double least_reported_wait = 1;  // seconds
  warn_of_long_walks(setup_, context_);
  std::atomic<double> time = solver_.state().time;
  const std::shared_ptr<void> watching = context_.observer.watch([&]() -> Progress {
    const auto steps = static_cast<double>(engine_.steps());
    const double measured = engine_.measured_fraction;
    if (const double left = engine_.seconds_left; left > least_reported_wait)
      return {measured, end > 0 ? fmt::format("measuring at t = {:.4g}", time.load()) : "measuring",
              steps, left};
    if (time > 0) return {time / end, fmt::format("t = {:.4g}", time.load()), steps};
    if (end == 0 && measured == 1) return {0, "solving", steps};
    return {end > 0 ? 0 : measured, fmt::format("measuring ({:.0f}%)", 100 * measured), steps};
  });
  while (!solver_.finished()) {
    context_.stop.check();
    solver_.advance();
    time = solver_.state().time;
    if (after_step) after_step();
  }
}

std::vector<double> Simulation::save_closures() const {
  std::vector<std::vector<double>> parts;
  for (const auto& closure : closures_)
    parts.push_back(closure ? closure->save() : std::vector<double>());
  return join_parts(parts);
}

void Simulation::restore_closures(std::span<const double> saved) {
  const std::vector<std::vector<double>> parts = split_parts(saved, closures_.size());
  for (std::size_t species = 0; species < parts.size(); ++species) {
    if (closures_[species]) closures_[species]->restore(parts[species]);
  }
}

ClosureRows Simulation::closure_rows() const {
  ClosureRows rows;
  for (const auto& closure : closures_)
    rows.push_back(closure ? closure->rows() : std::vector<ClosureRow>());
  return rows;
}

Row Simulation::totals() const {
  const SolverState& state = solver_.state();
  const Ledger ledger = engine_.ledger();
  const auto count = [](u64 number) { return static_cast<std::int64_t>(number); };
  Row totals{{{"stopped", count(state.stopped ? 1 : 0)},
              {"unconverged", count(ledger.unconverged)},
              {"walker_steps", count(ledger.steps)},
              {"time_steps", count(state.steps)},
              {"solver_iterations", count(state.iterations)},
              {"solver_backend", std::string(placing_.on_gpu ? "cuda" : "cpu")}}};
  if (state.stopped) totals.add("stop_time_error", state.stop_time_error);
  if (state.stopped && grid_errors_) totals.add("stop_time_grid_error", state.stop_time_grid_error);
  return totals;
}

}  // namespace fluxwalk
