// The formula tree against muparser, the C library's long doubles, and sampling.

#include <gtest/gtest.h>
#include <muParser.h>

#include <bit>

#include "kernels/formula/bounds.hpp"
#include "kernels/formula/parser.hpp"
#include "kernels/formula/program.hpp"
#include "tests/support/random_formula.hpp"

namespace fluxwalk {
namespace {

using Place = std::array<double, 3>;

Formula of_xyz(const std::string& text) { return parse_formula(text, {}, {"x", "y", "z"}); }

Place random_place(FormulaWriter& writer) {
  return {writer.uniform(-1, 1), writer.uniform(0, 3), writer.uniform(-4, 4)};
}

bool same_number(double a, double b) {
  return std::bit_cast<u64>(a) == std::bit_cast<u64>(b) || (std::isnan(a) && std::isnan(b));
}

/// muparser as format 1 set it up, but for the three functions whose digits it loses.
class Muparser {
 public:
  Muparser() {
    parser_.EnableOptimizer(false);
    parser_.DefineConst("pi", std::numbers::pi);
    using Function = double (*)(double);
    for (const auto& [name, function] : std::map<std::string, Function>{{"erf", ::erf},
                                                                        {"erfc", ::erfc},
                                                                        {"floor", ::floor},
                                                                        {"ceil", ::ceil},
                                                                        {"asinh", ::asinh},
                                                                        {"acosh", ::acosh},
                                                                        {"atanh", ::atanh}}) {
      parser_.DefineFun(name, function);
    }
    for (std::size_t i = 0; i < 3; ++i) parser_.DefineVar(std::string(1, "xyz"[i]), &place_[i]);
  }

  void read(const std::string& text) { parser_.SetExpr(text); }
  double operator()(const Place& place) {
    place_ = place;
    return parser_.Eval();
  }

