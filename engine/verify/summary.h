// Scans of whole tensors.
#pragma once

#include <algorithm>
#include <optional>

#include "engine/graph/host_tensor.h"

namespace tensordyno {

struct Summary {
    double lowest = 0;
    double highest = 0;
    double norm = 0;
    std::optional<Segment> notFinite;  ///< the first segment that holds a NaN or an infinity

    bool isConstant() const { return lowest == highest; }
    double magnitude() const { return std::max(-lowest, highest); }
};

Summary summarise(const HostTensor& tensor);

/// Whether the gaps between the rows hold zeros, as the next kernel will assume.
bool hasCleanGaps(const HostTensor& tensor);

struct Difference {
    double norm = 0;  ///< infinite if either tensor is not finite
    Segment worst;
};

/// The tensors have the same shape. If the first is of 8-bit blocks, what its rounding explains does not count.
Difference compareTensors(const HostTensor& first, const HostTensor& second);

}  // namespace tensordyno
