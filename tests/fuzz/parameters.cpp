// The input is a parameter file, and after a NUL byte some --set options, one to a line.

#include "base/error.hpp"
#include "base/text.hpp"
#include "src/input/diagnostics.hpp"
#include "src/sweep/plan.hpp"

namespace fluxwalk {
namespace {

void try_case(Document document) {
  // Large grids are valid, but slow. Files that a case names are for the other target.
  if (const Value* grid = document.root.find("grid");
      grid != nullptr && grid->find("cells") != nullptr) {
    const Value& cells = *grid->find("cells");
    document.set("grid.cells", cells.items.size() == 2   ? parse_value("[4, 3]")
                               : cells.items.size() == 3 ? parse_value("[3, 2, 2]")
                                                         : Value::of(6));
  }
  document.path = "/nonexistent/case.toml";
  InputContext context;
  const Case setup = read_case(document, context);
  diagnose(setup);
  try {
    document.root = parse_toml(setup.parameters, "resolved");
    if (read_case(document, context).parameters == setup.parameters) return;
  } catch (const InputError&) {
    // Resolved parameters must be accepted, and resolve to themselves.
  }
  std::abort();
}

}  // namespace
}  // namespace fluxwalk

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace fluxwalk;
  const std::vector<std::string> parts = split({data, size}, '\0');
  try {
    Document document{"case.toml", parse_toml(parts[0], "case.toml")};
    for (const std::string& setting :
         parts.size() > 1 ? split(parts[1], '\n') : std::vector<std::string>())
      document.set(setting);
    try_case(document.root.find("sweep") != nullptr ? SweepPlan(document).point(0) : document);
  } catch (const InputError&) {
    // A refusal is a right answer.
  }
  return 0;
}
