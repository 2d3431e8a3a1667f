#pragma once
// Estimates all that the sampling error leaves out, from companions of the guide.
//
// If an error goes as the p-th power of a width or a step, halving that changes the result by
// 1 - 2^-p of its error, and doubling by 2^p - 1 of it (Richardson). The order is 2 where the
// solution is smooth, and 1 at corners, staircases and under upwinding. Each factor lies between
// the two. The sizes of the errors from cells, steps and a table are added.

#include "base/thread_pool.hpp"
#include "macro/error/companion.hpp"
#include "macro/error/error_review.hpp"
#include "macro/error/stop_time.hpp"

namespace fluxwalk {

class GridErrors {
 public:
  /// `cell_materials` is by species. `host` is an executor of the host.
  GridErrors(const System& system, std::span<const std::span<const u8>> cell_materials,
             const Executor& host);

  /// The memory that this takes beside the fields, in bytes.
  static double bytes(const Problem& problem, const std::vector<std::vector<Material>>& materials);

  /// Runs the run's `attempt` at a step. A GPU mostly waits for the launches of one solution, so
  /// there the companions try the same step meanwhile.
  void accompany(const Interval& interval, const std::vector<double>& peaks,
                 const std::function<void()>& attempt);

  // The companions do as the run has just done. Nothing lasts until `commit`.
  void begin();
  void step(const Interval& interval, int order, const std::vector<double>& peaks);
  void settle();

  /// Gives the frame its grid errors. `moment` has the run's solutions, and `maker` reads them.
  void add_to(Frame& frame, const Moment& moment, FrameMaker& maker);

  void commit();

  /// Of the time at which the last frame has stopped the run. `series` are its own, by species.
  double error_of_stop(const StopTimeShift& shift, double time, std::span<const Series> series);

  /// About the last frame.
  [[nodiscard]] std::vector<std::string> warnings(bool has_stopped) const;

  [[nodiscard]] std::vector<double> save() const;
  void restore(std::span<const double> saved);

 private:
  struct Comparison {
    ErrorCause cause;
    Companion* other;
    Companion* reference;  ///< null for the guide
    double factor;         ///< The truth is about this many differences beyond the reference.

    [[nodiscard]] const std::string& failure() const {
      return reference != nullptr && other->failure().empty() ? reference->failure()
                                                              : other->failure();
    }
  };

  void for_each_companion(const std::function<void(Companion&)>& work);
  CompareValues::Total compare_field(const Comparison& comparison, u32 species, std::size_t part);
  void compare_series(std::size_t comparison, u32 species, const CompareValues::Total& of_cells,
                      Measured& series);

  const System& system_;
  std::deque<Companion> companions_;
  std::vector<Comparison> comparisons_;
  std::optional<ThreadPool> launchers_;  ///< a thread for each stream, if there are enough
  Snapshot guide_;
  std::array<std::array<Array<double>, 2>, 2> scratch_;
  Array<double> errors_;  ///< of one field
  /// In the last frame, by comparison and species: the likely change to each series. A failure
  /// leaves none.
  std::vector<std::vector<std::vector<double>>> shifts_;
  ErrorReview review_;
  bool misses_thin_features_ = false;
};

}  // namespace fluxwalk