 private:
  mu::Parser parser_;
  Place place_{};
};

/// Whether rounding cannot matter much here: no step of the formula lands on a whole number by way
/// of a function, or grows so large that a sine of it would be noise.
bool is_tame(const Formula& formula, const Place& place) {
  std::vector<double> values;
  evaluate_nodes(formula.nodes(), place, values);
  return std::all_of(values.begin(), values.end(), [](double value) {
    const double from_whole = std::abs(value - std::round(value));
    return !std::isfinite(value) ||
           (std::abs(value) < 1e3 && (from_whole == 0 || from_whole > 1e-4));
  });
}

TEST(FormulaTree, ReadsRandomFormulasAsMuparserDoes) {
  Muparser muparser;
  int numbers = 0;
  for (unsigned seed = 0; seed < 6000; ++seed) {
    FormulaWriter writer(seed, true);
    const std::string text = writer.formula(static_cast<int>(1 + seed % 2));
    const Formula formula = of_xyz(text);
    muparser.read(text);
    for (int point = 0; point < 3; ++point) {
      const Place place = random_place(writer);
      if (!is_tame(formula, place)) continue;
      const double expected = muparser(place);
      const double value = formula(place);
      numbers += std::isfinite(expected) ? 1 : 0;
      ASSERT_TRUE(same_number(value, expected) ||
                  std::abs(value - expected) <= 1e-9 * (1 + std::abs(expected)))
          << text << " is " << value << ", not " << expected << ", seed " << seed;
    }
  }
  EXPECT_GT(numbers, 8000);
}

TEST(FormulaTree, GivesConstantsTheBitsThatResultsHaveStored) {
  Muparser muparser;
  for (const char* text : {"4.1e-7*exp(-0.39/(8.617333e-5*300))", "1.1e-10^2*6e13",
                           "10^-3.5/log(7)", "sin(pi/7)^3 + tanh(0.3)", "1 - erf(2.5)"}) {
    muparser.read(text);
    EXPECT_EQ(of_xyz(text)({}), muparser({})) << text;
  }
}

TEST(FormulaTree, ElementaryFunctionsAreWithinAFewUnitsInTheLastPlace) {
  struct Function {
    const char* text;
    long double (*truth)(long double);
    double largest;  ///< Arguments are spread evenly over the logarithm of their size, up to this.
    double shift = 0;
    double units = 4;
  };
  const auto power = [](long double x) { return std::pow(x, static_cast<long double>(-2.7)); };
  for (const auto& [text, truth, largest, shift, units] : std::vector<Function>{
           {"exp(x)", ::expl, 700},
           {"log(x)", ::logl, 1e300},
           {"log(x)", ::logl, 1, 1},
           {"log2(x)", ::log2l, 1e300},
           {"log10(x)", ::log10l, 1e300},
           {"sin(x)", ::sinl, 1e12},
           {"cos(x)", ::cosl, 1e12},
           {"tan(x)", ::tanl, 1e6, 0, 6},
           {"asin(x)", ::asinl, 1},
           {"acos(x)", ::acosl, 1},
           {"acos(x)", ::acosl, 1, 1},
           {"atan(x)", ::atanl, 1e20},
           {"sinh(x)", ::sinhl, 710},
           {"cosh(x)", ::coshl, 710},
           {"tanh(x)", ::tanhl, 50},
           {"asinh(x)", ::asinhl, 1e300},
           {"asinh(x)", ::asinhl, 10},
           {"acosh(x)", ::acoshl, 1e20, 1},
           {"atanh(x)", ::atanhl, 1},
           {"erf(x)", ::erfl, 10},
           {"erfc(x)", ::erfcl, 26, 0, 16},
           {"x^-2.7", power, 1e100},
           {"3^x", [](long double x) { return std::pow(3.0L, x); }, 600, 0, 12}}) {
    const Formula formula = of_xyz(text);
    FormulaWriter chance(1, false);
    for (int i = 0; i < 4000; ++i) {
      const double size =
          largest * std::exp(-chance.uniform(0, i % 4 < 2 ? 3 : 40 + std::log(largest)));
      const double x = shift + (i % 2 == 0 ? size : -size);
      const auto expected = static_cast<double>(truth(x));
      const double value = formula(Place{x});
      ASSERT_TRUE(same_number(value, expected) ||
                  std::abs(value - expected) <= units * 0x1p-52 * std::abs(expected))
          << text << " at " << x << " errs by " << std::abs(value / expected - 1) * 0x1p52
          << " units";
    }
  }
}

TEST(FormulaTree, SpecialValuesAreThoseOfC) {
  const std::array special{0.0, -0.0, 1.0,   -1.0,     0.5,       -0.5,
                           2.0, -3.0, 1e308, infinity, -infinity, std::nan("")};
  const auto agrees = [](double value, double expected) {
    return same_number(value, expected) ||
           (std::isfinite(expected) && std::abs(value - expected) <= 2e-15 * std::abs(expected));
  };
  for (const double x : special) {
    for (const double y : special) {
      EXPECT_TRUE(agrees(of_xyz("x^y")(Place{x, y}), std::pow(x, y))) << x << "^" << y;
      EXPECT_TRUE(agrees(of_xyz("atan2(x, y)")(Place{x, y}), std::atan2(x, y))) << x << ", " << y;
    }
    using Function = double (*)(double);
    for (const auto& [name, function] : std::map<std::string, Function>{{"exp", ::exp},
                                                                        {"log", ::log},
                                                                        {"asin", ::asin},
                                                                        {"acos", ::acos},
                                                                        {"atan", ::atan},
                                                                        {"sinh", ::sinh},
                                                                        {"cosh", ::cosh},
                                                                        {"tanh", ::tanh},
                                                                        {"asinh", ::asinh},
                                                                        {"acosh", ::acosh},
                                                                        {"atanh", ::atanh},
                                                                        {"erf", ::erf},
                                                                        {"erfc", ::erfc}}) {
      EXPECT_TRUE(agrees(of_xyz(name + "(x)")(Place{x}), function(x))) << name << " of " << x;
    }
  }
  EXPECT_EQ(of_xyz("log10(x) + log2(y) + 2^z")(Place{1000, 8, 40}), 6 + 0x1p40);
  EXPECT_EQ(of_xyz("asinh(-1e-20)")({}), -1e-20);
}

TEST(FormulaTree, DerivativesAreTheLimitsOfDifferences) {
  int checked = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    FormulaWriter writer(seed, seed % 2 == 0);
    const std::string text = writer.formula(2);
    const Formula formula = of_xyz(text);
    const Place place = random_place(writer);
    const auto difference = [&](double step) {
      return (formula(Place{place[0] + step, place[1], place[2]}) -
              formula(Place{place[0] - step, place[1], place[2]})) /
             (2 * step);
    };
    const double expected = difference(1e-6);
    std::vector<double> steps;
    evaluate_nodes(formula.nodes(), place, steps);
    const bool finite =
        std::all_of(steps.begin(), steps.end(), [](double value) { return std::isfinite(value); });
    if (!finite || !is_tame(formula, place) || !(std::abs(difference(4e-6) - expected) < 1e-6))
      continue;
    const double slope = derivative(formula, 0)(place);
    // At the edge of a function's domain, such as sqrt(x - x), the chain rule has no answer.
    if (!std::isfinite(slope)) continue;
    checked += slope != 0 ? 1 : 0;
    ASSERT_NEAR(slope, expected, 1e-5 * (1 + std::abs(expected))) << text;
  }
  EXPECT_GT(checked, 500);
  EXPECT_EQ(derivative(of_xyz("x^3 + sqrt(y)"), 0)(Place{-2, 0}), 12);
}

TEST(FormulaTree, BoundsHoldEveryValue) {
  int narrow = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    FormulaWriter writer(seed, true);
    const std::string text = writer.formula(static_cast<int>(1 + seed % 2));
    const Formula formula = of_xyz(text);
    const Place corner = seed % 5 == 0 ? Place{0, 1, -2} : random_place(writer);
    const double width = std::pow(10, writer.uniform(-4, 1));
    std::array<Range, 3> box;
    for (std::size_t i = 0; i < 3; ++i) box[i] = {corner[i], corner[i] + width};
    const auto [values, maybe_nan, varies, breaks, jumps] = bounds(formula, box);
    narrow += values.width() > 0 && values.width() < 100 * width ? 1 : 0;
    for (int point = 0; point < 30; ++point) {
      Place place{};
      for (std::size_t i = 0; i < 3; ++i) {
        place[i] = point >= 8              ? writer.uniform(box[i].least, box[i].most)
                   : (point >> i & 1) == 0 ? box[i].least
                                           : box[i].most;
      }
      const double value = formula(place);
      ASSERT_TRUE(std::isnan(value) ? maybe_nan : value >= values.least && value <= values.most)
          << text << " gives " << value << " outside " << values.least << " to " << values.most
          << ", seed " << seed;
    }
  }
  EXPECT_GT(narrow, 1000);
}

