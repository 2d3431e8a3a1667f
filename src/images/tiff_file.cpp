#include "src/images/tiff_file.hpp"

#include <fmt/format.h>
#include <tiffio.h>

#include <algorithm>
#include <bit>
#include <regex>

#include "base/error.hpp"
#include "base/machine.hpp"

namespace fluxwalk {
namespace {

std::string tiff_message(const char* format, va_list arguments) {
  std::array<char, 256> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  const std::string message = text.data();
  return message.substr(0, message.find_last_not_of(": ") + 1);  // Some end in an empty detail.
}

int hear_error(TIFF* /*file*/, void* errors, const char* /*module*/, const char* format,
               va_list arguments) {
  static_cast<std::vector<std::string>*>(errors)->push_back(tiff_message(format, arguments));
  return 1;
}

int hear_warning(TIFF* /*file*/, void* warning, const char* /*module*/, const char* format,
                 va_list arguments) {
  *static_cast<std::string*>(warning) = tiff_message(format, arguments);
  return 1;
}

/// Among them are those that libtiff does not know, but tifffile writes.
std::string compression_name(std::uint16_t code) {
  static const std::map<std::uint16_t, const char*> names{
      {33003, "JPEG 2000"}, {33004, "JPEG 2000"}, {33005, "JPEG 2000"},
      {34712, "JPEG 2000"}, {22610, "JPEG XR"},   {34934, "JPEG XR"},
      {50002, "JPEG XL"},   {52546, "JPEG XL"},   {34933, "PNG"}};
  const TIFFCodec* codec = TIFFFindCODEC(code);
  return fmt::format("{} (number {})",
                     names.contains(code) ? names.at(code)
                     : codec != nullptr   ? codec->name
                                          : "an unknown scheme",
                     code);
}

/// No data shrink by more than this. The first four follow from the longest run that one code can
/// stand for. The last is for schemes that can store a blank page in a few bytes.
double best_compression(std::size_t code) {
  if (code == COMPRESSION_NONE) return 1;
  if (code == COMPRESSION_PACKBITS) return 64;
  if (code == COMPRESSION_ADOBE_DEFLATE || code == COMPRESSION_DEFLATE) return 1032;
  if (code == COMPRESSION_LZW) return 4096;
  if (code == COMPRESSION_ZSTD || code == COMPRESSION_LZMA) return 32768;
  return 0x1p22;
}

std::size_t row_bytes_of(const TiffPage& page) {
  return (page.tile[0] * (page.is_planar ? 1 : page.pixel.samples) * page.pixel.bits + 7) / 8;
}

}  // namespace

TiffFile::TiffFile(const std::filesystem::path& path, ImageReading& reading)
    : reading_(reading),
      file_(nullptr, TIFFClose),
      bytes_(path, std::ios::binary),
      file_size_(std::filesystem::file_size(path)),
      pixels_(reading) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), hear_error, &errors_);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), hear_warning, &warning_);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), static_cast<tmsize_t>(usable_memory() / 4));
  // It must not map the file, nor cut one large strip into many that the directory does not list.
  file_.reset(TIFFOpenExt(path.c_str(), "rmc", options.get()));
  for (bool is_read = file_ != nullptr;; is_read = TIFFReadDirectory(file_.get()) == 1) {
    reading.stop.check();
    if (!is_read && !pages_.empty()) {
      broken_list_ = errors_.empty() ? warning_ : errors_.back();
      errors_.clear();
      return;
    }
    check_directory(is_read);
    if ((field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) == 0)
      pages_.push_back(read_directory());
    if (TIFFLastDirectory(file_.get()) != 0) break;
  }
  if (pages_.empty()) throw InputError("it holds only thumbnails");
}

bool TiffFile::is_big_endian() const { return TIFFIsBigEndian(file_.get()) != 0; }

void TiffFile::refuse_damage(const std::string& cause) {
  throw InputError("the TIFF file is truncated or damaged: " + cause);
}

template <class Number>
std::size_t TiffFile::field(std::uint32_t tag) const {
  Number value = 0;
  TIFFGetFieldDefaulted(file_.get(), tag, &value);
  return value;
}

