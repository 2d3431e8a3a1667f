#include "src/cli/commands.hpp"

#include <fmt/format.h>

#include <iostream>

#include "src/cli/console.hpp"

namespace fluxwalk {

std::vector<std::size_t> Arguments::axis_numbers() const {
  std::vector<std::size_t> numbers;
  for (const std::string& axis : axes) numbers.push_back(static_cast<std::size_t>(axis[0] - 'x'));
  return numbers;
}

void print_measurements(Format format, const Engine& engine, const Measurements& measured,
                        const std::string& text) {
  const auto& [rows, steps, seconds, legend] = measured;
  if (format == Format::json) {
    const Row head{{{"backend", engine.backend()},
                    {"walker_steps", static_cast<std::int64_t>(steps)},
                    {"seconds", seconds}}};
    std::cout << to_json(head, {{"results", rows}});
  } else if (format == Format::csv) {
    write_csv(std::cout, rows);
  } else {
    std::cout << text
              << fmt::format("{:.3g} walker steps in {}; errors are one standard error\n",
                             static_cast<double>(steps), format_duration(seconds));
  }
}

}  // namespace fluxwalk
