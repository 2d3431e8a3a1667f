#include <fmt/format.h>

#include <csignal>
#include <iostream>

#include "base/error.hpp"
#include "base/machine.hpp"
#include "src/api/run.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/console.hpp"
#include "src/sweep/cluster.hpp"
#include "src/sweep/dispatch.hpp"
#include "src/sweep/folder.hpp"
#include "src/sweep/placement.hpp"

namespace fluxwalk {
namespace {

std::string folder_name(const Arguments& arguments) {
  return arguments.output.empty() ? std::filesystem::path(arguments.input).stem().string()
                                  : arguments.output;
}

std::unique_ptr<SweepWorker> local_worker(const Arguments& arguments, const Placement& placement) {
  std::vector<std::string> words{
      "sweep-worker",
      "--quiet",
      "--output",
      folder_name(arguments),
      "--checkpoint-every",
      fmt::format("{}", arguments.checkpoint_every),
      "--threads",
      std::to_string(arguments.backend.threads > 0 ? arguments.backend.threads
                                                   : placement.threads)};
  words.insert(words.end(), {placement.device ? "--devices" : "--backend",
                             placement.device ? std::to_string(*placement.device) : "cpu"});
  if (placement.device)
    words.insert(words.end(), {"--solver-backend", arguments.backend.solver_backend});
  for (const std::string& setting : arguments.settings)
    words.insert(words.end(), {"--set", setting});
  words.push_back(std::filesystem::absolute(arguments.input));
  return std::make_unique<WorkerProcess>(words);
}

/// Validates the sweep, has it worked off, and writes its table.
int lead(const Arguments& arguments, Context& context,
         const std::function<std::vector<std::unique_ptr<SweepWorker>>(std::size_t points)>& hire) {
  const Stopwatch stopwatch;
  const SweepPlan plan(load_document(arguments.input, arguments.settings));
  for (const SweepPlan::Axis& axis : plan.axes()) {
    for (const std::string& setting : arguments.settings) {
      if (setting.starts_with(axis.key + "="))
        context.observer.warning(
            fmt::format("--set {} has no effect, because [sweep] varies that key", setting));
    }
  }
  std::vector<std::uint32_t> fingerprints;
  std::optional<SweepFolder> folder;
  std::vector<std::unique_ptr<SweepWorker>> workers;
  {
    const SweepSurvey survey = plan.validate(context.input);
    fingerprints = survey.fingerprints;
    report_diagnostics(survey.first, context.observer, "point 0: ");
    context.input.images = ImageCache(context.stop);  // The workers load their own.
    workers = hire(plan.size());
    folder.emplace(folder_name(arguments), plan, survey, arguments.force);
  }
  const std::vector<Row> outcomes =
      dispatch(std::move(workers), fingerprints, context.observer, context.stop);
  folder->write_table(outcomes);
  const auto failed = std::count_if(outcomes.begin(), outcomes.end(), [](const Row& row) {
    return row.text("status") != "complete";
  });
  std::cout << fmt::format("{}: {} of {} points complete{} in {}\n",
                           (folder->path() / "sweep.csv").string(), std::ssize(outcomes) - failed,
                           outcomes.size(), failed > 0 ? fmt::format(", {} failed,", failed) : "",
                           format_duration(stopwatch.seconds()));
  return failed > 0 ? 1 : 0;
}

int sweep_on_cluster(const Arguments& arguments, Context& context) {
  Cluster cluster;
  const auto own_worker = [&] {
    if (arguments.workers > 1)
      throw InputError("under MPI each rank is one worker; drop --workers, and start more ranks");
    std::string reason;
    const std::vector<int> devices = usable_devices(arguments.backend, reason);
    const std::size_t cores = std::min(usable_cores() * cluster.local_size(),
                                       std::size_t{std::thread::hardware_concurrency()});
    const Placement placement =
        place_workers(devices, cluster.local_size(), cores)[cluster.local_rank()];
    context.observer.note(
        fmt::format("rank {}: {} ({})", cluster.rank(), describe(placement), reason));
    return local_worker(arguments, placement);
  };
  if (cluster.rank() > 0) return cluster.follow(own_worker, context.stop);
  return lead(arguments, context, [&](std::size_t /*points*/) {
    std::vector<std::unique_ptr<SweepWorker>> workers = cluster.followers();
    workers.insert(workers.begin(), own_worker());
    return workers;
  });
}

}  // namespace

int sweep_command(const Arguments& arguments, Context& context) {
  std::signal(SIGPIPE, SIG_IGN);  // A dead worker is noticed by its silence.
  if (launch().ranks > 1) return sweep_on_cluster(arguments, context);
  return lead(arguments, context, [&](std::size_t points) {
    std::string reason;
    const std::vector<int> devices = usable_devices(arguments.backend, reason);
    const std::size_t by_default =
        devices.empty()
            ? std::max<std::size_t>(
                  1, usable_cores() / std::max<std::size_t>(1, arguments.backend.threads))
            : devices.size();
    std::vector<std::unique_ptr<SweepWorker>> workers;
    for (const Placement& placement : place_workers(
             devices, std::min(points, arguments.workers > 0 ? arguments.workers : by_default),
             usable_cores())) {
      workers.push_back(local_worker(arguments, placement));
    }
    context.observer.note(fmt::format("backend {}: {} points on {} worker{} ({})",
                                      devices.empty() ? "cpu" : "cuda", points, workers.size(),
                                      workers.size() > 1 ? "s" : "", reason));
    return workers;
  });
}

}  // namespace fluxwalk
