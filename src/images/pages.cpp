#include "src/images/pages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <regex>

#include "base/error.hpp"

namespace fluxwalk {

void ImageReading::warn(const std::string& text) {
  if (std::ranges::count(warnings_, text) == 0) warnings_.push_back(text);
}

void ImageReading::warn_of_alpha() {
  has_varying_alpha_ = true;
  warn(
      "its alpha channel varies, and is not read; transparent pixels count by their stored "
      "value, so give them a label of their own if they mean something else");
}

std::unique_ptr<Pages> open_by_signature(const std::filesystem::path& path, FileUse use,
                                         ImageReading& reading) {
  if (!std::filesystem::is_regular_file(path)) throw InputError("it is not a regular file");
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError("it cannot be read: " + std::generic_category().message(errno));
  std::string start(8, '\1');
  file.read(start.data(), std::ssize(start));
  using namespace std::string_view_literals;
  for (const auto tiff : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (start.starts_with(tiff)) return open_tiff(path, use, reading);
  }
  if (start == "\x89PNG\r\n\x1a\n") return open_png(path, reading);
  if (start.starts_with("\x93NUMPY")) return open_npy(path, reading);
  return nullptr;
}

double entries_in(std::span<const std::size_t> lengths) {
  double entries = 1;
  for (const std::size_t length : lengths) entries *= static_cast<double>(length);
  return entries;
}

std::vector<std::size_t> whole_numbers_in(const std::string& text) {
  static const std::regex digits("[0-9]{1,18}");
  std::vector<std::size_t> numbers;
  for (std::sregex_iterator match(text.begin(), text.end(), digits), end; match != end; ++match)
    numbers.push_back(std::stoull(match->str()));
  return numbers;
}

std::string describe(const Shape& shape) {
  return fmt::format("{} x {}{}", shape[0], shape[1],
                     shape[2] > 1 ? fmt::format(" x {}", shape[2]) : "");
}

}  // namespace fluxwalk
