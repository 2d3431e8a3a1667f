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
  const std::vector<std::string> names = series_columns(result.has_grid_errors());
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
  out << ",concentration,concentration_error,porosity"
      << (result.has_grid_errors() ? ",concentration_grid_error\n" : "\n");
  const std::vector<double> porosity = file.dataset("porosity").values();
  for (std::size_t frame = 0; frame < result.times().size() && out; ++frame) {
    const std::vector<double> values = file.dataset("concentration").values({0, frame, 1});
    const std::vector<double> errors = file.dataset("concentration_error").values({0, frame, 1});
    std::vector<double> grid_errors;
    if (result.has_grid_errors())
      grid_errors = file.dataset("concentration_grid_error").values({0, frame, 1});
    for (std::size_t cell = 0; cell < values.size(); ++cell) {
      stop.check();
      std::string line = fmt::format("{}", result.times()[frame]);
      std::size_t rest = cell;
      for (const std::vector<double>& axis : centres) {
        line += fmt::format(",{}", axis.at(rest % std::max<std::size_t>(axis.size(), 1)));
        rest /= axis.size();
      }
      line += fmt::format(",{},{},{}", values[cell], errors.at(cell), porosity.at(cell));
      if (!grid_errors.empty()) line += fmt::format(",{}", grid_errors.at(cell));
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
  const std::filesystem::path output = output_path(arguments.output, {arguments.input});
  if (std::filesystem::exists(output) &&
      (h5::is_hdf5(output) || lower_case(output.extension()) != ".csv")) {
    throw InputError(arguments.output + " exists and is not a CSV file; name a .csv file with -o");
  }
  const OutputLock lock(output);
  replace_text_file(output, write);
  return 0;
}

}  // namespace fluxwalk
