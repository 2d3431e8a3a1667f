#pragma once

#include <stdexcept>

namespace fluxwalk {

/// Unwinds the work after a signal: exit status 128 + `signal`.
class Interrupted : public std::runtime_error {
 public:
  explicit Interrupted(int number);
  int signal;
};

/// Makes SIGTERM, SIGINT and SIGUSR1 requests to stop, which `check_interrupt` delivers.
void catch_signals();

/// Asks for a stop as the signal would; 0 withdraws the request.
void request_interrupt(int signal);

/// Throws `Interrupted` if a stop has been asked for. Every long loop calls it.
void check_interrupt();

}  // namespace fluxwalk
