// Cards' nominal figures, and which of them a device is.
#pragma once

#include <map>
#include <span>

#include "engine/core/inventory.h"
#include "engine/core/telemetry.h"

namespace tensordyno {

/// Of one device, where a module holds two.
struct Rating {
    Maker maker = Maker::other;
    std::string name;
    bool isPortable = false;  ///< a laptop's or a processor's, whose limits the machine sets
    std::vector<PciId> ids;
    bool sharesId = false;  ///< with parts that are not listed
    std::optional<double> memoryGib;
    double tflops = 0;         ///< in fp32
    bool countsPairs = false;  ///< that rate needs two operations in each instruction, so a healthy card may show half
    std::optional<double> gbPerS;
    std::int64_t pcieGeneration = 0;  ///< 0 if it is not known, like the lanes
    std::int64_t pcieLanes = 0;
};

std::span<const Rating> allRatings();

struct CardMatch {
    std::optional<Rating> rating;
    bool isAmbiguous = false;  ///< then it has no rating, since cards that differ fit it equally well
};

/// Cards that share an id and a size of memory count as one if their ratings are close, with the lower of each.
CardMatch matchCard(const DeviceInfo& device, const std::optional<PciId>& id);

/// The text of cards.json and ladders.json. The build generates its definition.
const std::map<std::string_view, std::string_view>& cardFiles();

}  // namespace tensordyno
