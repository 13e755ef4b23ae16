// Which routes lead to one GPU. Ids and their order say nothing about that: each API counts in its own way.
#pragma once

#include <string>
#include <vector>

#include "engine/core/inventory.h"

namespace tensordyno {

/// Takes routes whose `physical` holds within each API, and makes it hold across APIs. A route that resembles an
/// earlier API's, but cannot be paired with just one, stays apart and runs only by name.
void matchRoutes(std::vector<DeviceInfo>& devices);

/// What stands for a card's UUID in an export. It tells cards apart, but has too few bits to name one in the world.
/// An alias is its own alias.
std::string aliasOfUuid(const std::string& uuid);

/// Whether two routes, perhaps of different runs, are known to lead to different hardware.
bool areDifferentGpus(const DeviceInfo& first, const DeviceInfo& second);

/// Whether they are, for all that is known, one device under one API.
inline bool isSameDevice(const DeviceInfo& first, const DeviceInfo& second) {
    return first.api == second.api && first.name == second.name && !areDifferentGpus(first, second);
}

/// Equal for all runs of one card, in any slot and in exports. Some drivers give two cards of a model the same.
std::string cardKeyOf(const DeviceInfo& device);

/// What tells a GPU from others of its model: "0000:01:00.0", or "UUID 4b2c1a9f" for a slice of a card and where the
/// address is unknown. Empty for what is no GPU.
std::string placeOf(const DeviceInfo& device);

}  // namespace tensordyno
