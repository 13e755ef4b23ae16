#include "engine/analysis/checkup/ratings.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "engine/core/json.h"

namespace tensordyno {
namespace {

/// "2684", or with a revision "744c:c8".
PciId parseId(const std::string& text) {
    constexpr int hex = 16;
    PciId id{std::stoi(text, nullptr, hex)};
    if (const std::size_t colon = text.find(':'); colon != std::string::npos)
        id.revision = std::stoi(text.substr(colon + 1), nullptr, hex);
    return id;
}

Rating parseRating(const Json& card) {
    const auto perDevice = [&](const char* key) {
        return card.contains(key) ? std::optional(card[key].get<double>() / card.value("devices", 1)) : std::nullopt;
    };
    Rating rating{.maker = parseName<Maker>(card.at("maker").get<std::string>()),
                  .name = card.at("name"),
                  .isPortable = card.at("form") == "laptop" || card.at("form") == "integrated",
                  .sharesId = card.value("shares_id", false),
                  .memoryGib = perDevice("memory_gib"),
                  .tflops = perDevice("fp32_tflops").value(),
                  .countsPairs = card.value("counts_pairs", false),
                  .gbPerS = perDevice("memory_gb_per_s"),
                  .pcieGeneration = card.value("pcie_generation", 0),
                  .pcieLanes = card.value("pcie_lanes", 0)};
    for (const Json& id : card.at("ids")) rating.ids.push_back(parseId(id));
    return rating;
}

/// Drivers and ECC keep back up to an eighth of the memory.
bool fits(const Rating& rating, const DeviceInfo& device, const PciId& id) {
    const auto isThatId = [&](const PciId& own) {
        return own.device == id.device && (!own.revision || own.revision == id.revision);
    };
    const double share = rating.memoryGib ? static_cast<double>(device.memoryBytes) / 0x1p30 / *rating.memoryGib : 1;
    return rating.maker == device.maker && std::ranges::any_of(rating.ids, isThatId) && share > 0.85 && share < 1.03;
}

bool areClose(double first, double second) { return std::max(first, second) <= 1.06 * std::min(first, second); }

}  // namespace

std::span<const Rating> allRatings() {
    static const std::vector<Rating> ratings = [] {
        const Json file = Json::parse(cardFiles().at("cards.json"));
        std::vector<Rating> all;
        for (const Json& card : file.at("cards")) all.push_back(parseRating(card));
        return all;
    }();
    return ratings;
}

CardMatch matchCard(const DeviceInfo& device, const std::optional<PciId>& id) {
    std::optional<Rating> found;
    for (const Rating& rating : allRatings()) {
        if (!id || !isGpu(device) || !fits(rating, device, *id)) continue;
        if (!found) found = rating;
        if (rating.sharesId || !areClose(found->tflops, rating.tflops) ||
            !areClose(found->gbPerS.value_or(0), rating.gbPerS.value_or(0)))
            return {.isAmbiguous = true};
        found->tflops = std::min(found->tflops, rating.tflops);
        found->gbPerS = std::min(found->gbPerS, rating.gbPerS);
    }
    return {found};
}

}  // namespace tensordyno
