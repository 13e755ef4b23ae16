// The sensors that Linux's drivers publish as files: amdgpu, i915, xe, the CPU's and the battery's.
#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <set>
#include <utility>

#include "engine/system/files.h"
#include "engine/system/host.h"
#include "engine/system/sensors/sensors.h"

namespace tensordyno {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

constexpr double milli = 1e-3;
constexpr double micro = 1e-6;

Paths entriesNamed(const fs::path& folder, std::string_view prefix) {
    Paths entries = entriesOf(folder);
    std::erase_if(entries, [&](const fs::path& entry) { return !utf8FromPath(entry.filename()).starts_with(prefix); });
    return entries;
}

fs::path firstNamed(const fs::path& folder, std::string_view prefix) {
    const Paths entries = entriesNamed(folder, prefix);
    return entries.empty() ? folder / prefix : entries.front();
}

template <class T>
std::optional<T> valueIn(const fs::path& file) {
    T value{};
    return std::ifstream(file) >> value ? std::optional(value) : std::nullopt;
}

/// From the first of the files that has one. Drivers write zero for what they cannot measure.
std::optional<double> levelIn(const Paths& files, double unit) {
    for (const fs::path& file : files) {
        if (const auto value = valueIn<double>(file); value > 0) return *value * unit;
    }
    return std::nullopt;
}

/// `prefix` is the path of Intel's flags, up to their reason.
std::optional<std::vector<Throttle>> intelThrottles(const fs::path& prefix) {
    constexpr std::array<std::pair<const char*, Throttle>, 7> reasons{{{"pl1", Throttle::power},
                                                                       {"pl2", Throttle::power},
                                                                       {"pl4", Throttle::power},
                                                                       {"thermal", Throttle::thermal},
                                                                       {"ratl", Throttle::thermal},
                                                                       {"prochot", Throttle::hardware},
                                                                       {"vr_thermalert", Throttle::hardware}}};
    std::set<Throttle> active;
    bool known = false;
    for (const auto& [reason, throttle] : reasons) {
        const auto flag = valueIn<int>(fs::path(prefix) += reason);
        known = known || flag;
        if (flag > 0) active.insert(throttle);
    }
    return known ? std::optional(std::vector(active.begin(), active.end())) : std::nullopt;
}

/// From amdgpu's gpu_metrics in version 1.3, which its cards from RDNA 1 on have. Firmware sets the flags of heat even
/// at rest, so they count only where a thermometer is close to its limit.
std::optional<std::vector<Throttle>> amdThrottles(const fs::path& card, const fs::path& hwmon) {
    struct Metrics {
        std::uint16_t bytes;
        std::uint8_t format, content;
        std::array<std::byte, 108> unused;
        std::uint64_t throttlers;
    } metrics{};
    constexpr std::uint64_t ofPowerAndCurrent = 0xffff'ffff;
    constexpr std::uint64_t ofHeat = std::uint64_t{0xffff} << 32U;
    constexpr double closeC = 5;
    if (!std::ifstream(card / "gpu_metrics", std::ios::binary)
             .read(reinterpret_cast<char*>(&metrics), sizeof metrics) ||
        metrics.format != 1 || metrics.content != 3 || metrics.throttlers == UINT64_MAX)
        return std::nullopt;
    const auto isAtLimit = [&](const std::string& thermometer) {
        const auto limitC = levelIn({hwmon / (thermometer + "_crit")}, milli);
        return limitC && levelIn({hwmon / (thermometer + "_input")}, milli) >= *limitC - closeC;
    };
    std::vector<Throttle> active;
    if ((metrics.throttlers & ofPowerAndCurrent) != 0) active.push_back(Throttle::power);
    if ((metrics.throttlers & ofHeat) != 0 && std::ranges::any_of(std::array{"temp1", "temp2", "temp3"}, isAtLimit))
        active.push_back(Throttle::thermal);
    return active;
}

std::optional<PciId> pciIdOf(const fs::path& card) {
    const auto numberIn = [&](const char* name) {
        std::int64_t number = 0;
        return std::ifstream(card / name) >> std::hex >> number ? std::optional(number) : std::nullopt;
    };
    const auto device = numberIn("device");
    return device ? std::optional(PciId{*device, numberIn("revision")}) : std::nullopt;
}

/// From a speed such as "16.0 GT/s PCIe"; 0 if there is none.
std::int64_t generationIn(const fs::path& file) {
    constexpr std::array rates{2.5, 5.0, 8.0, 16.0, 32.0, 64.0, 128.0};
    return std::ranges::upper_bound(rates, valueIn<double>(file).value_or(0)) - rates.begin();
}

/// AMD's and Intel's cards carry bridges of their own, and it is the outermost whose link goes to the slot.
std::optional<PcieLink> linkOf(const fs::path& card) {
    const auto makerOf = [](const fs::path& device) { return valueIn<std::string>(device / "vendor"); };
    std::error_code ignored;
    fs::path end = fs::canonical(card, ignored);
    if (const fs::path bridge = end.parent_path().parent_path(); makerOf(end) && makerOf(bridge) == makerOf(end) &&
                                                                 makerOf(end.parent_path()) == makerOf(end) &&
                                                                 makerOf(bridge.parent_path()))
        end = bridge;
    const PcieLink link{
        generationIn(end / "current_link_speed"), valueIn<std::int64_t>(end / "current_link_width").value_or(0),
        generationIn(end / "max_link_speed"), valueIn<std::int64_t>(end / "max_link_width").value_or(0)};
    return link.isKnown() ? std::optional(link) : std::nullopt;
}

/// amdgpu writes "ue: 0" and "ce: 0".
std::optional<EccErrors> eccErrorsOf(const fs::path& card) {
    std::ifstream file(card / "ras/umc_err_count");
    std::map<std::string, std::int64_t> counts;
    for (std::string name; file >> name;) file >> counts[name];
    if (!counts.contains("ce:") || !counts.contains("ue:")) return std::nullopt;
    return EccErrors{counts.at("ce:"), counts.at("ue:")};
}

class Processor {
public:
    explicit Processor(const fs::path& root) {
        for (const fs::path& zone : entriesNamed(root / "sys/class/powercap", "intel-rapl:")) {  // AMD's too
            if (valueIn<std::string>(zone / "name").value_or("").starts_with("package")) packages_.push_back(zone);
        }
        for (const fs::path& chip : entriesOf(root / "sys/class/hwmon")) {
            const auto name = valueIn<std::string>(chip / "name");
            if (name == "coretemp" || name == "k10temp") thermometers_.push_back(chip / "temp1_input");
        }
        for (const fs::path& policy : entriesNamed(root / "sys/devices/system/cpu/cpufreq", "policy"))
            clocks_.push_back(policy / "scaling_cur_freq");
        throttleCount_ = root / "sys/devices/system/cpu/cpu0/thermal_throttle/package_throttle_count";
    }

