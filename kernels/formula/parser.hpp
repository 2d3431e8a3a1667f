#pragma once
// Reads the text of a formula. docs/parameters.md has the language.

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "kernels/formula/formula.hpp"

namespace fluxwalk {

inline constexpr std::size_t longest_formula = 4096;

/// Of a formula with all its fields written out.
inline constexpr std::size_t most_operations = 8192;

using Constants = std::map<std::string, double>;

/// What a parameter file has given names to.
struct Definitions {
  Constants constants{};
  std::map<std::string, std::string> fields{};  ///< their texts, of which none leads back to itself
  std::map<std::string, std::shared_ptr<const DataTable>> tables{};
};

/// The variables of one formula. A field's names are looked up here too.
struct Scope {
  std::map<std::string, u32> variables{};
  /// Names that this formula may not use, each with the reason, such as "the grid has no y axis".
  std::map<std::string, std::string> withheld{};

  // The rest is for the text itself. Its fields do not see these, and they hide any other name.
  std::map<std::string, u32> locals{};
  /// Functions without arguments. Each call in the text is a new variable, which this numbers.
  std::map<std::string, std::function<u32()>> draws{};
  /// Functions whose calls become variables too, which these number from the arguments.
  std::map<std::string, std::function<u32(std::span<const FormulaNode>)>> functions{};
};

/// A mistake in a formula, which starts at this offset into its text.
class FormulaError : public InputError {
 public:
  FormulaError(const std::string& cause, std::size_t at) : InputError(cause), offset(at) {}
  std::size_t offset;
};

/// Throws an `InputError` that names the mistake, and is a `FormulaError` if that has a place. A
/// table that is read at a constant beyond its ends adds to the `warnings`, if there are any.
Formula parse_in_scope(const std::string& text, const Definitions& definitions, const Scope& scope,
                       std::vector<std::string>* warnings = nullptr);

/// Variable i has the name `variables[i]`, and an empty name keeps a number free.
Formula parse_formula(const std::string& text, const Constants& constants,
                      const std::vector<std::string>& variables);

/// For a message: numbers have six digits, and a long formula is cut short.
std::string to_text(const Formula& formula, std::span<const std::string> variables);

/// The names in a text, but for those of functions. Throws an `InputError` if it is no formula.
std::set<std::string> names_in(const std::string& text);

/// Whether the text is letters, digits and underscores, and does not start with a digit.
bool is_name(const std::string& text);

/// Whether formulas have a function of this name.
bool is_function(const std::string& name);

}  // namespace fluxwalk
