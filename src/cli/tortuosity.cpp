#include <fmt/format.h>

#include <iostream>
#include <list>

#include "base/text.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/tortuosity_table.hpp"
#include "src/input/image_keys.hpp"
#include "src/input/walker_keys.hpp"
#include "src/io/field_file.hpp"
#include "src/io/files.hpp"

namespace fluxwalk {
namespace {

constexpr const char* phase_forms = "--phase: write LABEL, LABEL=D or LABEL=D:POROSITY";

struct TortuosityOptions {
  std::vector<std::string> images;
  std::vector<ImageOptions> options;  ///< one for each crop
  TortuosityRequest request;
};

/// Whether the word starts with a number, which ends it or is followed by = or a comma.
bool is_phase(const std::string& word) {
  const std::size_t end = std::min(word.find_first_not_of("-+.0123456789e"), word.size());
  return end > 0 && (end == word.size() || word[end] == '=' || word[end] == ',');
}

/// From LABEL, LABEL=D or LABEL=D:POROSITY.
Value phase_entry(const std::string& text) {
  const std::size_t equals = text.find('=');
  Value entry = Value::of(1);
  if (equals != std::string::npos) {
    const std::vector<std::string> parts = split(text.substr(equals + 1), ':');
    if (parts.size() > 2) throw InputError(phase_forms);
    entry = parse_value(parts[0]);
    if (parts.size() == 2) {
      entry = {.items = {entry, parse_value(parts[1])}};
      entry.items[0].name = "diffusivity";
      entry.items[1].name = "porosity";
    }
  }
  entry.name = text.substr(0, equals);
  return entry;
}

/// The options go through the same reader as the keys of a parameter file.
TortuosityOptions read_tortuosity_options(const Arguments& arguments, Observer& observer) {
  TortuosityOptions given{arguments.images, {}, {arguments.axis_numbers()}};
  Document document;
  Value phases;
  for (const std::string& word : arguments.phases) {
    if (const std::size_t colon = word.find(':');
        colon < word.find('=') && is_phase(word.substr(0, colon)) && !std::filesystem::exists(word))
      throw InputError(phase_forms);
    // --phase takes several words, so it also takes the images that follow it.
    if (!is_phase(word) && &word != arguments.phases.data()) {
      given.images.push_back(word);
      continue;
    }
    if (const std::size_t comma = word.find("=0,");
        comma != std::string::npos && word[comma + 3] >= '0' && word[comma + 3] <= '9')
      throw InputError("--phase: a comma is not a decimal sign; write 0.5, not 0,5");
    for (const std::string& phase : split(word, ',')) phases.items.push_back(phase_entry(phase));
  }
  if (!phases.items.empty()) document.set("phases", phases);
  for (const auto& [key, text] : arguments.keys) {
    Value value{.kind = Value::Kind::text, .text = text};
    if (key == "voxel" || key == "shape") {
      value.kind = Value::Kind::list;
      for (const std::string& part : split(text, ',')) value.items.push_back(parse_value(part));
    } else if (key != "dtype" && key != "dataset" && key != "grey") {
      value = parse_value(text);
    }
    document.set(key, value);
  }
  Reading reading{document};
  const Section walkers(reading, &document.root, "", "walkers");
  const ImageOptions options = read_image_options(walkers);
  given.request.method = read_pore_method(walkers, options);
  const Section sampling(reading, &document.root, "", "sampling");
  given.request.sampling = read_sampling(sampling);
  given.request.seed = sampling.seed("seed");
  for (const std::string& crop : arguments.crops) {
    try {
      given.options.emplace_back(options).crop = crop.empty() ? options.crop : parse_crop(crop);
    } catch (const InputError& error) {
      walkers.complain("crop", error.what());
    }
  }
  reading.finish();
  for (const std::string& warning : reading.warnings) observer.warning(warning);
  constexpr double shortest_likely_path = 1e-3;  // in voxels
  if (options.voxel.empty() &&
      given.request.method.mean_free_path.value_or(1) < shortest_likely_path)
    observer.warning("--voxel is not given, so the mean free path is in voxels, and far below one");
  if (given.options.empty()) given.options = {options};
  if (given.images.empty()) throw InputError("name at least one image");
  if (arguments.times) given.request.times = read_list(*arguments.times, "--times");
  given.request.blocks = arguments.blocks;
  given.request.profile = arguments.profile.has_value();
  return given;
}

/// Prints the rows of the images that are finished, even if the rest never are. CSV goes out image
/// by image, and so survives a kill too.
class TortuosityOutput {
 public:
  TortuosityOutput(const Arguments& arguments, Context& context,
                   std::optional<std::filesystem::path> profile)
      : arguments_(arguments), context_(context), profile_(std::move(profile)) {}

