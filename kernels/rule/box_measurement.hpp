#pragma once
// The course of one box's measurement. Boxes go through their rounds together, so each only says
// which ensembles it wants filled, and then reviews them.
//
//   pilot    a few walkers, in bursts that double until they seem to diffuse
//   confirm  more walkers, which must agree, and which give the mean drift and the spread
//   scout    a few walkers that are followed far longer, and must still agree: scouts in one long
//            burst, and veterans in many ordinary ones without a fresh start
//   refine   the responses too, with more bursts until every quantity has its tolerance
//
// Whenever a test fails, the burst doubles, and all that was measured is thrown away.

#include "kernels/rule/readings.hpp"

namespace fluxwalk {

class BoxMeasurement {
 public:
  /// All the arguments must outlive this. `box` chooses its random streams.
  BoxMeasurement(const CompiledRule& rule, const RuleOptions& options, const Sampling& sampling,
                 const RuleQuestion& question, u32 box);

  /// At least 64, so that errors are known well, and a multiple of the replicas.
  static u32 groups_for(const Sampling& sampling);

  [[nodiscard]] bool is_done() const { return stage_ == Stage::done; }

  /// Gives the ensembles that want more bursts, and counts their steps.
  [[nodiscard]] std::vector<Ensemble*> begin_round();

  /// Decides on the next round, once those have been filled.
  void review();

  /// The steps that the tolerance still seems to need, with those of the round that is wanted.
  [[nodiscard]] double steps_left() const { return steps_left_; }

  /// Until it has measured all its quantities once, it knows only the next round.
  [[nodiscard]] bool has_forecast() const { return has_forecast_; }

  /// Whether most of those go into a drift that is zero within its error.
  [[nodiscard]] bool would_gain_from_balance() const { return would_gain_from_balance_; }

  [[nodiscard]] const RuleAnswer& answer() const { return answer_; }

 private:
  enum class Stage : u8 { pilot, confirm, scout, refine, done };

  [[nodiscard]] Ensemble::Design design(u32 role, u32 groups, bool with_mirror) const;
  [[nodiscard]] std::vector<Ensemble*> hungry_ensembles();
  void begin(Stage stage);
  void lengthen(const std::string& obstacle, u32 least_ticks = 0);
  void finish(const std::string& why_no_law);

  void review_pilot();
  void review_confirmation();
  void review_scouts();
  void review_refinement();
  void check_faults(const Ensemble& ensemble);

  [[nodiscard]] Readings take_readings() const;
  [[nodiscard]] std::string find_obstacle(const Readings& readings) const;
  void send_out_scouts();

  /// Returns whether the veterans have aged, and the burst has been lengthened for it.
  bool lengthen_if_ageing(const Readings& readings);

  /// Asks for the bursts that the readings need, and returns whether there are any.
  bool plan_more_bursts(const Readings& readings);

  const CompiledRule& rule_;
  const RuleOptions& options_;
  const Sampling& sampling_;
  const RuleQuestion& question_;
  u32 box_;
  bool follows_plan_;
  std::vector<double> terms_;

  Stage stage_ = Stage::pilot;
  u32 ticks_;
  AxisValues centre_{};
  bool has_centre_ = false;
  Ensemble plain_;
  std::optional<Ensemble> mirrored_;  ///< pairs that test a balance
  std::optional<Ensemble> scouts_;
  std::optional<Ensemble> veterans_;
  std::optional<Ensemble> recruits_;  ///< the veterans' twins, who start afresh in every burst
  std::deque<Response> responses_;
  double steps_ = 0;
  double steps_left_ = 0;
  bool has_forecast_ = false;
  bool would_gain_from_balance_ = false;
  RuleAnswer answer_;
};

}  // namespace fluxwalk
