#pragma once

#include <atomic>
#include <stdexcept>
#include <string>

namespace fluxwalk {

/// Unwinds the work after a request to stop: exit status 128 + `signal`.
class Interrupted : public std::runtime_error {
 public:
  /// `occasion` is such as "while measuring scan.tif".
  explicit Interrupted(int number, const std::string& occasion = "")
      : std::runtime_error("stopped by signal " + std::to_string(number) +
                           (occasion.empty() ? "" : " " + occasion)),
        signal(number) {}
  int signal;
};

/// Lets long work notice that its caller wants it to stop. A default token never asks for that.
class StopToken {
 public:
  StopToken() = default;

  /// The caller owns `signal`. Another thread or a signal handler asks for a stop by storing a
  /// signal's number in it, and withdraws the request by storing 0.
  explicit StopToken(const std::atomic<int>& signal) : signal_(&signal) {}

  /// Throws `Interrupted` if a stop has been asked for. Every long loop calls it.
  void check() const {
    if (const int number = signal_ != nullptr ? signal_->load() : 0; number != 0) interrupt(number);
  }

 private:
  /// It is not inline, since walks that are compiled for one instruction set call `check` too.
  [[noreturn]] static void interrupt(int signal);

  const std::atomic<int>* signal_ = nullptr;
};

}  // namespace fluxwalk
