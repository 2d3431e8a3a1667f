#include "kernels/formula/parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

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
  using Arguments = std::optional<std::vector<u32>>;

  /// Gives the node that a name stands for. A name that is called has its arguments with it.
  using Lookup = std::function<u32(FormulaBuilder&, const std::string& name, const Arguments&)>;

  Parser(const std::string& text, Lookup lookup) : text_(text), lookup_(std::move(lookup)) {
    if (text.size() > longest_formula) {
      throw InputError(fmt::format("a formula may have at most {} characters, and this has {}",
                                   longest_formula, text.size()));
    }
  }

  Formula parse() {
    try {
      const u32 result = choice();
      if (at_ < text_.size()) refuse("an operator");
      return builder_.formula(result);
    } catch (const InputError& error) {
      throw FormulaError(error.what(), token_);
    }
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
    const std::size_t start = token_ = at_;
    if (is_digit(text_[at_]) || text_[at_] == '.') return number();
    std::string name;
    while (is_name_letter(text_[at_])) name += text_[at_++];
    if (name.empty()) refuse("a number, a name or a bracket");
    return take("(") ? call(name, start) : lookup_(builder_, name, std::nullopt);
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

  u32 call(const std::string& name, std::size_t start) {
    std::vector<u32> arguments;
    if (is_function(name) || !take(")")) {
      arguments.push_back(choice());
      while (take(",")) arguments.push_back(choice());
      if (!take(")")) refuse("a closing bracket");
    }
    token_ = start;
    if (!is_function(name)) return lookup_(builder_, name, arguments);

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
    if (found) token_ = std::exchange(at_, at_ + sign.size());
    return found;
  }

  /// Explains what stands where `wanted` should.
  [[noreturn]] void refuse(std::string_view wanted) {
    token_ = at_;
    if (at_ == text_.size())
      throw InputError(fmt::format("not a formula: it ends where it needs {}", wanted));
    const char sign = text_[at_];
    if (sign == '=' && text_[at_ + 1] != '=')
      throw InputError("a single = is not a comparison; write ==");
    if (sign == '%')
      throw InputError("there is no %; the remainder of a over b is a - b*floor(a/b)");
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
  std::size_t token_ = 0;  ///< where the word or the sign starts that a mistake would be about
  FormulaBuilder builder_;
};

/// Gives names their meanings, and writes out the fields.
class Resolver {
 public:
  Resolver(const Definitions& definitions, const Scope& scope, std::vector<std::string>* warnings)
      : definitions_(definitions), scope_(scope), warnings_(warnings) {}

  /// The fields come first, so that no parser runs inside another and deepens the stack.
  Formula resolve(const std::string& text, bool is_field = false) {
    for (const std::string& name : names_in(text)) {
      if (!definitions_.fields.contains(name) || fields_.contains(name) ||
          (!is_field && scope_.locals.contains(name)))
        continue;
      try {
        fields_.emplace(name, resolve(definitions_.fields.at(name), true));
      } catch (const InputError& error) {
        throw FormulaError(std::exchange(has_named_field_, true)
                               ? error.what()
                               : fmt::format("through the field {}: {}", name, error.what()),
                           text.find(name));
      }
    }
    Formula formula =
        Parser(text, [&](FormulaBuilder& builder, const std::string& name,
                         const Parser::Arguments& arguments) {
          if (!is_field && !arguments && scope_.locals.contains(name))
            return builder.variable(scope_.locals.at(name));
          if (!is_field && arguments && arguments->empty() && scope_.draws.contains(name))
            return builder.variable(scope_.draws.at(name)());
          if (!is_field && arguments && scope_.functions.contains(name)) {
            std::vector<FormulaNode> nodes;
            for (const u32 argument : *arguments) nodes.push_back(builder.nodes()[argument]);
            return builder.variable(scope_.functions.at(name)(nodes));
          }
          return arguments ? call(builder, name, *arguments) : value_of(builder, name);
        }).parse();
    if (formula.nodes().size() <= most_operations) return formula;
    throw InputError(
        fmt::format("with its fields written out it has more than {} operations", most_operations));
  }

 private:
  u32 value_of(FormulaBuilder& builder, const std::string& name) const {
    const Constants& constants = definitions_.constants;
    if (scope_.variables.contains(name)) {
      if (constants.contains(name))
        throw InputError(name + " is both a constant and a variable here; rename the constant");
      return builder.variable(scope_.variables.at(name));
    }
    if (name == "pi") return builder.constant(std::numbers::pi);
    if (constants.contains(name)) return builder.constant(constants.at(name));
    if (fields_.contains(name)) return builder.copy(fields_.at(name).nodes()).back();
    if (definitions_.tables.contains(name))
      throw InputError(fmt::format("{0} is a table; call it, as in {0}(t)", name));
    if (scope_.withheld.contains(name))
      throw InputError(fmt::format("it cannot use {}: {}", name, scope_.withheld.at(name)));
    if (scope_.draws.contains(name))
      throw InputError(fmt::format("{0} is a draw; call it, as in {0}()", name));
    if (name == "time" && scope_.variables.contains("t"))
      throw InputError("unknown name time; did you mean t?");
    std::vector<std::string> known;
    for (const auto& local : scope_.locals) known.push_back(local.first);
    for (const auto& variable : scope_.variables) known.push_back(variable.first);
    known.emplace_back("pi");
    for (const auto& constant : constants) known.push_back(constant.first);
    for (const auto& field : definitions_.fields) known.push_back(field.first);
    throw InputError(fmt::format("unknown name {}, which is not in [constants]{}{}", name,
                                 scope_.locals.empty() ? "" : ", in start or on an earlier line",
                                 suggest(name, known)));
  }

  u32 call(FormulaBuilder& builder, const std::string& name, std::span<const u32> arguments) const {
    if (definitions_.fields.contains(name))
      throw InputError(name + " is a field; write it without brackets");
    if (!definitions_.tables.contains(name)) {
      if (scope_.draws.contains(name))
        throw InputError(fmt::format("{0} takes no arguments; scale it, as in 1 + 2*{0}()", name));
      std::vector<std::string> known;
      for (const auto& draw : scope_.draws) known.push_back(draw.first);
      for (const auto& function : functions()) known.push_back(function.first);
      for (const auto& table : definitions_.tables) known.push_back(table.first);
      throw InputError("unknown function " + name + suggest(name, known));
    }
    if (arguments.size() != 1) {
      throw InputError(name + " takes one argument" +
                       (arguments.empty() ? "" : "; a comma is not a decimal sign"));
    }
    const std::shared_ptr<const DataTable>& table = definitions_.tables.at(name);
    const FormulaNode& argument = builder.nodes()[arguments[0]];
    if (warnings_ != nullptr && argument.operation == Operation::constant &&
        table->is_past_an_end(argument.value))
      warnings_->push_back(table->describe_overrun(argument.value));
    return builder.look_up(table, arguments[0]);
  }

  const Definitions& definitions_;
  const Scope& scope_;
  std::vector<std::string>* warnings_;
  std::map<std::string, Formula> fields_;
  bool has_named_field_ = false;  ///< in the message of a mistake
};

}  // namespace

