// NVML of an old driver, without an energy counter. Like the real one, it ignores CUDA_VISIBLE_DEVICES.
// The card on PCI bus N draws N hundred watts at 40 + N degrees, and its UUID consists of the Nth letter.
// Another program keeps the card on bus 2 busy.
//   STAND_IN_THROTTLED   if set, heat holds every card at 55 % of its clock
//   STAND_IN_NARROW      if set, links have a quarter of their lanes
//   STAND_IN_ECC_ERRORS  if set, each look at the corrected errors finds three more
#include <nvml.h>

#include <array>
#include <string>

#include "tests/stand_ins/simulated_gpu.h"

struct nvmlDevice_st {
    unsigned bus;
};

namespace {

std::array<nvmlDevice_st, 2> cards{{{2}, {1}}};
bool initialised = false;

bool isThrottled() { return tensordyno::stand_in::setting("THROTTLED").has_value(); }

template <class Name>
nvmlReturn_t findCard(const std::string& wanted, Name nameOf, nvmlDevice_t* device) {
    if (!initialised) return NVML_ERROR_UNINITIALIZED;
    for (nvmlDevice_st& card : cards) {
        if (nameOf(card.bus) != wanted) continue;
        *device = &card;
        return NVML_SUCCESS;
    }
    return NVML_ERROR_NOT_FOUND;
}

}  // namespace

nvmlReturn_t nvmlInit_v2() {
    initialised = true;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char* pciBusId, nvmlDevice_t* device) {
    return findCard(pciBusId, [](unsigned bus) { return "0000:0" + std::to_string(bus) + ":00.0"; }, device);
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
    const auto uuidOf = [](unsigned bus) {
        std::string text = "GPU";
        for (const std::size_t digits : {8, 4, 4, 4, 12})
            text += "-" + std::string(digits, static_cast<char>('a' + bus - 1));
        return text;
    };
    return findCard(uuid, uuidOf, device);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* power) {
    *power = device->bus * 100'000;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t /*device*/, unsigned long long* /*energy*/) {
    return NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t /*sensorType*/, unsigned* temp) {
    *temp = 40 + device->bus;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t /*device*/, nvmlClockType_t type, unsigned* clock) {
    *clock = isThrottled() ? 1100 : 2000;
    return type == NVML_CLOCK_SM ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t /*device*/,
                                                       unsigned long long* clocksThrottleReasons) {
    *clocksThrottleReasons = isThrottled()
                                 ? nvmlClocksThrottleReasonHwThermalSlowdown | nvmlClocksThrottleReasonHwSlowdown
                                 : nvmlClocksEventReasonApplicationsClocksSetting;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t /*device*/, unsigned* currLinkGen) {
    *currLinkGen = 4;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(nvmlDevice_t /*device*/, unsigned* maxLinkGen) {
    *maxLinkGen = 4;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t /*device*/, unsigned* currLinkWidth) {
    *currLinkWidth = tensordyno::stand_in::setting("NARROW") ? 4 : 16;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t /*device*/, unsigned* maxLinkWidth) {
    *maxLinkWidth = 16;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t /*device*/, nvmlPciInfo_t* pci) {
    *pci = {.pciDeviceId = 0x1c8210de};  // a GTX 1050 Ti, the card with the least memory that has a rating
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* utilization) {
    *utilization = {.gpu = device->bus == 2 ? 80U : 0U};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t /*device*/, nvmlMemoryErrorType_t errorType,
                                         nvmlEccCounterType_t /*counterType*/, unsigned long long* eccCounts) {
    static unsigned long long corrected = 70;
    if (errorType == NVML_MEMORY_ERROR_TYPE_CORRECTED && tensordyno::stand_in::setting("ECC_ERRORS")) corrected += 3;
    *eccCounts = errorType == NVML_MEMORY_ERROR_TYPE_CORRECTED ? corrected : 1;
    return NVML_SUCCESS;
}
