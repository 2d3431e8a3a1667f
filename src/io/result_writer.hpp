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
  /// If it `continues`, the frames in the file that is there stay.
  ResultWriter(std::filesystem::path path, const Case& setup, const Engine& engine, bool continues);

  /// A frame that the file has is written again, since a crash may have kept only its mark.
  void write(const Frame& frame);

  /// Replaces the file by the complete one, which has just the first `frames`.
  void finish(std::size_t frames, const Completion& completion);

 private:
  void stamp(const h5::File& file) const;
  void copy_frames(const h5::File& to, std::size_t frames) const;

  std::filesystem::path path_;
  const Case& setup_;
  const Engine& engine_;

  std::optional<h5::File> file_;
  std::vector<h5::Dataset> datasets_;  ///< in the order of `framed_datasets`
};

}  // namespace fluxwalk
