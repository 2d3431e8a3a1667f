#pragma once

#include "base/machine.hpp"
#include "src/io/result_layout.hpp"

namespace fluxwalk {

/// Writes a result so that it opens, with all the frames written so far, whenever the program dies.
/// While the run goes on the file's structure never changes, and a frame's time is written last, as
/// its commit mark.
class ResultWriter {
 public:
  /// If it `continues`, the frames in the file that is there stay.
  ResultWriter(std::filesystem::path path, const Case& setup, const Engine& engine, bool continues);

  /// A frame that the file has is written again, since a crash may have kept only its mark.
  /// A small one may be held back until a flush.
  void write(const Frame& frame);
  void flush();
  void flush_if_due();

  /// Flushes the file of a run that has failed or was stopped.
  void break_off();

  /// Replaces the file by the complete one, which has just the first `frames`.
  void finish(std::size_t frames, const ClosureRows& closure, const Row& totals);

 private:
  /// Frames in a row.
  struct Held {
    std::size_t first = 0;
    std::vector<double> times;
    std::vector<std::vector<double>> values;  ///< by array, and then by frame
  };

  void put(std::size_t array, std::size_t first, std::size_t frames,
           std::span<const double> values);
  void commit(std::size_t first, std::span<const double> times);
  void copy_frames(const h5::File& to, std::size_t frames) const;

  std::filesystem::path path_;
  const Case& setup_;
  const Engine& engine_;
  bool continues_;
  h5::File file_;
  std::vector<NamedArray> arrays_;     ///< without values
  std::vector<h5::Dataset> datasets_;  ///< of those
  Held held_;
  std::optional<Stopwatch> since_commit_;
};

}  // namespace fluxwalk
