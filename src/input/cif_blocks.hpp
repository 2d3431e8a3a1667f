#pragma once
// The text of a CIF file, as tags with their values. This header and its source keep to C++17,
// because Clang cannot compile the parser of older versions of Gemmi as C++20.

#include <cmath>
#include <map>
#include <string>
#include <vector>

namespace fluxwalk {

struct CifBlock {
  std::string name;
  /// By tag, in lower case. A value has no quotes, and one that is unknown is empty.
  std::map<std::string, std::vector<std::string>> values;
};

/// Throws if the text is not a CIF file.
std::vector<CifBlock> read_cif_blocks(const std::string& text);

/// It may have an uncertainty in brackets.
double cif_number(const std::string& value, double otherwise = NAN);

}  // namespace fluxwalk
