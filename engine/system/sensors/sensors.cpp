#include "engine/system/sensors/sensors.h"

#include "engine/system/host.h"

namespace tensordyno {

std::optional<Sensors> findSensors(const DeviceInfo& device) {
    std::optional<Sensors> sensors;
    if (!isGpu(device)) {
        sensors = processorSensors(hostRoot());
    } else if (device.maker == Maker::nvidia || device.api == "cuda") {
        sensors = nvmlSensors(device);
    }
    if (!sensors && device.pciAddress) sensors = cardSensors(hostRoot(), device);
    return sensors && sensors->read() != Reading() ? sensors : std::nullopt;
}

}  // namespace tensordyno
