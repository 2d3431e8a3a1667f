#pragma once
// The measured coefficients of a local law over a box of its controls, for every solution.
//
// Each control starts with five nodes, and gets more where what the walkers read changes quickly,
// or where a rough sketch at many values shows a feature between them. After that an interval is
// halved while a cubic and a quintic disagree by more than the nodes' noise and a share of the
// tolerance.

#include "kernels/engine/executor.hpp"
#include "macro/closure/local_sampler.hpp"

namespace fluxwalk {

class LocalTable {
 public:
  /// An empty table, which `restore` can fill.
  LocalTable(std::size_t controls, std::size_t axes, const Sampling& sampling);

  /// Measures a table over these ranges, one for each control.
  LocalTable(Engine& engine, LocalSampler& sampler, const LocalRequest& request,
             std::span<const Range> ranges);

  [[nodiscard]] bool is_empty() const { return nodes_.empty(); }
  [[nodiscard]] bool covers(std::span<const Range> ranges) const;
  [[nodiscard]] const std::array<Controls, 3>& changes() const { return changes_; }

  /// In the host's memory, while this lives.
  [[nodiscard]] LocalLawView view() const;

  /// In the executor's memory, until the next call.
  LocalLawView upload(const Executor& executor);

  /// By node, in the order of the view.
  [[nodiscard]] const std::vector<LocalMeasurement>& nodes() const { return nodes_; }
  [[nodiscard]] Controls controls_of(std::size_t node) const;

  /// A control, and the value of it at which the diffusivity jumps. Such a table is left
  /// unfinished.
  [[nodiscard]] const std::optional<std::pair<std::size_t, double>>& jump() const { return jump_; }

  /// One that serves all the nodes around this point.
  [[nodiscard]] LocalPlan plan_at(const Controls& point) const;

  [[nodiscard]] std::vector<double> save() const;
  void restore(std::span<const double> saved);

 private:
  void place_first_nodes(const LocalSampler& sampler);
  void add_nodes_from_sketch(Engine& engine, LocalSampler& sampler, const LocalRequest& request,
                             std::size_t control);
  void measure_missing(Engine& engine, LocalSampler& sampler, const LocalRequest& request,
                       std::map<Controls, LocalMeasurement>& measured);
  [[nodiscard]] bool needs_halving(const LocalRequest& request, std::size_t control,
                                   std::size_t interval) const;

  /// Halves the intervals that need it, as far as the table may grow. Returns whether there were
  /// any.
  bool halve(const std::function<bool(std::size_t control, std::size_t interval)>& needs_it);

  [[nodiscard]] std::size_t size() const;
  void flatten();

  /// Gives `visit` every number of the table but its sizes.
  template <class Self, class Visit>
  static void for_each_number(Self& table, Visit visit);

  std::size_t axes_;
  std::size_t rows_;
  std::vector<Range> ranges_;                   ///< by control
  std::vector<std::vector<double>> positions_;  ///< likewise
  std::array<Controls, 3> changes_{};           ///< as in the request
  std::optional<std::pair<std::size_t, double>> jump_;
  std::vector<LocalMeasurement> nodes_;
  std::vector<LocalCoefficients> coefficients_;
  std::vector<LocalLimits> limits_;

  std::array<Array<double>, most_controls> uploaded_positions_;
  Array<LocalCoefficients> uploaded_coefficients_;
  Array<LocalLimits> uploaded_limits_;
};

}  // namespace fluxwalk
