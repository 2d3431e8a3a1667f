#pragma once
// The pages of a TIFF file, through libtiff. What they make up together is for tiff_stack.hpp.

#include <fstream>

#include "src/images/pixels.hpp"

struct tiff;

namespace fluxwalk {

/// What one directory of the file says.
struct TiffPage {
  std::size_t index;        ///< among all the file's directories
  std::uint64_t directory;  ///< its place in the file
  Shape shape;              ///< A page may be a whole volume.
  Shape tile;               ///< Strips count as tiles of the full width.
  PixelFormat pixel;
  SampleType type;
  bool is_planar;  ///< whether each sample of a pixel has tiles of its own
  bool is_tiled;
  bool is_compressed;
  bool is_mask;
  std::uint64_t first_byte;
  unsigned orientation;
  std::optional<std::size_t> number;  ///< its place in the document, if it gives one
  std::size_t pages_in_document;      ///< or 0
  std::array<double, 2> spacing;      ///< along a row and a column, or 0
  std::string unit;
  std::vector<std::string> descriptions;  ///< Only those of the first page are complete.
  std::size_t metamorph_planes;           ///< that follow it in a row, if it is such a stack
};

class TiffFile {
 public:
  /// Refuses a file that lacks some of its pages' data, without reading that.
  TiffFile(const std::filesystem::path& path, ImageReading& reading);

  /// Without thumbnails.
  [[nodiscard]] const std::vector<TiffPage>& pages() const { return pages_; }
  [[nodiscard]] bool is_big_endian() const;

  /// Why the list of pages has ended before its time, or empty. Behind the first page of a stack
  /// that is stored in one piece, that does no harm.
  [[nodiscard]] const std::string& broken_list() const { return broken_list_; }

  /// Reads the planes that share their tiles with plane `first`, which must be the first of them.
  PageCoding read(const TiffPage& page, std::size_t first, std::vector<std::byte>& planes);

  [[noreturn]] static void refuse_damage(const std::string& cause);

 private:
  template <class Number>
  [[nodiscard]] std::size_t field(std::uint32_t tag) const;
  void check(bool succeeded) const;
  void check_directory(bool succeeded);
  [[nodiscard]] TiffPage read_directory();
  void read_pixel_format(TiffPage& page) const;
  void read_entries(TiffPage& page);
  void check_claims(const TiffPage& page);
  [[nodiscard]] PageCoding read_coding(const TiffPage& page) const;
  [[nodiscard]] bool decode_deep_tile(std::uint32_t index);
  void read_tile(const TiffPage& page, const Shape& corner, std::size_t sample,
                 std::vector<std::byte>& planes);

  ImageReading& reading_;
  std::vector<std::string> errors_;  ///< that libtiff has reported since the last check
  std::string warning_;
  std::unique_ptr<tiff, void (*)(tiff*)> file_;
  std::ifstream bytes_;
  std::uint64_t file_size_;
  double least_size_ = 0;  ///< of a file that holds the pages so far
  std::vector<TiffPage> pages_;
  std::string broken_list_;
  PixelReader pixels_;
  std::vector<std::byte> tile_;
};

}  // namespace fluxwalk
