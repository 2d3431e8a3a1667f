#include "base/stop_token.hpp"

namespace fluxwalk {

void StopToken::interrupt(int signal) { throw Interrupted(signal); }

}  // namespace fluxwalk
