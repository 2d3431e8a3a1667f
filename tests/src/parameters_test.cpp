#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <fstream>
#include <numbers>

#include "base/error.hpp"
#include "base/text.hpp"
#include "src/input/resolved.hpp"
#include "src/models/table.hpp"

namespace fluxwalk {
namespace {

double evaluate(const std::string& text) {
  return parse_formula(text, {{"k", 2}}, {"x"})(std::array{3.0});
}

TEST(Formula, MeansWhatPeopleExpect) {
  EXPECT_EQ(evaluate("-x^2"), -9);
  EXPECT_EQ(evaluate("2^x^k"), 512);
  EXPECT_EQ(evaluate("pi"), std::numbers::pi);
  EXPECT_EQ(evaluate("log(exp (k))"), 2);
  EXPECT_EQ(evaluate("(1 < x) && x <= 3"), 1);
  EXPECT_EQ(evaluate("x != 3 ? 1 : min(x,\n5, 1.5e+1) + erf(0)"), 3);
}

TEST(Formula, RefusesWhatMuparserWouldMisread) {
  for (const char* text : {"1,5", "(1,5)*x", "exp(0,5)", "x=3", "1<x<1.5", "x**2", "2x", "rnd()",
                           "_pi", "", "y", "x +"}) {
    EXPECT_THROW(evaluate(text), InputError) << text;
  }
}

TEST(Document, DepthIsCountedOutsideStringsAndComments) {
  const std::string dots = fmt::format("{}", fmt::join(std::vector<std::string>(100, "a"), "."));
  EXPECT_EQ(parse_toml(fmt::format("# {0}\na = '{0}'\nb = \"\"\"\\\"{0}\"\"\"\"", dots), "f")
                .items.size(),
            2U);
  EXPECT_THROW(parse_toml(dots + " = 1", "f"), InputError);
}

TEST(Resolved, ChangesAreNamedAndNewDefaultsAreNot) {
  EXPECT_EQ(describe_changes("[time]\nend = 1", "[time]\nend = 2"), "time.end was 1 and is now 2");
  EXPECT_EQ(describe_changes("[time]\nend = 1", "[time]\nend = 1\nframes = 10"), "");
}

TEST(Resolved, TheLastDigitsOfAFormulasValueAreNoChange) {
  EXPECT_EQ(describe_changes("k = 0.881373587019543", "k = 0.8813735870195429"), "");
  EXPECT_NE(describe_changes("k = 0.881373587019543", "k = 0.881373587019"), "");
}

/// A key has one type and one range, so a second meaning would be read by the rules of the first.
TEST(Reference, ModelsThatShareAKeyDeclareItAlike) {
  for (const ModelKind* model : all_models()) {
    for (const Key& key : model->keys) EXPECT_EQ(key.help, key_named(key.name).help) << key.name;
  }
}

TEST(Reference, HasEveryKeyAsTheParserDeclaresIt) {
  std::ifstream page(FLUXWALK_SOURCE "/docs/parameters.md");
  std::vector<std::string> rows;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("| `")) rows.push_back(line);
  }
  EXPECT_EQ(rows.size(), all_keys().size());
  for (const Key& key : all_keys()) {
    const std::vector<std::string> choices = split(key.type, '|');
    const std::string type =
        choices.size() > 1 ? fmt::format("`{}`", fmt::join(choices, "`, `")) : choices[0];
    const std::string models =
        key.models.empty() ? "" : fmt::format("({}) ", fmt::join(split(key.models, '|'), ", "));
    const std::string row = fmt::format("| `{}` | {} | {} | {} | {}{} |", key.name, type,
                                        key.fallback, key.bounds.describe(), models, key.help);
    EXPECT_EQ(std::count(rows.begin(), rows.end(), row), 1) << "docs/parameters.md needs:\n" << row;
  }
}

}  // namespace
}  // namespace fluxwalk
