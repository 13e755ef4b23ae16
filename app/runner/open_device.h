#pragma once

#include "app/runner/channel.h"
#include "app/runner/parent_watch.h"
#include "engine/runtime/context.h"
#include "engine/system/sensors/monitor.h"

namespace tensordyno {

/// A device with its sensors and its cache, as a job asks for it.
class OpenDevice {
public:
    OpenDevice(const std::string& id, const Job& job, Channel& channel, ParentWatch& parentWatch);
    Context& context() { return context_; }

private:
    std::unique_ptr<Device> device_;
    std::optional<SensorMonitor> monitor_;
    Context context_;
};

}  // namespace tensordyno
