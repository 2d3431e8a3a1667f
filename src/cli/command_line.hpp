#pragma once

#include "base/stop_token.hpp"
#include "src/cli/console.hpp"

namespace fluxwalk {

/// Parses the command line and runs its command. Returns the exit status, or throws.
int obey_command_line(int count, char** words, Console& console, StopToken stop);

}  // namespace fluxwalk
