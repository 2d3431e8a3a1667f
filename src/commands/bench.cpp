#include <fmt/format.h>

#include <iostream>

#include "kernels/baseline/benchmarks.hpp"
#include "kernels/porous/sphere_pack.hpp"
#include "src/commands/commands.hpp"

namespace fluxwalk {

int bench_command(const Arguments& arguments) {
  const std::unique_ptr<Engine> engine = start_engine(arguments.backend);
  std::vector<Row> rows;
  std::vector<std::vector<std::string>> lines{{"kernel", "steps/s", "baseline", "ratio"}};

  for (const Benchmark& one :
       run_benchmarks(*engine, sphere_pack({256, 256, 256}, 10, 0.45, 1), 0.4)) {
    const double ratio = one.rate / one.baseline_rate;
    rows.push_back({{{"name", one.name},
                     {"backend", engine->backend()},
                     {"rate", one.rate},
                     {"baseline_rate", one.baseline_rate},
                     {"ratio", ratio}}});
    lines.push_back({one.name, fmt::format("{:.3g}", one.rate),
                     fmt::format("{:.3g}", one.baseline_rate), fmt::format("{:.1f}", ratio)});
  }
  std::cout << (arguments.format == Format::json
                    ? to_json({{{"device", engine->description()}}}, {{"results", rows}})
                    : engine->description() + '\n' + align(lines));
  return 0;
}

}  // namespace fluxwalk
