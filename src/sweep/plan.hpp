#pragma once

#include "src/input/case.hpp"
#include "src/sweep/outcome.hpp"

namespace fluxwalk {

/// What reading every point of a sweep has found.
struct SweepSurvey {
  Case first;
  std::string last_parameters;
  std::vector<std::uint32_t> fingerprints;
  std::set<std::filesystem::path> inputs;
};

/// The points of `[sweep]`.
class SweepPlan {
 public:
  struct Axis {
    std::string key;
    std::vector<Value> values;
    bool is_numeric = false;
  };

  /// Throws an `InputError` if the section is missing or has mistakes.
  explicit SweepPlan(Document document);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  [[nodiscard]] const Value& value(std::size_t point, std::size_t axis) const;
  [[nodiscard]] Document point(std::size_t point) const;

  /// Such as "sweep point 3 (constants.k = 2)".
  [[nodiscard]] std::string describe(std::size_t point) const;

  /// A cell for each swept key.
  [[nodiscard]] Row swept_cells(std::size_t point) const;

  /// Throws one `InputError` for all the points at which `check` throws one.
  void check_points(StopToken stop, const std::function<void(std::size_t point)>& check) const;

  /// Reads every point, and has it examined. Throws an `InputError` for the bad ones.
  [[nodiscard]] SweepSurvey validate(InputContext& context,
                                     const std::function<void(const Case&)>& examine = {}) const;

  /// A row for each point: its number, its swept values and its outcome.
  [[nodiscard]] std::vector<Row> table(const std::vector<Row>& outcomes) const;

 private:
  void read_axes(const Section& section, const std::string& prefix);

  Document base_;
  std::vector<Axis> axes_;
  std::size_t size_ = 1;
};

/// Differs between cases that give different results.
std::uint32_t fingerprint(const Case& setup);

}  // namespace fluxwalk
