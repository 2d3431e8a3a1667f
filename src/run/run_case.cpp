#include "src/run/run_case.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/machine.hpp"
#include "macro/closures/analog.hpp"
#include "macro/closures/crowded.hpp"
#include "macro/closures/linear.hpp"
#include "src/console.hpp"
#include "src/io/checkpoint.hpp"
#include "src/io/files.hpp"
#include "src/io/result_reader.hpp"
#include "src/io/result_writer.hpp"

namespace fluxwalk {
namespace {

namespace fs = std::filesystem;

/// What an earlier run of the same case has left.
struct Earlier {
  bool has_result = false;
  std::optional<Checkpoint> checkpoint;
};

Row summarise(const ResultReader& result) {
  warn_of_unconverged(static_cast<u64>(result.file().integer("unconverged")), "sampling.max_steps");
  return result.summary();
}

class Run {
 public:
  Run(const Case& setup, const RunOptions& options, Engine& engine, Earlier earlier)
      : setup_(setup),
        options_(options),
        engine_(engine),
        mesh_(setup.problem),
        closure_(make_closure(setup, mesh_, engine)),
        solver_({setup.problem, mesh_, *closure_}, engine.pool(),
                {[this](const Frame& frame) { writer_.write(frame); }, warn}),
        writer_(options.output, setup, engine, earlier.has_result) {
    bookmark_.ledger.generator.seed = setup.seed;
    if (earlier.checkpoint) {
      solver_.restore(std::move(earlier.checkpoint->state));
      bookmark_ = earlier.checkpoint->bookmark;
      closure_->restore(bookmark_.closure);
      note(fmt::format("resuming at t = {:g}", solver_.state().time));
    }
    earlier_seconds_ = bookmark_.seconds;
    engine.start(bookmark_.ledger);
  }

  void solve() {
    try {
      advance_to_end();
    } catch (const Interrupted&) {
      save();
      warn_of_unconverged(bookmark_.ledger.unconverged, "sampling.max_steps");
      throw;
    } catch (const RunError&) {
      warn_of_unconverged(engine_.ledger().unconverged, "sampling.max_steps");
      throw;
    }
    const SolverState& state = solver_.state();
    writer_.finish(state.frames,
                   {state.stopped, state.steps, state.iterations, seconds(), closure_->rows()});
  }

 private:
  [[nodiscard]] double seconds() const { return earlier_seconds_ + stopwatch_.seconds(); }

  void advance_to_end() {
    const double end = setup_.problem.schedule.frames.back();
    std::atomic<double> time = solver_.state().time;
    const Progress progress([&]() -> Progress::Status {
      const auto steps = static_cast<double>(engine_.steps());
      if (time == 0)
        return {end > 0 ? 0 : engine_.measured_fraction.load(),
                fmt::format("measuring ({:.0f}%)", 100 * engine_.measured_fraction), steps};
      return {time / end, fmt::format("t = {:.4g}", time.load()), steps};
    });
    for (Stopwatch unsaved; !solver_.finished();) {
      check_interrupt();
      solver_.advance();
      time = solver_.state().time;
      bookmark_ = {engine_.ledger(), closure_->save()};
      if (unsaved.seconds() >= options_.checkpoint_every) {
        save();
        unsaved = {};
      }
    }
  }

  /// The solver's state and the bookmark are those after the last whole step.
  void save() {
    if (solver_.state().frames == 0) return;
    bookmark_.seconds = seconds();
    sync_file(options_.output);
    write_checkpoint(beside(options_.output, ".checkpoint"), setup_, solver_.state(), bookmark_);
  }

  Stopwatch stopwatch_;
  const Case& setup_;
  const RunOptions& options_;
  Engine& engine_;
  Mesh mesh_;
  std::unique_ptr<Closure> closure_;
  Solver solver_;
  ResultWriter writer_;
  Bookmark bookmark_;
  double earlier_seconds_ = 0;
};

}  // namespace

std::unique_ptr<Closure> make_closure(const Case& setup, const Mesh& mesh, Engine& engine) {
  const Walkers& first = setup.walkers[0];
  if (first.model == Model::lattice_gas) {
    return std::make_unique<CrowdedClosure>(
        engine, setup.sampling, setup.tabulated, mesh,
        Crowd{first.gas, first.sites, first.diffusivity, first.velocity});
  }
  if (first.analog) {
    return std::make_unique<AnalogClosure>(engine, *first.analog, setup.problem, mesh,
                                           first.diffusivity, first.velocity);
  }
  std::vector<Material> materials;
  for (const Walkers& walkers : setup.walkers)
    materials.push_back(
        {walkers.diffusivity, walkers.velocity, walkers.porosity, walkers.passages});
  return std::make_unique<LinearClosure>(engine, setup.sampling, setup.tabulated, mesh, materials,
                                         setup.cell_walkers);
}

Row run_case(const Case& setup, const RunOptions& given, const std::function<Engine&()>& engine) {
  RunOptions options = given;
  const fs::path& output = options.output = output_path(given.output, setup.inputs);
  const fs::path checkpoint = beside(output, ".checkpoint");
  const OutputLock lock(output);
  Earlier earlier;
  if (fs::exists(output) && options.resume) {
    const ResultReader result(output);
    require_same_case(result.file(), setup, output);
    if (result.complete()) {
      note(output.string() + " is already complete");
      fs::remove(checkpoint);
      return summarise(result);
    }
    earlier.has_result = true;
    if (fs::exists(checkpoint)) earlier.checkpoint = read_checkpoint(checkpoint, setup);
    if (earlier.checkpoint && earlier.checkpoint->state.frames > result.times().size())
      earlier.checkpoint.reset();
  } else if (fs::exists(output) && !options.force) {
    throw InputError(
        output.string() +
        " exists; replace it with --force, continue it with --resume, or choose another with -o");
  }

  Engine& started = engine();
  if (!earlier.checkpoint) fs::remove(checkpoint);
  Run(setup, options, started, std::move(earlier)).solve();
  for (const char* suffix : {"", ".partial"}) fs::remove(beside(checkpoint, suffix));

  return summarise(ResultReader(output));
}

}  // namespace fluxwalk