  void take(const Measurements& image) {
    if (arguments_.format == Format::csv) {
      write_csv(std::cout, image.rows, finished_.rows.empty());
      std::cout.flush();
    }
    finished_.append(image);
  }

  void finish() const {
    if (finished_.rows.empty()) return;
    if (arguments_.format != Format::csv) {
      print_measurements(
          arguments_.format, context_.engine(), finished_,
          describe_tortuosity(finished_, arguments_.blocks > 0 || arguments_.crops.size() > 1));
    }
    if (profile_ && !finished_.profile.empty())
      replace_text_file(*profile_, [&](std::ostream& file) { write_csv(file, finished_.profile); });
  }

 private:
  const Arguments& arguments_;
  Context& context_;
  std::optional<std::filesystem::path> profile_;
  Measurements finished_;
};

}  // namespace

int tortuosity_command(const Arguments& arguments, Context& context) {
  TortuosityOptions given = read_tortuosity_options(arguments, context.observer);
  std::vector<ImageSource> sources;
  for (const std::string& name : given.images) {
    for (std::size_t i = 0; i < given.options.size(); ++i) {
      sources.push_back({name, [&, i] { return load_image(name, given.options[i], context.stop); },
                         arguments.crops.empty() ? "" : arguments.crops[i]});
    }
  }
  if (given.options[0].phases.empty() && !given.options[0].grey) {
    try {
      sources[0].load();  // Its refusal lists the labels to choose from.
    } catch (const InputError& error) {
      throw InputError(std::string("--phase is missing: ") + error.what());
    }
  }
  const auto place_for =
      [&](const std::optional<std::string>& name) -> std::optional<std::filesystem::path> {
    if (!name) return std::nullopt;
    return output_path(*name, {given.images.begin(), given.images.end()});
  };
  const std::optional<std::filesystem::path> profile = place_for(arguments.profile);
  const std::optional<std::filesystem::path> field = place_for(arguments.field);
  if (field && profile &&
      std::filesystem::weakly_canonical(std::filesystem::absolute(*field)) ==
          std::filesystem::weakly_canonical(std::filesystem::absolute(*profile)))
    throw InputError("--field and --profile name the same file");
  std::list<OutputLock> locks;
  for (const std::optional<std::filesystem::path>& path : {profile, field}) {
    if (path) locks.emplace_back(*path, arguments.task);
  }

  TortuosityOutput output(arguments, context, profile);
  given.request.take_rows = [&](const Measurements& image) { output.take(image); };
  bool has_failures = false;
  const auto measure = [&] {
    has_failures = tortuosity(sources, given.request, context).has_failures();
  };
  try {
    if (field) {
      replace_file(*field, [&](const std::filesystem::path& partial) {
        FieldFile file(partial, given.images[0], given.request.axes);
        given.request.take_field = [&](const VoxelField& one) { file.write(one); };
        measure();
      });
    } else {
      measure();
    }
  } catch (...) {
    output.finish();
    throw;
  }
  output.finish();
  return has_failures ? 1 : 0;
}

}  // namespace fluxwalk
