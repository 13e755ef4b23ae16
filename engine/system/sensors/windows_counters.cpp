// The sensors that Windows itself offers.
#include <windows.h>
// The rest of Windows' headers need that one first.
#include <pdh.h>
#include <pdhmsg.h>

#include <algorithm>
#include <map>
#include <span>

#include "engine/system/host.h"
#include "engine/system/sensors/sensors.h"
#include "engine/system/wddm.h"

namespace tensordyno {
namespace {

/// By instance; empty if the machine has no such counter.
std::map<std::wstring, double> valuesOf(PDH_HCOUNTER counter) {
    if (counter == nullptr) return {};
    using Item = PDH_FMT_COUNTERVALUE_ITEM_W;
    constexpr DWORD format = PDH_FMT_DOUBLE | PDH_FMT_NOSCALE | PDH_FMT_NOCAP100;
    DWORD bytes = 0;
    DWORD count = 0;
    PdhGetFormattedCounterArrayW(counter, format, &bytes, &count, nullptr);
    std::vector<Item> items(bytes / sizeof(Item) + 1);  // their names follow them
    if (PdhGetFormattedCounterArrayW(counter, format, &bytes, &count, items.data()) != ERROR_SUCCESS) return {};
    std::map<std::wstring, double> values;
    for (const Item& item : std::span(items).first(count)) {
        if (item.FmtValue.CStatus <= PDH_CSTATUS_NEW_DATA) values[item.szName] = item.FmtValue.doubleValue;
    }
    return values;
}

std::shared_ptr<void> openQuery() {
    PDH_HQUERY query = nullptr;
    PdhOpenQueryW(nullptr, 0, &query);
    return {query, PdhCloseQuery};
}

/// Of the busiest engine, as the Task Manager counts. Playing a video loads engines that we do not use.
std::optional<double> busyShareOf(const std::string& adapterName) {
    constexpr DWORD intervalMs = 100;
    const std::shared_ptr<void> query = openQuery();
    PDH_HCOUNTER counter = nullptr;
    PdhAddEnglishCounterW(query.get(), LR"(\GPU Engine(*)\Utilization Percentage)", 0, &counter);
    PdhCollectQueryData(query.get());
    Sleep(intervalMs);
    PdhCollectQueryData(query.get());
    std::map<std::wstring, double> byEngine;
    std::optional<double> busiest;
    for (const auto& [instance, percent] : valuesOf(counter)) {  // "pid_4_luid_..._phys_0_eng_0_engtype_3D"
        const std::size_t start = instance.find(std::wstring(adapterName.begin(), adapterName.end()));
        if (start == std::wstring::npos || instance.find(L"engtype_Video") != std::wstring::npos) continue;
        busiest = std::max(busiest.value_or(0), byEngine[instance.substr(start)] += percent / 100);
    }
    return busiest;
}

class Processor {
public:
    Processor() : query_(openQuery()) {
        PDH_HQUERY query = query_.get();
        PdhAddEnglishCounterW(query, LR"(\Energy Meter(*)\Energy)", 0, &energy_);
        PdhAddEnglishCounterW(query, LR"(\Processor Information(*)\Processor Frequency)", 0, &nominalMhz_);
        PdhAddEnglishCounterW(query, LR"(\Processor Information(*)\% Processor Performance)", 0, &percentOfNominal_);
        PdhCollectQueryData(query);  // the last is a rate, which takes two samples
        constexpr DWORD firstIntervalMs = 20;
        Sleep(firstIntervalMs);
    }

    Reading operator()() const {
        PdhCollectQueryData(query_.get());
        return {.energyJ = energyJ(), .clockMhz = fastestClockMhz()};
    }

private:
    std::optional<double> energyJ() const {
        constexpr double joulesPerPicowattHour = 3.6e-9;
        double total = 0;
        for (const auto& [domain, picowattHours] : valuesOf(energy_)) {
            if (domain.ends_with(L"_PKG") || domain.ends_with(L"_pkg")) total += picowattHours * joulesPerPicowattHour;
        }
        return total > 0 ? std::optional(total) : std::nullopt;
    }

    std::optional<double> fastestClockMhz() const {
        std::map<std::wstring, double> nominal = valuesOf(nominalMhz_);
        double fastest = 0;
        for (const auto& [core, percent] : valuesOf(percentOfNominal_))
            fastest = std::max(fastest, nominal[core] * percent / 100);
        return fastest > 0 ? std::optional(fastest) : std::nullopt;
    }

    std::shared_ptr<void> query_;
    PDH_HCOUNTER energy_ = nullptr;
    PDH_HCOUNTER nominalMhz_ = nullptr;
    PDH_HCOUNTER percentOfNominal_ = nullptr;
};

}  // namespace

std::optional<Sensors> systemSensors(const DeviceInfo& device) {
    if (!isGpu(device)) return Sensors{"Windows' performance counters", Processor()};
    const std::optional<wddm::Adapter> adapter = wddm::Adapter::find(device);
    if (!adapter) return std::nullopt;
    const auto inspect = [adapter, address = device.pciAddress] {
        return Inspection{.link = address ? linkOfWindowsCard(*address) : std::nullopt, .pciId = adapter->pciId()};
    };
    return Sensors{"Windows' graphics kernel", [adapter] { return adapter->read(); }, inspect,
                   [adapter] { return busyShareOf(adapter->counterName()); }};
}

Battery systemBattery() {
    constexpr BYTE noBattery = 128;  // an unknown state has this bit too
    SYSTEM_POWER_STATUS status{};
    const bool isPresent = GetSystemPowerStatus(&status) != 0 && (status.BatteryFlag & noBattery) == 0;
    return {isPresent, isPresent && status.ACLineStatus == 0};
}

}  // namespace tensordyno
