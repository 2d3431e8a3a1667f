#pragma once
// One material with a local law in one run. It keeps a table that covers all the states that the
// material has in that run, and refuses those in which the walkers' scales are not far from the
// grid's.

#include "macro/closure/local_validity.hpp"

namespace fluxwalk {

class LocalMaterial {
 public:
  /// `extent` holds its cells. The engine, the problem, the sampling and the inputs must outlive
  /// this.
  LocalMaterial(Engine& engine, const Problem& problem, u32 species, const Sampling& sampling,
                std::shared_ptr<LocalSampler> sampler, const LocalInputs& inputs,
                const std::array<Range, 3>& extent);

  /// Makes the table cover these concentrations, by species. Returns whether it is a new table.
  bool cover(std::span<const Range> concentrations);

  /// `concentrations` are by species.
  [[nodiscard]] Controls controls_at(const Point& place, double time,
                                     std::span<const double> concentrations) const;

  /// Fresh boxes, which follow the table's plans.
  std::vector<LocalMeasurement> measure(std::vector<LocalState> states);

  [[nodiscard]] LocalTable& table() { return table_; }
  [[nodiscard]] const LocalTable& table() const { return table_; }
  void forget();

  [[nodiscard]] std::vector<double> save() const;
  void restore(std::span<const double> saved);

 private:
  [[nodiscard]] std::vector<Range> widened(std::span<const Range> concentrations,
                                           double margin) const;
  bool cover_box(const std::vector<Range>& box);
  [[nodiscard]] Controls controls_at(std::span<const double> variables) const;
  [[nodiscard]] LocalRequest request_for(const LocalStates& states,
                                         std::span<const Range> ranges) const;
  void refuse_if(const std::string& obstacle) const;
  void report() const;

  Engine& engine_;
  const Sampling& sampling_;
  std::shared_ptr<LocalSampler> sampler_;
  LocalStates covered_;  ///< by the table
  LocalTable table_;
};

}  // namespace fluxwalk
