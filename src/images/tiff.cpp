// Reads a TIFF file as the stack that its pages and their description make up.

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "src/images/tiff_stack.hpp"

namespace fluxwalk {
namespace {

class TiffPages : public Pages {
 public:
  TiffPages(std::unique_ptr<TiffFile> file, std::vector<TiffPage> pages)
      : file_(std::move(file)), pages_(std::move(pages)) {
    shape = pages_[0].shape;
    shape[2] *= pages_.size();
    type = pages_[0].type;
  }

  void read(std::size_t z, std::vector<std::byte>& plane) override {
    const TiffPage& page = pages_[z / pages_[0].shape[2]];
    const std::size_t depth = z % page.shape[2];
    const std::size_t in_tile = depth % page.tile[2];
    if (page.tile[2] == 1) {
      coding = file_->read(page, depth, plane);
    } else {
      if (first_in_layer_ != z - in_tile) coding = file_->read(page, depth - in_tile, layer_);
      first_in_layer_ = z - in_tile;
      const auto start = layer_.begin() + static_cast<std::ptrdiff_t>(in_tile * page_bytes());
      plane.assign(start, start + static_cast<std::ptrdiff_t>(page_bytes()));
    }
    if (pages_.size() > 1)
      codings_.add(fmt::format("page {}", page.index), coding, plane, type.bytes);
  }

 private:
  std::unique_ptr<TiffFile> file_;
  std::vector<TiffPage> pages_;
  CodingCheck codings_;
  std::vector<std::byte> layer_;  ///< the planes that share one layer of a volume's tiles
  std::optional<std::size_t> first_in_layer_;
};

/// A mask says which pixels of another page are transparent. In a file of nothing else, the masks
/// are the image.
std::vector<TiffPage> pages_without_masks(TiffFile& file, ImageReading& reading) {
  std::vector<TiffPage> pages = file.pages();
  if (std::ranges::all_of(pages, &TiffPage::is_mask)) return pages;
  std::vector<std::byte> mask;
  const auto hides_pixels = [&](const TiffPage& page) {
    if (!page.is_mask) return false;
    file.read(page, 0, mask);
    return std::ranges::count(mask, std::byte{0}) > 0;
  };
  if (std::ranges::any_of(pages, hides_pixels)) {
    reading.warn(
        "its mask pages hide some pixels, and are not applied; hidden pixels count by their stored "
        "value, so give them a label of their own if they mean something else");
  }
  std::erase_if(pages, [](const TiffPage& page) { return page.is_mask; });
  return pages;
}

void require_alike(const std::vector<TiffPage>& pages) {
  const TiffPage& first = pages[0];
  for (const TiffPage& page : pages) {
    if (page.shape != first.shape || page.type != first.type) {
      throw InputError(
          fmt::format("pages are of unequal size or type: page {} is {} with {} bits, unlike page "
                      "{}, which is {} with {}",
                      page.index, describe(page.shape), page.pixel.bits, first.index,
                      describe(first.shape), first.pixel.bits));
    }
    if (page.orientation != first.orientation)
      throw InputError(
          fmt::format("page {} has another orientation than page {}; save them all the same way up",
                      page.index, first.index));
  }
}

/// Programs that edit a stack often keep its old description.
[[noreturn]] void refuse_count_of_pages(double described, std::size_t listed) {
  throw InputError(fmt::format(
      "it should have {:.0f} pages, and has {}, so it is truncated or its description is left over "
      "from an edit; if it is whole, save its pages again without the description",
      described, listed));
}

/// ImageJ, tifffile and MetaMorph may write one directory, with all the planes in a row behind it.
std::unique_ptr<Pages> open_planes_in_a_row(const std::filesystem::path& path, const TiffFile& file,
                                            const TiffPage& page, double planes) {
  if (page.is_compressed && page.shape[2] > 1)
    throw InputError(
        "it is a volume in compressed strips, which cannot be read; save it in tiles, or with a "
        "page for each slice");
  const double bytes = planes * static_cast<double>(page.shape[0] * page.type.bytes) *
                       static_cast<double>(page.shape[1]);
  if (page.is_compressed || page.is_tiled || page.pixel.samples > 1 || page.pixel.bits < 8 ||
      bytes > static_cast<double>(std::filesystem::file_size(path)))
    refuse_count_of_pages(planes, 1);
  return open_raw(path, {page.shape[0], page.shape[1], static_cast<std::size_t>(planes)},
                  {page.type.kind, page.type.bytes, file.is_big_endian()}, page.first_byte);
}

}  // namespace

std::unique_ptr<Pages> open_tiff(const std::filesystem::path& path, FileUse use,
                                 ImageReading& reading) {
  auto file = std::make_unique<TiffFile>(path, reading);
  std::vector<TiffPage> pages = pages_without_masks(*file, reading);
  require_alike(pages);
  const TiffPage first = pages[0];
  const TiffStack stack = describe_stack(pages, use, reading);
  std::vector<StoredAxis> axes = stack.page_axes;
  axes.insert(axes.end(), {stack.rows, stack.columns});
  if (std::ranges::count_if(stack.page_axes,
                            [](const StoredAxis& axis) { return axis.length > 1; }) > 1) {
    (void)stored_shape(axes);  // It has the better message, unless the pages are single rows.
    throw InputError("its pages run along more than one axis; save it with a page for each slice");
  }

  const double planes = stack.plane_count();
  const auto listed = static_cast<double>(pages.size() * first.shape[2]);
  // libtiff finds the planes of a volume only in tiles.
  const bool has_unlisted_planes = planes > listed || (first.shape[2] > 1 && !first.is_tiled);
  std::unique_ptr<Pages> stored;
  if (has_unlisted_planes && pages.size() == 1) {
    stored = open_planes_in_a_row(path, *file, first, planes);
  } else if (!file->broken_list().empty()) {
    TiffFile::refuse_damage(file->broken_list());
  } else if (has_unlisted_planes || planes < listed) {
    refuse_count_of_pages(planes, pages.size());
  } else {
    std::vector<TiffPage> ordered;
    for (const std::size_t number : stack.order) ordered.push_back(pages[number]);
    stored = std::make_unique<TiffPages>(std::move(file),
                                         std::move(stack.order.empty() ? pages : ordered));
  }
  std::unique_ptr<Pages> image = arrange(std::move(stored), axes, stack.unit, reading);
  image->place_in_stack = stack.place_in_stack;
  if (use == FileUse::slice) image->spacing.edge[2] = stack.slice_spacing;
  return image;
}

}  // namespace fluxwalk