    Reading operator()() {
        return {.energyJ = energyJ(),
                .temperatureC = highestIn(thermometers_),
                .clockMhz = highestIn(clocks_),  // idle cores would pull a mean down
                .throttles = throttles()};
    }

private:
    static std::optional<double> highestIn(const Paths& files) {
        std::optional<double> highest;
        for (const fs::path& file : files) highest = std::max(highest, levelIn({file}, milli));
        return highest;
    }

    /// The counters wrap within minutes under load.
    std::optional<double> energyJ() {
        for (const fs::path& package : packages_) {
            const auto count = valueIn<double>(package / "energy_uj");
            if (!count) return std::nullopt;
            double& last = lastCounts_.try_emplace(package, *count).first->second;
            const auto wrap = *count < last ? valueIn<double>(package / "max_energy_range_uj") : 0;
            if (!wrap) return std::nullopt;
            totalJ_ += (*count + *wrap - last) * micro;
            last = *count;
        }
        return packages_.empty() ? std::nullopt : std::optional(totalJ_);
    }

    std::optional<std::vector<Throttle>> throttles() {
        const auto count = valueIn<std::int64_t>(throttleCount_);
        const auto before = std::exchange(lastThrottleCount_, count);
        if (!count) return std::nullopt;
        return before && count > before ? std::vector{Throttle::thermal} : std::vector<Throttle>();
    }

