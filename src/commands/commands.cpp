#include "src/commands/commands.hpp"

#include <fmt/format.h>

#include <iostream>

#include "src/console.hpp"

namespace fluxwalk {

void print_measurements(Format format, const Engine& engine, u64 steps, double seconds,
                        const std::vector<Row>& rows, const std::string& text) {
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
