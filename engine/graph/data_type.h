// How values are stored. One table describes every type.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "engine/core/names.h"
#include "engine/graph/shape.h"

namespace tensordyno {

enum class DataType : std::uint8_t {
    float16,
    bfloat16,
    float32,
    float64,
    int32,
    boolean,
    mask,        ///< booleans, four in the lower half of each byte; see gate_masks.h
    int8,        ///< the levels from -128 to 127; see quantise.h
    uint7,       ///< those from 0, which are the same bytes whether they are read with a sign or without
    float8,      ///< levels in OCP's E4M3, up to ±448. It has no -0, which AMD's CDNA 3 takes for a NaN
    int8Blocks,  ///< see int8_blocks.h

    // GGUF's Q4_0 and so on; see weight_blocks.h. They are never encoded.
    q40,
    q41,
    q50,
    q51,
    q80,
    q4k,
    q5k,
    q6k,
    iq4nl,
    iq4xs,
    mxfp4,

    // ONNX's MatMulNBits; see AffineHeader.
    affine4,
    affine8,
};

struct TypeInfo {
    DataType type;
    std::string_view name;

    // Values are stored in blocks, of which a row holds a whole number.
    Index blockLength;
    Index blockBytes;

    // Both work on `count` values of a row, from `first` on. The row need not be aligned. Encoding rounds.
    void (*decode)(const std::byte* row, Index first, Index count, double* values);
    void (*encode)(const double* values, Index first, Index count, std::byte* row);

    /// A step that writes it is held to this precision's tolerance. Absent: its values are exact.
    std::optional<Precision> precision;
    double least;  ///< checks count smaller values as this one, since devices may turn subnormal numbers into zero
    double largest;

    /// Its buffer in storage.kernel, which has an `unpack` and a `store` for it. Empty if GPUs never hold it.
    std::string_view gpuBuffer;
};

const TypeInfo& infoOf(DataType type);

inline Index bytesOf(DataType type, Index values = 1) {
    return divideUp(values, infoOf(type).blockLength) * infoOf(type).blockBytes;
}
inline bool isFloat(DataType type) { return infoOf(type).precision.has_value(); }
inline bool isIntegerLevels(DataType type) { return type == DataType::int8 || type == DataType::uint7; }
inline bool isLevels(DataType type) { return isIntegerLevels(type) || type == DataType::float8; }
inline bool isSixteenBits(DataType type) { return isFloat(type) && bytesOf(type) == 2; }

/// The type that files and other engines get such values in.
inline DataType widenedForExport(DataType type) {
    return type == DataType::float64 || type == DataType::int32 ? DataType::float64 : DataType::float32;
}

/// Towards zero, and saturating. A NaN gives 0.
std::int32_t toInt32(double value);

}  // namespace tensordyno
