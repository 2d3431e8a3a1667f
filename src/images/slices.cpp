// Reads a folder of TIFF or PNG files as the slices of one image.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <regex>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "src/images/pixels.hpp"

namespace fluxwalk {
namespace {

using Path = std::filesystem::path;

/// Such as "scan_#.#um_rec#", which all the slices of one scan share.
std::string naming_of(const Path& file) {
  static const std::regex digits("[0-9]{1,18}");
  return std::regex_replace(file.stem().string(), digits, "#");
}

/// The naming that several of the files share, and more than half of them. Otherwise it is empty.
std::string usual_naming(const std::vector<Path>& files) {
  std::map<std::string, std::size_t> counts;
  for (const Path& file : files) ++counts[naming_of(file)];
  for (const auto& [naming, count] : counts) {
    if (count > 1 && 2 * count > files.size()) return naming;
  }
  return "";
}

/// Gives the faults of `use` the slice's name.
template <class Use>
auto with_slice(const Path& file, ImageReading& reading, Use use) {
  try {
    const std::unique_ptr<Pages> slice = open_by_signature(file, FileUse::slice, reading);
    if (!slice) throw InputError("it is neither a TIFF nor a PNG file");
    return use(*slice);
  } catch (const InputError& error) {
    throw InputError(file.filename().string() + ": " + error.what());
  }
}

/// The TIFF files, unless there are none, or only one beside more PNG files than a few figures.
std::vector<Path> files_of_one_format(const Path& folder, ImageReading& reading) {
  std::vector<Path> chosen;
  std::vector<Path> others;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string extension = lower_case(entry.path().extension().string());
    if (entry.path().filename().string().starts_with('.')) continue;
    if (extension == ".tif" || extension == ".tiff") chosen.push_back(entry.path());
    if (extension == ".png") others.push_back(entry.path());
  }
  constexpr std::size_t most_figures = 4;
  if (chosen.empty() || (chosen.size() == 1 && others.size() > most_figures))
    std::swap(chosen, others);
  if (chosen.empty()) throw InputError("the folder holds no slices (.tif, .tiff or .png)");
  std::ranges::sort(chosen);
  std::ranges::sort(others);
  std::set<Path> stems;
  for (const Path& file : chosen) stems.insert(file.stem());
  const std::string naming = usual_naming(chosen);
  for (const Path& file : others) {
    if (naming_of(file) == naming && !stems.contains(file.stem()))
      throw InputError(
          fmt::format("some slices are TIFF files and some PNG files, such as {} and {}; save them "
                      "all in one format",
                      chosen[0].filename().string(), file.filename().string()));
  }
  if (!others.empty()) {
    reading.warn(
        fmt::format("only its {} files are read, and not {}{}", chosen[0].extension().string(),
                    others[0].filename().string(),
                    others.size() > 1 ? fmt::format(" or {} more", others.size() - 1) : ""));
  }
  return chosen;
}

/// Scanners save a preview among the slices. A file is taken for one if both its name and its size
/// are unlike theirs.
void leave_out_previews(std::vector<Path>& files, ImageReading& reading) {
  const std::string naming = usual_naming(files);
  if (naming.empty()) {
    if (files.size() > 1)
      reading.warn("its files are named in different ways, and are all read as slices");
    return;
  }
  const auto shape_of = [&](const Path& file) {
    ImageReading unheard(reading.stop);
    return with_slice(file, unheard, [](const Pages& slice) { return slice.shape; });
  };
  const Shape usual = shape_of(*std::ranges::find(files, naming, naming_of));
  std::erase_if(files, [&](const Path& file) {
    if (naming_of(file) == naming) return false;
    const bool is_preview = shape_of(file) != usual;
    reading.warn(file.filename().string() +
                 (is_preview
                      ? " is left out, since its name and its size are unlike those of the slices"
                      : " is read as a slice, although its name is unlike theirs; move it away if "
                        "it is none"));
    return is_preview;
  });
}

/// Orders slices by the last number in their names that is not the same in all of them.
std::vector<Path> in_order(std::vector<Path> files) {
  if (files.size() == 1) return files;
  const auto number_of = [](const Path& file, std::size_t from_end) {
    const std::vector<std::size_t> numbers = whole_numbers_in(file.stem());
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
      throw InputError(
          fmt::format("the slices {} and {} have the same number; name them with whole numbers "
                      "that rise by one",
                      entry->second.filename().string(), file.filename().string()));
    }
  }
  files.clear();
  for (const auto& [number, file] : numbered) {
    const std::uint64_t expected = numbered.begin()->first + files.size();
    if (number != expected) {
      throw InputError(
          fmt::format("there is a gap in the slices' numbers: {} is missing between {} and {}; "
                      "restore it, or name them with whole numbers that rise by one",
                      expected, files.back().filename().string(), file.filename().string()));
    }
    files.push_back(file);
  }
  return files;
}

class SlicePages : public Pages {
 public:
  SlicePages(std::vector<Path> files, ImageReading& reading)
      : files_(std::move(files)), reading_(reading) {
    with_slice(files_[0], reading_, [&](const Pages& first) {
      shape = {first.shape[0], first.shape[1], files_.size()};
      type = first.type;
      spacing = first.spacing;
    });
  }

  void read(std::size_t z, std::vector<std::byte>& page) override {
    with_slice(files_[z], reading_, [&](Pages& slice) {
      if (slice.shape != Shape{shape[0], shape[1], 1} || slice.type != type) {
        throw InputError(
            fmt::format("slices are of unequal size or type: this is {} with {} byte(s) a pixel, "
                        "where a single page of {} x {} with {} is needed",
                        describe(slice.shape), slice.type.bytes, shape[0], shape[1], type.bytes));
      }
      if (const auto& place = slice.place_in_stack;
          place && (place->z != z || place->count != shape[2])) {
        throw InputError(
            fmt::format("it says that it is plane {} of {}, but by its name it is plane {} of {}; "
                        "restore the missing files, or their names",
                        place->z, place->count, z, shape[2]));
      }
      slice.read(0, page);
      codings_.add("it", slice.coding, page, type.bytes);
    });
  }

 private:
  std::vector<Path> files_;
  ImageReading& reading_;
  CodingCheck codings_;
};

}  // namespace

std::unique_ptr<Pages> open_slices(const Path& folder, ImageReading& reading) {
  std::vector<Path> files = files_of_one_format(folder, reading);
  leave_out_previews(files, reading);
  return std::make_unique<SlicePages>(in_order(std::move(files)), reading);
}

}  // namespace fluxwalk
