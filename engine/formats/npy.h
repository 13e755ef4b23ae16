#pragma once

#include <iosfwd>

#include "engine/graph/host_tensor.h"

namespace tensordyno {

struct NpyArray {
    std::string type;  ///< as NumPy's files spell it: "f4"
    Shape shape;
    bool isFortranOrder = false;
    SharedBytes data;
};

/// Only of numbers and booleans. Throws std::invalid_argument with the cause.
NpyArray parseNpy(const SharedBytes& file);

/// Writes NumPy's format, version 1.0. The type is as NumPy spells it: "f4".
void writeNpy(std::ostream& stream, std::string_view type, const Shape& shape, std::span<const std::byte> bytes);

/// The tensor's rows must have no gaps.
void writeNpy(std::ostream& stream, const HostTensor& tensor);

/// The same as int64, for a tensor of whole numbers.
void writeIntegerNpy(std::ostream& stream, const HostTensor& tensor);

}  // namespace tensordyno
