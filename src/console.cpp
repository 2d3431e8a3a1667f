#include "src/console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "base/machine.hpp"

namespace fluxwalk {
namespace {

struct Console {
  std::mutex mutex;
  bool quiet = false;
  bool bar_shown = false;
  std::string subject;
} console;

/// Replaces the bar, if there is one. A log that cannot be written does not stop the run.
void show(const std::string& text, bool is_bar) {
  const std::lock_guard lock(console.mutex);
  std::fputs(((console.bar_shown ? "\r\033[K" : "") + text).c_str(), stderr);
  console.bar_shown = is_bar;
}

}  // namespace

void set_quiet(bool quiet) { console.quiet = quiet; }
void set_subject(const std::string& subject) { console.subject = subject + ": "; }

void note(const std::string& text) {
  if (!console.quiet) show(text + '\n', false);
}

void warn(const std::string& text) { show("warning: " + console.subject + text + '\n', false); }
void report_error(const std::string& text) { show("error: " + text + '\n', false); }

void warn_of_unconverged(std::uint64_t estimates, const std::string& key) {
  if (estimates == 0) return;
  warn(
      fmt::format("{} estimate{} reached max_steps before converging to the tolerance; raise {}, "
                  "or loosen the tolerance",
                  estimates, estimates > 1 ? "s" : "", key));
}

std::string format_duration(double seconds) {
  if (seconds < 59.5) return fmt::format("{:.2g} s", seconds);
  if (seconds > 2 * 86400) return fmt::format("{:.3g} days", seconds / 86400);
  const long whole = std::lround(seconds);
  return whole < 3600 ? fmt::format("{} min {} s", whole / 60, whole % 60)
                      : fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

Progress::Progress(std::function<Status()> status) : status_(std::move(status)) {
  if (!console.quiet) thread_ = std::thread([this] { show_until_done(); });
}

Progress::~Progress() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    done_ = true;
  }
  wake_.notify_one();
  thread_.join();
  show("", false);
}

void Progress::show_until_done() {
  constexpr std::size_t bar_width = 16;
  const bool terminal = isatty(STDERR_FILENO) == 1;
  const Stopwatch stopwatch;
  const Status first = status_();
  std::unique_lock lock(mutex_);
  for (double wait = terminal ? 0.2 : 2;
       !wake_.wait_for(lock, std::chrono::duration<double>(wait), [this] { return done_; });
       wait = terminal ? wait : std::min(3 * wait, 300.0)) {
    const Status status = status_();
    const double seconds = stopwatch.seconds();
    const double fraction = std::clamp(status.fraction, 0.0, 1.0);
    std::string text = fmt::format("{:3.0f}%  {}", 100 * fraction, status.text);
    if (status.steps > first.steps)
      text += fmt::format("  {:.2g} steps/s", (status.steps - first.steps) / seconds);
    if (fraction > first.fraction && fraction < 1) {
      text += fmt::format("  about {} left",
                          format_duration(seconds * (1 - fraction) / (fraction - first.fraction)));
    }
    const std::string filled(static_cast<std::size_t>(fraction * bar_width), '#');
    show(terminal ? fmt::format("{:.79}", fmt::format("[{:.<{}}] {}", filled, bar_width, text))
                  : text + '\n',
         terminal);
  }
}

}  // namespace fluxwalk
