#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "src/cli/commands.hpp"

namespace fluxwalk {

/// Becomes the Python program. A build folder keeps it, and scripts/run its packages, beside the
/// executable. An installation keeps it among its data, and its packages in the prefix's Python.
int plot_command(const Arguments& arguments, Context& /*context*/) {
  namespace fs = std::filesystem;
  const fs::path home = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path script =
      (fs::exists(home / "python/plot.py") ? home / "python" : home / FLUXWALK_PYTHON_FROM_BIN) /
      "plot.py";
  if (!fs::exists(script)) throw RunError(script.string() + " is missing; install fluxwalk again");
  std::string python = "python3";
  for (const char* beside : {"python3", "venv/bin/python"})
    if (fs::exists(home / beside)) python = home / beside;
  if (const char* chosen = std::getenv("FLUXWALK_PYTHON")) python = chosen;
  execlp(python.c_str(), python.c_str(), "-B", script.c_str(), arguments.input.c_str(),
         arguments.output.c_str(), nullptr);
  throw RunError(
      fmt::format("cannot start {}: {}; install Python 3 with xarray, h5netcdf and matplotlib, or "
                  "name one in FLUXWALK_PYTHON",
                  python, std::generic_category().message(errno)));
}

}  // namespace fluxwalk
