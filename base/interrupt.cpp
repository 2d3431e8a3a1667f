#include "base/interrupt.hpp"

#include <atomic>
#include <csignal>
#include <string>

namespace fluxwalk {
namespace {
std::atomic<int> pending_signal{0};
}

Interrupted::Interrupted(int number)
    : std::runtime_error("stopped by signal " + std::to_string(number)), signal(number) {}

void request_interrupt(int signal) { pending_signal = signal; }

void catch_signals() {
  for (const int signal : {SIGTERM, SIGINT, SIGUSR1}) std::signal(signal, request_interrupt);
  // A file-size limit then shows as a failed write, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

void check_interrupt() {
  if (const int signal = pending_signal; signal != 0) throw Interrupted(signal);
}

}  // namespace fluxwalk
