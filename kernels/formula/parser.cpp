#include "kernels/formula/parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <functional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace fluxwalk {
namespace {

/// `sum`, `avg`, `min` and `max` fold any number of arguments with their operation. `rint` is the
/// floor of its argument plus a half.
const std::map<std::string, Operation>& functions() {
  using enum Operation;
  static const std::map<std::string, Operation> all{
      {"abs", abs},     {"acos", acos},   {"acosh", acosh}, {"asin", asin},   {"asinh", asinh},
      {"atan", atan},   {"atan2", atan2}, {"atanh", atanh}, {"avg", add},     {"ceil", ceil},
      {"cos", cos},     {"cosh", cosh},   {"erf", erf},     {"erfc", erfc},   {"exp", exp},
      {"floor", floor}, {"ln", log},      {"log", log},     {"log10", log10}, {"log2", log2},
      {"max", max},     {"min", min},     {"rint", floor},  {"sign", sign},   {"sin", sin},
      {"sinh", sinh},   {"sqrt", sqrt},   {"sum", add},     {"tan", tan},     {"tanh", tanh}};
  return all;
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_name_letter(char letter) {
  return is_digit(letter) || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         letter == '_';
}

/// Recursive descent, with a function for each level of precedence, from the loosest down.
class Parser {
 public:
  /// Gives the node that a name stands for.
  using Lookup = std::function<u32(FormulaBuilder&, const std::string& name)>;

  Parser(const std::string& text, Lookup lookup) : text_(text), lookup_(std::move(lookup)) {
    if (text.size() > longest_formula) {
      throw InputError(fmt::format("a formula may have at most {} characters, and this has {}",
                                   longest_formula, text.size()));
    }
  }

  Formula parse() {
    const u32 result = choice();
    if (at_ < text_.size()) refuse("an operator");
    return builder_.formula(result);
  }

 private:
  u32 choice() {
    const u32 condition = disjunction();
    if (!take("?")) return condition;
    const u32 if_true = choice();
    if (!take(":")) refuse("the : that goes with ?");
    return builder_.operation(Operation::select, condition, if_true, choice());
  }

  u32 disjunction() {
    u32 left = conjunction();
    while (take("||")) left = builder_.operation(Operation::either, left, conjunction());
    return left;
  }

  u32 conjunction() {
    u32 left = comparison();
    while (take("&&")) left = builder_.operation(Operation::both, left, comparison());
    return left;
  }

  std::string_view take_comparison() {
    for (const char* sign : {"<=", ">=", "==", "!=", "<", ">"}) {
      if (take(sign)) return sign;
    }
    return "";
  }

  u32 comparison() { return compare_with_next(sum()); }

  [[gnu::noinline]] u32 compare_with_next(u32 left) {
    const std::string_view sign = take_comparison();
    if (sign.empty()) return left;
    u32 right = sum();
    if (!take_comparison().empty()) {
      throw InputError("comparisons cannot be chained; write (a < x) && (x < b)");
    }
    if (sign[0] == '>') std::swap(left, right);
    if (sign[0] == '<' || sign[0] == '>') {
      return builder_.operation(sign.size() == 1 ? Operation::less : Operation::less_or_equal, left,
                                right);
    }
    const u32 same = builder_.operation(Operation::equal, left, right);
    return sign == "==" ? same : builder_.operation(Operation::equal, same, builder_.constant(0));
  }

  u32 sum() {
    for (u32 left = product();;) {
      const bool adds = take("+");
      if (!adds && !take("-")) return left;
      left = builder_.operation(adds ? Operation::add : Operation::subtract, left, product());
    }
  }

  u32 product() {
    for (u32 left = signed_power();;) {
      if (take("**")) throw InputError("write ^ for a power, not **");
      const bool multiplies = take("*");
      if (!multiplies && !take("/")) return left;
      left = builder_.operation(multiplies ? Operation::multiply : Operation::divide, left,
                                signed_power());
    }
  }

  /// A power binds more tightly than a sign, so -x^2 is -(x^2), and 2^3^2 is 2^9.
  u32 signed_power() {
    const bool negative = take("-");
    if (!negative) take("+");
    u32 node = operand();
    if (take("^")) node = builder_.operation(Operation::power, node, signed_power());
    return negative ? builder_.operation(Operation::negate, node) : node;
  }

  u32 operand() {
    if (take("(")) {
      const u32 inner = choice();
      if (!take(")")) refuse("a closing bracket");
      return inner;
    }
    return number_or_name();
  }

  /// Brackets may nest thousands deep, so what they do not need stays out of their stack frames.
  [[gnu::noinline]] u32 number_or_name() {
    if (is_digit(text_[at_]) || text_[at_] == '.') return number();
    std::string name;
    while (is_name_letter(text_[at_])) name += text_[at_++];
    if (name.empty()) refuse("a number, a name or a bracket");
    return take("(") ? call(name) : lookup_(builder_, name);
  }

  [[gnu::noinline]] u32 number() {
    const char* start = text_.data() + at_;
    double value = 0;
    const auto [end, fault] = std::from_chars(start, text_.data() + text_.size(), value);
    if (fault == std::errc::invalid_argument) refuse("a number");
    const std::string digits(start, end);
    // What is too small for a double is zero.
    if (fault != std::errc() && digits.find('-') == std::string::npos) {
      throw InputError(digits + " is too large a number");
    }
    at_ += digits.size();
    if (is_name_letter(text_[at_])) {
      throw InputError("a name follows a number; write * between them, and leave units out");
    }
    return builder_.constant(value);
  }

  u32 call(const std::string& name) {
    if (!is_function(name)) {
      std::vector<std::string> known;
      for (const auto& function : functions()) known.push_back(function.first);
      throw InputError("unknown function " + name + suggest(name, known));
    }
    std::vector<u32> arguments{choice()};
    while (take(",")) arguments.push_back(choice());
    if (!take(")")) refuse("a closing bracket");

    const Operation operation = functions().at(name);
    const std::size_t wanted = operand_count(operation);
    if ((wanted == 1 || operation == Operation::atan2) && arguments.size() != wanted) {
      throw InputError(
          fmt::format("{} takes {}{}", name, wanted == 1 ? "one argument" : "two arguments",
                      arguments.size() > wanted ? "; a comma is not a decimal sign" : ""));
    }
    u32 node = arguments[0];
    if (name == "rint") node = builder_.operation(Operation::add, node, builder_.constant(0.5));
    if (wanted == 1) return builder_.operation(operation, node);
    for (std::size_t i = 1; i < arguments.size(); ++i) {
      node = builder_.operation(operation, node, arguments[i]);
    }
    if (name != "avg") return node;
    return builder_.operation(Operation::divide, node,
                              builder_.constant(static_cast<double>(arguments.size())));
  }

  /// Skips white space, and then `sign` if that comes next.
  [[gnu::noinline]] bool take(const char* wanted) {
    const std::string_view sign = wanted;
    while (text_[at_] > 0 && text_[at_] <= ' ') ++at_;
    const bool found = text_.compare(at_, sign.size(), sign) == 0;
    if (found) at_ += sign.size();
    return found;
  }

  /// Explains what stands where `wanted` should.
  [[noreturn]] void refuse(std::string_view wanted) {
    if (at_ == text_.size())
      throw InputError(fmt::format("not a formula: it ends where it needs {}", wanted));
    const char sign = text_[at_];
    if (sign == '=' && text_[at_ + 1] != '=')
      throw InputError("a single = is not a comparison; write ==");
    if (sign == ',') throw InputError("a comma is not a decimal sign; write 1.5, not 1,5");
    if (static_cast<unsigned char>(sign) >= 0x7f || sign == '\0' || sign == '"') {
      std::string character(1, sign);
      while ((text_[++at_] & 0xc0) == 0x80) character += text_[at_];  // the rest of it in UTF-8
      throw InputError(fmt::format(
          "formulas do not know the character {:?}; use plain ASCII spaces, signs and names",
          character));
    }
    throw InputError(fmt::format("not a formula: it has \"{}\" at character {}, where it needs {}",
                                 sign, at_ + 1, wanted));
  }

  const std::string& text_;
  Lookup lookup_;
  std::size_t at_ = 0;
  FormulaBuilder builder_;
};

}  // namespace

bool is_name(const std::string& text) {
  return !text.empty() && !is_digit(text[0]) &&
         std::all_of(text.begin(), text.end(), is_name_letter);
}

bool is_function(const std::string& name) { return functions().contains(name); }

std::set<std::string> names_in(const std::string& text) {
  std::set<std::string> names;
  Parser(text, [&](FormulaBuilder& builder, const std::string& name) {
    names.insert(name);
    return builder.variable(0);
  }).parse();
  return names;
}

Formula parse_formula(const std::string& text, const Constants& constants,
                      const std::vector<std::string>& variables) {
  return Parser(text,
                [&](FormulaBuilder& builder, const std::string& name) {
                  const auto variable = std::find(variables.begin(), variables.end(), name);
                  if (variable != variables.end()) {
                    if (constants.contains(name)) {
                      throw InputError(
                          name + " is both a constant and a variable here; rename the constant");
                    }
                    return builder.variable(static_cast<u32>(variable - variables.begin()));
                  }
                  if (name == "pi") return builder.constant(std::numbers::pi);
                  if (constants.contains(name)) return builder.constant(constants.at(name));
                  std::vector<std::string> known = variables;
                  std::erase(known, "");
                  known.emplace_back("pi");
                  for (const auto& constant : constants) known.push_back(constant.first);
                  throw InputError(fmt::format("unknown name {}, which is not in [constants]{}",
                                               name, suggest(name, known)));
                })
      .parse();
}

}  // namespace fluxwalk
