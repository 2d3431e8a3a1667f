#pragma once
// One more solution of a run's problem, on the guide's coefficients and the guide's steps. It
// differs from the guide in one thing: its cells, the length of its steps, or how it reads a table.

#include "macro/closure/guide_closure.hpp"
#include "macro/error/frame_maker.hpp"
#include "macro/error/interpolation.hpp"
#include "macro/time/stepper.hpp"

namespace fluxwalk {

struct CompanionPlan {
  OtherGrid cells;  ///< without seams if they are the run's own
  std::size_t substeps = 1;
  std::size_t table_row = 0;
  bool has_true_volumes = false;  ///< of its regions
  bool is_graded = false;         ///< Its thin cells then need implicit steps.
};

/// The run's problem for one solution on the plan's grid, without the values of its cells.
Problem companion_problem(const Problem& problem, const CompanionPlan& plan);

class Companion {
 public:
  /// `cell_materials` are the run's own, by species. `host` may lend its threads.
  Companion(const System& main, const CompanionPlan& plan,
            std::span<const std::span<const u8>> cell_materials, const Executor& host);

  /// Whether it keeps to the calling thread, so that several can work at once.
  [[nodiscard]] bool works_alone() const { return works_alone_; }

  /// Tries a step that the run may yet accept. If it does, `step` has nothing left to do. The run's
  /// closures must not change in between.
  void anticipate(const Interval& interval, const std::vector<double>& peaks);

  // Each of these three leaves a new state, which `look` shows and `commit` keeps. After a failure
  // they do nothing.
  void begin();
  void step(const Interval& interval, int order, const std::vector<double>& peaks);
  void settle();

  void look(double time);
  void commit();

  /// Of the state that `look` saw, on the run's own grid.
  const double* field(u32 species, std::size_t part, std::array<Array<double>, 2>& scratch) const {
    return to_own_grid_.carry(part, snapshot_.field(species, part).data(), scratch);
  }
  [[nodiscard]] const std::vector<Series>& series() const { return snapshot_.series; }

  /// The end of its first step after which the stop condition was true; infinite until then.
  [[nodiscard]] double stop_time() const { return trial_.stop_time; }
  /// Why it could not go on; empty while it can.
  [[nodiscard]] const std::string& failure() const { return trial_.failure; }

  /// Appends the state that was last kept, and takes one off the front.
  void save(std::vector<double>& saved) const;
  void restore(std::span<const double>& saved);

 private:
  struct State {
    RowArray solution;
    std::vector<Exchange> gained;
    std::string failure;
    double stop_time = infinity;
  };

  std::vector<Closure*> fill_cells(const System& main, const CompanionPlan& plan,
                                   std::span<const std::span<const u8>> cell_materials,
                                   const Executor& host);
  template <class Work>
  void unless_failed(Work work);
  /// A part of the step that fails may be halved so many times over.
  void take_step(const Interval& interval, int order, const std::vector<double>& peaks,
                 int halvings);
  void advance(const Interval& interval, int order, const std::vector<double>& peaks, int halvings);

  bool works_alone_;
  std::size_t substeps_;
  Executor executor_;
  Problem problem_;
  Mesh mesh_;
  std::deque<GuideClosure> closures_;
  System system_;
  WorkspacePool pool_;
  Stepper stepper_;
  FrameMaker frame_maker_;
  Interpolation to_own_grid_;
  Snapshot snapshot_;
  State kept_;
  State trial_;
  std::optional<Interval> anticipated_;  ///< the step that `trial_` has already taken
  bool has_stepped_ = false;  ///< within this step, so that `trial_` is where to go on from
};

}  // namespace fluxwalk