/// libtiff reports some damage only to the handler.
void TiffFile::check(bool succeeded) const {
  if (!errors_.empty()) refuse_damage(errors_.back());
  if (!succeeded) refuse_damage(warning_.empty() ? "some of its data cannot be decoded" : warning_);
}

/// libtiff calls any tag with a bad value an error, and goes on without it. That does harm only if
/// the tag says how the pixels are stored.
void TiffFile::check_directory(bool succeeded) {
  static const std::regex vital(
      "Sample|FillOrder|Predictor|Strip|Tile|Color[Mm]ap|Compression|Photometric|Planar|Subfile|"
      "Image(Width|Length|Depth)");
  if (succeeded)
    std::erase_if(errors_,
                  [](const std::string& error) { return !std::regex_search(error, vital); });
  check(succeeded);
}

TiffPage TiffFile::read_directory() {
  TIFF* file = file_.get();
  TiffPage page{};
  page.index = TIFFCurrentDirectory(file);
  page.directory = TIFFCurrentDirOffset(file);
  page.shape = {field<std::uint32_t>(TIFFTAG_IMAGEWIDTH), field<std::uint32_t>(TIFFTAG_IMAGELENGTH),
                field<std::uint32_t>(TIFFTAG_IMAGEDEPTH)};
  page.is_tiled = TIFFIsTiled(file) != 0;
  page.tile = {page.shape[0], std::min(page.shape[1], field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP)),
               1};
  if (page.is_tiled)
    page.tile = {field<std::uint32_t>(TIFFTAG_TILEWIDTH), field<std::uint32_t>(TIFFTAG_TILELENGTH),
                 field<std::uint32_t>(TIFFTAG_TILEDEPTH)};
  if (std::ranges::min(page.tile) == 0 || page.shape[2] == 0)
    refuse_damage("a page or its tiles have a size of 0");
  read_pixel_format(page);
  const auto compression = static_cast<std::uint16_t>(field<std::uint16_t>(TIFFTAG_COMPRESSION));
  if (TIFFIsCODECConfigured(compression) == 0) {
    throw InputError(fmt::format(
        "its compression, {}, cannot be read; save it with Deflate (zlib), LZW or no compression",
        compression_name(compression)));
  }
  if (compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG)
    reading_.warn(
        "its JPEG compression changes values near edges, so they are no longer labels; use a "
        "threshold, or a copy without loss");
  page.is_compressed = compression != COMPRESSION_NONE;
  page.is_mask = (field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_MASK) != 0 ||
                 field<std::uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_MASK;
  page.first_byte = TIFFGetStrileOffset(file, 0);
  page.orientation = static_cast<unsigned>(field<std::uint16_t>(TIFFTAG_ORIENTATION));
  if (std::uint16_t number = 0, count = 0;
      TIFFGetField(file, TIFFTAG_PAGENUMBER, &number, &count) == 1)
    std::tie(page.number, page.pages_in_document) = std::pair(number, count);
  for (std::size_t axis = 0; axis < 2; ++axis) {
    float per_unit = 0;
    TIFFGetField(file, axis == 0 ? TIFFTAG_XRESOLUTION : TIFFTAG_YRESOLUTION, &per_unit);
    page.spacing[axis] = per_unit > 0 ? 1.0 / per_unit : 0;
  }
  const std::size_t unit = field<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT);
  page.unit = unit == RESUNIT_INCH ? "inch" : unit == RESUNIT_CENTIMETER ? "cm" : "";
  check_claims(page);
  read_entries(page);
  return page;
}

