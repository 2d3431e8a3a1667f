#include "src/input/constants.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.hpp"

namespace fluxwalk {
namespace {

std::string fault_of_name(const std::string& name) {
  static const std::set<std::string> reserved{"x", "y", "z", "t", "c", "pi"};
  if (name.size() > 64 || !is_name(name)) {
    return "a name has up to 64 letters, digits and underscores, and does not start with a digit";
  }
  return reserved.contains(name) || is_function(name)
             ? "formulas already have this name; choose another"
             : "";
}

std::set<std::string> dependencies(const Value& value) {
  try {
    return names_in(value.text);
  } catch (const InputError&) {
    return {};  // Evaluating it reports the mistake.
  }
}

void resolve(const Section& section, const Value& value, std::vector<std::string>& chain) {
  Constants& constants = section.reading().constants;
  if (constants.contains(value.name)) return;
  if (const auto start = std::find(chain.begin(), chain.end(), value.name); start != chain.end()) {
    section.complain(value.name, fmt::format("depends on itself in a circle: {} -> {}",
                                             fmt::join(start, chain.end(), " -> "), value.name));
    constants[value.name] = no_number;
    return;
  }
  chain.push_back(value.name);
  for (const std::string& name : dependencies(value)) {
    if (const Value* other = section.find(name)) resolve(section, *other, chain);
  }
  chain.pop_back();
  const double number = section.evaluate(value, value.name);
  constants[value.name] = number;
}

}  // namespace

void read_constants(const Section& root) {
  const Section section = root.child("constants");
  Reading& reading = root.reading();
  if (section.items().size() > most_constants) {
    root.complain("constants", fmt::format("there may be at most {} of them", most_constants));
    reading.finish();
  }
  for (const Value& value : section.items()) {
    const std::string fault = fault_of_name(value.name);
    if (fault.empty()) continue;
    section.complain(value.name, fault);
    reading.constants[value.name] = no_number;
  }
  for (const Value& value : section.items()) {
    std::vector<std::string> chain;
    resolve(section, value, chain);
    section.record(value.name, number_text(reading.constants.at(value.name)));
  }
}

}  // namespace fluxwalk
