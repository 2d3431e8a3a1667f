#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fluxwalk {

/// "; did you mean X?" if one of `known` is near `word`; else a list of them all.
std::string suggest(std::string_view word, const std::vector<std::string>& known);

/// In ASCII.
std::string lower_case(std::string text);

/// Turns "010" into "10" and "[08, 0.5]" into "[8, 0.5]". Any text but numbers stays as it is.
std::string without_leading_zeros(const std::string& text);

std::vector<std::string> split(std::string_view text, char separator);

}  // namespace fluxwalk
