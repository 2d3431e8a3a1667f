#pragma once

#include <optional>

#include "kernels/engine/engine.hpp"
#include "macro/frame.hpp"
#include "src/io/result_layout.hpp"

namespace fluxwalk {

/// What is known only when a run has finished.
struct Completion {
  bool stopped;
  std::size_t time_steps;
  std::size_t iterations;
  double seconds;
  std::vector<ClosureRow> closure;
};

/// Writes a result so that it opens, with all its finished frames, whenever the program dies. While
/// the run goes on no metadata changes, and a frame's time is written last, as its commit mark.
class ResultWriter {
 public:
  /// With `kept` frames, continues the file that is there.
  ResultWriter(std::filesystem::path path, const Case& setup, const Engine& engine,
               std::optional<std::size_t> kept);

  /// Does nothing for a frame that the file has.
  void write(const Frame& frame);

  /// Replaces the file by the complete one, which has just the first `frames`.
  void finish(std::size_t frames, const Completion& completion);

 private:
  void stamp(const h5::File& file) const;
  void copy_frames(const h5::File& to, std::size_t frames) const;

  std::filesystem::path path_;
  const Case& setup_;
  const Engine& engine_;
  std::size_t committed_;
  std::optional<h5::File> file_;
  std::vector<h5::Dataset> datasets_;  ///< in the order of `framed_datasets`
};

}  // namespace fluxwalk
