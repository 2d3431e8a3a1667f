#include <fmt/format.h>

#include <csignal>
#include <iostream>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "src/command_line.hpp"
#include "src/console.hpp"

int main(int count, char** words) {
  using namespace fluxwalk;
  catch_signals();
  std::signal(SIGXFSZ, SIG_IGN);  // A file that may not grow is reported like a full disk.
  try {
    const int status = obey_command_line(count, words);
    if (!std::cout.flush())
      throw RunError("cannot write the output: " + std::generic_category().message(errno));
    return status;
  } catch (const Interrupted& interrupt) {
    warn(fmt::format("{}; a run continues with --resume, and a sweep by running it again",
                     interrupt.what()));
    return 128 + interrupt.signal;
  } catch (const InputError& error) {
    report_error(error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    report_error("out of memory; lower grid.cells or sampling.replicas, or crop the image");
  } catch (const std::exception& error) {
    report_error(error.what());
  }
  return 1;
}
