#pragma once
// From the pixels of a TIFF or PNG file to one label each.

#include <map>
#include <span>

#include "src/images/pages.hpp"

namespace fluxwalk {

struct PixelFormat {
  std::size_t bits = 8;     ///< of a sample; within a byte, the high ones come first
  std::size_t samples = 1;  ///< grey; grey and one more; red, green and blue; or those and one more
  bool has_alpha = false;   ///< Otherwise that one more sample is a second channel.

  [[nodiscard]] std::size_t colours() const { return samples >= 3 ? 3 : 1; }
  [[nodiscard]] std::size_t sample_bytes() const { return (bits + 7) / 8; }
};

/// Keeps each pixel's first sample. It refuses other colours that differ from it and a second
/// channel that varies, and warns of an alpha that does.
class PixelReader {
 public:
  explicit PixelReader(ImageReading& reading) : reading_(reading) {}

  /// Each of the pixels at `from` has `count` samples, from its sample number `first` on. The row
  /// with sample 0 must come before the others.
  void take_row(const PixelFormat& format, std::size_t first, std::size_t count,
                const std::byte* from, std::size_t pixels, std::byte* to);

 private:
  ImageReading& reading_;
  std::optional<std::uint64_t> second_channel_;
};

[[noreturn]] void refuse_colour();
[[noreturn]] void refuse_channels(std::size_t count);

/// Whether each value up to 65,535 occurs among samples of one or two bytes.
std::vector<bool> values_used(std::span<const std::byte> page, std::size_t sample_bytes);

/// Refuses a stack in which a value does not look the same on every page, or a colour does not
/// have the same value. Programs that save page by page often give each a palette of its own.
class CodingCheck {
 public:
  /// `name` is such as "page 5".
  void add(const std::string& name, const PageCoding& coding, std::span<const std::byte> page,
           std::size_t sample_bytes);

 private:
  std::optional<PageCoding> first_;
  std::map<std::size_t, std::uint64_t> colours_;  ///< of the values that pages have used so far
};

}  // namespace fluxwalk
