#pragma once

namespace fluxwalk {

enum class SideKind { closed, value, flux, transfer, outflow, periodic };

}  // namespace fluxwalk
