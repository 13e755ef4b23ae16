#include <fmt/core.h>
#include <nvml.h>

#include "engine/system/library.h"
#include "engine/system/platform.h"
#include "engine/system/sensors/sensors.h"

namespace tensordyno {
namespace {

constexpr double milli = 1e-3;

/// Null if this driver lacks it.
template <class Function>
Function* functionIn(const Library& library, const char* symbol) {
    Function* function = nullptr;
    if (library.has(symbol)) library.bind(function, symbol);
    return function;
}

#define NVML_FUNCTION(library, name) functionIn<decltype(name)>(library, #name)

/// The value that a function writes through its last parameter.
template <class Value, class Function, class... Arguments>
std::optional<Value> ask(Function* function, Arguments... arguments) {
    Value value{};
    return function != nullptr && function(arguments..., &value) == NVML_SUCCESS ? std::optional(value) : std::nullopt;
}

template <class Value>
std::optional<double> scaled(const std::optional<Value>& value, double unit = 1) {
    return value ? std::optional(static_cast<double>(*value) * unit) : std::nullopt;
}

std::vector<Throttle> throttlesIn(unsigned long long reasons) {
    const bool isHot =
        (reasons & (nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown)) != 0;
    std::vector<Throttle> throttles;
    if ((reasons & nvmlClocksEventReasonSwPowerCap) != 0) throttles.push_back(Throttle::power);
    if (isHot) throttles.push_back(Throttle::thermal);
    constexpr auto byTheBoard = nvmlClocksThrottleReasonHwSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown |
                                nvmlClocksThrottleReasonHwPowerBrakeSlowdown;
    if ((reasons & byTheBoard) != 0) throttles.push_back(Throttle::hardware);
    return throttles;
}

std::optional<nvmlDevice_t> handleOf(const Library& library, const DeviceInfo& device) {
    constexpr std::size_t uuidDigits = 32;
    if (device.pciAddress)
        return ask<nvmlDevice_t>(NVML_FUNCTION(library, nvmlDeviceGetHandleByPciBusId_v2), device.pciAddress->c_str());
    if (!device.uuid || device.uuid->size() != uuidDigits) return std::nullopt;
    const std::string& digits = *device.uuid;
    const std::string uuid = fmt::format("GPU-{}-{}-{}-{}-{}", digits.substr(0, 8), digits.substr(8, 4),
                                         digits.substr(12, 4), digits.substr(16, 4), digits.substr(20));
    return ask<nvmlDevice_t>(NVML_FUNCTION(library, nvmlDeviceGetHandleByUUID), uuid.c_str());
}

Reading readCard(const Library& library, nvmlDevice_t card) {
    auto* const clock = NVML_FUNCTION(library, nvmlDeviceGetClockInfo);
    Reading reading{
        .powerW = scaled(ask<unsigned>(NVML_FUNCTION(library, nvmlDeviceGetPowerUsage), card), milli),
        .energyJ =
            scaled(ask<unsigned long long>(NVML_FUNCTION(library, nvmlDeviceGetTotalEnergyConsumption), card), milli),
        .temperatureC =
            scaled(ask<unsigned>(NVML_FUNCTION(library, nvmlDeviceGetTemperature), card, NVML_TEMPERATURE_GPU)),
        .clockMhz = scaled(ask<unsigned>(clock, card, NVML_CLOCK_SM)),
        .memoryClockMhz = scaled(ask<unsigned>(clock, card, NVML_CLOCK_MEM))};
    if (const auto memory = ask<nvmlMemory_t>(NVML_FUNCTION(library, nvmlDeviceGetMemoryInfo), card))
        reading.memoryUsedBytes = static_cast<std::int64_t>(memory->used);
    auto* reasons = NVML_FUNCTION(library, nvmlDeviceGetCurrentClocksEventReasons);
    if (reasons == nullptr)
        reasons = NVML_FUNCTION(library, nvmlDeviceGetCurrentClocksThrottleReasons);  // its old name
    if (const auto bits = ask<unsigned long long>(reasons, card)) reading.throttles = throttlesIn(*bits);
    return reading;
}

Inspection inspectCard(const Library& library, nvmlDevice_t card) {
    Inspection found;
    auto* bestGeneration = NVML_FUNCTION(library, nvmlDeviceGetGpuMaxPcieLinkGeneration);
    if (bestGeneration == nullptr)
        bestGeneration = NVML_FUNCTION(library, nvmlDeviceGetMaxPcieLinkGeneration);  // with this slot
    const PcieLink link{ask<unsigned>(NVML_FUNCTION(library, nvmlDeviceGetCurrPcieLinkGeneration), card).value_or(0),
                        ask<unsigned>(NVML_FUNCTION(library, nvmlDeviceGetCurrPcieLinkWidth), card).value_or(0),
                        ask<unsigned>(bestGeneration, card).value_or(0),
                        ask<unsigned>(NVML_FUNCTION(library, nvmlDeviceGetMaxPcieLinkWidth), card).value_or(0)};
    if (link.isKnown()) found.link = link;
    const auto errors = [&](nvmlMemoryErrorType_t type) {
        return ask<unsigned long long>(NVML_FUNCTION(library, nvmlDeviceGetTotalEccErrors), card, type,
                                       NVML_VOLATILE_ECC);
    };
    const auto corrected = errors(NVML_MEMORY_ERROR_TYPE_CORRECTED);
    const auto uncorrected = errors(NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
    if (corrected && uncorrected)
        found.eccErrors = {static_cast<std::int64_t>(*corrected), static_cast<std::int64_t>(*uncorrected)};
    if (const auto pci = ask<nvmlPciInfo_t>(NVML_FUNCTION(library, nvmlDeviceGetPciInfo_v3), card))
        found.pciId = PciId{pci->pciDeviceId >> 16U};
    found.powerLimitW = scaled(ask<unsigned>(NVML_FUNCTION(library, nvmlDeviceGetEnforcedPowerLimit), card), milli);
    found.defaultPowerLimitW =
        scaled(ask<unsigned>(NVML_FUNCTION(library, nvmlDeviceGetPowerManagementDefaultLimit), card), milli);
    return found;
}

std::optional<double> busyShareOf(const Library& library, nvmlDevice_t card) {
    const auto percent = ask<nvmlUtilization_t>(NVML_FUNCTION(library, nvmlDeviceGetUtilizationRates), card);
    return percent ? std::optional(percent->gpu / 100.0) : std::nullopt;
}

}  // namespace

std::optional<Sensors> nvmlSensors(const DeviceInfo& device) {
    std::optional<Sensors> sensors;
    try {
        useFirstLibrary({onWindows ? "nvml.dll" : "libnvidia-ml.so.1"}, [&](const Library& library) {
            auto* const initialise = NVML_FUNCTION(library, nvmlInit_v2);
            if (initialise == nullptr || initialise() != NVML_SUCCESS) throw std::runtime_error("NVML did not start");
            if (const std::optional<nvmlDevice_t> card = handleOf(library, device))
                sensors = {"NVML", [library, card] { return readCard(library, *card); },
                           [library, card] { return inspectCard(library, *card); },
                           [library, card] { return busyShareOf(library, *card); }};
        });
    } catch (const std::runtime_error&) {
        return std::nullopt;  // a benchmark needs no sensors
    }
    return sensors;
}

}  // namespace tensordyno
