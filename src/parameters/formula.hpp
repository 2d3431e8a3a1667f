#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace fluxwalk {

inline constexpr std::size_t longest_formula = 4096;

using Constants = std::map<std::string, double>;

/// The variables and constants that a formula names. Throws an `InputError` for the mistakes that
/// muparser would let through.
std::set<std::string> names_in(const std::string& formula);

/// Whether formulas have a function of this name.
bool is_function(const std::string& name);

/// A compiled formula. A copy is compiled anew when first used, so that it can serve another
/// thread.
class Formula {
 public:
  /// Throws an `InputError` that names the mistake.
  Formula(std::string text, const Constants& constants, std::vector<std::string> variables);
  Formula(const Formula& other);
  Formula& operator=(const Formula&) = delete;
  ~Formula();

  /// Takes a value for each of the variables.
  double operator()(std::span<const double> values) const;

  [[nodiscard]] bool uses(const std::string& name) const { return names_.contains(name); }

 private:
  struct Compiled;
  void compile() const;

  std::string text_;
  std::vector<std::string> variables_;
  std::set<std::string> names_;
  Constants constants_;  ///< those that it names
  mutable std::unique_ptr<Compiled> compiled_;
};

}  // namespace fluxwalk
