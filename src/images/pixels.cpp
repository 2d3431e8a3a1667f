#include "src/images/pixels.hpp"

#include <fmt/format.h>

#include <cstring>
#include <set>
#include <utility>

#include "base/error.hpp"

namespace fluxwalk {

void refuse_colour() {
  throw InputError(
      "the image is in true colour; save it with one label or grey value for each pixel, which in "
      "tifffile needs photometric=\"minisblack\"");
}

void refuse_channels(std::size_t count) {
  throw InputError(fmt::format(
      "it has {} channels; save the one that holds the labels as a file of its own", count));
}

void PixelReader::take_row(const PixelFormat& format, std::size_t first, std::size_t count,
                           const std::byte* from, std::size_t pixels, std::byte* to) {
  const std::size_t bytes = format.sample_bytes();
  if (first + count == 1 && format.bits >= 8) {
    std::memcpy(to, from, pixels * bytes);
    return;
  }
  for (std::size_t pixel = 0, bit = 0; pixel < pixels; ++pixel, to += bytes) {
    for (std::size_t sample = first; sample < first + count; ++sample, bit += format.bits) {
      std::uint64_t value = 0;
      std::memcpy(&value, from + bit / 8, bytes);
      if (format.bits < 8) value = (value << bit % 8 & 0xff) >> (8 - format.bits);
      if (sample == 0) {
        std::memcpy(to, &value, bytes);
      } else if (sample < format.colours()) {
        if (std::memcmp(to, &value, bytes) != 0) refuse_colour();
      } else if (format.has_alpha) {
        reading_.see_alpha(value);
      } else if (std::exchange(second_channel_, value).value_or(value) != value) {
        refuse_channels(2);
      }
    }
  }
}

std::vector<bool> values_used(std::span<const std::byte> page, std::size_t sample_bytes) {
  expect(sample_bytes <= 2, "the samples have one or two bytes");
  std::vector<std::uint8_t> seen(std::size_t{1} << 8 * sample_bytes);
  for (std::size_t i = 0; i < page.size(); i += sample_bytes) {
    const std::size_t high = sample_bytes == 2 ? std::to_integer<std::size_t>(page[i + 1]) : 0;
    seen[high << 8 | std::to_integer<std::size_t>(page[i])] = 1;
  }
  return {seen.begin(), seen.end()};
}

void CodingCheck::add(const std::string& name, const PageCoding& coding,
                      std::span<const std::byte> page, std::size_t sample_bytes) {
  const auto refuse = [&](const std::string& difference) {
    throw InputError(
        fmt::format("{} {}, so a value does not mean the same on every page; save all of them as "
                    "grey images with the same bits",
                    name, difference));
  };
  if (!first_) first_ = coding;
  const std::vector<std::uint64_t>& palette = coding.palette;
  if (palette.empty() != first_->palette.empty())
    refuse(palette.empty() ? "has no palette, and the first has one"
                           : "has a palette, and the first has none");
  if (coding.is_white_zero != first_->is_white_zero)
    refuse("has black and white the other way round from the first");
  if (palette.empty()) {
    if (coding.bits != first_->bits)
      refuse(fmt::format("has {} bits a pixel, and the first has {}", coding.bits, first_->bits));
    return;
  }
  // Entries that a page does not use are often padding, and say nothing.
  const std::vector<bool> used = values_used(page, sample_bytes);
  std::set<std::uint64_t>
      moved;  // colours that earlier pages used, under a value that lacks them here
  for (const auto& [value, colour] : colours_) {
    if (value >= palette.size() || palette[value] != colour) moved.insert(colour);
  }
  for (std::size_t value = 0; value < std::min(used.size(), palette.size()); ++value) {
    if (!used[value]) continue;
    if (colours_.emplace(value, palette[value]).first->second != palette[value] ||
        moved.contains(palette[value]))
      refuse("has a palette of its own");
  }
}

}  // namespace fluxwalk
