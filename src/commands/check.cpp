#include <fmt/format.h>

#include <cmath>
#include <iostream>

#include "base/error.hpp"
#include "base/machine.hpp"
#include "kernels/free/colour.hpp"
#include "src/commands/commands.hpp"
#include "src/console.hpp"
#include "src/io/result_layout.hpp"
#include "src/parameters/remarks.hpp"
#include "src/sweep/plan.hpp"

namespace fluxwalk {
namespace {

/// The walker steps of one estimate.
double steps_per_estimate(const Walkers& walkers, const Sampling& sampling) {
  if (walkers.analog)
    return 2.0 * walkers.analog->count * walkers.analog->ticks * sampling.replicas;
  if (walkers.model == Model::porous) return expected_porous_steps(walkers.passages[0], sampling);
  if (walkers.model == Model::free) return ColourSampler::steps_per_state(sampling);
  const double trapping = 1 + walkers.gas.trap_fraction * std::exp(walkers.gas.trap_depth);
  return std::clamp(2000 * trapping / (sampling.tolerance * sampling.tolerance), 1e7,
                    std::max(1e7, sampling.max_steps));
}

/// The fewest steps that frames, `max_step` and the stability of explicit steps allow.
double least_time_steps(const Case& setup) {
  const Problem& problem = setup.problem;
  if (problem.schedule.steady) return 1;
  double step = problem.schedule.max_step;
  for (const Walkers& walkers : setup.walkers) {
    double rate = 0;
    for (std::size_t axis = 0; axis < problem.grid.dimensions; ++axis) {
      const double spacing = problem.grid.spacing(axis);
      rate +=
          std::max(2 * walkers.diffusivity.constant / spacing, std::abs(walkers.velocity[axis])) /
          spacing;
    }
    if (problem.schedule.explicit_steps && walkers.model == Model::free)
      step = std::min(step, 0.9 / rate);
  }
  return std::max(std::ceil(problem.schedule.frames.back() / step),
                  static_cast<double>(problem.schedule.frames.size() - 1));
}

/// Colour steps a second on this CPU, from a short trial.
double colour_rate(std::size_t threads) {
  Engine engine({{}, threads});
  Samples samples;
  samples.resize(64 * threads, Sampling().replicas);
  const Stopwatch stopwatch;
  ColourSampler().sample(engine, {}, samples.states(), samples);
  return static_cast<double>(engine.steps()) / stopwatch.seconds();
}

std::string describe_work(const Case& setup, std::size_t threads) {
  const Grid& grid = setup.problem.grid;
  const double time_steps = least_time_steps(setup);
  double steps = 0;
  bool colour = true;
  for (std::size_t i = 0; i < setup.walkers.size(); ++i) {
    const Walkers& walkers = setup.walkers[i];
    const auto cells =
        static_cast<double>(std::count(setup.cell_walkers.begin(), setup.cell_walkers.end(), i));
    const auto axes = static_cast<double>(grid.dimensions);
    const double table = walkers.model == Model::lattice_gas ? 17 : axes;
    steps += steps_per_estimate(walkers, setup.sampling) *
             (setup.tabulated ? table : cells * axes * time_steps);
    colour &= walkers.model == Model::free && !walkers.analog;
  }
  std::string text = fmt::format(
      "# work: at least {:.0f} time steps, and roughly {:.1g} walker steps\n", time_steps, steps);
  if (colour)
    text += fmt::format("# time: at least {} of walking on this CPU\n",
                        format_duration(steps / colour_rate(threads)));
  return text;
}

}  // namespace

int check_command(const Arguments& arguments) {
  const Document document = load_document(arguments.input, arguments.settings);
  ImageCache images;
  std::string sweep;
  Case setup;
  if (document.root.find("sweep") != nullptr) {
    const SweepSurvey survey = SweepPlan(document).validate(images);
    sweep = fmt::format("# sweep: all {} points are valid\n", survey.fingerprints.size());
    setup = survey.first;
  }
  try {
    setup = read_case(document, images);
  } catch (const InputError&) {
    if (sweep.empty()) throw;
    sweep += "# The file is not a valid run without its sweep, so this shows the first point.\n";
  }
  const std::size_t threads = arguments.backend.thread_count();
  std::cout << fmt::format("# memory: about {}; result file: {}\n",
                           format_bytes(memory_needed(setup, threads) + 2e7),
                           format_bytes(result_bytes(setup.problem)))
            << describe_work(setup, threads) << sweep;
  for (const Remark& remark : remarks_on(setup)) {
    std::cout << "# " << remark.text << '\n';
    if (remark.is_warning) warn(remark.text);
  }
  std::cout << '\n' << setup.parameters;
  return 0;
}

}  // namespace fluxwalk
