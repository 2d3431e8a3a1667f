#include "base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace fluxwalk {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string suggest(std::string_view word, const std::vector<std::string>& known) {
  const std::string lowered = lower_case(std::string(word.substr(0, 100)));
  std::size_t nearest = lowered.size() < 3 ? 1 : lowered.size() / 4 + 2;
  std::string best;
  for (const std::string& name : known) {
    const std::size_t distance = edit_distance(lowered, lower_case(name));
    if (distance < nearest) {
      nearest = distance;
      best = name;
    }
  }
  if (!best.empty()) return fmt::format("; did you mean {}?", best);
  return fmt::format("; known here: {:.600}", fmt::format("{}", fmt::join(known, ", ")));
}

std::string lower_case(std::string text) {
  for (char& letter : text)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

std::string without_leading_zeros(const std::string& text) {
  if (text.find_first_not_of("0123456789+-.eE[], ") != std::string::npos) return text;
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  std::string kept;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool starts_number = kept.empty() || !(is_digit(kept.back()) || kept.back() == '.');
    if (text[i] != '0' || !starts_number || !is_digit(text[i + 1])) kept += text[i];
  }
  return kept;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

}  // namespace fluxwalk
