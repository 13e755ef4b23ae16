#include "engine/system/wddm.h"

#include <algorithm>
#include <vector>

#include "engine/system/host.h"
#include "engine/system/library.h"

namespace tensordyno::wddm {
namespace {

/// Drivers give zero for what they cannot measure.
std::optional<double> levelOf(std::uint64_t count, double perUnit) {
    return count > 0 ? std::optional(static_cast<double>(count) / perUnit) : std::nullopt;
}

}  // namespace

Adapter::Adapter(const Calls& calls, const AdapterInfo& info)
    : calls_(calls),
      handle_(new Handle(info.handle),
              [close = calls.close](const Handle* owned) {
                  close(owned);
                  delete owned;
              }),
      counterName_(fmt::format("luid_0x{:08X}_0x{:08X}", info.luidHigh, info.luidLow)) {}

template <class Answer>
Answer Adapter::ask(Topic topic) const {
    Answer answer{};
    const Query query{*handle_, topic, &answer, sizeof answer};
    return calls_.query(&query) == 0 ? answer : Answer{};
}

bool Adapter::mayBe(const DeviceInfo& device) const {
    if (!device.pciAddress)
        return device.maker != Maker::other &&
               makerOfPciVendor(ask<DeviceIds>(Topic::deviceIds).vendor) == device.maker;
    const auto address = ask<Address>(Topic::address);
    return device.pciAddress == formatPciAddress(0, address.bus, address.device, address.function);
}

std::optional<Adapter> Adapter::find(const Calls& calls, const DeviceInfo& device) {
    Enumeration all{};
    if (calls.enumerate(&all) != 0) return std::nullopt;
    std::vector<AdapterInfo> infos(all.count);
    all.adapters = infos.data();
    if (calls.enumerate(&all) != 0) return std::nullopt;
    infos.resize(all.count);

    std::vector<Adapter> matches;
    for (const AdapterInfo& info : infos) {
        if (const Adapter adapter(calls, info); adapter.mayBe(device)) matches.push_back(adapter);
    }
    // A remote desktop's display is listed as a second adapter at its card's address.
    const bool isCertain = device.pciAddress ? !matches.empty() : matches.size() == 1;
    return isCertain ? std::optional(matches.front()) : std::nullopt;
}

std::optional<Adapter> Adapter::find(const DeviceInfo& device) {
    if (!onWindows) return std::nullopt;
    Calls calls{};
    try {
        const Library gdi("gdi32.dll");
        gdi.bind(calls.enumerate, "D3DKMTEnumAdapters2");
        gdi.bind(calls.query, "D3DKMTQueryAdapterInfo");
        gdi.bind(calls.queryMemory, "D3DKMTQueryVideoMemoryInfo");
        gdi.bind(calls.close, "D3DKMTCloseAdapter");
    } catch (const std::runtime_error&) {
        return std::nullopt;  // Wine lacks some of them
    }
    return find(calls, device);
}

Reading Adapter::read() const {
    const auto performance = ask<Performance>(Topic::performance);
    return {.temperatureC = levelOf(performance.deciCelsius, 10),
            .clockMhz = levelOf(ask<Engine>(Topic::engine).hertz, 1e6),
            .memoryClockMhz = levelOf(performance.memoryHertz, 1e6)};
}

std::optional<PciId> Adapter::pciId() const {
    const auto ids = ask<DeviceIds>(Topic::deviceIds);
    return ids.device > 0 ? std::optional(PciId{ids.device, ids.revision}) : std::nullopt;
}

std::optional<std::int64_t> Adapter::unusedBudget() const {
    MemoryQuery local{.adapter = *handle_};
    if (calls_.queryMemory(&local) != 0 || local.budget == 0) return std::nullopt;
    return static_cast<std::int64_t>(local.budget - std::min(local.usage, local.budget));
}

}  // namespace tensordyno::wddm
