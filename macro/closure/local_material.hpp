#pragma once
// One material with a local law in one run. It keeps a table that covers all the states that the
// material has in that run, and refuses those in which the walkers' scales are not far from the
// grid's.

#include "macro/closure/closure.hpp"
#include "macro/closure/local_table.hpp"
#include "macro/transport/problem.hpp"

namespace fluxwalk {

class LocalMaterial {
 public:
  /// `extent` holds its cells. The engine, the problem and the sampling must outlive this.
  LocalMaterial(Engine& engine, const Problem& problem, u32 species, const Sampling& sampling,
                std::shared_ptr<LocalSampler> sampler, LocalInputs inputs,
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
  [[nodiscard]] u32 variable_of(u32 species) const {
    return species == species_ ? variable::concentration : variable::first_species + species;
  }
  [[nodiscard]] std::vector<Range> widened(std::span<const Range> concentrations,
                                           double margin) const;
  bool cover_box(const std::vector<Range>& box);
  [[nodiscard]] Controls controls_at(std::span<const double> variables) const;
  [[nodiscard]] std::array<Controls, 3> typical_changes(const std::vector<Range>& box,
                                                        std::span<const Range> ranges) const;
  [[nodiscard]] std::string describe(std::span<const double> variables) const;

  [[noreturn]] void refuse(const std::string& reason) const;
  void check_smoothness(const std::vector<Range>& box) const;
  void check_scales(const LocalTable& table, const std::vector<Range>& box) const;
  void report() const;

  Engine& engine_;
  const Problem& problem_;
  u32 species_;
  const Sampling& sampling_;
  std::shared_ptr<LocalSampler> sampler_;
  LocalInputs inputs_;
  u32 used_ = 0;            ///< the set of variables that the controls read
  std::vector<Range> box_;  ///< by variable: all that the table covers
  LocalTable table_;
};

}  // namespace fluxwalk
