#include <fmt/format.h>

#include <fstream>
#include <regex>

#include "base/error.hpp"
#include "base/text.hpp"
#include "src/images/pages.hpp"

namespace fluxwalk {
namespace {

class RawPages : public Pages {
 public:
  RawPages(const std::filesystem::path& path, std::size_t offset)
      : file_(path, std::ios::binary), offset_(offset) {}

  void read(std::size_t z, std::vector<std::byte>& page) override {
    page.resize(page_bytes());
    file_.seekg(static_cast<std::streamoff>(offset_ + z * page.size()));
    if (!file_.read(reinterpret_cast<char*>(page.data()), std::ssize(page))) {
      throw InputError(fmt::format("page {} cannot be read", z));
    }
  }

 private:
  std::ifstream file_;
  std::size_t offset_;
};

}  // namespace

SampleType parse_sample_type(const std::string& name) {
  static const std::regex coded("([<>|=]?)([ui][1248]|f[248])");
  static const std::regex spelled("(uint|int)(8|16|32|64)|(float)(16|32|64)");
  const std::string word = lower_case(name.substr(0, 16));
  std::smatch parts;
  if (word == "bool") return {};
  if (std::regex_match(word, parts, coded))
    return {parts.str(2)[0], std::stoul(parts.str(2).substr(1)), parts[1] == ">"};
  if (std::regex_match(word, parts, spelled))
    return {word[0], std::stoul(parts.str(2) + parts.str(4)) / 8};
  throw InputError(
      fmt::format("unknown type {:.40}; use uint8, int16, float32 and the like, or a code such as "
                  ">u2 for big-endian data",
                  name));
}

std::unique_ptr<Pages> open_raw(const std::filesystem::path& path, const Shape& shape,
                                const SampleType& type, std::size_t offset) {
  const auto size = static_cast<double>(std::filesystem::file_size(path));
  const double needed = static_cast<double>(type.bytes) * entries_in(shape);
  if (offset == 0 && size != needed) {
    throw InputError(
        fmt::format("the file's size is {:.0f} bytes, but a shape of {} with {} byte(s) a voxel "
                    "needs {:.0f}; check shape and dtype",
                    size, describe(shape), type.bytes, needed));
  }
  if (size < needed + static_cast<double>(offset)) {
    throw InputError(fmt::format(
        "the file is truncated: {} voxels need {:.0f} bytes, and it has {:.0f} for them",
        describe(shape), needed, size - static_cast<double>(offset)));
  }
  auto pages = std::make_unique<RawPages>(path, offset);
  pages->shape = shape;
  pages->type = type;
  return pages;
}

}  // namespace fluxwalk
