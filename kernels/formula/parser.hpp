#pragma once
// Reads the text of a formula. docs/parameters.md has the language.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "kernels/formula/formula.hpp"

namespace fluxwalk {

inline constexpr std::size_t longest_formula = 4096;

using Constants = std::map<std::string, double>;

/// Variable i has the name `variables[i]`, and an empty name keeps a number free. Throws an
/// `InputError` that names the mistake.
Formula parse_formula(const std::string& text, const Constants& constants,
                      const std::vector<std::string>& variables);

/// The variables and constants that a text names. Throws an `InputError` if it is no formula.
std::set<std::string> names_in(const std::string& text);

/// Whether the text is letters, digits and underscores, and does not start with a digit.
bool is_name(const std::string& text);

/// Whether formulas have a function of this name.
bool is_function(const std::string& name);

}  // namespace fluxwalk
