#include <windows.h>
// The rest of Windows' headers need that one first.
#include <devguid.h>
#include <fmt/core.h>
#include <setupapi.h>

#include <algorithm>
#include <array>

#include "engine/core/text.h"
#include "engine/system/host.h"

namespace tensordyno {
namespace {

/// One entry of the Device Manager. What it lacks is zero or empty.
struct DeviceEntry {
    HDEVINFO list;
    SP_DEVINFO_DATA entry{.cbSize = sizeof(SP_DEVINFO_DATA)};

    template <class Value>
    Value property(DWORD which) {
        Value value{};
        SetupDiGetDeviceRegistryPropertyA(list, &entry, which, nullptr, reinterpret_cast<BYTE*>(&value), sizeof value,
                                          nullptr);
        return value;
    }

    std::string text(DWORD which) { return property<std::array<char, 2048>>(which).data(); }
};

PciCard cardOf(DeviceEntry& device) {
    constexpr std::string_view prefix = R"(PCI\VEN_)";
    const std::string id = device.text(SPDRP_HARDWAREID);
    const auto vendor = id.starts_with(prefix) ? std::strtoul(id.c_str() + prefix.size(), nullptr, 16) : 0;
    const auto bus = device.property<DWORD>(SPDRP_BUSNUMBER);  // above its low byte lies the domain
    const auto slot = device.property<DWORD>(SPDRP_ADDRESS);
    return {.pciAddress = formatPciAddress(bus >> 8U, LOBYTE(bus), HIWORD(slot), LOWORD(slot)),
            .maker = makerOfPciVendor(vendor),
            .kernelDriver = device.text(SPDRP_SERVICE)};
}

std::vector<PciCard> displayCards() {
    const std::unique_ptr<void, decltype(&SetupDiDestroyDeviceInfoList)> list(
        SetupDiGetClassDevsA(&GUID_DEVCLASS_DISPLAY, "PCI", nullptr, DIGCF_PRESENT), SetupDiDestroyDeviceInfoList);
    std::vector<PciCard> cards;
    DeviceEntry device{list.get()};
    for (DWORD index = 0; SetupDiEnumDeviceInfo(list.get(), index, &device.entry) != 0; ++index) {
        if (const PciCard card = cardOf(device); card.maker != Maker::other) cards.push_back(card);
    }
    std::ranges::sort(cards, {}, &PciCard::pciAddress);
    return cards;
}

}  // namespace

void addHostFindings(const std::filesystem::path& /*root*/, const std::string& api, Inventory& survey) {
    survey.cards = displayCards();
    if (api != "vulkan") return;  // which is for every maker, so that each card is named once
    for (const PciCard& card : survey.cards) {
        if (!card.kernelDriver.empty() && card.kernelDriver != "BasicDisplay") continue;
        const std::string maker = makerTitle(card.maker);
        survey.problems.push_back(
            {api, fmt::format("the {} GPU at {} has no driver but Windows' basic one", maker, card.pciAddress),
             fmt::format("Install the graphics driver from {}'s site, and restart.", maker), ProblemKind::noDriver,
             card.pciAddress});
    }
}

}  // namespace tensordyno
