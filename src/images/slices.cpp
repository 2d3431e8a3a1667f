#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <regex>

#include "base/error.hpp"
#include "base/text.hpp"
#include "src/images/pages.hpp"

namespace fluxwalk {
namespace {

using Path = std::filesystem::path;

std::vector<std::uint64_t> numbers_in(const Path& file) {
  static const std::regex digits("[0-9]{1,18}");
  const std::string stem = file.stem().string();
  std::vector<std::uint64_t> numbers;
  for (std::sregex_iterator match(stem.begin(), stem.end(), digits), end; match != end; ++match) {
    numbers.push_back(std::stoull(match->str()));
  }
  return numbers;
}

/// Orders slices by the last number in their names that is not the same in all of them.
std::vector<Path> in_order(std::vector<Path> files) {
  if (files.size() == 1) return files;
  std::sort(files.begin(), files.end());
  const auto number_of = [](const Path& file, std::size_t from_end) {
    const std::vector<std::uint64_t> numbers = numbers_in(file);
    if (from_end >= numbers.size()) {
      throw InputError(fmt::format("the slice {} has no number to order it by; rename or move it",
                                   file.filename().string()));
    }
    return numbers[numbers.size() - 1 - from_end];
  };
  std::size_t from_end = 0;
  while (std::all_of(files.begin(), files.end(), [&](const Path& file) {
    return number_of(file, from_end) == number_of(files[0], from_end);
  })) {
    ++from_end;
  }
  std::map<std::uint64_t, Path> numbered;
  for (const Path& file : files) {
    const auto [entry, fresh] = numbered.emplace(number_of(file, from_end), file);
    if (!fresh) {
      throw InputError(fmt::format("the slices {} and {} have the same number",
                                   entry->second.filename().string(), file.filename().string()));
    }
  }
  files.clear();
  for (const auto& [number, file] : numbered) {
    const std::uint64_t expected = numbered.begin()->first + files.size();
    if (number != expected) {
      throw InputError(
          fmt::format("there is a gap in the slices' numbers: {} is missing between {} and {}",
                      expected, files.back().filename().string(), file.filename().string()));
    }
    files.push_back(file);
  }
  return files;
}

class SlicePages : public Pages {
 public:
  explicit SlicePages(std::vector<Path> files) : files_(std::move(files)) {
    with_slice(0, [&](const Pages& first) {
      shape = {first.shape[0], first.shape[1], files_.size()};
      type = first.type;
    });
  }

  void read(std::size_t z, std::vector<std::byte>& page) override {
    with_slice(z, [&](Pages& slice) {
      if (slice.shape != Shape{shape[0], shape[1], 1} || slice.type != type) {
        throw InputError(
            fmt::format("slices are of unequal size or type: this is {} with {} byte(s) a pixel, "
                        "where a single page of {} x {} with {} is needed",
                        describe(slice.shape), slice.type.bytes, shape[0], shape[1], type.bytes));
      }
      slice.read(0, page);
    });
  }

 private:
  template <class Use>
  void with_slice(std::size_t z, Use use) const {
    try {
      use(*open_tiff(files_[z]));
    } catch (const InputError& error) {
      throw InputError(files_[z].filename().string() + ": " + error.what());
    }
  }

  std::vector<Path> files_;
};

}  // namespace

std::unique_ptr<Pages> open_slices(const Path& folder) {
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string extension = lower_case(entry.path().extension().string());
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (!hidden && (extension == ".tif" || extension == ".tiff")) files.push_back(entry.path());
  }
  if (files.empty()) throw InputError("the folder holds no TIFF slices (.tif or .tiff)");
  return std::make_unique<SlicePages>(in_order(std::move(files)));
}

}  // namespace fluxwalk
