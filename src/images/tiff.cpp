#include <fmt/format.h>
#include <tiffio.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "base/error.hpp"
#include "base/machine.hpp"
#include "src/images/pages.hpp"

namespace fluxwalk {
namespace {

/// How one page is stored. Strips count as tiles of the full width.
struct Layout {
  std::size_t width;
  std::size_t height;
  std::size_t bits;
  std::size_t samples;
  std::size_t colours;  ///< the samples that must agree: 3 for RGB, else 1
  bool planar;
  bool tiled;
  std::size_t tile_width;
  std::size_t tile_height;
  SampleType type;
};

/// The number after "\nKEY=" in an ImageJ description, or 1.
std::size_t imagej_count(std::string_view description, const std::string& key) {
  std::size_t count = 1;
  const std::size_t at = description.find("\n" + key + "=");
  if (description.starts_with("ImageJ") && at != std::string_view::npos) {
    std::from_chars(description.data() + at + key.size() + 2,
                    description.data() + description.size(), count);
  }
  return count;
}

/// The pages that the description promises: ImageJ's, or tifffile's for a stack with one directory.
std::size_t promised_pages(std::string_view description) {
  constexpr std::string_view start = R"({"shape": [)";
  std::size_t count = imagej_count(description, "images");
  if (description.starts_with(start) &&
      description.find(R"("truncated": true)") != std::string_view::npos) {
    std::from_chars(description.data() + start.size(), description.data() + description.size(),
                    count);
  }
  return count;
}

class TiffPages : public Pages {
 public:
  explicit TiffPages(const std::filesystem::path& path) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), hear, &fault_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), hear, &warning_);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), static_cast<tmsize_t>(usable_memory() / 4));
    file_.reset(TIFFOpenExt(path.c_str(), "rm", options.get()));
    check(file_ != nullptr);
    const char* text = nullptr;
    if (TIFFGetField(file_.get(), TIFFTAG_IMAGEDESCRIPTION, &text) == 1) description = text;
    list_pages();
  }

  void read(std::size_t z, std::vector<std::byte>& page) override {
    check(TIFFSetSubDirectory(file_.get(), directories_[z]) == 1);
    const Layout layout = read_layout();
    page.resize(layout.width * layout.height * type.bytes);
    for (std::size_t plane = 0; plane < (layout.planar ? layout.colours : 1); ++plane) {
      for (std::size_t y = 0; y < layout.height; y += layout.tile_height) {
        for (std::size_t x = 0; x < layout.width; x += layout.tile_width)
          read_tile(layout, x, y, plane, page);
      }
    }
  }

  /// ImageJ writes a large stack as one directory, with all the pages in a row behind it.
  [[nodiscard]] std::unique_ptr<Pages> as_contiguous_stack(const std::filesystem::path& path,
                                                           std::size_t pages) const {
    const Layout layout = read_layout();
    const bool plain = field<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_NONE &&
                       !layout.tiled && layout.samples == 1 && layout.bits >= 8;
    if (shape[2] > 1 || !plain) {
      throw InputError(fmt::format("the stack is truncated: it should have {} pages, and has {}",
                                   pages, shape[2]));
    }
    return open_raw(path, {shape[0], shape[1], pages},
                    {type.kind, type.bytes, TIFFIsBigEndian(file_.get()) != 0},
                    TIFFGetStrileOffset(file_.get(), 0));
  }

  std::string description;
  std::size_t samples = 1;  ///< in a pixel

 private:
  static int hear(TIFF* /*file*/, void* message, const char* /*module*/, const char* format,
                  va_list arguments) {
    std::array<char, 256> text{};
    std::vsnprintf(text.data(), text.size(), format, arguments);
    *static_cast<std::string*>(message) = text.data();
    return 1;
  }

  /// libtiff reports some damage only to the handler, and then looks like a shorter stack.
  void check(bool succeeded) const {
    if (!succeeded || !fault_.empty())
      throw InputError("the TIFF file is truncated or damaged: " +
                       (fault_.empty() ? warning_ : fault_));
  }

  template <class Number>
  [[nodiscard]] std::size_t field(std::uint32_t tag) const {
    Number value = 0;
    TIFFGetFieldDefaulted(file_.get(), tag, &value);
    return value;
  }

  [[nodiscard]] Layout read_layout() const {
    Layout layout{};
    layout.width = field<std::uint32_t>(TIFFTAG_IMAGEWIDTH);
    layout.height = field<std::uint32_t>(TIFFTAG_IMAGELENGTH);
    layout.bits = field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
    layout.samples = field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
    layout.colours = layout.samples >= 3 ? 3 : 1;
    layout.planar = field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    layout.tiled = TIFFIsTiled(file_.get()) != 0;
    layout.tile_width = layout.tiled ? field<std::uint32_t>(TIFFTAG_TILEWIDTH) : layout.width;
    layout.tile_height = layout.tiled
                             ? field<std::uint32_t>(TIFFTAG_TILELENGTH)
                             : std::min(layout.height, field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP));
    check(layout.tile_width > 0 && layout.tile_height > 0 && layout.samples > 0);

    const std::size_t format = field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
    const char kind = format == SAMPLEFORMAT_IEEEFP ? 'f' : format == SAMPLEFORMAT_INT ? 'i' : 'u';
    layout.type = {kind, (layout.bits + 7) / 8};
    if (!std::has_single_bit(layout.bits) || layout.bits > 64 || format > SAMPLEFORMAT_VOID ||
        (kind == 'f' && layout.bits < 32)) {
      throw InputError(fmt::format(
          "this kind of {}-bit sample cannot be read; save the image with 8, 16 or 32 bits",
          layout.bits));
    }
    if (layout.samples > 2 &&
        (layout.samples > 4 || field<std::uint16_t>(TIFFTAG_PHOTOMETRIC) != PHOTOMETRIC_RGB))
      refuse_colour();
    return layout;
  }

  [[noreturn]] static void refuse_colour() {
    throw InputError(
        "the image is in true colour; save it with one label or grey value for each pixel");
  }

  void list_pages() {
    do {
      if ((field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0)
        continue;  // a thumbnail
      const Layout layout = read_layout();
      if (directories_.empty()) {
        shape = {layout.width, layout.height, 1};
        type = layout.type;
        samples = layout.samples;
      }
      if (layout.width != shape[0] || layout.height != shape[1] || layout.type != type) {
        throw InputError(fmt::format(
            "pages are of unequal size or type: page {} is {} x {} with {} bits, unlike page 0, "
            "which is {} x {}",
            directories_.size(), layout.width, layout.height, layout.bits, shape[0], shape[1]));
      }
      directories_.push_back(TIFFCurrentDirOffset(file_.get()));
    } while (TIFFReadDirectory(file_.get()) == 1);
    shape[2] = directories_.size();
    // What follows the first page of a contiguous ImageJ stack is checked by its size.
    if (shape[2] == 1 && promised_pages(description) > 1) fault_.clear();
    check(shape[2] > 0 && TIFFSetSubDirectory(file_.get(), directories_[0]) == 1);
  }

  void read_tile(const Layout& layout, std::size_t x, std::size_t y, std::size_t plane,
                 std::vector<std::byte>& page) {
    const std::size_t interleaved = layout.planar ? 1 : layout.samples;
    const std::size_t row_bytes = (layout.tile_width * interleaved * layout.bits + 7) / 8;
    const std::size_t rows = std::min(layout.tile_height, layout.height - y);
    const std::size_t columns = std::min(layout.tile_width, layout.width - x);
    require_memory(4 * static_cast<double>(row_bytes) * static_cast<double>(rows), "one tile of it",
                   "the file may be damaged");
    tile_.resize(row_bytes * rows);
    TIFF* file = file_.get();
    const auto column = static_cast<std::uint32_t>(x);
    const auto row = static_cast<std::uint32_t>(y);
    const auto sample = static_cast<std::uint16_t>(plane);
    const std::uint32_t index = layout.tiled ? TIFFComputeTile(file, column, row, 0, sample)
                                             : TIFFComputeStrip(file, row, sample);
    // libtiff would read one that the directory does not list from the start of the file.
    if (TIFFGetStrileOffset(file, index) == 0) fault_ = "some of its strips or tiles are missing";
    const auto read_encoded = layout.tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    check(read_encoded(file, index, tile_.data(), std::ssize(tile_)) == std::ssize(tile_));
    for (std::size_t i = 0; i < rows; ++i) {
      copy_row(layout, &tile_[i * row_bytes], columns, plane,
               &page[((y + i) * layout.width + x) * type.bytes]);
    }
  }

  /// Keeps the first colour, and holds the others against it.
  void copy_row(const Layout& layout, const std::byte* from, std::size_t columns, std::size_t plane,
                std::byte* to) const {
    const std::size_t interleaved = layout.planar ? 1 : layout.samples;
    if (interleaved == 1 && plane == 0 && layout.bits >= 8) {
      std::memcpy(to, from, columns * type.bytes);
      return;
    }
    for (std::size_t x = 0; x < columns; ++x, to += type.bytes) {
      for (std::size_t colour = 0; colour < std::min(interleaved, layout.colours); ++colour) {
        const std::size_t bit = (x * interleaved + colour) * layout.bits;
        const std::byte* sample = from + bit / 8;
        std::byte unpacked{};
        if (layout.bits < 8) {
          unpacked = *sample << bit % 8 >> (8 - layout.bits);  // The high bits come first.
          sample = &unpacked;
        }
        if (plane + colour == 0) std::memcpy(to, sample, type.bytes);
        if (std::memcmp(to, sample, type.bytes) != 0) refuse_colour();
      }
    }
  }

  std::string fault_;
  std::string warning_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> file_{nullptr, TIFFClose};
  std::vector<std::uint64_t> directories_;
  std::vector<std::byte> tile_;
};

}  // namespace

std::unique_ptr<Pages> open_tiff(const std::filesystem::path& path) {
  auto pages = std::make_unique<TiffPages>(path);
  const auto count = [&](const char* key) { return imagej_count(pages->description, key); };
  const auto ome_has_several = [&](const std::string& axis) {
    const std::string key = fmt::format(" Size{}=\"", axis);
    return pages->description.find(key) != std::string::npos &&
                   pages->description.find(key + "1\"") == std::string::npos
               ? 1
               : 0;
  };
  // A plain stack is often labelled as channels or frames; only two such axes are ambiguous.
  if (std::max({count("channels"), count("slices"), count("frames")}) <
          count("channels") * count("slices") * count("frames") ||
      (pages->samples == 1 ? ome_has_several("C") : 0) + ome_has_several("Z") +
              ome_has_several("T") >
          1) {
    throw InputError("the file is a hyperstack with several channels or times; save one of them");
  }
  const std::size_t promised = promised_pages(pages->description);
  if (promised > pages->shape[2]) return pages->as_contiguous_stack(path, promised);
  return pages;
}

}  // namespace fluxwalk
