// PNG files, through libpng. No transformation is asked of it, so a label is the stored value.

#include <fmt/format.h>
#include <png.h>

#include <algorithm>
#include <csetjmp>
#include <cstdio>

#include "base/error.hpp"
#include "base/machine.hpp"
#include "src/images/axes.hpp"
#include "src/images/pixels.hpp"

namespace fluxwalk {
namespace {

/// A file that libpng has read up to its pixels.
class PngFile {
 public:
  explicit PngFile(const std::filesystem::path& path)
      : file_(std::fopen(path.c_str(), "rbe"), std::fclose) {
    if (!file_) throw InputError("it cannot be read: " + std::generic_category().message(errno));
    owner_.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail,
                                        [](png_structp, png_const_charp) {});
    owner_.info = png_create_info_struct(png());
    if (info() == nullptr) throw std::bad_alloc();
    call([this] {
      static constexpr std::array<png_byte, 5> animation{"acTL"};
      png_init_io(png(), file_.get());
      png_set_user_limits(png(), longest_image_side, longest_image_side);
      png_set_keep_unknown_chunks(png(), PNG_HANDLE_CHUNK_ALWAYS, animation.data(), 1);
      png_read_info(png(), info());
    });
  }

  [[nodiscard]] png_structp png() const { return owner_.png; }
  [[nodiscard]] png_infop info() const { return owner_.info; }

  /// libpng reports a fault by a jump out of `work`, which must therefore own nothing.
  template <class Work>
  void call(Work work) {
    if (setjmp(png_jmpbuf(png())) != 0)
      throw InputError(fmt::format("the PNG file is truncated or damaged: {}", fault_.data()));
    work();
  }

 private:
  struct Owner {
    Owner() = default;
    Owner(const Owner&) = delete;
    Owner& operator=(const Owner&) = delete;
    ~Owner() { png_destroy_read_struct(&png, &info, nullptr); }
    png_structp png = nullptr;
    png_infop info = nullptr;
  };

  static void fail(png_structp png, png_const_charp message) {
    auto& fault = static_cast<PngFile*>(png_get_error_ptr(png))->fault_;
    std::snprintf(fault.data(), fault.size(), "%s", message);
    png_longjmp(png, 1);
  }

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  Owner owner_;
  std::array<char, 200> fault_{};
};

/// The value of the entry for tag 274, which is one 16-bit number, in either byte order.
unsigned exif_orientation(const PngFile& file) {
  png_uint_32 size = 0;
  png_bytep bytes = nullptr;
  if (png_get_eXIf_1(file.png(), file.info(), &size, &bytes) == 0) return 1;
  using namespace std::string_view_literals;
  const std::string_view exif(reinterpret_cast<const char*>(bytes), size);
  const std::string_view entry =
      exif.starts_with("II") ? "\x12\1\3\0\1\0\0\0"sv : "\1\x12\0\3\0\0\0\1\0"sv;
  const std::size_t at = exif.find(entry);
  return at != std::string_view::npos && at + entry.size() < size ? bytes[at + entry.size()] : 1;
}

void refuse_animation(const PngFile& file) {
  png_unknown_chunkp chunks = nullptr;
  if (png_get_unknown_chunks(file.png(), file.info(), &chunks) == 0 || chunks[0].size < 4) return;
  if (const png_uint_32 frames = png_get_uint_32(chunks[0].data); frames > 1)
    throw InputError(fmt::format(
        "it is an animated PNG with {} frames; save them as a TIFF stack, or as a folder of slices",
        frames));
}

class PngPages : public Pages {
 public:
  PngPages(const std::filesystem::path& path, ImageReading& reading)
      : path_(path), reading_(reading) {
    const PngFile file(path);
    refuse_animation(file);
    png_structp png = file.png();
    png_infop info = file.info();
    shape = {png_get_image_width(png, info), png_get_image_height(png, info), 1};
    format_ = {png_get_bit_depth(png, info), png_get_channels(png, info), true};
    type = {'u', format_.sample_bytes()};
    row_bytes_ = png_get_rowbytes(png, info);
    // Deflate cannot shrink data by more than this.
    constexpr std::size_t best_compression = 1032;
    if (row_bytes_ * shape[1] / best_compression > std::filesystem::file_size(path)) {
      throw InputError(
          fmt::format("the PNG file is truncated or damaged: it claims {} pixels, which a file of "
                      "{} bytes cannot hold",
                      describe(shape), std::filesystem::file_size(path)));
    }
    coding.bits = format_.bits;
    png_colorp colours = nullptr;
    int count = 0;
    if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE)
      png_get_PLTE(png, info, &colours, &count);
    for (const png_color& colour : std::span(colours, static_cast<std::size_t>(count)))
      coding.palette.push_back(257 * (std::uint64_t{colour.red} << 32 |
                                      std::uint64_t{colour.green} << 16 | colour.blue));

