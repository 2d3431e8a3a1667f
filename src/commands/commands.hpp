#pragma once
// The commands. Each returns the exit status, or throws.

#include <map>
#include <string>
#include <vector>

#include "src/backend.hpp"
#include "src/io/rows.hpp"

namespace fluxwalk {

/// The command line. Each command reads the members that it has options for.
struct Arguments {
  std::string input;  ///< the case or the result
  std::string output;
  std::vector<std::string> settings;
  BackendOptions backend;
  Format format = Format::text;
  bool force = false;
  bool resume = false;
  bool series = false;
  double checkpoint_every = 60;
  std::size_t workers = 0;

  std::string concentrations;
  std::string gradient = "1";
  std::vector<std::string> axes;

  std::vector<std::string> images;
  std::vector<std::string> phases;
  std::map<std::string, std::string>
      keys;  ///< options that mean what a key of a parameter file does

  std::vector<std::size_t> shape{64, 64, 64};
  double radius = 6;
  double porosity = 0.45;
  std::uint64_t seed = 1;
};

int run_command(const Arguments& arguments);
int flux_command(const Arguments& arguments);
int tortuosity_command(const Arguments& arguments);
int sweep_command(const Arguments& arguments);
int worker_command(const Arguments& arguments);
int check_command(const Arguments& arguments);
int plot_command(const Arguments& arguments);
int export_command(const Arguments& arguments);
int pack_command(const Arguments& arguments);
int doctor_command(const Arguments& arguments);
int bench_command(const Arguments& arguments);

/// Prints the results of a measuring command as JSON or CSV, or else prints `text`.
void print_measurements(Format format, const Engine& engine, u64 steps, double seconds,
                        const std::vector<Row>& rows, const std::string& text);

}  // namespace fluxwalk
