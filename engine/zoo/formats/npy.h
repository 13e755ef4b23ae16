#pragma once

#include <iosfwd>

#include "engine/graph/host_tensor.h"

namespace tensordyno {

/// Writes NumPy's format, version 1.0. The tensor's rows must have no gaps.
void writeNpy(std::ostream& stream, const HostTensor& tensor);

/// The same as int64, for a tensor of whole numbers.
void writeIntegerNpy(std::ostream& stream, const HostTensor& tensor);

}  // namespace tensordyno
