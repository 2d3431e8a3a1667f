#include "src/io/rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace fluxwalk {
namespace {

using Json = nlohmann::ordered_json;

Json object_of(const Row& row) {
  Json object = Json::object();
  for (const auto& [name, cell] : row.cells) {
    Json& entry = object[name];
    std::visit(
        [&]<class Type>(const Type& value) {
          if constexpr (!std::is_same_v<Type, std::monostate>) entry = value;
        },
        cell);
  }
  return object;
}

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string csv_text(const std::string& text) {
  // A spreadsheet would run text that starts like a formula.
  const std::size_t first = text.find_first_not_of(' ');
  const bool formula = first != std::string::npos &&
                       std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
  std::string safe = formula ? "'" : "";
  for (const char letter : text) safe.append(letter == '"' ? 2 : 1, letter);
  return safe.find_first_of(",;\"\t\r\n") == std::string::npos ? safe : '"' + safe + '"';
}

std::string csv_cell(const Cell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) return csv_text(*text);
  if (const auto* flag = std::get_if<bool>(&cell)) return *flag ? "true" : "false";
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) return std::to_string(*integer);
  const auto* real = std::get_if<double>(&cell);
  return real != nullptr && std::isfinite(*real) ? fmt::format("{}", *real) : "";
}

}  // namespace

Cell Row::at(const std::string& name) const {
  const auto cell =
      std::find_if(cells.begin(), cells.end(), [&](const auto& one) { return one.first == name; });
  return cell == cells.end() ? Cell() : cell->second;
}

double number_of(const Cell& cell) {
  return std::visit(
      []<class Type>(const Type& value) {
        if constexpr (std::is_arithmetic_v<Type>) return static_cast<double>(value);
        return std::nan("");
      },
      cell);
}

std::string Row::text(const std::string& name) const {
  const Cell cell = at(name);
  return std::holds_alternative<std::string>(cell) ? std::get<std::string>(cell) : csv_cell(cell);
}

std::string to_json(const Row& head,
                    const std::vector<std::pair<std::string, std::vector<Row>>>& lists) {
  Json object = object_of(head);
  for (const auto& [name, rows] : lists) {
    object[name] = Json::array();
    for (const Row& row : rows) object[name].push_back(object_of(row));
  }
  return dump(object, 2) + '\n';
}

std::string to_json_line(const Row& row) { return dump(object_of(row), -1) + '\n'; }

Row from_json_line(const std::string& line) {
  Row row;
  const Json object = Json::parse(line);
  for (const auto& [name, value] : object.items()) {
    Cell cell;
    if (value.is_boolean()) cell = value.get<bool>();
    if (value.is_number_integer()) cell = value.get<std::int64_t>();
    if (value.is_number_float()) cell = value.get<double>();
    if (value.is_string()) cell = value.get<std::string>();
    row.add(name, cell);
  }
  return row;
}

void write_csv(std::ostream& out, const std::vector<Row>& rows, bool with_header) {
  const auto write_line = [&](const Row& row, bool header) {
    const char* separator = "";
    for (const auto& [name, cell] : row.cells) {
      // An empty cell would say that the grid error was not estimated.
      const bool unbounded =
          !header && name.ends_with("_grid_error") && std::isinf(number_of(cell));
      out << std::exchange(separator, ",") << (unbounded ? "inf" : csv_cell(header ? name : cell));
    }
    out << '\n';
  };
  if (with_header && !rows.empty()) write_line(rows[0], true);
  for (const Row& row : rows) write_line(row, false);
}

std::string align(const std::vector<std::vector<std::string>>& lines) {
  std::vector<std::size_t> widths(lines.at(0).size());
  for (const auto& line : lines) {
    for (std::size_t i = 0; i + 1 < line.size(); ++i) {
      const auto letters = std::count_if(line[i].begin(), line[i].end(),
                                         [](char byte) { return (byte & 0xc0) != 0x80; });
      widths[i] = std::max(widths[i], static_cast<std::size_t>(letters));
    }
  }
  std::string text;
  for (const auto& line : lines) {
    for (std::size_t i = 0; i + 1 < line.size(); ++i)
      text += fmt::format("{:{}}", line[i], widths[i] + 2);
    text += line.back();
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string with_error(double value, double error) {
  if (!std::isfinite(value)) return "-";
  if (!(error > 1e-11 * std::abs(value))) return fmt::format("{:.7g}", value);
  const double digits =
      std::floor(std::log10(std::max(std::abs(value), error))) - std::floor(std::log10(error)) + 2;
  return fmt::format("{:#.{}g} ± {:#.2g}", value, static_cast<int>(digits), error);
}

}  // namespace fluxwalk
