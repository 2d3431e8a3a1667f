// The input is an image file. Its last byte chooses the options.

#include "src/images/image.hpp"

#include <unistd.h>

#include <fstream>

#include "base/error.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace fluxwalk;
  // HDF5's own parser is not under test.
  if (size == 0 || std::string_view(data, size).starts_with("\x89HDF")) return 0;
  const auto path =
      std::filesystem::temp_directory_path() / ("fluxwalk-fuzz-" + std::to_string(getpid()));
  std::ofstream(path, std::ios::binary).write(data, static_cast<std::streamsize>(size));
  const auto choice = static_cast<unsigned char>(data[size - 1]);
  ImageOptions options;
  options.phases = {{0, {1}}};
  if ((choice & 1U) != 0) options.phases[1] = {0.5, 0.5};
  if ((choice & 32U) != 0) options.grey = GreyScale{200, -3};
  if ((choice & 2U) != 0) options.threshold = 0.5;
  if ((choice & 4U) != 0) options.crop = parse_crop("1:,:3,:");
  if ((choice & 8U) != 0) {
    options.sample_type = parse_sample_type((choice & 16U) != 0 ? ">f4" : "int16");
    options.shape = Shape{size / 24 + 1, 3, 2};
  }
  try {
    const Image image = load_image(path, options);
    image.pores->space();
    image.pores->connectivity(Tiling::periodic);
  } catch (const InputError&) {
    // A refusal is a right answer.
  }
  std::filesystem::remove(path);
  return 0;
}