    axes = {{{shape[1], AxisRole::y}, {shape[0], AxisRole::x}}};
    png_uint_32 across = 0;
    png_uint_32 down = 0;
    int unit_kind = 0;
    if (png_get_pHYs(png, info, &across, &down, &unit_kind) != 0 && across > 0 && down > 0) {
      axes[0].spacing = 1.0 / down;
      axes[1].spacing = 1.0 / across;
      unit = unit_kind == PNG_RESOLUTION_METER ? "m" : "";
    }
    orient(exif_orientation(file), axes[0], axes[1], reading);
  }

  void read(std::size_t /*z*/, std::vector<std::byte>& page) override {
    PngFile file(path_);
    png_structp png = file.png();
    if (png_get_rowbytes(png, file.info()) != row_bytes_)
      throw InputError("it changed while it was read");
    // The passes of an interlaced image each fill a part of every row, so all rows must be held.
    const bool is_interlaced = png_get_interlace_type(png, file.info()) != PNG_INTERLACE_NONE;
    const std::size_t held_rows = is_interlaced ? shape[1] : 1;
    require_memory(2 * static_cast<double>(held_rows * row_bytes_), "its pixels",
                   "save it without interlacing");
    std::vector<std::byte> rows(held_rows * row_bytes_);
    int passes = 1;
    file.call([&] {
      png_set_swap(png);
      passes = png_set_interlace_handling(png);
      png_start_read_image(png);
    });
    page.resize(page_bytes());
    PixelReader pixels(reading_);
    for (int pass = 1; pass <= passes; ++pass) {
      for (std::size_t y = 0; y < shape[1]; ++y) {
        reading_.stop.check();
        std::byte* row = &rows[y % held_rows * row_bytes_];
        file.call([&] { png_read_row(png, reinterpret_cast<png_bytep>(row), nullptr); });
        if (pass == passes)
          pixels.take_row(format_, 0, format_.samples, row, shape[0],
                          &page[y * shape[0] * type.bytes]);
      }
    }
    file.call([&] { png_read_end(png, nullptr); });  // which tests the last checksums
    see_transparent_values(file, page);
  }

  std::array<StoredAxis, 2> axes{};
  std::string unit;

 private:
  /// In place of an alpha channel, a file may give one for each entry of its palette, or name one
  /// value that is transparent.
  void see_transparent_values(const PngFile& file, std::span<const std::byte> page) const {
    constexpr std::uint64_t opaque = 255;
    png_bytep alphas = nullptr;
    int count = 0;
    png_color_16p clear = nullptr;
    if (png_get_tRNS(file.png(), file.info(), &alphas, &count, &clear) == 0) return;
    const std::vector<bool> used = values_used(page, type.bytes);
    for (std::size_t value = 0; value < used.size(); ++value) {
      if (!used[value]) continue;
      if (!coding.palette.empty()) {
        reading_.see_alpha(value < static_cast<std::size_t>(count) ? alphas[value] : opaque);
      } else {
        const bool is_clear = format_.samples == 1 ? value == clear->gray
                                                   : value == clear->red && value == clear->green &&
                                                         value == clear->blue;
        reading_.see_alpha(is_clear ? 0 : opaque);
      }
    }
  }

  std::filesystem::path path_;
  ImageReading& reading_;
  PixelFormat format_;
  std::size_t row_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Pages> open_png(const std::filesystem::path& path, ImageReading& reading) {
  auto pages = std::make_unique<PngPages>(path, reading);
  const PngPages& file = *pages;
  return arrange(std::move(pages), file.axes, file.unit, reading);
}

}  // namespace fluxwalk
