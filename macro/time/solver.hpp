#pragma once

#include <functional>
#include <string>

#include "macro/error/frame_maker.hpp"
#include "macro/time/solver_state.hpp"
#include "macro/time/step_control.hpp"

namespace fluxwalk {

struct Listener {
  std::function<void(const Frame&)> frame;
  std::function<void(const std::string&)> warning;
};

/// Solves a problem on its closures, step by step. The fields stay in the system's executor.
class Solver {
 public:
  Solver(const System& system, const Layout& layout, Listener listener);

  [[nodiscard]] bool finished() const;

  /// Delivers frame 0, or takes a step and delivers the frame on which it lands. If it throws, the
  /// state is as before. A run that cannot go on throws a `RunError` that says where and when.
  void advance();

  [[nodiscard]] const SolverState& state() const { return state_; }

  /// A copy on the host of one solution's concentrations, by species and then by cell.
  [[nodiscard]] std::vector<double> solution(std::size_t number) const;

  /// Takes up a run where `state` and its solutions were saved.
  void restore(SolverState state, const std::vector<std::vector<double>>& solutions);

 private:
  void solve_steady();
  void begin();
  void step();
  /// Makes the closures' tables cover the initial field, and returns each species' peak in it.
  std::vector<double> cover_initial_field();
  /// Returns whether any table has changed.
  bool cover(const std::vector<Range>& by_species);
  Interval find_step(StepControl& control);
  Interval locate_stop(const StepControl& control, Interval interval);
  [[nodiscard]] std::vector<Exchange> gained_after_step() const;
  [[nodiscard]] bool stops(const Interval& interval);
  void deliver(double time, const Moment& moment);
  void warn_of_limit(double stable_step);

  const System& system_;
  const Schedule& schedule_;
  Listener listener_;
  WorkspacePool pool_;
  Stepper stepper_;
  FrameMaker frame_maker_;
  SolverState state_;
  RowArray solutions_;
  double longest_step_;
  bool warned_of_limit_ = false;
};

}  // namespace fluxwalk
