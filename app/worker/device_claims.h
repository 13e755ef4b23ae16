#pragma once

#include <QDir>
#include <QLockFile>

#include <list>
#include <vector>

#include "engine/core/inventory.h"

namespace tensordyno {

/// Tells the user's other benchmarks that some devices are in use, and learns the same of them, under whichever API.
class DeviceClaims {
public:
    DeviceClaims(const QString& cacheFolder, const std::vector<DeviceInfo>& devices);

    /// Whether another benchmark has one of them now.
    [[nodiscard]] bool areShared() const;

private:
    QDir folder_;
    QString owner_;         ///< the end of its own files' names
    QStringList patterns_;  ///< of anybody's claims on the same hardware
    std::list<QLockFile> locks_;
};

}  // namespace tensordyno
