#include "engine/graph/data_type.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "engine/graph/int8_blocks.h"
#include "engine/graph/narrow_floats.h"

namespace tensordyno {
namespace {

template <class Stored, auto toNumber>
void decodeEach(const std::byte* row, Index first, Index count, double* values) {
    for (Index i = 0; i < count; ++i) {
        Stored stored{};
        std::memcpy(&stored, row + (first + i) * sizeof stored, sizeof stored);
        values[i] = toNumber(stored);
    }
}

template <auto fromNumber>
void encodeEach(const double* values, Index first, Index count, std::byte* row) {
    for (Index i = 0; i < count; ++i) {
        const auto stored = fromNumber(values[i]);
        std::memcpy(row + (first + i) * sizeof stored, &stored, sizeof stored);
    }
}

constexpr double largestInt32 = std::numeric_limits<std::int32_t>::max();

double same(double value) { return value; }
float toFloat(double value) { return static_cast<float>(value); }
std::uint16_t roundToHalf(double value) { return toHalf(toFloat(value)); }
std::uint16_t roundToBfloat(double value) { return toBfloat(toFloat(value)); }
std::uint8_t roundToFloat8(double value) { return toFloat8(toFloat(value)); }
std::uint8_t toBoolean(double value) { return value != 0 ? 1 : 0; }

template <int Lowest>
std::int8_t toLevel(double value) {
    return static_cast<std::int8_t>(std::lrint(std::clamp<double>(value, Lowest, largestLevel)));
}

constexpr Index flagsPerByte = 4;
constexpr std::byte flagBits{0x0f};

/// A byte with any other bit set was never written.
void decodeMask(const std::byte* row, Index first, Index count, double* values) {
    for (Index i = 0; i < count; ++i) {
        const std::byte flags = row[(first + i) / flagsPerByte];
        values[i] = flags > flagBits ? std::numeric_limits<double>::quiet_NaN()
                                     : std::to_integer<int>(flags >> ((first + i) % flagsPerByte) & std::byte{1});
    }
}

void encodeMask(const double* values, Index first, Index count, std::byte* row) {
    for (Index i = 0; i < count; ++i) {
        const std::byte own = std::byte{1} << ((first + i) % flagsPerByte);
        std::byte& flags = row[(first + i) / flagsPerByte];
        flags = (flags & flagBits & ~own) | (values[i] > 0.5 ? own : std::byte{0});
    }
}

constexpr double largestFloat = std::numeric_limits<float>::max();

template <DataType Type>
constexpr TypeInfo quantised(std::string_view name, Index blockLength, Index blockBytes) {
    const auto decode = [](const std::byte* row, Index first, Index count, double* values) {
        decodeWeights(Type, row, first, count, values);
    };
    return {Type, name, blockLength, blockBytes, decode, nullptr, std::nullopt, 0, largestFloat, ""};
}

using enum DataType;
constexpr auto types = std::to_array<TypeInfo>({
    {float16, "float16", 1, 2, decodeEach<std::uint16_t, fromHalf>, encodeEach<roundToHalf>, Precision::fp16, 0x1p-14,
     65504, "Halves"},
    {bfloat16, "bfloat16", 1, 2, decodeEach<std::uint16_t, fromBfloat>, encodeEach<roundToBfloat>, Precision::bf16,
     0x1p-110, 0x1.fep127, "Halves"},
    {float32, "float32", 1, 4, decodeEach<float, same>, encodeEach<toFloat>, Precision::fp32, 0x1p-110, largestFloat,
     "Floats"},
    {float64, "float64", 1, 8, decodeEach<double, same>, encodeEach<same>, Precision::fp32, 0x1p-110,
     std::numeric_limits<double>::max(), ""},
    {int32, "int32", 1, 4, decodeEach<std::int32_t, same>, encodeEach<toInt32>, std::nullopt, 1, largestInt32, "Words"},
    {boolean, "boolean", 1, 1, decodeEach<std::uint8_t, same>, encodeEach<toBoolean>, std::nullopt, 1, 1, "Booleans"},
    {mask, "mask", flagsPerByte, 1, decodeMask, encodeMask, std::nullopt, 1, 1, "Masks"},
    {int8, "int8", 1, 1, decodeEach<std::int8_t, same>, encodeEach<toLevel<-largestLevel - 1>>, Precision::fp32, 1,
     largestLevel, "Levels"},
    {uint7, "uint7", 1, 1, decodeEach<std::int8_t, same>, encodeEach<toLevel<0>>, Precision::fp32, 1, largestLevel,
     "Levels"},
    {float8, "float8", 1, 1, decodeEach<std::uint8_t, fromFloat8>, encodeEach<roundToFloat8>, Precision::fp32, 0x1p-6,
     largestFloat8, "Float8s"},
    {int8Blocks, "int8 blocks", groupLength, sizeof(Int8Block), decodeInt8Blocks, encodeInt8Blocks, Precision::fp32,
     0x1p-100, largestFloat, "Int8Blocks"},
    quantised<q40>("q4_0", 32, 18),
    quantised<q41>("q4_1", 32, 20),
    quantised<q50>("q5_0", 32, 22),
    quantised<q51>("q5_1", 32, 24),
    quantised<q80>("q8_0", 32, 34),
    quantised<q4k>("q4_k", 256, 144),
    quantised<q5k>("q5_k", 256, 176),
    quantised<q6k>("q6_k", 256, 210),
    quantised<iq4nl>("iq4_nl", 32, 18),
    quantised<iq4xs>("iq4_xs", 256, 136),
    quantised<mxfp4>("mxfp4", 32, 17),
    quantised<affine4>("4-bit blocks", 32, sizeof(AffineHeader) + 16),
    quantised<affine8>("8-bit blocks", 32, sizeof(AffineHeader) + 32),
});
static_assert(std::ranges::is_sorted(types, {}, &TypeInfo::type) &&
              types.size() == static_cast<std::size_t>(types.back().type) + 1);

}  // namespace

const TypeInfo& infoOf(DataType type) { return types.at(static_cast<std::size_t>(type)); }

std::int32_t toInt32(double value) {
    return std::isnan(value) ? 0 : static_cast<std::int32_t>(std::clamp(value, -largestInt32 - 1, largestInt32));
}

}  // namespace tensordyno
