#pragma once

namespace fluxwalk {

/// Parses the command line and runs its command. Returns the exit status, or throws.
int obey_command_line(int count, char** words);

}  // namespace fluxwalk
