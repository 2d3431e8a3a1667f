// What a rule's boxes measure, against exact answers.

#include "tests/support/engines.hpp"
#include "tests/support/rules.hpp"

namespace fluxwalk {
namespace {

enum Asked : std::size_t { diffusivity_asked, drift_asked, response_asked };

/// Along x, with a unit gradient in the one control if the rule has one. Several boxes follow the
/// plan of a first.
std::vector<RuleAnswer> ask(const RuleText& text, const Sampling& sampling, bool is_balanced,
                            double x = 1, std::size_t count = 1) {
  using Kind = Coefficient::Kind;
  using Floor = Quantity::Floor;
  const CompiledRule rule(rule_from(text));
  RuleQuestion question{rule.inputs.controls_at(std::array{x, 0.0}), {true}};
  question.quantities = {{{{Kind::tensor, 0}}, Floor::diffusivity, 0},
                         {{{Kind::drift, 0}}, Floor::velocity, 0}};
  if (!question.controls.empty()) {
    question.gradients = {{0, {1}}};
    question.quantities.push_back({{{Kind::response, 0}}, Floor::response, 0});
  }
  const auto engine = seeded(7);
  std::vector<RuleAnswer> first =
      measure_rule(*engine, rule, {is_balanced, 1 << 16}, sampling, {&question, 1});
  if (count == 1) return first;
  question.plan = first[0].plan;
  return measure_rule(*engine, rule, {is_balanced}, sampling, std::vector(count, question));
}

Estimate estimate_of(const RuleAnswer& answer, Asked asked) {
  EXPECT_TRUE(answer.converged) << answer.why_no_law;
  return {answer.values.at(asked).value, answer.values[asked].error()};
}

TEST(RuleBox, EachDrawHasItsMeanAndVariance) {
  const std::map<std::string, std::array<double, 2>> draws{
      {"3 + coin()", {3, 1}},      {"3 + normal()", {3, 1}},
      {"normal()^2", {1, 2}},      {"uniform()", {0.5, 1.0 / 12}},
      {"-log(uniform())", {1, 1}}, {"1 + normal()*normal() + coin()*coin()", {1, 2}}};
  for (const auto& [text, moments] : draws) {
    const RuleAnswer answer = ask({"dx = " + text}, {}, false)[0];
    EXPECT_TRUE(agrees(estimate_of(answer, drift_asked), moments[0], 1e-3)) << text;
    EXPECT_TRUE(agrees(estimate_of(answer, diffusivity_asked), moments[1] / 2, 0.01)) << text;
  }
}

/// Directions with the correlation r = 0.8, and steps of length a = x, have B = a^2 (1 + r) / (2 (1
/// - r)) and the response -a / (1 - r).
TEST(RuleBox, ErrorsMatchTheScatterOfAPersistentWalk) {
  SKIP_UNDER_SANITIZERS();
  std::array<std::vector<Estimate>, 2> estimates;
  for (const RuleAnswer& answer : ask({"h = uniform() < 0.1 ? -h : h\ndx = x*h", "h = coin()"},
                                      {.tolerance = 0.03}, true, 2, 100)) {
    estimates[0].push_back(estimate_of(answer, diffusivity_asked));
    estimates[1].push_back(estimate_of(answer, response_asked));
  }
  expect_calibrated(estimates[0], 18);
  expect_calibrated(estimates[1], -10);
}

/// A hop with the probability p = x has B = p / 2, and twins that part for good.
TEST(RuleBox, TheResponseOfAProbability) {
  const RuleAnswer answer = ask({"dx = uniform() < x ? coin() : 0"}, {}, true, 0.3)[0];
  EXPECT_TRUE(agrees(estimate_of(answer, diffusivity_asked), 0.15, 0.01));
  EXPECT_TRUE(agrees(estimate_of(answer, response_asked), -0.5, 0.01));
}

TEST(RuleBox, AStrongDriftLeavesTheSpreadItsDigits) {
  const RuleAnswer answer = ask({"dx = 1000 + coin()"}, {}, false)[0];
  EXPECT_TRUE(agrees(estimate_of(answer, drift_asked), 1000, 1e-6));
  EXPECT_TRUE(agrees(estimate_of(answer, diffusivity_asked), 0.5, 0.01));
}

TEST(RuleBox, WalkersThatAllMoveAlikeDoNotDiffuse) {
  const RuleAnswer answer = ask({"dx = 0.1"}, {}, false)[0];
  EXPECT_TRUE(agrees(estimate_of(answer, drift_asked), 0.1, 1e-6));
  EXPECT_EQ(estimate_of(answer, diffusivity_asked).value, 0);
}

/// The slow part is 0.5% of a short burst's variance, and half of the diffusivity.
TEST(RuleBox, AFaintLongMemoryIsFound) {
  SKIP_UNDER_SANITIZERS();
  const RuleAnswer answer = ask(
      {"v = 0.999*v + sqrt(1 - 0.999^2)*normal()\ndx = coin() + sqrt(0.0005)*v", "v = normal()"},
      {.tolerance = 0.03}, true)[0];
  EXPECT_TRUE(agrees(estimate_of(answer, diffusivity_asked), 0.5 + 0.0005 * 999.5, 0.03));
  EXPECT_GT(answer.memories[0].time, 150);
}

TEST(RuleBox, RareJumpsAreWaitedFor) {
  const RuleAnswer answer =
      ask({"dx = uniform() < 0.001 ? coin() : 0"}, {.tolerance = 0.03}, true)[0];
  EXPECT_TRUE(agrees(estimate_of(answer, diffusivity_asked), 0.0005, 0.03));
  EXPECT_GT(answer.memories[0].length, 0.3);
}

/// A period of 1000 ticks is nearly in step with bursts of 2^k ticks.
TEST(RuleBox, AClocksSwingIsNeitherDriftNorSpread) {
  SKIP_UNDER_SANITIZERS();
  for (const char* start : {"phase = 0", "phase = uniform()"}) {
    const RuleAnswer answer = ask(
        {"phase = phase + 0.001 - floor(phase + 0.001)\ndx = 0.1*sin(2*pi*phase) + coin()", start},
        {.tolerance = 0.02}, false)[0];
    EXPECT_TRUE(agrees(estimate_of(answer, diffusivity_asked), 0.5, 0.02)) << start;
    EXPECT_NEAR(answer.values[drift_asked].value, 0, 4 * answer.values[drift_asked].error())
        << start;
  }
}

/// Each is level for far longer than the shortest burst, and changes too little for the scouts.
TEST(RuleBox, SlightAgeingIsFound) {
  SKIP_UNDER_SANITIZERS();
  const char* clock = "age = age < 999 ? age + 1 : 0\n";
  const RuleAnswer steps =
      ask({clock + std::string("dx = (age < 500 ? 1 : 0.85)*coin()"), "age = 0"},
          {.tolerance = 0.02}, true)[0];
  EXPECT_TRUE(agrees(estimate_of(steps, diffusivity_asked), (1 + 0.85 * 0.85) / 4, 0.02));
  const RuleAnswer tide =
      ask({clock + std::string("dx = (age < 500 ? 0.002 : -0.002) + coin()"), "age = 0"},
          {.tolerance = 0.02}, false)[0];
  EXPECT_NEAR(tide.values[drift_asked].value, 0, 1e-4);
}

/// The turning rate changes by a percent at most, so the variance hardly shows the saturation.
/// Below it, the response is the slope 0.5 over 0.05 (1 - 0.9 * 0.95).
TEST(RuleBox, AWeakResponseThatSaturatesIsMeasuredBelowThat) {
  const RuleAnswer answer = ask(
      {"h = uniform() < 0.05*(1 - 0.01*tanh(1000*(x - m))) ? -h : h\nm = m + (x - m)/20\ndx = h",
       "h = coin()\nm = x"},
      {.tolerance = 0.15}, true, 0)[0];
  EXPECT_TRUE(agrees(estimate_of(answer, response_asked), 0.5 / (0.05 * 0.145), 0.15));
  EXPECT_LT(answer.steepest[0], 1e-3);
}

TEST(RuleBox, ASpreadThatRoundingHidesIsInTheError) {
  EXPECT_TRUE(agrees(estimate_of(ask({"dx = 1 + 1e-5*normal()"}, {}, false)[0], diffusivity_asked),
                     5e-11, 0.011));
  const Estimate hidden =
      estimate_of(ask({"dx = 1 + 1e-8*normal()"}, {}, false)[0], diffusivity_asked);
  EXPECT_NEAR(hidden.value, 5e-17, hidden.error);
}

TEST(RuleBox, MotionWithoutALawNeverConverges) {
  SKIP_UNDER_SANITIZERS();
  const std::vector<std::pair<RuleText, std::string>> rules{
      {{"dx = v", "v = normal()"}, "ballistic"},
      {{"dx = coin() + 0.01*v", "v = coin()"}, "each keeps its own v"},
      {{"dx = tan(pi*(uniform() - 0.5))"}, "heavy tails"},
      {{"dx = coin()*uniform()^(-1/1.8)"}, "heavy tails"},
      {{"dx = s*normal()", "s = 1 + 0.3*coin()"}, "differ for good"},
      {{"dx = s*normal()", "s = 1 + 0.02*normal()"}, "each keeps its own s"},
      {{"dx = s*normal()", "s = x"}, "each keeps its own s"},
      {{"stuck = stuck*1\ndx = stuck ? 0 : normal()", "stuck = uniform() < 0.02"},
       "have not moved"},
      {{"dx = -0.1*q + normal()\nq = q + dx", "q = 0"}, "confined"},
      {{"dx = -0.06*sin(2*pi*px) + sqrt(0.002)*normal()", "", 1, {1}}, "barriers"},
      {{"on = uniform() < 1e-6 ? 1 - on : on\ndx = (1 + on)*coin()", "on = 0"}, ""},
      {{"on = uniform() < 1e-5 ? 1 - on : on\ndx = (1 + on)*coin()", "on = 0"},
       "on changes so seldom"},
      {{"age = age + 1\ndx = age^-0.05*coin()", "age = 0"}, "along x"},
      {{"wait = wait > 1 ? wait - 1 : uniform()^-1.5\ndx = wait > 1.5 ? 0 : coin()", "wait = 0"},
       ""},
      {{"h = uniform() < 0.05*(1 - 0.5*sign(x - last)) ? -h : h\nlast = x\ndx = h",
        "h = coin()\nlast = x"},
       "not proportional"}};
  for (const auto& [text, reason] : rules) {
    const RuleAnswer answer = ask(text, {.tolerance = 0.02}, false)[0];
    EXPECT_FALSE(answer.converged || answer.why_no_law.empty()) << text.rule;
    EXPECT_NE(answer.why_no_law.find(reason), std::string::npos)
        << text.rule << ": " << answer.why_no_law;
  }
}

TEST(RuleBox, AFalseBalanceIsCaught) {
  SKIP_UNDER_SANITIZERS();
  EXPECT_THROW(ask({"dx = 0.001 + coin()"}, {}, true), RunError);
  EXPECT_THROW(ask({"dx = uniform() < 0.51 ? 1 : -1"}, {}, true), RunError);
  // A drift that only the start has is none.
  EXPECT_TRUE(
      ask({"v = 0.9*v + normal()\ndx = v", "v = 50"}, {.tolerance = 0.03}, true)[0].converged);
}

TEST(RuleBox, TheCapOnStepsHolds) {
  const auto engine = seeded(1);
  const CompiledRule rule(rule_from({"dx = coin()"}));
  const RuleQuestion question{
      {}, {true}, {}, {{{{Coefficient::Kind::tensor, 0}}, Quantity::Floor::diffusivity, 0}}};
  const RuleAnswer answer =
      measure_rule(*engine, rule, {}, {.tolerance = 1e-5, .max_steps = 3e8}, {&question, 1})[0];
  EXPECT_FALSE(answer.converged);
  EXPECT_EQ(answer.why_no_law, "");
  EXPECT_NEAR(static_cast<double>(engine->steps()), 2.9e8, 1e7);
}

}  // namespace
}  // namespace fluxwalk