    Paths packages_;
    Paths thermometers_;
    Paths clocks_;
    fs::path throttleCount_;
    std::map<fs::path, double> lastCounts_;
    double totalJ_ = 0;
    std::optional<std::int64_t> lastThrottleCount_;
};

}  // namespace

Sensors cardSensors(const fs::path& root, const DeviceInfo& device) {
    const fs::path card = root / "sys/bus/pci/devices" / device.pciAddress.value();
    const fs::path hwmon = firstNamed(card / "hwmon", "hwmon");
    const fs::path i915 = firstNamed(card / "drm", "card") / "gt/gt0";
    const fs::path xe = card / "tile0/gt0/freq0";
    const auto read = [=] {
        // On Intel's newer cards, channel 1 is the whole board and 2 the chip.
        Reading reading{.powerW = levelIn({hwmon / "power1_input", hwmon / "power1_average"}, micro),
                        .energyJ = levelIn({hwmon / "energy1_input", hwmon / "energy2_input"}, micro),
                        .temperatureC = levelIn({hwmon / "temp1_input", hwmon / "temp2_input"}, milli),
                        .clockMhz = levelIn({hwmon / "freq1_input"}, micro),
                        .memoryClockMhz = levelIn({hwmon / "freq2_input"}, micro),
                        .memoryUsedBytes = valueIn<std::int64_t>(card / "mem_info_vram_used"),
                        .throttles = intelThrottles(xe / "throttle/reason_")};
        if (!reading.clockMhz) reading.clockMhz = levelIn({xe / "act_freq", i915 / "rps_act_freq_mhz"}, 1);
        if (!reading.throttles) reading.throttles = intelThrottles(i915 / "throttle_reason_");
        if (!reading.throttles) reading.throttles = amdThrottles(card, hwmon);
        return reading;
    };
    const auto inspect = [=] {
        return Inspection{
            .link = linkOf(card),
            .eccErrors = eccErrorsOf(card),
            .pciId = pciIdOf(card),
            .powerLimitW = levelIn({hwmon / "power1_cap", hwmon / "power1_max"}, micro),
            .defaultPowerLimitW = levelIn({hwmon / "power1_cap_default", hwmon / "power1_rated_max"}, micro)};
    };
    const auto busyShare = [card] {
        const auto percent = valueIn<double>(card / "gpu_busy_percent");
        return percent ? std::optional(*percent / 100) : std::nullopt;
    };
    const bool isApu = (device.maker == Maker::amd || device.api == "hip") && device.kind == DeviceKind::integratedGpu;
    return {isApu ? "hwmon, whose power includes the CPU's" : "hwmon", read, inspect, busyShare};
}

Sensors processorSensors(const fs::path& root) { return {"powercap, hwmon and cpufreq", Processor(root)}; }

/// A mouse's battery has the scope "Device". A laptop's may discharge on the mains, to spare itself.
Battery batteryUnder(const fs::path& root) {
    Battery battery;
    bool hasMains = false;
    for (const fs::path& supply : entriesOf(root / "sys/class/power_supply")) {
        if (valueIn<std::string>(supply / "scope") == "Device") continue;
        const bool isBattery = valueIn<std::string>(supply / "type") == "Battery";
        battery.isPresent = battery.isPresent || isBattery;
        battery.isInUse = battery.isInUse || (isBattery && valueIn<std::string>(supply / "status") == "Discharging");
        hasMains = hasMains || (!isBattery && valueIn<int>(supply / "online") > 0);
    }
    battery.isInUse = battery.isInUse && !hasMains;
    return battery;
}

Battery systemBattery() { return batteryUnder(hostRoot()); }

std::optional<Sensors> systemSensors(const DeviceInfo& device) {
    if (!isGpu(device)) return processorSensors(hostRoot());
    return device.pciAddress ? std::optional(cardSensors(hostRoot(), device)) : std::nullopt;
}

}  // namespace tensordyno
