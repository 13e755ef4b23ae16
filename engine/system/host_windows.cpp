#include <windows.h>
// The rest of Windows' headers need that one first.
#include <cfgmgr32.h>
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

std::shared_ptr<void> displayList() {
    return {SetupDiGetClassDevsA(&GUID_DEVCLASS_DISPLAY, "PCI", nullptr, DIGCF_PRESENT), SetupDiDestroyDeviceInfoList};
}

/// Like those below, 0 or empty if there is none.
DEVINST parentOf(DEVINST node) {
    DEVINST parent = 0;
    return CM_Get_Parent(&parent, node, 0) == CR_SUCCESS ? parent : 0;
}

/// "PCI\VEN_1002"
std::string pciVendorOf(DEVINST node) {
    std::array<char, MAX_DEVICE_ID_LEN + 1> id{};
    CM_Get_Device_IDA(node, id.data(), MAX_DEVICE_ID_LEN, 0);
    const std::string text = id.data();
    return text.starts_with(R"(PCI\VEN_)") ? text.substr(0, text.find('&')) : "";
}

/// By its number among pciprop.h's DEVPKEY_PciDevice_ keys.
std::int64_t pciPropertyOf(DEVINST node, DEVPROPID number) {
    const DEVPROPKEY key{{0x3ab22e31, 0x8264, 0x4b4e, {0x9a, 0xf5, 0xa8, 0xd2, 0xd8, 0xe3, 0x3e, 0x62}}, number};
    DEVPROPTYPE type = 0;
    std::uint32_t value = 0;
    ULONG bytes = sizeof value;
    CM_Get_DevNode_PropertyW(node, &key, &type, reinterpret_cast<BYTE*>(&value), &bytes, 0);
    return value;
}

/// AMD's and Intel's cards carry bridges of their own, and it is the outermost whose link goes to the slot.
std::optional<PcieLink> linkOf(DEVINST node) {
    const std::string vendor = pciVendorOf(node);
    const DEVINST bridge = parentOf(parentOf(node));
    if (pciVendorOf(parentOf(node)) == vendor && pciVendorOf(bridge) == vendor &&
        !pciVendorOf(parentOf(bridge)).empty())
        node = bridge;
    const PcieLink link{pciPropertyOf(node, 9), pciPropertyOf(node, 10), pciPropertyOf(node, 11),
                        pciPropertyOf(node, 12)};
    return link.isKnown() ? std::optional(link) : std::nullopt;
}

std::vector<PciCard> displayCards() {
    const std::shared_ptr<void> list = displayList();
    std::vector<PciCard> cards;
    DeviceEntry device{list.get()};
    for (DWORD index = 0; SetupDiEnumDeviceInfo(list.get(), index, &device.entry) != 0; ++index) {
        if (const PciCard card = cardOf(device); card.maker != Maker::other) cards.push_back(card);
    }
    std::ranges::sort(cards, {}, &PciCard::pciAddress);
    return cards;
}

}  // namespace

std::optional<PcieLink> linkOfWindowsCard(const std::string& pciAddress) {
    const std::shared_ptr<void> list = displayList();
    DeviceEntry device{list.get()};
    for (DWORD index = 0; SetupDiEnumDeviceInfo(list.get(), index, &device.entry) != 0; ++index) {
        if (cardOf(device).pciAddress == pciAddress) return linkOf(device.entry.DevInst);
    }
    return std::nullopt;
}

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
