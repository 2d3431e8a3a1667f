#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "base/error.hpp"
#include "base/stop_token.hpp"
#include "base/text.hpp"
#include "src/cli/commands.hpp"
#include "src/io/files.hpp"
#include "src/io/result_reader.hpp"

namespace fluxwalk {
namespace {

void write_series(const ResultReader& result, std::ostream& out) {
  const std::vector<std::string> names = series_columns(result.names(), result.has_grid_errors());
  std::vector<std::vector<double>> columns;
  for (const std::string& name : names) columns.push_back(result.file().dataset(name).values());
  out << fmt::format("time,{}\n", fmt::join(names, ","));
  for (std::size_t frame = 0; frame < result.times().size(); ++frame) {
    out << fmt::format("{}", result.times()[frame]);
    for (const std::vector<double>& column : columns) out << fmt::format(",{}", column.at(frame));
    out << '\n';
  }
}

void write_fields(const ResultReader& result, std::ostream& out, StopToken stop) {
  const h5::File& file = result.file();
  std::vector<std::vector<double>> centres;
  out << "time";
  for (const auto axis : axis_names) {
    if (!file.has(std::string(axis))) continue;
    centres.push_back(file.dataset(std::string(axis)).values());
    out << ',' << axis;
  }
  std::vector<h5::Dataset> datasets;
  for (const std::string& species : result.names().species) {
    for (const char* field :
         {"concentration", "concentration_error", "porosity", "concentration_grid_error"}) {
      const std::string name = result_name(species, field);
      if (!file.has(name)) continue;
      out << ',' << name;
      datasets.push_back(file.dataset(name));
    }
  }
  out << '\n';
  for (std::size_t frame = 0; frame < result.times().size() && out; ++frame) {
    std::vector<std::vector<double>> columns;
    for (const h5::Dataset& dataset : datasets) {
      const bool has_time = dataset.extent().size() > centres.size();
      columns.push_back(dataset.values(has_time ? h5::Slab{0, frame, 1} : h5::Slab{}));
    }
    for (std::size_t cell = 0; cell < columns[0].size(); ++cell) {
      stop.check();
      std::string line = fmt::format("{}", result.times()[frame]);
      std::size_t rest = cell;
      for (const std::vector<double>& axis : centres) {
        line += fmt::format(",{}", axis.at(rest % std::max<std::size_t>(axis.size(), 1)));
        rest /= axis.size();
      }
      for (const std::vector<double>& column : columns) line += fmt::format(",{}", column.at(cell));
      out << line << '\n';
    }
  }
}

}  // namespace

int export_command(const Arguments& arguments, Context& context) {
  const ResultReader result(arguments.input);
  if (!result.complete())
    context.observer.warning(fmt::format(
        "the run is not complete; exporting its {} finished frames", result.times().size()));
  const auto write = [&](std::ostream& out) {
    arguments.series ? write_series(result, out) : write_fields(result, out, context.stop);
  };
  if (arguments.output.empty() || arguments.output == "-") {
    write(std::cout);
    return 0;
  }
  std::vector<std::filesystem::path> inputs = result.table_files();
  inputs.emplace_back(arguments.input);
  const std::filesystem::path output = output_path(arguments.output, inputs);
  if (std::filesystem::exists(output) &&
      (h5::is_hdf5(output) || lower_case(output.extension()) != ".csv")) {
    throw InputError(arguments.output + " exists and is not a CSV file; name a .csv file with -o");
  }
  const OutputLock lock(output, arguments.task);
  replace_text_file(output, write);
  return 0;
}

}  // namespace fluxwalk
