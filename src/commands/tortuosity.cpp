#include <fmt/format.h>

#include <cmath>
#include <future>
#include <regex>

#include "base/error.hpp"
#include "base/machine.hpp"
#include "macro/grid.hpp"
#include "src/commands/commands.hpp"
#include "src/console.hpp"
#include "src/parameters/suggest.hpp"
#include "src/parameters/walkers.hpp"

namespace fluxwalk {
namespace {

constexpr double none = std::numeric_limits<double>::quiet_NaN();

struct Request {
  std::vector<std::string> images;
  ImageOptions options;
  Sampling sampling;
  u64 seed = 1;
};

/// The options go through the same reader as the keys of a parameter file.
Request read_request(const Arguments& arguments) {
  Request request{arguments.images, {}, {}};
  Document document;
  Value phases;
  for (const std::string& word : arguments.phases) {
    // --phase takes several words, so it also takes the images that follow it.
    if (!std::regex_match(word.substr(0, 200), std::regex("[-+.0-9e]+([=,].*)?")) &&
        &word != arguments.phases.data()) {
      request.images.push_back(word);
      continue;
    }
    if (std::regex_search(word.substr(0, 200), std::regex("=0,[0-9]")))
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
  request.options = read_image_options({reading, &document.root, "", "walkers"});
  const Section sampling(reading, &document.root, "", "sampling");
  request.sampling = read_sampling(sampling);
  request.seed = sampling.seed("seed");
  reading.finish();
  if (request.images.empty()) throw InputError("name at least one image");
  return request;
}

std::vector<Passage> passages_of(const std::string& name, const Image& image,
                                 const std::vector<std::string>& axes) {
  std::vector<Passage> passages;
  for (std::size_t axis = 0; axes.empty() && axis < image.space->dimensions(); ++axis)
    passages.push_back({image.space, axis});
  for (const std::string& axis : axes) {
    passages.push_back({image.space, static_cast<std::size_t>(axis[0] - 'x')});
    if (passages.back().axis >= image.space->dimensions())
      throw InputError(name + ": the image is a single page, so it has no z axis");
  }
  return passages;
}

Row result_row(const std::string& name, const Passage& passage, const Estimate& relative) {
  const PoreSpace& space = *passage.space;
  const double factor = relative.value > 0 ? space.mean_diffusivity() / relative.value : none;
  const double per_log_porosity =
      relative.value > 0 && space.porosity() < 1 ? 1 / std::log(space.porosity()) : none;
  return {{{"image", name},
           {"axis", std::string(axis_names[passage.axis])},
           {"status", std::string("complete")},
           {"message", std::string()},
           {"porosity", space.porosity()},
           {"connected_porosity", space.connected_porosity(1U << passage.axis)},
           {"percolates", space.percolates(passage.axis)},
           {"relative_diffusivity", relative.value},
           {"relative_diffusivity_error", relative.error},
           {"tortuosity_factor", factor},
           {"tortuosity_factor_error", factor * relative.error / relative.value},
           {"bruggeman_exponent", std::log(relative.value) * per_log_porosity},
           {"bruggeman_exponent_error", -relative.error / relative.value * per_log_porosity},
           {"converged", relative.converged}}};
}

Row failed_row(const std::string& name, const std::string& axis, const std::string& message) {
  Row row{
      {{"image", name}, {"axis", axis}, {"status", std::string("failed")}, {"message", message}}};
  for (const char* column :
       {"porosity", "connected_porosity", "percolates", "relative_diffusivity",
        "relative_diffusivity_error", "tortuosity_factor", "tortuosity_factor_error",
        "bruggeman_exponent", "bruggeman_exponent_error"}) {
    row.add(column, {});
  }
  row.add("converged", false);
  return row;
}

std::string as_table(const std::vector<Row>& rows) {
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

int tortuosity_command(const Arguments& arguments) {
  const Request request = read_request(arguments);
  // A GPU takes about as long to start as an image to load.
  const std::shared_future<std::unique_ptr<Engine>> starting =
      std::async(std::launch::async, start_engine, arguments.backend);
  std::vector<Row> rows;
  std::string legend;
  u64 steps = 0;
  double seconds = 0;
  bool failed = false;
  for (const std::string& name : request.images) {
    std::vector<Passage> passages;
    try {
      const Image image = load_image(name, request.options);
      passages = passages_of(name, image, arguments.axes);
      legend += fmt::format("{}: {} voxels; labels {}\n", name, describe(image.space->shape()),
                            describe(image.shares));
    } catch (const InputError& error) {
      if (request.options.phases.empty())
        throw InputError(std::string("--phase is missing: ") + error.what());
      if (request.images.size() == 1) throw;
      report_error(error.what());
      rows.push_back(
          failed_row(name, arguments.axes.size() == 1 ? arguments.axes[0] : "", error.what()));
      failed = true;
      continue;
    }
    Engine& engine = *starting.get();
    engine.start({{request.seed}});
    const Stopwatch stopwatch;
    const Progress progress([&]() -> Progress::Status {
      return {engine.measured_fraction, name, static_cast<double>(engine.steps())};
    });
    const std::vector<PorousEstimate> estimates =
        PorousSampler(passages).measure(engine, request.sampling);
    seconds += stopwatch.seconds();
    steps += engine.steps();
    set_subject(name);
    warn_of_unconverged(engine.ledger().unconverged, "--max-steps");
    for (std::size_t i = 0; i < passages.size(); ++i)
      rows.push_back(result_row(name, passages[i], estimates[i]));
  }
  print_measurements(arguments.format, *starting.get(), steps, seconds, rows,
                     legend + '\n' + as_table(rows));
  return failed ? 1 : 0;
}

}  // namespace fluxwalk
