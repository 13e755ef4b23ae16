#pragma once

#include "engine/analysis/checkup/ratings.h"
#include "engine/core/run.h"

namespace tensordyno {

/// What a run knows of one of its devices. It points into that run.
struct Evidence {
    Evidence(const RunRecord& record, const std::string& deviceId);

    /// A checkup's result for that purpose; of several rounds, the median one that was verified. Null if there is none.
    const Result* resultFor(std::string_view purpose) const;
    const Result* verifiedFor(std::string_view purpose) const;

    /// Whether its cooling and power are the machine's, so that it is meant to reach their limits.
    bool isPortable() const;

    const RunRecord& run;
    DeviceInfo device;
    DeviceFacts facts;  ///< empty unless the run is a checkup
    CardMatch match;
    std::vector<const Result*> results;
};

}  // namespace tensordyno
