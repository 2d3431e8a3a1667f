#include "src/cli/tortuosity_table.hpp"

#include <fmt/format.h>

namespace fluxwalk {
namespace {

/// Those with a value in some row, in the order in which they are shown, with their headings.
std::vector<std::pair<std::string, std::string>> measured_columns(const std::vector<Row>& rows) {
  const auto has = [&](const std::string& name) {
    return std::ranges::any_of(rows, [&](const Row& row) { return !std::isnan(row.number(name)); });
  };
  if (has("time")) return {{"apparent_diffusivity", "apparent diffusivity"}};
  const bool is_gas = has("diffusivity_over_speed") || has("mean_chord");
  const bool is_knudsen = is_gas && !has("tortuosity_factor");
  std::vector<std::pair<std::string, std::string>> columns;
  if (is_gas)
    columns = {{"diffusivity_over_speed", "diffusivity / speed"}, {"mean_chord", "mean chord"}};
  if (!is_knudsen) {
    columns.insert(columns.end(), {{"relative_diffusivity", "relative diffusivity"},
                                   {"tortuosity_factor", "tortuosity factor"},
                                   {"bruggeman_exponent", "Bruggeman exponent"}});
  }
  if (std::ranges::any_of(rows, [](const Row& row) {
        return std::abs(row.number("effective_tortuosity") / row.number("tortuosity_factor") - 1) >
               1e-9;
      }))
    columns.emplace_back("effective_tortuosity", "effective tortuosity");
  for (const std::string_view axis : axis_names) {
    const std::string name =
        fmt::format("{}_{}", is_knudsen ? "diffusivity_over_speed" : "relative_diffusivity", axis);
    if (has(name)) columns.emplace_back(name, fmt::format("tensor {}", axis));
  }
  return columns;
}

std::string tortuosity_table(const std::vector<Row>& rows, bool shows_crops) {
  const std::map<std::string, std::string> directions{
      {"x", "x (columns)"}, {"y", "y (rows)"}, {"z", "z (pages)"}};
  const std::vector<std::pair<std::string, std::string>> columns = measured_columns(rows);
  const bool has_times = columns[0].first == "apparent_diffusivity";
  std::vector<std::vector<std::string>> lines{{"image", "axis", "porosity", "connected"}};
  if (shows_crops) lines[0].insert(lines[0].begin() + 1, "crop");
  if (has_times) lines[0].emplace_back("time");
  for (const auto& column : columns) lines[0].push_back(column.second);
  lines[0].emplace_back();
  for (const Row& row : rows) {
    std::vector<std::string>& line = lines.emplace_back(1, row.text("image"));
    if (shows_crops) line.push_back(row.text("crop"));
    if (row.text("status") == "failed") {
      line.emplace_back("failed");
      continue;
    }
    line.insert(line.end(),
                {directions.at(row.text("axis")), fmt::format("{:.6f}", row.number("porosity")),
                 fmt::format("{:.6f}", row.number("connected_porosity"))});
    if (has_times) line.push_back(fmt::format("{:g}", row.number("time")));
    for (const auto& column : columns)
      line.push_back(with_error(row.number(column.first), row.number(column.first + "_error")));
    line.emplace_back(row.number("percolates") == 0  ? "blocked"
                      : !row.text("message").empty() ? "no finite value"
                      : row.number("converged") == 0 ? "not converged"
                                                     : "");
  }
  return align(lines);
}

/// For each image and axis, the blocks' mean and standard deviation beside the whole.
std::string compare_blocks(const std::vector<Row>& rows) {
  const auto [name, heading] = measured_columns(rows)[0];
  std::string text;
  for (auto whole = rows.begin(); whole != rows.end(); ++whole) {
    if (whole->number("block") != 0 || name == "apparent_diffusivity") continue;
    Spread blocks;
    for (auto row = std::find_if(whole, rows.end(),
                                 [](const Row& one) { return one.number("block") > 0; });
         row != rows.end() && row->number("block") > 0; ++row) {
      if (row->text("axis") == whole->text("axis")) blocks.add(row->number(name));
    }
    if (blocks.count() < 2) continue;
    text += fmt::format(
        "{} along {}: {} {:.4g} in the whole; in {} blocks {:.4g}, with a standard deviation of "
        "{:.2g}\n",
        whole->text("image"), whole->text("axis"), heading, whole->number(name), blocks.count(),
        blocks.mean(), blocks.error() * std::sqrt(blocks.count()));
  }
  return text;
}

}  // namespace

std::string describe_tortuosity(const Measurements& measured, bool shows_crops) {
  std::string legend;
  for (const std::string& line : measured.legend) legend += line + '\n';
  return legend + '\n' + tortuosity_table(measured.rows, shows_crops) +
         compare_blocks(measured.rows);
}

}  // namespace fluxwalk
