#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace fluxwalk {

/// CRC-32 of the bytes, continued from `before`.
std::uint32_t checksum(std::span<const std::byte> bytes, std::uint32_t before = 0);

}  // namespace fluxwalk
