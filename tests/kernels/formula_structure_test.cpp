// What a formula's shape says about it, and how it is carried over the edges of its domain.

#include <gtest/gtest.h>

#include "kernels/formula/domain_edges.hpp"
#include "kernels/formula/parser.hpp"
#include "kernels/formula/structure.hpp"

namespace fluxwalk {
namespace {

Formula of_xtc(const std::string& text) { return parse_formula(text, {}, {"x", "t", "c"}); }

double value_at(const Formula& formula, double x, double t, double c) {
  return evaluate_with_branches(formula, std::array{x, t, c}).value;
}

TEST(FormulaStructure, ASmallTermIsAPartOfItsOwn) {
  const std::vector<Formula> parts = parts_in(of_xtc("1e9*sin(t) + x + c*exp(-t)"), 1);
  ASSERT_EQ(parts.size(), 2);
  for (const Formula& part : parts) EXPECT_FALSE(part.uses(0) || part.uses(2));
  EXPECT_TRUE(std::any_of(parts.begin(), parts.end(), [](const Formula& part) {
    return std::abs(value_at(part, 0, 1, 0) - std::exp(-1)) < 1e-15;
  }));
}

TEST(FormulaStructure, AShapeGivesItsFormulaInEveryState) {
  for (const char* text :
       {"c*exp(-x)*t*sin(x) + t", "-(1 - c)*(x + 1)/(t + 1)/cos(x)", "t > 1 ? c*x^2 - 1 : c",
        "x < 0.5 ? c*exp(x) : 0", "c*sqrt(x) - t*sqrt(x)", "2*c/(1 + x)"}) {
    const Formula formula = of_xtc(text);
    const Formula shape = sole_shape(formula, bit_of(0)).value_or(Formula());
    ASSERT_TRUE(shape.uses(0) && !shape.uses(1) && !shape.uses(2)) << text;
    // Three points of a straight line span no area.
    const auto rise = [](const Formula& one, double x) {
      return value_at(one, x, 1.3, 0.7) - value_at(one, 0.1, 1.3, 0.7);
    };
    EXPECT_NEAR(rise(formula, 0.3) * rise(shape, 0.9), rise(formula, 0.9) * rise(shape, 0.3), 1e-14)
        << text;
  }
}

TEST(FormulaStructure, TwoShapesAreNotTakenForOne) {
  for (const char* text : {"c*x + sin(x)", "exp(c*x)", "(c + x)*x", "1/(c + x)", "t > 1 ? x : x^2",
                           "x < c ? x : 0", "x < 0.5 ? c + x : 0", "x < 0.5 ? c*x : 1"}) {
    EXPECT_FALSE(sole_shape(of_xtc(text), bit_of(0))) << text;
  }
}

TEST(FormulaStructure, ATravellingWaveKeepsItsPlace) {
  const std::vector<Formula> parts = parts_in(of_xtc("c*sin(x - t)"), 1);
  ASSERT_EQ(parts.size(), 1);
  EXPECT_TRUE(parts[0].uses(0) && !parts[0].uses(2));
  EXPECT_TRUE(parts_in(of_xtc("x*c"), 1).empty());
}

TEST(FormulaStructure, BranchesChangeAtJumpsAndKinksAlone) {
  for (const char* text : {"t > 1", "abs(t - 1)", "min(t, 1)", "floor(t)", "t < 1 ? x : t > 0.7"}) {
    const auto branches = [formula = of_xtc(text)](double time) {
      return evaluate_with_branches(formula, std::array{0.0, time, 0.0}).branches;
    };
    EXPECT_EQ(branches(0.5), branches(0.9)) << text;
    EXPECT_NE(branches(0.9), branches(1.1)) << text;
  }
}

TEST(DomainEdges, RoundingIsForgivenAndNothingMore) {
  const Formula root = forgiving_rounding(of_xtc("sqrt(0.3 - 3*t)"), bit_of(2), false);
  EXPECT_EQ(value_at(root, 0, 0.1, 0), 0);  // 3 * 0.1 is just above 0.3.
  EXPECT_EQ(value_at(root, 0, 0.05, 0), std::sqrt(0.3 - 3 * 0.05));
  EXPECT_TRUE(std::isnan(value_at(root, 0, 0.1 + 1e-12, 0)));
  const Formula level = forgiving_rounding(of_xtc("0.3 - 3*t"), bit_of(2), true);
  EXPECT_EQ(value_at(level, 0, 0.1, 0), 0);
  EXPECT_LT(value_at(level, 0, 0.1 + 1e-12, 0), 0);
}

TEST(DomainEdges, AContinuedFormulaIsTheSameInsideAndSaysWhenItIsOutside) {
  for (const char* text : {"sqrt(1-c)", "(1-c)^0.3", "log(1-c)", "acos(c)", "atanh(c)"}) {
    for (const bool level : {false, true}) {
      const Formula original = of_xtc(text);
      const auto [value, outside] = continued(original, bit_of(2), level);
      for (const double c : {0.0, 0.6, 1 - 1e-9})
        EXPECT_EQ(value_at(value, 0, 0, c), value_at(original, 0, 0, c)) << text;
      for (const double c : {1.0, 1 + 1e-9, 1.5}) {
        EXPECT_TRUE(std::isfinite(value_at(value, 0, 0, c))) << text;
        EXPECT_EQ(value_at(outside, 0, 0, c) != 0, c == 1.5) << text;
      }
    }
  }
}

TEST(DomainEdges, AnEdgeInABranchThatIsNotTakenCountsForNothing) {
  const auto [value, outside] = continued(of_xtc("c < 1 ? sqrt(1 - c) : -1"), bit_of(2), false);
  EXPECT_EQ(value_at(value, 0, 0, 2), -1);
  EXPECT_EQ(value_at(outside, 0, 0, 2), 0);
}

}  // namespace
}  // namespace fluxwalk
