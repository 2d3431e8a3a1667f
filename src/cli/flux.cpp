#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"
#include "src/cli/commands.hpp"

namespace fluxwalk {
namespace {

std::optional<Point> read_place(const std::string& list) {
  if (list.empty()) return std::nullopt;
  const std::vector<std::string> parts = split(list, ',');
  Point place{};
  if (parts.size() > place.size()) throw InputError("--at: write X, or X,Y, or X,Y,Z");
  for (std::size_t axis = 0; axis < parts.size(); ++axis)
    place[axis] = read_number(parts[axis], "--at");
  return place;
}

/// The swept keys and what was asked, and then the columns that have an error. Of a tensor's row it
/// leaves out the diagonal, which is the diffusivity, and the axes along which nothing moves.
std::vector<std::string> shown_columns(const std::vector<Row>& rows) {
  std::vector<std::string> names;
  const Row& first = rows.at(0);
  for (const auto& cell : first.cells) {
    const std::string& name = cell.first;
    const bool is_asked = std::ranges::count(names, "axis") == 0;
    const bool is_measured =
        std::ranges::count(first.cells, name + "_error", &std::pair<std::string, Cell>::first) > 0;
    const bool is_idle =
        name.starts_with("diffusivity_") &&
        (name.ends_with(first.text("axis")) || std::ranges::none_of(rows, [&](const Row& row) {
           return row.number(name + "_error") > 0;
         }));
    if (is_asked || (is_measured && !is_idle)) names.push_back(name);
  }
  for (const char* chosen : {"warm_up", "burst", "magnification"}) {
    if (std::ranges::any_of(rows, [&](const Row& row) { return row.number(chosen) > 0; }))
      names.emplace_back(chosen);
  }
  return names;
}

std::string flux_table(const std::vector<Row>& rows) {
  const std::vector<std::string> names = shown_columns(rows);
  std::vector<std::vector<std::string>> lines{names};
  lines[0].emplace_back();
  for (const Row& row : rows) {
    std::vector<std::string>& line = lines.emplace_back();
    for (const std::string& name : names) {
      line.push_back(std::holds_alternative<std::string>(row.at(name)) ? row.text(name)
                     : name == "magnification" && row.number(name) > 0
                         ? fmt::format("{:.3g}", row.number(name))
                         : with_error(row.number(name), row.number(name + "_error")));
    }
    line.emplace_back(row.text("status") == "failed" ? "failed"
                      : row.number("converged") != 0 ? ""
                                                     : "not converged");
  }
  return align(lines);
}

}  // namespace

int flux_command(const Arguments& arguments, Context& context) {
  const Document document = load_document(arguments.input, arguments.settings);
  FluxRequest request{{},
                      read_number(arguments.gradient, "--gradient"),
                      arguments.axes.empty() ? 0 : arguments.axis_numbers()[0],
                      read_place(arguments.place)};
  for (const std::string& given : arguments.concentrations) {
    const std::size_t sign = given.find('=');
    const bool is_named = sign != std::string::npos && is_name(given.substr(0, sign));
    std::vector<double>& values =
        is_named ? request.of_species[given.substr(0, sign)] : request.concentrations;
    if (!values.empty())
      throw InputError("--concentration: it is given twice; put commas between the values");
    values = read_list(is_named ? given.substr(sign + 1) : given, "--concentration");
  }
  const Measurements measured =
      arguments.sweeps
          ? flux_sweep(document, arguments.species, request, context)
          : flux(read_micro_case(document, context.input, arguments.species), request, context);
  print_measurements(arguments.format, context.engine(), measured, flux_table(measured.rows));
  return measured.has_failures() ? 1 : 0;
}

}  // namespace fluxwalk