TEST(FormulaTree, BoundsFindAPulseThatSamplesWouldMiss) {
  const Formula pulse = of_xyz("exp(-((x - 0.4321)/1e-9)^2)");
  EXPECT_NEAR(bounds(pulse, std::array{Range{0, 1}}).values.most, 1, 1e-13);
  EXPECT_EQ(bounds(pulse, std::array{Range{0.5, 1}}).values.most, 0);
}

void expect_program_gives_the_trees_bits(const std::vector<Formula>& formulas,
                                         FormulaWriter& chance) {
  const Executor executor;
  Program program(executor, formulas, std::array{2U});
  const double z = chance.uniform(-2, 2);
  program.set_uniforms(Place{0, 0, z});
  Interpreter<pack_width> interpreter(program.view());
  for (u32 variable = 0; variable < 2; ++variable) {
    for (double& lane : interpreter.variable(variable)) lane = chance.uniform(0, 1);
  }
  interpreter.run();
  for (u32 output = 0; output < formulas.size(); ++output) {
    for (u32 lane = 0; lane < pack_width; ++lane) {
      ASSERT_TRUE(same_number(interpreter.output(output)[lane],
                              formulas[output](Place{interpreter.variable(0)[lane],
                                                     interpreter.variable(1)[lane], z})));
    }
  }
}

TEST(FormulaTree, ProgramsGiveTheTreesBitsInEveryLane) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    FormulaWriter writer(seed, true);
    const Formula formula = of_xyz(writer.formula(2));
    expect_program_gives_the_trees_bits({formula, derivative(formula, 0), derivative(formula, 1)},
                                        writer);
  }
}

TEST(FormulaTree, TheLongestFormulasFitTheRegisters) {
  std::string product = "1";
  for (int i = 1; product.size() < 4000; ++i) product += fmt::format("*tanh(x+{})", i);
  FormulaWriter chance(1, false);
  std::string folded = "x";
  for (int i = 1; i < 100; ++i) folded = fmt::format("abs({}-{})", folded, i);
  for (const std::string& text :
       {product, folded, std::string(2000, '(') + "x" + std::string(2000, ')')}) {
    const Formula formula = of_xyz(text);
    expect_program_gives_the_trees_bits({formula, derivative(formula, 0)}, chance);
  }
}

}  // namespace
}  // namespace fluxwalk
