#pragma once
// What the program says on standard error.

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace fluxwalk {

/// Silences notes and progress. Warnings stay.
void set_quiet(bool quiet);

/// Names the work that the warnings from now on are about, such as a point of a sweep.
void set_subject(const std::string& subject);

void note(const std::string& text);
void warn(const std::string& text);
void report_error(const std::string& text);

/// Warns if any estimates reached the cap, which `key` sets.
void warn_of_unconverged(std::uint64_t estimates, const std::string& key);

/// Such as "2 min 5 s".
std::string format_duration(double seconds);

/// While it lives, shows a bar on a terminal, and occasional plain lines in a log.
class Progress {
 public:
  struct Status {
    double fraction;
    std::string text;
    double steps;  ///< drawn by walkers so far
  };

  /// `status` is called from another thread.
  explicit Progress(std::function<Status()> status);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

 private:
  void show_until_done();

  std::function<Status()> status_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool done_ = false;
  std::thread thread_;
};

}  // namespace fluxwalk
