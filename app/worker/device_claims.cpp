#include "app/worker/device_claims.h"

#include <QSysInfo>
#include <QUuid>

#include <algorithm>

#include "engine/planning/identity.h"

namespace tensordyno {
namespace {

/// With the host's name, since hosts may share a home folder.
QString hardwareOf(const DeviceInfo& device) {
    const std::string place = placeOf(device);
    const std::string hardware = !isGpu(device) ? "processor" : place.empty() ? device.name : place;
    return (QSysInfo::machineHostName() + " " + QString::fromStdString(hardware)).toUtf8().toPercentEncoding();
}

/// Also removes the file of a program that has died.
bool isHeld(const QString& path) {
    QLockFile lock(path);
    lock.setStaleLockTime(0);
    return !lock.tryLock() && lock.error() == QLockFile::LockFailedError;
}

}  // namespace

DeviceClaims::DeviceClaims(const QString& cacheFolder, const std::vector<DeviceInfo>& devices)
    : folder_(cacheFolder + "/busy"), owner_("@" + QUuid::createUuid().toString(QUuid::Id128)) {
    folder_.mkpath(".");
    for (const DeviceInfo& device : devices) {
        patterns_.append(hardwareOf(device) + "@*[0-9a-f]");  // and not the lock that guards a lock's removal
        locks_.emplace_back(folder_.filePath(hardwareOf(device) + owner_)).tryLock();
    }
}

bool DeviceClaims::areShared() const {
    if (patterns_.isEmpty()) return false;
    return std::ranges::any_of(QDir(folder_.path()).entryList(patterns_, QDir::Files), [&](const QString& name) {
        return !name.endsWith(owner_) && isHeld(folder_.filePath(name));
    });
}

}  // namespace tensordyno
