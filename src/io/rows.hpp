#pragma once
// Named values, and the forms in which the program prints them.

#include <cstdint>
#include <ostream>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace fluxwalk {

/// A value that does not exist is empty, or a real that is not finite.
using Cell = std::variant<std::monostate, bool, std::int64_t, double, std::string>;

/// NaN unless the cell is a number or a flag.
double number_of(const Cell& cell);

struct Row {
  std::vector<std::pair<std::string, Cell>> cells;

  void add(std::string name, Cell cell) { cells.emplace_back(std::move(name), std::move(cell)); }
  void append(const Row& other) {
    cells.insert(cells.end(), other.cells.begin(), other.cells.end());
  }

  /// Empty if there is no such cell.
  [[nodiscard]] Cell at(const std::string& name) const;

  [[nodiscard]] double number(const std::string& name) const { return number_of(at(name)); }
  [[nodiscard]] std::string text(const std::string& name) const;
};

enum class Format { text, json, csv };

/// An object with the cells of `head`, and each of `lists` as an array of objects.
std::string to_json(const Row& head,
                    const std::vector<std::pair<std::string, std::vector<Row>>>& lists);

/// On one line, and back.
std::string to_json_line(const Row& row);
Row from_json_line(const std::string& line);

/// The rows have the same names. Numbers keep every digit, and text stays text in a spreadsheet.
void write_csv(std::ostream& out, const std::vector<Row>& rows, bool with_header = true);

/// Columns of text, aligned under the first row.
std::string align(const std::vector<std::vector<std::string>>& lines);

/// Such as "0.2034 ± 0.0010"; "-" if the value does not exist.
std::string with_error(double value, double error);

}  // namespace fluxwalk
