#pragma once
// Decides which of the last frame's grid errors deserve a warning: those above 1% of their
// dataset's size, which is its largest value in any frame. The frame at t = 0 does not count for a
// flow, since a side that starts with a jump has one that only the cells limit.

#include "macro/closure/closure.hpp"
#include "macro/transport/problem.hpp"

namespace fluxwalk {

enum class ErrorCause { cells, steps, table };

/// The key to change.
std::string remedy_for(ErrorCause cause, const Grid& grid);

/// A material's base diffusivity in the middle of the grid and of the run.
double typical_diffusivity(const Problem& problem, const Species& species,
                           const Material& material);

/// The highest speed of its drift along each axis, among some places and times of the run.
Point typical_speeds(const Problem& problem, const Material& material);

class ErrorReview {
 public:
  explicit ErrorReview(const Problem& problem);

  /// Before the first frame, when a local law's typical diffusivity has been measured.
  void learn_materials(const std::vector<std::vector<Material>>& materials);
  [[nodiscard]] bool knows_materials() const { return !noise_speeds_.empty(); }

  void begin_frame(double time);

  // A `part` is as in `shape_of`, and series are in the order of `series_names`.
  void note_size(u32 species, std::size_t part, double size);
  void note_sizes(u32 species, const std::vector<double>& series);
  void note_field(u32 species, std::size_t part, ErrorCause cause, double error);
  void note_series(u32 species, std::size_t series, ErrorCause cause, double error);
  void note_rounding(u32 species, const Series& series);
  void note_stop(ErrorCause cause, double error) {
    stop_errors_[static_cast<std::size_t>(cause)] += error;
  }

  /// Keeps the sizes of the frame, if there has been one since the last call.
  void commit() { kept_sizes_ = sizes_; }

  /// One for each cause that has the main part in some large error.
  [[nodiscard]] std::vector<std::string> warnings() const;

  [[nodiscard]] const std::vector<double>& kept_sizes() const { return kept_sizes_; }
  void restore(std::span<const double> sizes);

 private:
  /// Datasets of one kind share a unit, and what is negligible beside the largest of them.
  enum class Kind { concentration, flux, amount, inflow };

  struct Dataset {
    std::string name;
    Kind kind;
  };

  [[nodiscard]] double negligible_error(u32 species, Kind kind) const;
  [[nodiscard]] std::size_t place(u32 species, std::size_t dataset) const {
    return species * datasets_.size() + dataset;
  }

  const Problem& problem_;
  std::vector<Dataset> datasets_;  ///< the fields, and then the series
  std::size_t fields_;
  std::vector<bool> has_graded_image_;  ///< by species
  std::vector<double> noise_speeds_;    ///< by species: the flux that rounding makes of a unit of c
  double time_ = 0;
  std::vector<double> sizes_;  ///< by species, then by dataset
  std::vector<double> kept_sizes_;
  std::vector<std::array<double, 3>> errors_;  ///< likewise, and then by cause
  std::array<double, 3> stop_errors_{};
  std::vector<std::string> rounded_flows_;
};

}  // namespace fluxwalk
