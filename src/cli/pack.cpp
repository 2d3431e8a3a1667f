#include <fmt/format.h>
#include <tiffio.h>

#include <iostream>

#include "base/error.hpp"
#include "base/machine.hpp"
#include "kernels/porous/sphere_pack.hpp"
#include "src/cli/commands.hpp"
#include "src/images/pages.hpp"
#include "src/io/files.hpp"

namespace fluxwalk {
namespace {

/// Pores become label 0, and solid label 255.
void write_tiff(const std::filesystem::path& path, const Voxels& voxels) {
  const std::unique_ptr<TIFF, void (*)(TIFF*)> file(
      TIFFOpen(path.c_str(), voxels.phase.size() > 4'000'000'000 ? "w8" : "w"), TIFFClose);
  std::vector<std::uint8_t> page(voxels.shape[0] * voxels.shape[1]);
  bool written = file != nullptr;
  for (std::size_t z = 0; z < voxels.shape[2] && written; ++z) {
    std::transform(voxels.row(0, z), voxels.row(0, z) + page.size(), page.begin(),
                   [](std::uint8_t phase) { return phase == 0 ? 255 : 0; });
    TIFFSetField(file.get(), TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(voxels.shape[0]));
    TIFFSetField(file.get(), TIFFTAG_IMAGELENGTH, static_cast<std::uint32_t>(voxels.shape[1]));
    TIFFSetField(file.get(), TIFFTAG_BITSPERSAMPLE, 8);
    TIFFSetField(file.get(), TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    TIFFSetField(file.get(), TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
    written = TIFFWriteEncodedStrip(file.get(), 0, page.data(), std::ssize(page)) >= 0 &&
              TIFFWriteDirectory(file.get()) == 1;
  }
  if (!written)
    throw RunError(
        fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(errno)));
}

}  // namespace

int pack_command(const Arguments& arguments, Context& /*context*/) {
  const std::filesystem::path output = output_path(arguments.output, {});
  const OutputLock lock(output, arguments.task);
  if (std::filesystem::exists(output) && !arguments.force)
    throw InputError(arguments.output + " exists; replace it with --force" +
                     arguments.task.advice_on_outputs());
  const Shape shape{arguments.shape[0], arguments.shape[1],
                    arguments.shape.size() > 2 ? arguments.shape[2] : 1};
  require_memory(2 * static_cast<double>(shape[0] * shape[1]) * static_cast<double>(shape[2]),
                 "this image", "lower --shape");
  const Voxels voxels = graded_sphere_pack(shape, arguments.radius, arguments.porosity.front(),
                                           arguments.porosity.back(), arguments.seed);
  replace_file(output, [&](const std::filesystem::path& partial) { write_tiff(partial, voxels); });
  const auto pores = static_cast<double>(std::count(voxels.phase.begin(), voxels.phase.end(), 1));
  std::cout << fmt::format("{}: {} voxels; label 0, the pores, takes {:.2f}%\n", arguments.output,
                           describe(shape), 100 * pores / static_cast<double>(voxels.phase.size()));
  return 0;
}

}  // namespace fluxwalk