void TiffFile::read_pixel_format(TiffPage& page) const {
  const std::size_t bits = field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const std::size_t samples = field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  const std::size_t format = field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  const char kind = format == SAMPLEFORMAT_IEEEFP ? 'f' : format == SAMPLEFORMAT_INT ? 'i' : 'u';
  if (!std::has_single_bit(bits) || bits > 64 || format > SAMPLEFORMAT_VOID ||
      (kind == 'f' && bits < 16)) {
    throw InputError(fmt::format(
        "this kind of {}-bit sample cannot be read; save the image with 8, 16 or 32 bits", bits));
  }
  const std::size_t photometric = field<std::uint16_t>(TIFFTAG_PHOTOMETRIC);
  if (samples > 4 || (samples > 2 && photometric <= PHOTOMETRIC_MINISBLACK))
    refuse_channels(samples);
  if (samples > 2 && photometric != PHOTOMETRIC_RGB) refuse_colour();
  std::uint16_t extra_count = 0;
  const std::uint16_t* extras = nullptr;
  TIFFGetField(file_.get(), TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
  // Older writers do not say that a fourth sample is the alpha.
  page.pixel = {bits, samples,
                samples == 4 || (extra_count > 0 && extras[0] != EXTRASAMPLE_UNSPECIFIED)};
  page.type = {kind, page.pixel.sample_bytes()};
  page.is_planar = field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
}

/// Reads the directory's entries themselves, because libtiff keeps only the first of several
/// descriptions, and tifffile puts its axes in a second one if the user has written one too.
void TiffFile::read_entries(TiffPage& page) {
  constexpr std::uint64_t metamorph_tag = 33629;  // It has an entry for each plane.
  constexpr std::uint64_t longest_later_description = 256;
  constexpr std::size_t most_descriptions = 4;
  const std::size_t word = TIFFIsBigTIFF(file_.get()) != 0 ? 8 : 4;
  const auto bytes_at = [&](std::uint64_t place, std::uint64_t size) {
    std::string bytes(size, '\0');
    bytes_.seekg(static_cast<std::streamoff>(place)).read(bytes.data(), std::ssize(bytes));
    return bytes;
  };
  const auto number_in = [&](std::string_view bytes) {
    std::array<char, 8> digits{};
    if (is_big_endian()) {
      std::ranges::reverse_copy(bytes, digits.begin());
    } else {
      std::ranges::copy(bytes, digits.begin());
    }
    return std::bit_cast<std::uint64_t>(digits);
  };
  // An entry has a tag and a type of two bytes each, a count, and its value or that value's place.
  const std::size_t entry_size = 4 + 2 * word;
  const std::size_t count_size = word == 8 ? 8 : 2;
  const std::uint64_t entries =
      std::min(number_in(bytes_at(page.directory, count_size)), file_size_ / entry_size);
  const std::string table = bytes_at(page.directory + count_size, entries * entry_size);
  for (std::uint64_t i = 0; i < entries; ++i) {
    const std::string_view entry = std::string_view(table).substr(i * entry_size, entry_size);
    const std::uint64_t tag = number_in(entry.substr(0, 2));
    if (tag != TIFFTAG_IMAGEDESCRIPTION && tag != metamorph_tag) continue;
    const std::uint64_t count = number_in(entry.substr(4, word));
    if (tag == metamorph_tag) page.metamorph_planes = count;
    if (tag == metamorph_tag || count <= word || page.descriptions.size() == most_descriptions)
      continue;
    const std::uint64_t place = number_in(entry.substr(4 + word));
    if (place > file_size_ || count > file_size_ - place)
      refuse_damage("its description lies past the end of the file");
    const std::string text =
        bytes_at(place, pages_.empty() ? count : std::min(count, longest_later_description));
    page.descriptions.emplace_back(text.c_str());
  }
}

void TiffFile::check_claims(const TiffPage& page) {
  TIFF* file = file_.get();
  least_size_ += std::max(entries_in(page.shape), entries_in(page.tile)) *
                 static_cast<double>(page.pixel.samples * page.pixel.bits) / 8 /
                 best_compression(field<std::uint16_t>(TIFFTAG_COMPRESSION));
  if (least_size_ > static_cast<double>(file_size_)) {
    refuse_damage(fmt::format(
        "page {} claims {} pixels, which is more than a file of {} bytes can hold{}", pages_.size(),
        describe(page.shape), file_size_, pages_.empty() ? "" : " after the pages before it"));
  }
  const std::uint32_t count = page.is_tiled ? TIFFNumberOfTiles(file) : TIFFNumberOfStrips(file);
  for (std::uint32_t i = 0; i < count; ++i) {
    // libtiff would read one that the directory does not list from the start of the file.
    const std::uint64_t start = TIFFGetStrileOffset(file, i);
    if (start == 0 || start >= file_size_)
      refuse_damage(fmt::format("some strips or tiles of page {} are missing", pages_.size()));
  }
}

PageCoding TiffFile::read_coding(const TiffPage& page) const {
  std::uint16_t photometric = PHOTOMETRIC_MINISBLACK;
  TIFFGetField(file_.get(), TIFFTAG_PHOTOMETRIC, &photometric);
  PageCoding coding{page.pixel.bits, photometric == PHOTOMETRIC_MINISWHITE};
  const std::uint16_t* red = nullptr;
  const std::uint16_t* green = nullptr;
  const std::uint16_t* blue = nullptr;
  if (photometric != PHOTOMETRIC_PALETTE || page.pixel.bits > 16 ||
      TIFFGetField(file_.get(), TIFFTAG_COLORMAP, &red, &green, &blue) != 1)
    return coding;
  for (std::size_t i = 0; i < std::size_t{1} << page.pixel.bits; ++i)
    coding.palette.push_back(std::uint64_t{red[i]} << 32 | std::uint64_t{green[i]} << 16 | blue[i]);
  return coding;
}

PageCoding TiffFile::read(const TiffPage& page, std::size_t first, std::vector<std::byte>& planes) {
  check_directory(TIFFSetSubDirectory(file_.get(), page.directory) == 1);
  const std::size_t depth = std::min(page.tile[2], page.shape[2] - first);
  require_memory(static_cast<double>(depth * page.type.bytes) * static_cast<double>(page.shape[0]) *
                     static_cast<double>(page.shape[1]),
                 "one layer of its tiles", "save it with a page for each slice");
  planes.resize(page.shape[0] * page.shape[1] * depth * page.type.bytes);
  for (std::size_t sample = 0; sample < (page.is_planar ? page.pixel.samples : 1); ++sample) {
    for (std::size_t y = 0; y < page.shape[1]; y += page.tile[1]) {
      reading_.stop.check();
      for (std::size_t x = 0; x < page.shape[0]; x += page.tile[0])
        read_tile(page, {x, y, first}, sample, planes);
    }
  }
  return read_coding(page);
}

/// libtiff's own reader stops after a tile's first plane.
bool TiffFile::decode_deep_tile(std::uint32_t index) {
  const std::uint64_t start = TIFFGetStrileOffset(file_.get(), index);
  std::vector<char> encoded(std::min(TIFFGetStrileByteCount(file_.get(), index),
                                     file_size_ - std::min(start, file_size_)));
  return !encoded.empty() &&
         bytes_.seekg(static_cast<std::streamoff>(start))
             .read(encoded.data(), std::ssize(encoded)) &&
         TIFFReadFromUserBuffer(file_.get(), index, encoded.data(), std::ssize(encoded),
                                tile_.data(), std::ssize(tile_)) == 1;
}

void TiffFile::read_tile(const TiffPage& page, const Shape& corner, std::size_t sample,
                         std::vector<std::byte>& planes) {
  Shape size{};
  for (std::size_t axis = 0; axis < 3; ++axis)
    size[axis] = std::min(page.tile[axis], page.shape[axis] - corner[axis]);
  const std::size_t row_bytes = row_bytes_of(page);
  const std::size_t rows = (size[2] - 1) * page.tile[1] + size[1];
  require_memory(4 * static_cast<double>(row_bytes) * static_cast<double>(rows), "one tile of it",
                 "the file may be damaged");
  tile_.resize(row_bytes * rows);
  TIFF* file = file_.get();
  const auto at = [&](std::size_t axis) { return static_cast<std::uint32_t>(corner[axis]); };
  const auto plane = static_cast<std::uint16_t>(sample);
  const std::uint32_t index = page.is_tiled ? TIFFComputeTile(file, at(0), at(1), at(2), plane)
                                            : TIFFComputeStrip(file, at(1), plane);
  check(page.tile[2] > 1 ? decode_deep_tile(index)
                         : (page.is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
                               file, index, tile_.data(), std::ssize(tile_)) == std::ssize(tile_));
  for (std::size_t z = 0; z < size[2]; ++z) {
    for (std::size_t y = 0; y < size[1]; ++y) {
      const std::size_t pixel = (z * page.shape[1] + corner[1] + y) * page.shape[0] + corner[0];
      pixels_.take_row(page.pixel, sample, page.is_planar ? 1 : page.pixel.samples,
                       &tile_[(z * page.tile[1] + y) * row_bytes], size[0],
                       &planes[pixel * page.type.bytes]);
    }
  }
}

}  // namespace fluxwalk
