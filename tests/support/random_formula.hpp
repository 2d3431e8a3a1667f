#pragma once

#include <fmt/format.h>

#include <array>
#include <random>
#include <string>

namespace fluxwalk {

/// Writes seeded formulas of x, y and z, with few brackets, so that precedence is put to the test.
class FormulaWriter {
 public:
  /// Unless it `jumps`, a formula is continuous wherever it is finite.
  FormulaWriter(unsigned seed, bool jumps) : generator_(seed), jumps_(jumps) {}

  std::string formula(int depth) {
    if (!jumps_ || depth == 0 || below(4) > 0) return sum(depth);
    std::string test = comparison(depth - 1);
    for (std::size_t more = below(3); more > 0; --more) {
      test += pick({"&&", " || "});
      test += comparison(depth - 1);
    }
    if (below(2) == 0) return test;
    const std::string if_true = formula(depth - 1);
    return fmt::format("{} ? {}:{}", test, if_true, formula(depth - 1));
  }

  double uniform(double least, double most) {
    return least + (most - least) * 0x1p-32 * static_cast<double>(generator_());
  }

 private:
  std::size_t below(std::size_t limit) { return generator_() % limit; }
  std::string pick(std::initializer_list<const char*> choices) {
    return choices.begin()[below(choices.size())];
  }

  std::string comparison(int depth) {
    std::string text = sum(depth);
    text += pick({"<", "<=", " > ", ">=", "==", "!="});
    return text + sum(depth);
  }

  std::string sum(int depth) {
    std::string text = operand(depth);
    for (std::size_t more = below(4); more > 0; --more) {
      text += pick({"+", " - ", "*", " * ", "/", "-", "^"});
      text += operand(depth);
    }
    return text;
  }

  std::string operand(int depth) {
    std::string text = pick({"", "", "", "", "-", "+"});
    const std::size_t kind = below(depth > 0 ? 6 : 2);
    if (kind == 0) return text + pick({"x", "y", "z"});
    if (kind == 1)
      return text + pick({"x", "y", "2", "3", "0.5", ".25", "1.", "15e-1", "1E+1", "pi"});
    if (kind == 3) {
      text +=
          jumps_ ? pick({"min", "max", "sum", "avg", "atan2"}) : pick({"min", "max", "sum", "avg"});
      const std::size_t count = text.ends_with("2") ? 2 : 1 + below(3);
      for (std::size_t i = 0; i < count; ++i) text += (i == 0 ? "(" : ", ") + formula(depth - 1);
      return text + ")";
    }
    if (kind > 3) {
      text += jumps_ && below(6) == 0
                  ? pick({"sign", "rint", "floor", "ceil"})
                  : pick({"sin",  "cos",  "tan",   "asin",  "acos",  "atan", "sinh",
                          "cosh", "tanh", "asinh", "acosh", "atanh", "exp",  "log",
                          "ln",   "log2", "log10", "sqrt",  "abs",   "erf",  "erfc"});
    }
    return text + "(" + formula(depth - 1) + ")";
  }

  std::mt19937 generator_;
  bool jumps_;
};

}  // namespace fluxwalk
