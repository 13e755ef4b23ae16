#include "engine/planning/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "engine/core/text.h"
#include "engine/planning/identity.h"

namespace tensordyno {
namespace {

/// An API that serves the cards of one maker.
struct NativeApi {
    std::string name;
    Maker maker;
    std::vector<const char*> hidingVariables;
};

const std::vector<NativeApi>& nativeApis() {
    static const std::vector<NativeApi> apis{
        {"cuda", Maker::nvidia, {"CUDA_VISIBLE_DEVICES"}},
        {"hip",
         Maker::amd,
         {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}}};
    return apis;
}

/// Absent for an API that serves every maker.
std::optional<Maker> makerServedBy(const std::string& api) {
    const auto native = std::ranges::find(nativeApis(), api, &NativeApi::name);
    return native == nativeApis().end() ? std::nullopt : std::optional(native->maker);
}

bool isReachedBy(const Inventory& inventory, const DeviceInfo& gpu, const std::string& api) {
    return std::ranges::any_of(
        inventory.devices, [&](const DeviceInfo& route) { return route.physical == gpu.physical && route.api == api; });
}

Inventory concatenate(const std::vector<Inventory>& surveys) {
    Inventory all;
    for (const Inventory& survey : surveys) {
        if (survey.system != SystemInfo()) {  // that of a lost runner is blank
            all.system = survey.system;
            all.cards = survey.cards;
            all.inContainer = survey.inContainer;
        }
        all.devices.insert(all.devices.end(), survey.devices.begin(), survey.devices.end());
        all.components.insert(all.components.end(), survey.components.begin(), survey.components.end());
        for (const Problem& problem : survey.problems) {
            if (std::ranges::count(all.problems, problem) == 0) all.problems.push_back(problem);
        }
    }
    for (DeviceInfo& device : all.devices) device.maker = makerServedBy(device.api).value_or(device.maker);
    return all;
}

/// "CUDA_VISIBLE_DEVICES=1", if that is why the maker's own API does not list a card: nothing else explains it.
std::optional<std::string> settingThatHides(const Inventory& inventory, Maker maker,
                                            const std::optional<std::string>& address, const Environment& environment) {
    const auto api = std::ranges::find(nativeApis(), maker, &NativeApi::maker);
    if (api == nativeApis().end()) return std::nullopt;
    const bool listsOthers = std::ranges::count(inventory.devices, api->name, &DeviceInfo::api) > 0;
    const auto explains = [&](const Problem& problem) {
        if (problem.api != api->name || problem.kind == ProblemKind::missingLibrary) return false;
        return problem.pciAddress ? problem.pciAddress == address
                                  : !listsOthers && problem.kind != ProblemKind::noDevice;
    };
    if (std::ranges::any_of(inventory.problems, explains)) return std::nullopt;
    for (const char* variable : api->hidingVariables) {
        if (const auto value = environment(variable)) return fmt::format("{}={}", variable, *value);
    }
    return std::nullopt;
}

/// Vulkan ignores those variables, but whoever set one, often a cluster's scheduler, meant the card to be left alone.
void setHiddenGpusAside(Inventory& inventory, const Environment& environment) {
    for (const NativeApi& api : nativeApis()) {
        for (DeviceInfo& device : inventory.devices) {
            if (!isGpu(device) || device.maker != api.maker || isReachedBy(inventory, device, api.name)) continue;
            const auto setting = settingThatHides(inventory, device.maker, device.pciAddress, environment);
            if (setting && !device.onlyByName) device.onlyByName = *setting + " hides it from " + apiTitle(api.name);
        }
    }
}

void excuseApisWithoutCards(Inventory& inventory) {
    for (Problem& problem : inventory.problems) {
        const bool foundNothing = problem.kind == ProblemKind::noDriver || problem.kind == ProblemKind::noDevice;
        if (problem.api.empty() || !foundNothing) continue;
        const std::optional<Maker> served = makerServedBy(problem.api);
        const auto serves = [&](Maker maker) { return served.value_or(maker) == maker; };
        const auto servesGpu = [&](const DeviceInfo& device) { return isGpu(device) && serves(device.maker); };
        if (std::ranges::any_of(inventory.cards, serves, &PciCard::maker)) continue;
        if (std::ranges::any_of(inventory.devices, servesGpu)) continue;
        if (problem.cause.ends_with('.')) problem.cause.pop_back();
        problem = {
            .api = problem.api,
            .cause = fmt::format("no {}GPU was found ({})", served ? makerTitle(*served) + " " : "", problem.cause),
            .kind = ProblemKind::noCard};
    }
}

void offerVulkan(Inventory& inventory) {
    for (Problem& problem : inventory.problems) {
        const std::optional<Maker> served = makerServedBy(problem.api);
        if (!served || problem.kind == ProblemKind::missingLibrary) continue;
        std::vector<std::string> offers;
        for (const DeviceInfo& device : inventory.devices) {
            const bool concerned =
                problem.pciAddress ? device.pciAddress == problem.pciAddress : device.maker == served;
            if (concerned && isGpu(device) && device.api == "vulkan" && !isReachedBy(inventory, device, problem.api))
                offers.push_back(fmt::format("{} as {}", device.name, device.id));
        }
        if (!offers.empty()) problem.remedy += fmt::format(" Vulkan reaches {}.", fmt::join(offers, ", and "));
    }
}

bool mayBeReached(const PciCard& card, const Inventory& inventory) {
    return std::ranges::any_of(inventory.devices, [&](const DeviceInfo& device) {
        return isGpu(device) && (device.pciAddress ? device.pciAddress == card.pciAddress : device.maker == card.maker);
    });
}

void addUnreachedCards(Inventory& inventory, const Environment& environment) {
    if (inventory.inContainer && std::ranges::any_of(inventory.devices, isGpu)) return;
    std::map<Maker, std::vector<std::string>> addressesByMaker;
    for (const PciCard& card : inventory.cards) {
        if (!mayBeReached(card, inventory) && !settingThatHides(inventory, card.maker, card.pciAddress, environment))
            addressesByMaker[card.maker].push_back(card.pciAddress);
    }
    for (const auto& [maker, addresses] : addressesByMaker) {
        const bool one = addresses.size() == 1;
        inventory.problems.insert(inventory.problems.begin(),
                                  {.cause = fmt::format("No API reaches the {} GPU{} at {}", makerTitle(maker),
                                                        one ? "" : "s", fmt::join(addresses, ", ")),
                                   .remedy = "See that its maker's driver is installed, and that this user may use it.",
                                   .kind = ProblemKind::unreachedCard,
                                   .pciAddress = one ? std::optional(addresses.front()) : std::nullopt});
    }
}

/// A result of the CPU must not pass for that of a GPU which the user knows to be there.
void explainCpuAsDefault(Inventory& inventory) {
    const auto isDefaultGpu = [](const DeviceInfo& device) { return isGpu(device) && !device.onlyByName; };
    const auto cpu = std::ranges::find(inventory.devices, DeviceKind::cpu, &DeviceInfo::kind);
    if (cpu == inventory.devices.end() || std::ranges::any_of(inventory.devices, isDefaultGpu)) return;
    const bool hasGpu =
        !inventory.cards.empty() || std::ranges::any_of(inventory.devices, isGpu) ||
        std::ranges::any_of(inventory.problems, [](const auto& each) { return each.pciAddress.has_value(); });
    if (hasGpu)
        cpu->chosenBecause = "This machine's GPU is hidden or cannot be used, so the CPU is measured in its place.";
}

}  // namespace

Inventory mergeSurveys(const std::vector<Inventory>& surveys, const Environment& environment) {
    Inventory inventory = concatenate(surveys);
    matchRoutes(inventory.devices);
    setHiddenGpusAside(inventory, environment);
    excuseApisWithoutCards(inventory);
    offerVulkan(inventory);
    addUnreachedCards(inventory, environment);
    explainCpuAsDefault(inventory);
    return inventory;
}

std::vector<std::string> problemLines(const std::vector<Problem>& problems) {
    std::vector<std::string> lines;
    std::map<std::string, std::size_t> lineOfText;
    for (const Problem& problem : problems) {
        if (!matters(problem)) continue;
        const auto [known, isNew] = lineOfText.try_emplace(problem.cause + problem.remedy, lines.size());
        if (isNew) {
            lines.push_back(problemText(problem));
        } else {
            std::string& line = lines[known->second];
            line.insert(line.find(':'), ", " + apiTitle(problem.api));
        }
    }
    return lines;
}

}  // namespace tensordyno
