#include "engine/planning/identity.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "engine/core/protocol.h"

namespace tensordyno {
namespace {

using Devices = std::vector<DeviceInfo>;

/// Whether an earlier API's route and a later API's look like one GPU.
using Likeness = bool (*)(const DeviceInfo&, const DeviceInfo&);

/// A MIG slice has the address of its whole card.
bool isSlice(const DeviceInfo& device) { return device.name.find(" MIG ") != std::string::npos; }

bool shareAddress(const DeviceInfo& earlier, const DeviceInfo& later) {
    return earlier.pciAddress && earlier.pciAddress == later.pciAddress;
}

bool areAtOneAddress(const DeviceInfo& earlier, const DeviceInfo& later) {
    return shareAddress(earlier, later) && !isSlice(earlier);
}

bool shareUuid(const DeviceInfo& earlier, const DeviceInfo& later) {
    const bool addressesDiffer = earlier.pciAddress && later.pciAddress && earlier.pciAddress != later.pciAddress;
    return !addressesDiffer && earlier.uuid && earlier.uuid == later.uuid;
}

/// All that a layered driver tells of its card is the name: "Microsoft Direct3D12 (NVIDIA GeForce RTX 4070)".
bool isLayeredOn(const DeviceInfo& earlier, const DeviceInfo& later) {
    return later.layered && later.name.find("(" + earlier.name + ")") != std::string::npos;
}

bool resemble(const DeviceInfo& earlier, const DeviceInfo& later) {
    return shareAddress(earlier, later) || shareUuid(earlier, later) || isLayeredOn(earlier, later);
}

auto rankOfApi(std::string_view api) { return std::ranges::find(apiNames, api) - apiNames.begin(); }

bool hasRoute(const Devices& devices, const std::string& physical, std::string_view api) {
    return std::ranges::any_of(devices, [&](const auto& each) { return each.physical == physical && each.api == api; });
}

/// The `physical` of a GPU of an earlier API, and that of one of the API in hand.
using Pair = std::pair<std::string, std::string>;

/// Leaves out the GPUs that are already paired.
std::set<Pair> pairsAlike(const Devices& devices, std::string_view api, Likeness alike) {
    std::set<Pair> pairs;
    for (const DeviceInfo& later : devices) {
        if (later.api != api || !isGpu(later)) continue;
        for (const DeviceInfo& earlier : devices) {
            if (isGpu(earlier) && rankOfApi(earlier.api) < rankOfApi(api) && alike(earlier, later) &&
                !hasRoute(devices, earlier.physical, api) && !hasRoute(devices, later.physical, earlier.api)) {
                pairs.emplace(earlier.physical, later.physical);
            }
        }
    }
    return pairs;
}

void joinUnambiguous(Devices& devices, const std::set<Pair>& pairs) {
    for (const Pair& pair : pairs) {
        if (std::ranges::count(pairs, pair.first, &Pair::first) > 1) continue;
        if (std::ranges::count(pairs, pair.second, &Pair::second) > 1) continue;
        for (DeviceInfo& device : devices) {
            if (device.physical == pair.second) device.physical = pair.first;
        }
    }
}

void setAside(Devices& devices, const std::set<Pair>& pairs) {
    for (DeviceInfo& device : devices) {
        std::vector<std::string> doubles;
        for (const auto& [earlier, later] : pairs) {
            if (later == device.physical) doubles.push_back(earlier);
        }
        if (!doubles.empty())
            device.onlyByName = fmt::format("it may be the same card as {}", fmt::join(doubles, " or "));
    }
}

}  // namespace

void matchRoutes(Devices& devices) {
    constexpr std::array<Likeness, 3> surestFirst{areAtOneAddress, shareUuid, isLayeredOn};
    for (const std::string_view api : apiNames) {
        for (const Likeness alike : surestFirst) joinUnambiguous(devices, pairsAlike(devices, api, alike));
        setAside(devices, pairsAlike(devices, api, resemble));
    }
}

std::string aliasOfUuid(const std::string& uuid) {
    constexpr std::string_view ending = "-alias";
    if (uuid.ends_with(ending)) return uuid;
    std::uint32_t hash = 0x811c9dc5U;  // FNV-1a; stored aliases depend on it
    for (const char letter : uuid) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x01000193U;
    return fmt::format("{:08x}{}", hash, ending);
}

std::string cardKeyOf(const DeviceInfo& device) {
    return device.name + "/" + (device.uuid ? aliasOfUuid(*device.uuid) : "");
}

bool areDifferentGpus(const DeviceInfo& first, const DeviceInfo& second) {
    if (!isGpu(first) || !isGpu(second)) return false;
    if (first.pciAddress && second.pciAddress && first.pciAddress != second.pciAddress) return true;
    // Two drivers need not agree on a card's UUID, nor two versions of one.
    return first.api == second.api && first.driver == second.driver && first.uuid && second.uuid &&
           aliasOfUuid(*first.uuid) != aliasOfUuid(*second.uuid);
}

std::string placeOf(const DeviceInfo& device) {
    constexpr std::size_t uuidDigits = 8;
    if (!isGpu(device)) return "";
    if (device.pciAddress && !isSlice(device)) return *device.pciAddress;
    return device.uuid ? "UUID " + device.uuid->substr(0, uuidDigits) : "";
}

}  // namespace tensordyno
