#include "src/cli/command_line.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/console.hpp"

namespace fluxwalk {
namespace {

/// Unlike CLI11's own range, it refuses NaN. It also drops leading zeros, with which CLI11 would
/// read a whole number as octal.
CLI::Validator between(double least, double most) {
  return {[=](std::string& text) {
            text = without_leading_zeros(text);
            double value = 0;
            const bool inside =
                CLI::detail::lexical_cast(text, value) && value >= least && value <= most;
            return inside ? ""
                          : fmt::format("{} is not a number from {:g} to {:g}", text, least, most);
          },
          ""};
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "fluxwalk " FLUXWALK_VERSION);
    app_.require_subcommand(1);
    add_solving_commands();
    add_flux_command();
    add_image_command();
    add_file_commands();
    with_formats(with_backend(add("doctor", doctor_command,
                                  "Show the build, driver and GPUs, and test each back end")),
                 false);
    with_formats(with_backend(add("bench", bench_command, "Time each kernel beside its baseline")),
                 false);
  }

  int obey(int count, char** words, Console& console, StopToken stop) {
    std::vector<std::string> names;
    for (const auto& command : commands_) names.push_back(command.first);
    if (count > 1 && words[1][0] != '-' && !commands_.contains(words[1])) {
      std::erase(names, "sweep-worker");
      throw InputError(fmt::format("unknown command {}{}", words[1], suggest(words[1], names)));
    }
    try {
      app_.parse(count, words);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app_.exit(error);
      throw InputError(count == 1 ? "name a command\n" + app_.help()
                                  : fmt::format("{}; --help lists the options", error.what()));
    }
    const std::string name = app_.get_subcommands()[0]->get_name();
    // A sweep's workers inherit the variables of its task, but share its output by design.
    if (name != "sweep-worker") arguments_.task = launch();
    arguments_.backend.local_rank = arguments_.task.local_rank;
    console.set_quiet(arguments_.quiet);
    Context context(arguments_.backend, console, stop);
    return commands_.at(name)(arguments_, context);
  }

 private:
  using Command = int (*)(const Arguments&, Context&);

  CLI::App* add(const std::string& name, Command command, const std::string& job) {
    commands_[name] = command;
    CLI::App* app = app_.add_subcommand(name, job);
    app->add_flag("-q,--quiet", arguments_.quiet, "No progress; warnings stay");
    return app;
  }

  CLI::App* with_case(CLI::App* app) {
    app->add_option("CASE", arguments_.input, "Parameter file")->required();
    app->add_option("--set", arguments_.settings, "Change a key; repeatable")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
    return with_backend(app);
  }

  CLI::App* with_backend(CLI::App* app) {
    BackendOptions& backend = arguments_.backend;
    app->add_option("--backend", backend.backend, "Where the work runs (default: auto)")
        ->transform(CLI::IsMember({"auto", "cuda", "cpu"}, CLI::ignore_case));
    app->add_option("--devices", backend.devices, "GPUs to use, such as 0,1")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->transform(between(0, 1023));
    app->add_option("--threads", backend.threads,
                    "CPU threads (default: the cores that it may use)")
        ->transform(between(1, 4096));
    return app;
  }

  CLI::App* with_formats(CLI::App* app, bool csv) {
    CLI::Option* json = app->add_flag_callback(
        "--json", [this] { arguments_.format = Format::json; }, "Print JSON");
    if (csv)
      app->add_flag_callback(
             "--csv", [this] { arguments_.format = Format::csv; }, "Print CSV")
          ->excludes(json);
    return app;
  }

  CLI::App* with_output(CLI::App* app, const std::string& what) {
    app->add_option("-o,--output", arguments_.output, what);
    return app;
  }

  CLI::App* with_solver(CLI::App* app) {
    app->add_option(
           "--solver-backend", arguments_.backend.solver_backend,
           "Where the fields are solved (default: auto, which keeps small grids on the CPU)")
        ->transform(CLI::IsMember({"auto", "cuda", "cpu"}, CLI::ignore_case));
    app->add_option("--checkpoint-every", arguments_.checkpoint_every,
                    "Seconds between checkpoints (default: 60)")
        ->transform(between(0, 1e30));
    return app;
  }

  CLI::Option* add_axes(CLI::App* app, const std::string& help) {
    return app->add_option("--axis", arguments_.axes, help)
        ->transform(CLI::IsMember({"x", "y", "z"}, CLI::ignore_case))
        ->allow_extra_args(false);
  }

  void add_solving_commands() {
    CLI::App* run = with_solver(with_output(with_case(add("run", run_command, "Solve a case")),
                                            "Result file (default: the case's name with .h5)"));
    run->add_flag("--resume", arguments_.resume,
                  "Continue the result, or start it if there is none")
        ->excludes(run->add_flag("--force", arguments_.force, "Replace an existing result"));
    CLI::App* sweep = with_solver(
        with_output(with_case(add("sweep", sweep_command,
                                  "Run every point of [sweep], or those that are missing")),
                    "Folder (default: the case's name)"));
    sweep
        ->add_option("--workers", arguments_.workers,
                     "Worker processes (default: one a GPU, or one a core)")
        ->transform(between(1, 4096));
    sweep->add_flag("--no-mpi", arguments_.without_mpi,
                    "Work alone, even as one of several tasks that MPI could connect");
    sweep->add_flag("--force", arguments_.force,
                    "First remove the files of the sweep that is in the folder");
    with_solver(with_output(with_case(add("sweep-worker", worker_command, "")), ""))->group("");
    with_case(add("check", check_command,
                  "Validate a case, and print it resolved, with its memory and work"));
  }

