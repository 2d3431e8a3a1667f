#include "src/io/checkpoint.hpp"

#include <fmt/format.h>

#include "base/checksum.hpp"
#include "base/error.hpp"
#include "src/io/files.hpp"
#include "src/io/result_reader.hpp"

namespace fluxwalk {
namespace {

constexpr std::size_t gains = 7;  // six sides and the source

std::int64_t checksum_of(const SolverState& state, const Bookmark& bookmark) {
  std::uint32_t sum = checksum(std::as_bytes(std::span(bookmark.closure)));
  sum = checksum(std::as_bytes(std::span(state.gained)), sum);
  for (const std::vector<double>& solution : state.solutions)
    sum = checksum(std::as_bytes(std::span(solution)), sum);
  return sum;
}

Checkpoint read_contents(const h5::File& file, const Problem& problem) {
  const auto count = [&](const char* name) { return static_cast<u64>(file.integer(name)); };
  Checkpoint checkpoint{{file.real("time"),
                         count("frames"),
                         count("time_steps"),
                         count("solver_iterations"),
                         count("stopped") != 0,
                         {file.real("next_step"), file.real("trouble"), file.real("peak")},
                         {},
                         {}},
                        {{{count("seed"), static_cast<u32>(count("round"))},
                          count("walker_steps"),
                          count("unconverged")},
                         file.dataset("closure").values(),
                         file.real("seconds")}};
  SolverState& state = checkpoint.state;
  for (std::size_t solution = 0; solution < problem.solutions(); ++solution) {
    state.solutions.push_back(file.dataset("solutions").values({0, solution, 1}));
    const std::vector<double> gained = file.dataset("gained").values({0, solution, 1});
    if (state.solutions.back().size() != problem.grid.cell_count() || gained.size() != gains)
      throw RunError("its datasets have the wrong size");
    state.gained.push_back(
        {{gained[0], gained[1], gained[2], gained[3], gained[4], gained[5]}, gained[6]});
  }
  const std::vector<double>& frames = problem.schedule.frames;
  const bool in_order = state.frames > 0 && state.frames <= frames.size() &&
                        (state.frames == frames.size() || state.time < frames[state.frames]);
  if (!in_order || file.integer("checksum") != checksum_of(state, checkpoint.bookmark))
    throw RunError("its contents do not match their checksum");
  return checkpoint;
}

}  // namespace

void write_checkpoint(const std::filesystem::path& path, const Case& setup,
                      const SolverState& state, const Bookmark& bookmark) {
  replace_file(path, [&](const std::filesystem::path& partial) {
    const h5::File file = h5::File::create(partial);
    const auto set_count = [&](const char* name, u64 count) {
      file.set_integer(name, static_cast<std::int64_t>(count));
    };
    file.set_integer("format_version", checkpoint_format);
    file.set_text("version", FLUXWALK_VERSION);
    file.set_text("parameters", setup.parameters);
    file.set_text("checksums", setup.checksums);
    file.set_integer("checksum", checksum_of(state, bookmark));
    set_count("seed", bookmark.ledger.generator.seed);
    set_count("round", bookmark.ledger.generator.round);
    set_count("walker_steps", bookmark.ledger.steps);
    set_count("unconverged", bookmark.ledger.unconverged);
    set_count("frames", state.frames);
    set_count("time_steps", state.steps);
    set_count("solver_iterations", state.iterations);
    set_count("stopped", state.stopped ? 1 : 0);
    file.set_real("time", state.time);
    file.set_real("next_step", state.pace.step);
    file.set_real("trouble", state.pace.trouble);
    file.set_real("peak", state.pace.peak);
    file.set_real("seconds", bookmark.seconds);
    file.add("closure", bookmark.closure);
    const h5::Dataset solutions =
        file.add_reals("solutions", {state.solutions.size(), state.solutions[0].size()});
    const h5::Dataset gained = file.add_reals("gained", {state.gained.size(), gains});
    for (std::size_t solution = 0; solution < state.solutions.size(); ++solution) {
      solutions.write(state.solutions[solution], {0, solution, 1});
      std::vector<double> values(state.gained[solution].sides.begin(),
                                 state.gained[solution].sides.end());
      values.push_back(state.gained[solution].source);
      gained.write(values, {0, solution, 1});
    }
    file.flush();
  });
}

Checkpoint read_checkpoint(const std::filesystem::path& path, const Case& setup) {
  try {
    const h5::File file = h5::File::open(path);
    if (file.integer("format_version") > checkpoint_format) {
      throw InputError(
          fmt::format("the checkpoint {} has format version {}, and this fluxwalk reads up to {}; "
                      "use a newer one",
                      path.string(), file.integer("format_version"), checkpoint_format));
    }
    require_same_case(file, setup, path);
    return read_contents(file, setup.problem);
  } catch (const RunError& error) {
    throw InputError(fmt::format(
        "the checkpoint {} is damaged ({}); delete it, and --resume starts from the beginning",
        path.string(), error.what()));
  }
}

}  // namespace fluxwalk
