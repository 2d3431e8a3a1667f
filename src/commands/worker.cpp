// The hidden command that a sweep starts: it reads a task from each line of standard input, and
// answers with a line on standard output.

#include <fmt/format.h>
#include <sys/prctl.h>

#include <csignal>
#include <iostream>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "src/commands/commands.hpp"
#include "src/console.hpp"
#include "src/io/hdf5.hpp"
#include "src/run/run_case.hpp"
#include "src/sweep/folder.hpp"
#include "src/sweep/slot.hpp"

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

int worker_command(const Arguments& arguments) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // An orphan would keep its point locked.
  const SweepPlan plan(load_document(arguments.input, arguments.settings));
  ImageCache images;
  std::unique_ptr<Engine> engine;
  const auto kept_engine = [&]() -> Engine& {
    if (!engine) engine = start_engine(arguments.backend);
    return *engine;
  };
  for (std::string line; std::getline(std::cin, line);) {
    const Row task = from_json_line(line);
    const auto point = static_cast<std::size_t>(task.number("point"));
    set_subject(fmt::format("point {}", point));
    Row outcome{{{"status", std::string("complete")}, {"message", std::string()}}};
    try {
      const Case setup = read_case(plan.point(point), images);
      if (fingerprint(setup) != task.number("fingerprint"))
        throw InputError("the case or its images have changed since the sweep began");
      const std::filesystem::path file = point_path(arguments.output, point);
      const bool resume = is_readable_result(file);
      outcome.append(
          run_case(setup, {file, !resume, resume, arguments.checkpoint_every}, kept_engine));
    } catch (const Interrupted& interrupt) {
      return 128 + interrupt.signal;
    } catch (const std::exception& error) {
      outcome = failure(error.what());
    }
    std::cout << to_json_line(outcome) << std::flush;
  }
  return 0;
}

}  // namespace fluxwalk