  void add_flux_command() {
    CLI::App* flux = with_formats(
        with_case(add("flux", flux_command, "Measure the flux of the walkers alone")), true);
    flux->add_option("--concentration", arguments_.concentrations,
                     "C,C,... or FROM:TO:COUNT; for a mixture, NAME=that for each species")
        ->allow_extra_args(false)
        ->required();
    flux->add_option("--gradient", arguments_.gradient, "Of the concentration (default: 1)");
    flux->add_option("--at", arguments_.place, "The place X,Y,Z (default: 0)");
    flux->add_flag("--sweep", arguments_.sweeps, "Measure every point of [sweep]");
    flux->add_option("--species", arguments_.species, "Whose walkers to measure, if several move");
    add_axes(flux, "Direction of the gradient (default: x)")->expected(1);
  }

  void add_image_command() {
    CLI::App* tortuosity =
        with_formats(with_backend(add("tortuosity", tortuosity_command,
                                      "Measure the effective diffusivity of images")),
                     true);
    tortuosity->add_option("IMAGE", arguments_.images,
                           "TIFF, PNG, .npy, HDF5 or raw file, or a folder of slices");
    tortuosity
        ->add_option("--phase", arguments_.phases,
                     "A conducting label, with its relative diffusivity and porosity; repeatable")
        ->type_name("LABEL[=D[:POROSITY]]");
    add_axes(tortuosity, "x is the column, y the row and z the page (default: all)")
        ->delimiter(',');
    const std::map<std::string, std::string> options{
        {"threshold", "Grey values up to it become label 0, the rest label 1"},
        {"grey", "SOLID:OPEN[:EXPONENT]: porosity runs from 0 to 1 between two grey values"},
        {"voxel", "Edge length, or lengths X,Y,Z; the unit of all lengths (default: 1)"},
        {"method", "walk, or grid for the same finite differences by multigrid (default: walk)"},
        {"mean_free_path", "Gas molecules fly between smooth walls; inf for pure Knudsen flow"},
        {"shape", "X,Y,Z of a raw file"},
        {"dtype", "Of a raw file, such as uint16 or >u2 (default: uint8)"},
        {"dataset", "Within an HDF5 file"},
        {"tolerance", "Relative standard error (default: 0.01)"},
        {"max_steps", "Cap on walker steps for one axis (default: 1e13)"},
        {"seed", "Of the random streams (default: 1)"}};
    for (const auto& [key, help] : options) {
      tortuosity->add_option_function<std::string>(
          "--" + CLI::detail::find_and_replace(key, "_", "-"),
          [this, name = key](const std::string& text) { arguments_.keys[name] = text; }, help);
    }
    tortuosity->add_flag_callback(
        "--periodic", [this] { arguments_.keys["periodic"] = "true"; },
        "The image repeats; gives the whole tensor");
    tortuosity
        ->add_option("--crop", arguments_.crops,
                     "X0:X1,Y0:Y1,Z0:Z1, from 0, ends excluded; repeatable")
        ->allow_extra_args(false);
    tortuosity->add_option("--blocks", arguments_.blocks, "Also measure each of N x N x N blocks")
        ->type_name("N")
        ->transform(between(1, most_blocks_along_an_axis));
    const auto add_text = [&](const char* name, std::optional<std::string>& value,
                              const char* help) {
      return tortuosity->add_option_function<std::string>(
          name, [&value](const std::string& text) { value = text; }, help);
    };
    add_text("--times", arguments_.times,
             "T,T,... or FROM:TO:COUNT: the apparent diffusivity at each");
    add_text("--profile", arguments_.profile,
             "Save each layer's porosity, concentration and diffusivity")
        ->type_name("FILE.csv");
    add_text("--field", arguments_.field, "Save the concentrations and fluxes of --method grid")
        ->type_name("FILE.h5");
  }

  void add_file_commands() {
    with_output(add("plot", plot_command,
                    "Draw a result, a sweep's folder, or the CSV or JSON of flux or tortuosity"),
                "PNG, SVG or PDF (default: the result's name with .png)")
        ->add_option("RESULT", arguments_.input, "Result file or folder")
        ->required();
    CLI::App* csv = with_output(add("export", export_command, "Write a result as CSV"),
                                "CSV file (default: standard output)");
    csv->add_option("RESULT", arguments_.input, "Result file")->required();
    csv->add_flag("--series", arguments_.series,
                  "A row for each frame, not for each frame and cell");

    CLI::App* pack = add("pack", pack_command, "Generate a pore image of overlapping spheres");
    pack->add_option("IMAGE", arguments_.output, "TIFF file to write")->required();
    pack->add_option("--shape", arguments_.shape, "Voxels along X,Y,Z (default: 64,64,64)")
        ->delimiter(',')
        ->expected(2, 3)
        ->transform(between(1, 65536));
    pack->add_option("--radius", arguments_.radius, "Of the spheres, in voxels (default: 6)")
        ->transform(between(1, 1000));
    pack->add_option("--porosity", arguments_.porosity,
                     "To aim for, or FIRST,LAST along x (default: 0.45)")
        ->delimiter(',')
        ->expected(1, 2)
        ->allow_extra_args(false)
        ->transform(between(0.01, 1));
    pack->add_option("--seed", arguments_.seed, "Of the spheres' places (default: 1)")
        ->transform(between(0, 0x1p63));
    pack->add_flag("--force", arguments_.force, "Replace an existing file");
  }

  CLI::App app_{
      "Multiscale Monte Carlo transport: from a walk rule to concentrations and fluxes, with error "
      "bars.",
      "fluxwalk"};
  Arguments arguments_;
  std::map<std::string, Command> commands_;
};

}  // namespace

int obey_command_line(int count, char** words, Console& console, StopToken stop) {
  return CommandLine().obey(count, words, console, stop);
}

}  // namespace fluxwalk