bool is_name(const std::string& text) {
  return !text.empty() && !is_digit(text[0]) &&
         std::all_of(text.begin(), text.end(), is_name_letter);
}

std::string to_text(const Formula& formula, std::span<const std::string> variables) {
  using enum Operation;
  constexpr std::size_t longest = 120;
  static const std::map<Operation, std::string> signs{
      {add, " + "},  {subtract, " - "},       {multiply, "*"}, {divide, "/"},  {power, "^"},
      {less, " < "}, {less_or_equal, " <= "}, {equal, " == "}, {both, " && "}, {either, " || "}};
  const std::vector<FormulaNode>& nodes = formula.nodes();
  std::vector<std::string> texts;
  const auto bracketed = [&](u32 node) {
    const Operation inner = nodes[node].operation;
    return signs.contains(inner) || inner == select || inner == negate
               ? fmt::format("({})", texts[node])
               : texts[node];
  };
  for (const auto& [operation, operands, value, table] : nodes) {
    const auto [a, b, c] = operands;
    std::string text;
    if (operand_count(operation) == 0) {
      text = table                   ? table->name()
             : operation == constant ? fmt::format("{:g}", value)
                                     : variables[a];
    } else if (signs.contains(operation)) {
      text = bracketed(a) + signs.at(operation) + bracketed(b);
    } else if (operation == negate || operation == select) {
      text = operation == negate
                 ? fmt::format("-{}", bracketed(a))
                 : fmt::format("{} ? {} : {}", bracketed(a), bracketed(b), bracketed(c));
    } else if (operation == look_up) {
      text = fmt::format("{}({})", texts[b], texts[a]);
    } else {
      const auto named = std::ranges::find(functions(), operation,
                                           &std::pair<const std::string, Operation>::second);
      text = fmt::format("{}({}{})", named->first, texts[a],
                         operand_count(operation) > 1 ? fmt::format(", {}", texts[b]) : "");
    }
    texts.push_back(text.size() > longest ? text.substr(0, longest) + "..." : text);
  }
  return texts.back();
}

bool is_function(const std::string& name) { return functions().contains(name); }

std::set<std::string> names_in(const std::string& text) {
  std::set<std::string> names;
  Parser(text, [&](FormulaBuilder& builder, const std::string& name, const Parser::Arguments&) {
    names.insert(name);
    return builder.variable(0);
  }).parse();
  return names;
}

Formula parse_in_scope(const std::string& text, const Definitions& definitions, const Scope& scope,
                       std::vector<std::string>* warnings) {
  return Resolver(definitions, scope, warnings).resolve(text);
}

Formula parse_formula(const std::string& text, const Constants& constants,
                      const std::vector<std::string>& variables) {
  Scope scope;
  for (u32 number = 0; number < variables.size(); ++number) {
    if (!variables[number].empty()) scope.variables.emplace(variables[number], number);
  }
  return parse_in_scope(text, {constants}, scope);
}

}  // namespace fluxwalk
