#pragma once

#include <cstdint>
#include <string_view>

namespace tensordyno {

/// FNV-1a. Unlike std::hash, it is the same everywhere.
constexpr std::uint64_t stableHash(std::string_view text) {
    std::uint64_t hash = 0xcbf29ce484222325U;
    for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3U;
    return hash;
}

}  // namespace tensordyno
