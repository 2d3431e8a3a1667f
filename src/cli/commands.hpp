#pragma once
// The commands: each turns its arguments into a call of the API, and prints the answer. It returns
// the exit status, or throws.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "src/api/measure.hpp"
#include "src/io/launch.hpp"
#include "src/io/rows.hpp"

namespace fluxwalk {

/// The command line. Each command reads the members that it has options for.
struct Arguments {
  std::string input;  ///< the case or the result
  std::string output;
  std::vector<std::string> settings;
  BackendOptions backend;
  Format format = Format::text;
  bool quiet = false;
  bool force = false;
  bool resume = false;
  bool series = false;
  double checkpoint_every = 60;
  std::size_t workers = 0;
  bool without_mpi = false;
  Launch task;  ///< from the environment

  std::vector<std::string> concentrations;
  std::string gradient = "1";
  std::string place;
  bool sweeps = false;
  std::string species;
  std::vector<std::string> axes;

  std::vector<std::string> images;
  std::vector<std::string> phases;
  std::vector<std::string> crops;
  std::optional<std::string> times;
  std::size_t blocks = 0;
  std::optional<std::string> profile;
  std::optional<std::string> field;
  std::map<std::string, std::string>
      keys;  ///< options that mean what a key of a parameter file does

  std::vector<std::size_t> shape{64, 64, 64};
  double radius = 6;
  std::vector<double> porosity{0.45};  ///< or at the two ends along x
  std::uint64_t seed = 1;

  /// Of `axes`, with 0 for x.
  [[nodiscard]] std::vector<std::size_t> axis_numbers() const;
};

int run_command(const Arguments& arguments, Context& context);
int flux_command(const Arguments& arguments, Context& context);
int tortuosity_command(const Arguments& arguments, Context& context);
int sweep_command(const Arguments& arguments, Context& context);
int worker_command(const Arguments& arguments, Context& context);
int check_command(const Arguments& arguments, Context& context);
int plot_command(const Arguments& arguments, Context& context);
int export_command(const Arguments& arguments, Context& context);
int pack_command(const Arguments& arguments, Context& context);
int doctor_command(const Arguments& arguments, Context& context);
int bench_command(const Arguments& arguments, Context& context);

/// 2 for bad input, 128 plus the signal after a stop, and otherwise 1.
int exit_status_for(const std::exception& error);

/// A number or a formula of constants. `option` is for the message.
double read_number(const std::string& text, const std::string& option);

/// A,B,... or FROM:TO:COUNT.
std::vector<double> read_list(const std::string& list, const std::string& option);

/// Prints the results of a measuring command as JSON or CSV, or else prints `text`.
void print_measurements(Format format, const Engine& engine, const Measurements& measured,
                        const std::string& text);

}  // namespace fluxwalk
