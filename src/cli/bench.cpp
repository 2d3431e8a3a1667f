#include <fmt/format.h>

#include <iostream>

#include "macro/benchmarks.hpp"
#include "src/cli/commands.hpp"
#include "src/models/table.hpp"

namespace fluxwalk {
namespace {

constexpr double seconds_per_measurement = 0.4;

/// The stencils' fields are far larger than any cache.
constexpr u32 side_for_stencils_on_gpu = 256;
constexpr u32 side_for_stencils_on_cpu = 160;
constexpr u32 side_for_solve = 64;

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

}  // namespace

int bench_command(const Arguments& arguments, Context& context) {
  Engine& engine = context.engine();
  std::vector<Row> walks;
  std::vector<std::vector<std::string>> walk_lines{
      {"kernel", "steps/s", "baseline", "ratio", "of the generator's bits", "compiling"}};
  std::vector<Row> answers;
  std::vector<std::vector<std::string>> answer_lines{
      {"to 1% on one core", "seconds", "plain loop", "ratio", "mobility", "plain loop's"}};
  for (const ModelKind* model : all_models()) {
    for (const auto& [name, rate, baseline, ceiling, compiling, races] :
         model->benchmark(engine, seconds_per_measurement)) {
      walks.push_back({{{"name", name},
                        {"backend", engine.backend()},
                        {"rate", rate},
                        {"baseline_rate", baseline},
                        {"ratio", rate / baseline},
                        {"ceiling_rate", ceiling > 0 ? Cell(ceiling) : Cell()},
                        {"compile_seconds", compiling > 0 ? Cell(compiling) : Cell()}}});
      walk_lines.push_back({name, fmt::format("{:.3g}", rate), fmt::format("{:.3g}", baseline),
                            fmt::format("{:.1f}", rate / baseline),
                            ceiling > 0 ? percent(rate / ceiling) : "",
                            compiling > 0 ? fmt::format("{:.2g} s", compiling) : ""});
      for (const auto& [question, own, plain] : races) {
        answers.push_back({{{"name", question},
                            {"seconds", own.seconds},
                            {"baseline_seconds", plain.seconds},
                            {"ratio", plain.seconds / own.seconds},
                            {"value", own.answer.value},
                            {"value_error", own.answer.error},
                            {"baseline_value", plain.answer.value},
                            {"baseline_value_error", plain.answer.error}}});
        answer_lines.push_back({question, fmt::format("{:.3g}", own.seconds),
                                fmt::format("{:.3g}", plain.seconds),
                                fmt::format("{:.1f}", plain.seconds / own.seconds),
                                with_error(own.answer.value, own.answer.error),
                                with_error(plain.answer.value, plain.answer.error)});
      }
    }
  }

  const Executor executor = engine.on_gpu() ? engine.gpu_executor() : engine.host_executor();
  std::vector<Row> stencils;
  std::vector<std::vector<std::string>> stencil_lines{{"stencil", "GB/s", "copy", "share"}};
  for (const auto& [name, rate, copy] : benchmark_stencils(
           executor, engine.on_gpu() ? side_for_stencils_on_gpu : side_for_stencils_on_cpu,
           seconds_per_measurement)) {
    stencils.push_back(
        {{{"name", name}, {"bytes_per_second", rate}, {"copy_bytes_per_second", copy}}});
    stencil_lines.push_back({name, fmt::format("{:.0f}", rate / 1e9),
                             fmt::format("{:.0f}", copy / 1e9), percent(rate / copy)});
  }
  const SolveTiming solve = benchmark_solve(executor, side_for_solve);
  const Row solve_row{{{"side", std::int64_t{side_for_solve}},
                       {"seconds", solve.seconds},
                       {"iterations", std::int64_t{solve.iterations}},
                       {"inflow", solve.inflow}}};

  if (arguments.format == Format::json) {
    std::cout << to_json({{{"device", engine.description()}}}, {{"results", walks},
                                                                {"answers", answers},
                                                                {"stencils", stencils},
                                                                {"solves", {solve_row}}});
  } else {
    std::cout << engine.description() << '\n'
              << align(walk_lines) << '\n'
              << align(answer_lines) << '\n'
              << align(stencil_lines)
              << fmt::format("\nOne linear solve of {}^3 cells: {:.3g} s, {} iterations\n",
                             side_for_solve, solve.seconds, solve.iterations);
  }
  return 0;
}

}  // namespace fluxwalk
