#include "src/parameters/formula.hpp"

#include <fmt/format.h>
#include <muParser.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numbers>

#include "base/error.hpp"
#include "src/parameters/suggest.hpp"

namespace fluxwalk {
namespace {

void prepare(mu::Parser& parser) {
  parser.ClearConst();
  parser.DefineFun(
      "erf", +[](double x) { return std::erf(x); });
  parser.DefineFun(
      "erfc", +[](double x) { return std::erfc(x); });
  parser.DefineFun(
      "floor", +[](double x) { return std::floor(x); });
  parser.DefineFun(
      "ceil", +[](double x) { return std::ceil(x); });
  // The optimiser multiplies out brackets, which changes rounding.
  parser.EnableOptimizer(false);
}

const std::vector<std::string>& function_names() {
  static const std::vector<std::string> names = [] {
    mu::Parser parser;
    prepare(parser);
    std::vector<std::string> all;
    for (const auto& [name, callback] : parser.GetFunDef()) {
      if (name != "rnd") all.push_back(name);  // It would not follow the seed.
    }
    return all;
  }();
  return names;
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

/// Reads a formula's tokens, and keeps track of each open bracket.
class Scanner {
 public:
  explicit Scanner(const std::string& text) : text_(text) {}

  std::set<std::string> scan() {
    while (at_ < text_.size()) {
      if (is_digit(text_[at_]) || text_[at_] == '.') {
        skip_number();
      } else if (is_name_letter(text_[at_])) {
        read_name();
      } else {
        read_sign();
      }
    }
    return names_;
  }

 private:
  struct Bracket {
    bool of_function = false;
    bool compared = false;
  };

  void skip_number() {
    while (is_digit(text_[at_]) || text_[at_] == '.') ++at_;
    if (text_[at_] == 'e' || text_[at_] == 'E') {
      const std::size_t digit = at_ + (text_[at_ + 1] == '-' || text_[at_ + 1] == '+' ? 2 : 1);
      if (is_digit(text_[digit])) at_ = digit;
      while (is_digit(text_[at_])) ++at_;
    }
    if (is_name_letter(text_[at_]))
      throw InputError("a name follows a number; write * between them, and leave units out");
  }

  void read_name() {
    std::string name;
    while (is_name_letter(text_[at_])) name += text_[at_++];
    const std::size_t next = text_.find_first_not_of(" \t\r\n", at_);
    if (next == std::string::npos || text_[next] != '(') {
      names_.insert(name);
      return;
    }
    if (!is_function(name))
      throw InputError("unknown function " + name + suggest(name, function_names()));
    at_ = next + 1;
    brackets_.push_back({true});
  }

  void read_sign() {
    const char sign = text_[at_++];
    const char next = text_[at_];
    Bracket& bracket = brackets_.back();
    if (static_cast<unsigned char>(sign) >= 0x7f || sign == '\0' || sign == '"') {
      std::string character(1, sign);
      while ((text_[at_] & 0xc0) == 0x80) character += text_[at_++];
      throw InputError(fmt::format(
          "formulas do not know the character {:?}; use plain ASCII spaces, signs and names",
          character));
    }
    if (sign == '*' && next == '*') throw InputError("write ^ for a power, not **");
    if (sign == '=' && next != '=') throw InputError("a single = is not a comparison; write ==");
    if (sign == ',' && !bracket.of_function)
      throw InputError("a comma is not a decimal sign; write 1.5, not 1,5");
    if (sign == '<' || sign == '>' || sign == '=' || (sign == '!' && next == '=')) {
      if (bracket.compared)
        throw InputError("comparisons cannot be chained; write (a < x) && (x < b)");
      bracket.compared = true;
      if (next == '=') ++at_;
    }
    if (std::string_view(",&|?:").find(sign) != std::string_view::npos) bracket.compared = false;
    if (sign == '(') brackets_.emplace_back();
    if (sign == ')' && brackets_.size() > 1) brackets_.pop_back();
  }

  const std::string& text_;
  std::size_t at_ = 0;
  std::vector<Bracket> brackets_{1};
  std::set<std::string> names_;
};

}  // namespace

bool is_function(const std::string& name) {
  return std::count(function_names().begin(), function_names().end(), name) > 0;
}

std::set<std::string> names_in(const std::string& formula) {
  if (formula.size() > longest_formula) {
    throw InputError(fmt::format("a formula may have at most {} characters, and this has {}",
                                 longest_formula, formula.size()));
  }
  return Scanner(formula).scan();
}

struct Formula::Compiled {
  mu::Parser parser;
  std::vector<double> values;
};

Formula::Formula(std::string text, const Constants& constants, std::vector<std::string> variables)
    : variables_(std::move(variables)), names_(names_in(text)) {
  for (const std::string& name : names_) {
    const bool variable = std::count(variables_.begin(), variables_.end(), name) > 0;
    if (variable && constants.contains(name)) {
      throw InputError(name + " is both a constant and a variable here; rename the constant");
    }
    if (variable) continue;
    if (name != "pi" && !constants.contains(name)) {
      std::vector<std::string> known = variables_;
      std::erase(known, "");
      known.emplace_back("pi");
      for (const auto& constant : constants) known.push_back(constant.first);
      throw InputError(fmt::format("unknown name {}, which is not in [constants]{}", name,
                                   suggest(name, known)));
    }
    constants_[name] = name == "pi" ? std::numbers::pi : constants.at(name);
  }
  // muparser allows no space between a function and its bracket.
  for (const char letter : text) {
    while (letter == '(' && !text_.empty() && text_.back() <= ' ') text_.pop_back();
    text_ += letter;
  }
  try {
    compile();
    compiled_->parser.Eval();
  } catch (const mu::ParserError& error) {
    const bool comma = error.GetCode() == mu::ecTOO_MANY_PARAMS;
    throw InputError("not a formula: " + error.GetMsg() +
                     (comma ? "; a comma is not a decimal sign" : ""));
  }
}

Formula::Formula(const Formula& other)
    : text_(other.text_),
      variables_(other.variables_),
      names_(other.names_),
      constants_(other.constants_) {}

Formula::~Formula() = default;

void Formula::compile() const {
  compiled_ = std::make_unique<Compiled>();
  mu::Parser& parser = compiled_->parser;
  prepare(parser);
  compiled_->values.resize(variables_.size());
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    if (uses(variables_[i])) parser.DefineVar(variables_[i], &compiled_->values[i]);
  }
  for (const auto& [name, value] : constants_) parser.DefineConst(name, value);
  parser.SetExpr(text_);
}

double Formula::operator()(std::span<const double> values) const {
  if (!compiled_) {
    // Making a parser writes to muparser's static locale.
    static std::mutex making;
    const std::lock_guard lock(making);
    compile();
    compiled_->parser.Eval();
  }
  std::copy(values.begin(), values.end(), compiled_->values.begin());
  return compiled_->parser.Eval();
}

}  // namespace fluxwalk
