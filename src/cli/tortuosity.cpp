#include <fmt/format.h>

#include "base/text.hpp"
#include "src/cli/commands.hpp"
#include "src/input/image_keys.hpp"
#include "src/input/walker_keys.hpp"

namespace fluxwalk {
namespace {

struct TortuosityOptions {
  std::vector<std::string> images;
  ImageOptions options;
  TortuosityRequest request;
};

/// Whether the word starts with a number, which ends it or is followed by = or a comma.
bool is_phase(const std::string& word) {
  const std::size_t end = std::min(word.find_first_not_of("-+.0123456789e"), word.size());
  return end > 0 && (end == word.size() || word[end] == '=' || word[end] == ',');
}

/// The options go through the same reader as the keys of a parameter file.
TortuosityOptions read_tortuosity_options(const Arguments& arguments) {
  TortuosityOptions given{arguments.images, {}, {arguments.axis_numbers()}};
  Document document;
  Value phases;
  for (const std::string& word : arguments.phases) {
    // --phase takes several words, so it also takes the images that follow it.
    if (!is_phase(word) && &word != arguments.phases.data()) {
      given.images.push_back(word);
      continue;
    }
    if (const std::size_t comma = word.find("=0,");
        comma != std::string::npos && word[comma + 3] >= '0' && word[comma + 3] <= '9')
      throw InputError("--phase: a comma is not a decimal sign; write 0.5, not 0,5");
    for (const std::string& phase : split(word, ',')) {
      const std::size_t equals = phase.find('=');
      phases.items.push_back(equals == std::string::npos ? Value::of(1)
                                                         : parse_value(phase.substr(equals + 1)));
      phases.items.back().name = phase.substr(0, equals);
    }
  }
  if (!phases.items.empty()) document.set("phases", phases);
  for (const auto& [key, text] : arguments.keys) {
    Value value{.kind = Value::Kind::text, .text = text};
    if (key == "voxel" || key == "shape") {
      value.kind = Value::Kind::list;
      for (const std::string& part : split(text, ',')) value.items.push_back(parse_value(part));
    } else if (key != "crop" && key != "dtype" && key != "dataset") {
      value = parse_value(text);
    }
    document.set(key, value);
  }
  Reading reading{document};
  given.options = read_image_options({reading, &document.root, "", "walkers"});
  const Section sampling(reading, &document.root, "", "sampling");
  given.request.sampling = read_sampling(sampling);
  given.request.seed = sampling.seed("seed");
  reading.finish();
  if (given.images.empty()) throw InputError("name at least one image");
  return given;
}

std::string tortuosity_table(const std::vector<Row>& rows) {
  const std::map<std::string, std::string> directions{
      {"x", "x (columns)"}, {"y", "y (rows)"}, {"z", "z (pages)"}};
  std::vector<std::vector<std::string>> lines{{"image", "axis", "porosity", "connected",
                                               "relative diffusivity", "tortuosity factor",
                                               "Bruggeman exponent", ""}};
  for (const Row& row : rows) {
    if (row.text("status") == "failed") {
      lines.push_back({row.text("image"), "failed"});
      continue;
    }
    lines.push_back({row.text("image"), directions.at(row.text("axis")),
                     fmt::format("{:.6f}", row.number("porosity")),
                     fmt::format("{:.6f}", row.number("connected_porosity"))});
    for (const std::string name :
         {"relative_diffusivity", "tortuosity_factor", "bruggeman_exponent"}) {
      lines.back().push_back(with_error(row.number(name), row.number(name + "_error")));
    }
    lines.back().emplace_back(row.number("percolates") == 0  ? "blocked"
                              : row.number("converged") == 0 ? "not converged"
                                                             : "");
  }
  return align(lines);
}

}  // namespace

int tortuosity_command(const Arguments& arguments, Context& context) {
  const TortuosityOptions given = read_tortuosity_options(arguments);
  std::vector<ImageSource> sources;
  for (const std::string& name : given.images) {
    sources.push_back({name, [&] { return load_image(name, given.options, context.stop); }});
  }
  if (given.options.phases.empty()) {
    try {
      sources[0].load();  // Its refusal lists the labels to choose from.
    } catch (const InputError& error) {
      throw InputError(std::string("--phase is missing: ") + error.what());
    }
  }
  const Measurements measured = tortuosity(sources, given.request, context);
  std::string legend;
  for (const std::string& line : measured.legend) legend += line + '\n';
  print_measurements(arguments.format, context.engine(), measured,
                     legend + '\n' + tortuosity_table(measured.rows));
  return measured.has_failures() ? 1 : 0;
}

}  // namespace fluxwalk
