#pragma once
// The work on one question. Two ensembles answer it, of which one has edges twice as long. It
// lengthens their windows until the slopes level off, enlarges them until they agree, and then
// adds boxes until the noise is small enough.

#include "kernels/crystal/readings.hpp"

namespace fluxwalk::crystal {

class Inquiry {
 public:
  Inquiry(const Brief& brief, Generator generator);

  /// Those that have twins pending. There are none once the answer is final.
  [[nodiscard]] std::vector<Ensemble*> busy() const;

  /// Takes stock when all the pending twins have run.
  void review(Generator generator);

  double steps = 0;  ///< that it has spent
  Answer answer;

 private:
  /// What the tolerance is relative to, for each wanted value. It is infinite for the others.
  [[nodiscard]] Properties scales(const Properties& value, bool with_tracer) const;
  [[nodiscard]] std::vector<u32> wanted_channels() const;

  /// By how much the window should grow for the mobility, and for the tracer. It is 1 if need not.
  [[nodiscard]] std::array<double, 2> window_growth(const Ensemble& ensemble,
                                                    const Readings& readings) const;
  /// Returns whether an ensemble has started again.
  bool review_windows(const std::array<Readings, 2>& readings);
  void review_errors(const std::array<Readings, 2>& readings, Generator generator);
  void leave_out_tracer();
  /// Orders more boxes until the errors are within the tolerance times their `scale`.
  void review_noise(const Readings& of_larger, const Properties& scale, const Properties& noise,
                    const Properties& bias);
  /// Orders more twins, up to this many times those that there are.
  void grow(double factor);
  void give_up(const std::string& why);
  [[nodiscard]] bool can_afford_pending() const;

  Brief brief_;
  std::array<std::unique_ptr<Ensemble>, 2> ensembles_;  ///< the smaller first
  bool has_level_tracer_ = true;
};

}  // namespace fluxwalk::crystal
