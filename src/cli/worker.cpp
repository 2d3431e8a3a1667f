// The hidden command that a sweep starts: it reads a task from each line of standard input, and
// answers with a line on standard output.

#include <fmt/format.h>
#include <sys/prctl.h>

#include <csignal>
#include <iostream>

#include "base/error.hpp"
#include "base/stop_token.hpp"
#include "src/api/run_to_file.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/console.hpp"
#include "src/io/hdf5.hpp"
#include "src/sweep/folder.hpp"
#include "src/sweep/worker.hpp"

namespace fluxwalk {

namespace {

/// A point's file that a crash has spoilt is made again. One of a later format is not.
bool is_readable_result(const std::filesystem::path& file) {
  try {
    return h5::File::open(file).has_attribute("format_version");
  } catch (const RunError&) {
    return false;
  }
}

}  // namespace

int worker_command(const Arguments& arguments, Context& context) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // An orphan would keep its point locked.
  const SweepPlan plan(load_document(arguments.input, arguments.settings));
  auto& console = dynamic_cast<Console&>(context.observer);
  for (std::string line; std::getline(std::cin, line);) {
    const Row task = from_json_line(line);
    const auto point = static_cast<std::size_t>(task.number("point"));
    console.set_subject(fmt::format("point {}", point));
    Row outcome;
    try {
      const Case setup = read_case(plan.point(point), context.input);
      if (fingerprint(setup) != task.number("fingerprint"))
        throw InputError("the case or its images have changed since the sweep began");
      const std::filesystem::path file = point_path(arguments.output, point);
      const bool resume = is_readable_result(file);
      outcome = completion(
          run_to_file(setup, {file, !resume, resume, arguments.checkpoint_every}, context));
    } catch (const Interrupted& interrupt) {
      return 128 + interrupt.signal;
    } catch (const GpuError& error) {
      outcome = failure(error.what());
      outcome.add("gpu_fault", true);
    } catch (const std::exception& error) {
      outcome = failure(error.what(), context.has_failed_to_start() ? "unusable" : "failed");
    }
    std::cout << to_json_line(outcome) << std::flush;
  }
  return 0;
}

}  // namespace fluxwalk
