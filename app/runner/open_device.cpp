#include "app/runner/open_device.h"

#include "engine/runtime/backends.h"
#include "engine/system/files.h"

namespace tensordyno {

OpenDevice::OpenDevice(const std::string& id, const Job& job, Channel& channel, ParentWatch& parentWatch)
    : device_(openDevice(id, pathFromUtf8(job.cacheDirectory))),
      context_{.device = *device_,
               .cache = parentWatch.openCache(pathFromUtf8(job.cacheDirectory), device_->info()),
               .memoryLimit = job.memoryLimit,
               .workspaceLimit = job.workspaceLimit,
               .tuningBudgetS = job.tuningBudgetS,
               .listener = [&channel](const Event& event) { channel.send(event); },
               .findsPeak = true,
               .profiles = job.profiles} {
    if (auto sensors = job.kind == JobKind::run ? findSensors(device_->info()) : std::nullopt) {
        context_.sensors =
            &monitor_.emplace(std::move(*sensors), [&channel](const Reading& reading) { channel.send(reading); });
    }
}

}  // namespace tensordyno
