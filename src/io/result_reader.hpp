#pragma once

#include <filesystem>
#include <vector>

#include "src/io/hdf5.hpp"
#include "src/io/result_arrays.hpp"

namespace fluxwalk {

/// A result file, complete or not.
class ResultReader {
 public:
  /// Throws an `InputError` if this is not a result that this version can read.
  explicit ResultReader(const std::filesystem::path& path);

  [[nodiscard]] const h5::File& file() const { return file_; }
  [[nodiscard]] bool complete() const { return file_.has_attribute("status"); }

  [[nodiscard]] bool has_grid_errors() const { return file_.has("concentration_grid_error"); }

  /// Of the finished frames.
  [[nodiscard]] const std::vector<double>& times() const { return times_; }

  /// Throws an `InputError` if there is no frame, or if the grid is another.
  [[nodiscard]] std::vector<double> last_concentration(const Grid& grid) const;

  /// Of a complete result: its totals, and its last frame's time and series.
  [[nodiscard]] Row summary() const;

 private:
  std::filesystem::path path_;
  h5::File file_;
  std::vector<double> times_;
};

/// Throws an `InputError` that names the differences if the result or checkpoint at `path` was made
/// with other parameters or other input files.
void require_same_case(const h5::File& file, const Case& setup, const std::filesystem::path& path);

}  // namespace fluxwalk
