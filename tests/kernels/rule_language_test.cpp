// A rule's text, its tree and its instructions.

#include <fmt/format.h>

#include <random>

#include "kernels/rule/cuda_source.hpp"
#include "tests/support/engines.hpp"
#include "tests/support/rules.hpp"

namespace fluxwalk {
namespace {

std::string mistake_in(const RuleText& text) {
  try {
    rule_from(text);
  } catch (const RuleError& error) {
    return error.what();
  }
  return "none";
}

/// One burst of a rule, with these values of x and y. Its mean move in a tick, or NaN after a
/// fault.
double mean_move(Engine& engine, const CompiledRule& rule, double x, double y = 0) {
  const std::vector<double> controls = rule.inputs.controls_at(std::array{x, y});
  const std::vector<double> terms = rule.inputs.terms_at(controls);
  Ensemble ensemble(rule, {{{{terms}}}, shortest_burst, 0, 0, 1, {}});
  fill_ensembles(engine, rule, std::array{&ensemble}, [](double /*steps*/) {});
  return ensemble.faults[0] > 0 ? std::nan("")
                                : ensemble.moments(0, 0, 0).mean[0] / ticks_per_block;
}

TEST(RuleLanguage, AMistakeHasItsLineAndColumn) {
  const std::vector<std::pair<RuleText, std::string>> mistakes{
      {{"# turn\n\nangle = 1\n  dx = cos(angel)"}, "line 4, column 12: unknown name angel"},
      {{"angle = 1\ndx = cos(angel)"}, "did you mean angle?"},
      {{"dx = 2*nromal()"}, "line 1, column 8: unknown function nromal; did you mean normal?"},
      {{"dx = normal"}, "column 6: normal is a draw"},
      {{"dx = normal(0, 1)"}, "column 6: normal takes no arguments"},
      {{"dx = (1 + coin()"}, "column 17: not a formula: it ends where it needs a closing bracket"},
      {{"dx = 1 $ 2"}, "column 8"},
      {{"dx = 1; dy = 2"}, "column 7: write each assignment on a line of its own"},
      {{"dx += 1"}, "column 1: each line is a name"},
      {{"dx == 1"}, "each line is a name"},
      {{"x = x + 1"}, "x is a coordinate, which dx moves"},
      {{"k = 3\ndx = k"}, "k is a constant"},
      {{"bump = 3"}, "bump is a field"},
      {{"dx = dx + 1"}, "column 6: it cannot use dx: it has no value yet"},
      {{"v = v + normal()\ndx = v"}, "line 1, column 5: unknown name v"},
      {{"dx = py", "", 1, {1}}, "no length along y"},
      {{"dx = a", "a = b"}, "line 1, column 5: unknown name b"},
      {{"Dx = coin()"}, "assigns none of dx, dy and dz"}};
  for (const auto& [text, expected] : mistakes)
    EXPECT_NE(mistake_in(text).find(expected), std::string::npos) << mistake_in(text);
}

TEST(RuleLanguage, EachLimitHoldsAndIsNamed) {
  const auto repeated = [](std::size_t count, const char* pattern) {
    std::string text;
    for (std::size_t i = 0; i < count; ++i) text += fmt::format(fmt::runtime(pattern), i);
    return text;
  };
  for (const std::size_t excess : {0U, 1U}) {
    const std::vector<std::pair<RuleText, std::string>> texts{
        {{repeated(most_rule_lines + excess, "dx = {}\n")}, "64 lines"},
        {{"dx = v0", repeated(most_rule_variables + excess, "v{} = 1\n")}, "16 variables"},
        {{"dx = 0" + repeated(most_rule_draws + excess, "+coin()")}, "32 draws"},
        {{"dx = coin()" + repeated(480 + 40 * excess, "+{}")}, "1000 operations"}};
    for (const auto& [text, limit] : texts)
      EXPECT_NE(mistake_in(text).find(excess > 0 ? limit : "none"), std::string::npos)
          << mistake_in(text);
  }
}

TEST(RuleLanguage, TheControlsAreTheFewestSlowQuantities) {
  const auto controls = [](const char* text) {
    return CompiledRule(rule_from({text})).inputs.controls().size();
  };
  EXPECT_EQ(controls("dx = k*tick*coin()"), 0);
  EXPECT_EQ(controls("dx = bump*tick + sqrt(bump)*normal() + bump^3*coin()"), 1);
  EXPECT_EQ(controls("dx = sin(x)*coin() + cos(x)*coin() + exp(x)"), 1);
  EXPECT_EQ(controls("dx = x*y*coin() + (x + y)*coin() + (x - y)*coin()"), 2);
}

/// Variables hide the operands from the host, so the walkers work the functions out themselves.
TEST(RuleLanguage, SinglePrecisionFunctionsAreTheLibrarys) {
  using Reference = double (*)(double, double);
  // clang-format off
#define FUNCTION(text, value) {text, [](double a, [[maybe_unused]] double b) -> double { return value; }}
  const std::map<std::string, Reference> functions{
      FUNCTION("sin(a)", std::sin(a)), FUNCTION("cos(a)", std::cos(a)), FUNCTION("tan(a)", std::tan(a)),
      FUNCTION("asin(a)", std::asin(a)), FUNCTION("acos(a)", std::acos(a)), FUNCTION("atan(a)", std::atan(a)),
      FUNCTION("atan2(a, b)", std::atan2(a, b)), FUNCTION("exp(a)", std::exp(a)), FUNCTION("log(a)", std::log(a)),
      FUNCTION("log2(a)", std::log2(a)), FUNCTION("log10(a)", std::log10(a)), FUNCTION("sqrt(a)", std::sqrt(a)),
      FUNCTION("a^b", std::pow(a, b)), FUNCTION("a^floor(b)", std::pow(a, std::floor(b))),
      FUNCTION("sinh(a)", std::sinh(a)), FUNCTION("cosh(a)", std::cosh(a)), FUNCTION("tanh(a)", std::tanh(a)),
      FUNCTION("asinh(a)", std::asinh(a)), FUNCTION("acosh(a)", std::acosh(a)), FUNCTION("atanh(a)", std::atanh(a)),
      FUNCTION("erf(a)", std::erf(a)), FUNCTION("erfc(a)", std::erfc(a)), FUNCTION("ceil(a) - a/b", std::ceil(a) - a / b),
      FUNCTION("min(a, b) + 2*max(a, b)*sign(a)", std::min(a, b) + 2 * std::max(a, b) * (a > 0 ? 1 : -1)),
      FUNCTION("ramp(a)", a < 0 ? std::min(1 - 3 * a, 4.0) : a < 2 ? std::min(1.0, 2 - 2 * a) : std::min(9 * a - 20, 7.0))};
#undef FUNCTION
  // clang-format on
  const auto engine = seeded(1, {{}, 1});
  std::mt19937 random(5);
  for (const auto& [text, reference] : functions) {
    const CompiledRule rule(rule_from({"dx = " + text, "a = x\nb = y"}));
    for (int trial = 0; trial < 60; ++trial) {
      const auto operand = [&](double least_power) {
        const double size =
            std::pow(10.0, std::uniform_real_distribution(least_power, 1.5)(random));
        return static_cast<double>(static_cast<float>(random() % 3 == 0 ? -size : size));
      };
      const double a = operand(trial % 4 == 0 ? -12 : -1);
      const double b = operand(-1);
      const double truth = reference(a, b);
      const double got = mean_move(*engine, rule, a, b);
      if (!(std::abs(truth) < 1e37)) {
        EXPECT_TRUE(std::isnan(got) || std::isfinite(static_cast<float>(truth)))
            << text << " at " << a << ", " << b;
        continue;
      }
      // What two units in the last place of either operand would change is allowed too.
      constexpr double unit = 0x1p-23;
      const double conditioning = std::fmax(0, std::abs(reference(a * (1 - 2 * unit), b) - truth)) +
                                  std::fmax(0, std::abs(reference(a, b * (1 - 2 * unit)) - truth));
      EXPECT_NEAR(got, truth, 4 * unit * std::abs(truth) + conditioning + 1e-37)
          << text << " at " << a << ", " << b;
    }
  }
}

TEST(RuleLanguage, LinesRunInOrderAndVariablesLast) {
  const auto engine = seeded(1);
  const auto moved = [&](const RuleText& text) {
    return ticks_per_block * mean_move(*engine, CompiledRule(rule_from(text)), 3);
  };
  EXPECT_EQ(moved({"next = a + b\na = b\nb = next\ndx = a", "a = 0\nb = 1"}), 1 + 1 + 2 + 3);
  EXPECT_EQ(moved({"old = a\na = b\nb = d\nd = old\ndx = a", "a = 1\nb = 10\nd = 100"}),
            10 + 100 + 1 + 10);
  EXPECT_EQ(moved({"dx = dx + 1", "dx = x"}), 4 + 5 + 6 + 7);
  EXPECT_EQ(moved({"dx = 1\ndx = dx + k # twice\r\n\r\n"}), 12);
}

TEST(RuleLanguage, ATestDoesNotHideWhatIsNotANumber) {
  const auto engine = seeded(1);
  const auto fails = [&](const char* text) {
    return std::isnan(mean_move(*engine, CompiledRule(rule_from({text, "a = -1"})), 0));
  };
  for (const char* text :
       {"dx = uniform() < sqrt(a)", "dx = max(0, log(a))", "dx = sqrt(a) ? 1 : 2",
        "unused = 1/(a + 1)\ndx = 1", "dx = a < 0 && log(a) < 1", "a = 10*a\ndx = 1",
        "big = (1e30*normal())*(1e30*normal())\ndx = big > 0"})
    EXPECT_TRUE(fails(text)) << text;
  for (const char* text :
       {"dx = a > 0 ? log(a) : 0", "dx = a > 0 && log(a) < 1", "dx = a < 0 || log(a) < 1",
        "dx = uniform() < exp(-1000*a)", "dx = min(1, exp(-1000*a))"})
    EXPECT_FALSE(fails(text)) << text;
}

TEST(RuleLanguage, TheSourceHoldsNothingOfTheUsers) {
  const auto source = [](const RuleText& text, double k) {
    return cuda_source(CompiledRule(rule_from(text, k)).program.view()).text;
  };
  const RuleText text{"secret = secret + 12345*normal() # comment\ndx = k*tick*cos(secret)^k",
                      "secret = 0"};
  for (const char* word : {"secret", "12345", "comment"})
    EXPECT_EQ(source(text, 2).find(word), std::string::npos);
  for (const double k : {0.0, 1.0, 12345.0}) EXPECT_EQ(source(text, k), source(text, 2));
}

TEST(RuleLanguage, NvrtcCompilesEveryOperation) {
  try {
    runtime_compiler_version();
  } catch (const NoCompiler& error) {
    GTEST_SKIP() << error.what();
  }
  const CompiledRule rule(rule_from(rule_with_everything));
  for (const bool can_pause : {false, true}) {
    EXPECT_TRUE(compile_kernel(cuda_source(rule.program.view(), can_pause), 75)
                    .starts_with("\x7f"
                                 "ELF"));
  }
}

/// Whatever is done to a text, it is refused with a place, or it compiles and runs.
TEST(RuleLanguage, DamagedTextsAreRefusedOrRun) {
  const std::vector<std::string> pieces{
      "(",     ")",     "\n", "=", "#",  ",",        "?",
      ":",     "-",     "^",  "x", "dx", "normal()", "px",
      "ramp(", "1e999", "0",  " ", "\"", "\xc3",     std::string(1, '\0'),
      "angle", "&&"};
  const auto engine = seeded(1, {{}, 1});
  std::mt19937 random(11);
  int accepted = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    RuleText text = rule_with_everything;
    std::string& damaged = trial % 4 == 0 ? text.start : text.rule;
    for (auto edits = 1 + random() % 2; edits > 0; --edits)
      damaged.replace(random() % damaged.size(), random() % 3, pieces[random() % pieces.size()]);
    try {
      mean_move(*engine, CompiledRule(rule_from(text)), 0.5, 0.25);
      ++accepted;
    } catch (const RuleError& error) {
      EXPECT_TRUE(std::string(error.what()).starts_with("line ")) << error.what();
    } catch (const RunError& error) {
      EXPECT_TRUE(std::string(error.what()).starts_with("line ")) << error.what();
    }
  }
  EXPECT_GT(accepted, 50);
}

}  // namespace
}  // namespace fluxwalk
