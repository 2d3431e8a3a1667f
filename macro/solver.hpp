#pragma once

#include <functional>
#include <string>

#include "macro/frame.hpp"
#include "macro/step_control.hpp"

namespace fluxwalk {

/// All that the solver carries from one step to the next.
struct SolverState {
  double time = 0;
  std::size_t frames = 0;  ///< those delivered
  std::size_t steps = 0;
  std::size_t iterations = 0;  ///< of the linear solver, over all solutions
  bool stopped = false;        ///< by the stop condition
  Pace pace;
  Solutions solutions;
  std::vector<Exchange> gained;  ///< since the start, by solution
};

struct Listener {
  std::function<void(const Frame&)> frame;
  std::function<void(const std::string&)> warning;
};

/// Solves a problem on a closure, step by step.
class Solver {
 public:
  Solver(const System& system, ThreadPool& pool, Listener listener);

  [[nodiscard]] bool finished() const;

  /// Delivers frame 0, or takes a step and delivers the frame on which it lands. If it throws, the
  /// state is as before. A run that cannot go on throws a `RunError` that says where and when.
  void advance();

  [[nodiscard]] const SolverState& state() const { return state_; }
  void restore(SolverState state) { state_ = std::move(state); }

 private:
  void solve_steady();
  void begin();
  void step();
  void cover(const Solutions& solutions);
  Interval find_step(StepControl& control);
  Interval locate_stop(const StepControl& control, Interval interval);
  [[nodiscard]] std::vector<Exchange> gained_after_step() const;
  [[nodiscard]] bool stops(const Interval& interval);
  void deliver(double time, const Moment& moment);
  void warn_of_limit(double stable_step);

  System system_;
  const Schedule& schedule_;
  Listener listener_;
  Crew crew_;
  Stepper stepper_;
  SolverState state_;
  double longest_step_;
  bool warned_of_limit_ = false;
};

}  // namespace fluxwalk
