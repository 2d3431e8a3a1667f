#include <fmt/format.h>

#include <csignal>
#include <fstream>
#include <iostream>
#include <sstream>

#include "base/checksum.hpp"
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
  return std::make_unique<WorkerProcess>(
      placement.device ? "the worker on " + describe(placement) : "a worker on the CPU", words);
}

/// Validates the sweep, has it worked off, and writes its table.
int lead(const Arguments& arguments, Context& context,
         const std::function<SweepWorkers(std::size_t points)>& hire,
         const std::function<SweepWorkers(std::size_t points)>& reserve = {}) {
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
  SweepWorkers workers;
  {
    const SweepSurvey survey = plan.validate(context.input);
    fingerprints = survey.fingerprints;
    report_diagnostics(survey.first, context.observer, "point 0: ");
    context.input.images = ImageCache(context.stop);  // The workers load their own.
    workers = hire(plan.size());
    folder.emplace(folder_name(arguments), plan, survey, arguments.force, arguments.task);
  }
  const std::vector<Row> outcomes =
      dispatch(std::move(workers), fingerprints, context.observer, context.stop,
               [&] { return reserve ? reserve(plan.size()) : SweepWorkers(); });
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

/// With no devices, the workers use the CPU.
SweepWorkers local_workers(const Arguments& arguments, const std::vector<int>& devices,
                           std::size_t points) {
  const std::size_t by_default =
      devices.empty() ? std::max<std::size_t>(
                            1, usable_cores() / std::max<std::size_t>(1, arguments.backend.threads))
                      : devices.size();
  SweepWorkers workers;
  for (const Placement& placement : place_workers(
           devices, std::min(points, arguments.workers > 0 ? arguments.workers : by_default),
           usable_cores()))
    workers.push_back(local_worker(arguments, placement));
  return workers;
}

int sweep_alone(const Arguments& arguments, Context& context) {
  std::vector<int> devices;
  const auto hire = [&](std::size_t points) {
    std::string reason;
    devices = usable_devices(arguments.backend, reason);
    SweepWorkers workers = local_workers(arguments, devices, points);
    context.observer.note(fmt::format("backend {}: {} points on {} worker{} ({})",
                                      devices.empty() ? "cpu" : "cuda", points, workers.size(),
                                      workers.size() > 1 ? "s" : "", reason));
    return workers;
  };
  return lead(arguments, context, hire, [&](std::size_t points) {
    if (devices.empty() || arguments.backend.insists_on_gpu()) return SweepWorkers();
    context.observer.warning("using the CPU, because no GPU is usable");
    return local_workers(arguments, {}, points);
  });
}

std::unique_ptr<SweepWorker> worker_of_rank(const Arguments& arguments, const Cluster& cluster,
                                            Observer& observer) {
  try {
    std::string reason;
    const std::vector<int> devices = usable_devices(arguments.backend, reason);
    const std::size_t cores = std::min(usable_cores() * cluster.local_size(), cores_of_job());
    const Placement placement =
        place_workers(devices, cluster.local_size(), cores)[cluster.local_rank()];
    observer.note(fmt::format("rank {}: {} ({})", cluster.rank(), describe(placement), reason));
    return local_worker(arguments, placement);
  } catch (const InputError& error) {
    return std::make_unique<UnusableWorker>(fmt::format("rank {}", cluster.rank()), error.what());
  }
}

/// Of the case's text and the settings, or 0 if the file cannot be read.
std::uint32_t checksum_of_work(const Arguments& arguments) {
  std::ostringstream text;
  if (!std::filesystem::is_regular_file(arguments.input) ||
      !(text << std::ifstream(arguments.input).rdbuf()))
    return 0;
  for (const std::string& setting : arguments.settings) text << '\n' << setting;
  return checksum(std::as_bytes(std::span(text.view())));
}

int sweep_on_cluster(const Arguments& arguments, Context& context) {
  namespace fs = std::filesystem;
  Cluster cluster(fs::weakly_canonical(fs::absolute(follow_links(folder_name(arguments))) / "sweep")
                      .parent_path(),
                  checksum_of_work(arguments));
  const auto own_worker = [&] { return worker_of_rank(arguments, cluster, context.observer); };
  if (!cluster.leads()) return cluster.follow(own_worker, context.stop);
  if (cluster.members().size() == 1) return sweep_alone(arguments, context);
  try {
    if (arguments.workers > 1)
      throw InputError("under MPI each rank is one worker; drop --workers, and start more ranks");
    cluster.exit_status = lead(arguments, context, [&](std::size_t /*points*/) {
      SweepWorkers workers = cluster.followers();
      workers.insert(workers.begin(), own_worker());
      return workers;
    });
  } catch (const std::exception& error) {
    cluster.exit_status = exit_status_for(error);
    throw;
  }
  return cluster.exit_status;
}

}  // namespace

int sweep_command(const Arguments& arguments, Context& context) {
  std::signal(SIGPIPE, SIG_IGN);  // A dead worker is noticed by its silence.
  const bool may_share = arguments.task.ranks > 1 && arguments.task.offers_mpi &&
                         Cluster::available() && !arguments.without_mpi;
  return may_share ? sweep_on_cluster(arguments, context) : sweep_alone(arguments, context);
}

}  // namespace fluxwalk
