// Which models a device can run, and how fast.
#pragma once

#include "engine/analysis/checkup/evidence.h"

namespace tensordyno {

struct Outlook {
    ModelFit model;
    std::optional<double> throughput;  ///< in tokens or pictures a second; steps, for a network that makes no picture
    std::string unit;
    bool isEstimated = false;
    std::vector<std::string> qualifiers;

    /// "about 78 tokens/s", "1.6 s a picture", "fits" or "needs 19 GB".
    std::string text() const;
};

/// A speed that this run or the history has measured on the device takes the place of an estimate.
std::vector<Outlook> outlooksOf(const Evidence& evidence);

}  // namespace tensordyno
