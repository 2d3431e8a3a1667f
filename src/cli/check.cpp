#include <fmt/format.h>

#include <iostream>

#include "src/api/cost.hpp"
#include "src/api/rehearsal.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/console.hpp"
#include "src/input/diagnostics.hpp"
#include "src/sweep/plan.hpp"

namespace fluxwalk {
namespace {

void show(const std::vector<Diagnostic>& diagnostics, Observer& observer) {
  for (const Diagnostic& diagnostic : diagnostics) {
    std::cout << "# " << diagnostic.text << '\n';
    if (diagnostic.is_warning) observer.warning(diagnostic.text);
  }
}

void show_models(const Case& setup, Context& context) {
  Engine engine({{}, context.options.thread_count(), native_width(), context.stop});
  engine.start({{setup.seed}});
  for (const auto& model : setup.models()) {
    for (const std::string& line : model->report(setup.sampling, engine))
      std::cout << "# " << line << '\n';
  }
}

/// Of a file that has walkers, and nothing that only a run would use.
bool is_for_flux_alone(const Document& document) {
  const auto has = [&](const char* name) { return document.root.find(name) != nullptr; };
  return has("walkers") &&
         std::ranges::none_of(std::array{"grid", "time", "initial", "boundary", "source", "region"},
                              has);
}

void check_walkers(const Document& document, Context& context) {
  Case setup;
  if (document.root.find("sweep") != nullptr) {
    const SweepPlan plan(document);
    plan.check_points(context.stop, [&](std::size_t point) {
      Case read = read_micro_case(plan.point(point), context.input);
      if (point == 0) setup = std::move(read);
    });
    std::cout << fmt::format("# sweep: all {} points are valid, and this shows the first\n",
                             plan.size());
  } else {
    setup = read_micro_case(document, context.input);
  }
  std::vector<Diagnostic> diagnostics{
      {"the file has no [grid] and no [time], so it serves flux, but not run", false}};
  for (const std::string& note : setup.notes) diagnostics.push_back({note, false});
  for (const std::string& caveat : setup.caveats) diagnostics.push_back({caveat, true});
  show(diagnostics, context.observer);
  show_models(setup, context);
  std::cout << '\n' << setup.parameters;
}

}  // namespace

int check_command(const Arguments& arguments, Context& context) {
  const Document document = load_document(arguments.input, arguments.settings);
  if (is_for_flux_alone(document)) {
    check_walkers(document, context);
    return 0;
  }
  std::string sweep;
  Case setup;
  if (document.root.find("sweep") != nullptr) {
    const SweepSurvey survey = SweepPlan(document).validate(
        context.input, [&](const Case& point) { rehearse(point, context); });
    sweep = fmt::format("# sweep: all {} points are valid\n", survey.fingerprints.size());
    setup = survey.first;
  }
  try {
    Case whole = read_case(document, context.input);
    rehearse(whole, context);
    setup = std::move(whole);
  } catch (const InputError&) {
    if (sweep.empty()) throw;
    sweep += "# The file is not a valid run without its sweep, so this shows the first point.\n";
  }
  const RunCost cost = estimate_cost(setup, context.options.thread_count());
  std::cout << fmt::format("# memory: about {}; result file: {}\n", format_bytes(cost.memory),
                           format_bytes(cost.result_bytes))
            << fmt::format("# work: at least {:.0f} time steps, and roughly {:.1g} walker steps\n",
                           cost.fewest_time_steps, cost.walker_steps);
  if (cost.walking_seconds > 0) {
    std::cout << fmt::format("# time: at least {} of walking on this CPU\n",
                             format_duration(cost.walking_seconds));
  }
  std::cout << sweep;
  std::vector<Diagnostic> diagnostics = diagnose(setup);
  if (const std::string reason = setup.reason_for_cost(); !reason.empty())
    diagnostics.push_back({reason, false});
  if (const std::string obstacle = setup.obstacle_to_tolerance(); !obstacle.empty())
    diagnostics.push_back({obstacle, true});
  show(diagnostics, context.observer);
  show_models(setup, context);
  std::cout << '\n' << setup.parameters;
  return 0;
}

}  // namespace fluxwalk
