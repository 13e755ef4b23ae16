#include "engine/graph/weight_blocks.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "engine/graph/fill.h"
#include "engine/graph/narrow_floats.h"

namespace tensordyno {
namespace {

constexpr std::uint32_t eachByte = 0x01010101;

template <class T>
T at(const std::byte* bytes, Index offset) {
    T value{};
    std::memcpy(&value, bytes + offset, sizeof value);
    return value;
}

std::uint32_t byteAt(const std::byte* bytes, Index offset) { return at<std::uint8_t>(bytes, offset); }

/// Sixteen bytes, with the group's first half in their low nibbles.
WeightGroup splitNibbles(const std::byte* bytes) {
    WeightGroup group;
    for (Index i = 0; i < 4; ++i) {
        const auto both = at<std::uint32_t>(bytes, 4 * i);
        group.codes[i] = both & 15 * eachByte;
        group.codes[i + 4] = both >> 4U & 15 * eachByte;
    }
    return group;
}

/// Each of 32 bytes gives its code `width` more bits, from its own bit `from` on, as the code's bits from `to` on.
void addBits(WeightGroup& group, const std::byte* bytes, Index from, Index width, Index to) {
    for (Index i = 0; i < 8; ++i)
        group.codes[i] |= (at<std::uint32_t>(bytes, 4 * i) >> from & ((1U << width) - 1) * eachByte) << to;
}

/// With 5 bits, a word of fifth bits comes before the nibbles.
template <int Bits, Index ScaleBytes>
WeightGroup readSmallBlock(const std::byte* block, Index /*group*/) {
    WeightGroup group = splitNibbles(block + ScaleBytes + (Bits == 5 ? 4 : 0));
    for (Index i = 0; Bits == 5 && i < 8; ++i) {
        const std::uint32_t four = at<std::uint32_t>(block, ScaleBytes) >> 4 * i & 15U;
        group.codes[i] |= (four * 0x00204081U & eachByte) << 4U;  // the product moves each bit into a byte of its own
    }
    group.entry = at<std::uint16_t>(block, 0);
    group.word = at<std::uint32_t>(block, 0);
    return group;
}

WeightGroup readQ80(const std::byte* block, Index /*group*/) {
    return {at<decltype(WeightGroup::codes)>(block, 2), at<std::uint16_t>(block, 0)};
}

/// Twelve bytes hold six bits of a scale and six of an offset for each of eight groups.
std::uint16_t sixBitPair(const std::byte* bytes, Index group) {
    if (group < 4) return (byteAt(bytes, group) & 63U) | (byteAt(bytes, group + 4) & 63U) << 8U;
    const std::uint32_t lows = byteAt(bytes, group + 4);
    return ((lows & 15U) | byteAt(bytes, group - 4) >> 6U << 4U) | (lows >> 4U | byteAt(bytes, group) >> 6U << 4U)
                                                                       << 8U;
}

template <int Bits>
WeightGroup readLargeBlock(const std::byte* block, Index index) {
    WeightGroup group{.entry = sixBitPair(block + 4, index), .word = at<std::uint32_t>(block, 0)};
    addBits(group, block + (Bits == 5 ? 48 : 16) + index / 2 * 32, index % 2 * 4, 4, 0);
    if (Bits == 5) addBits(group, block + 16, index, 1, 4);
    return group;
}

WeightGroup readQ6k(const std::byte* block, Index index) {
    WeightGroup group{.entry = at<std::uint16_t>(block, 192 + 2 * index), .word = at<std::uint16_t>(block, 208)};
    addBits(group, block + index / 4 * 64 + index % 2 * 32, index % 4 / 2 * 4, 4, 0);
    addBits(group, block + 128 + index / 4 * 32, index % 4 * 2, 2, 4);
    return group;
}

WeightGroup readIq4xs(const std::byte* block, Index index) {
    WeightGroup group = splitNibbles(block + 8 + 16 * index);
    const std::uint32_t low = byteAt(block, 4 + index / 2) >> index % 2 * 4 & 15U;
    const std::uint32_t high = std::uint32_t{at<std::uint16_t>(block, 2)} >> 2 * index & 3U;
    group.entry = (((low | high << 4U) - 32) & 255U) * 0x101U;
    group.word = at<std::uint16_t>(block, 0);
    return group;
}

/// Its levels are doubled, to be whole, so the scale is halved.
WeightGroup readMxfp4(const std::byte* block, Index /*group*/) {
    WeightGroup group = splitNibbles(block + 1);
    const std::uint32_t exponent = byteAt(block, 0);
    group.entry = exponent < 2 ? 0x20U << exponent : (exponent - 1) << 7U;
    return group;
}

template <int Bits>
WeightGroup readAffine(const std::byte* block, Index /*group*/) {
    const std::byte* codes = block + sizeof(AffineHeader);
    WeightGroup group{.entry = at<std::uint16_t>(block, sizeof(float)), .word = at<std::uint32_t>(block, 0)};
    for (Index i = 0; i < 8; ++i) {
        const std::uint32_t four = Bits == 8 ? at<std::uint32_t>(codes, 4 * i) : at<std::uint16_t>(codes, 2 * i);
        const std::uint32_t pairs = (four | four << 8U) & 0x00ff00ffU;
        group.codes[i] = Bits == 8 ? four : (pairs | pairs << 4U) & 15 * eachByte;
    }
    return group;
}

constexpr LevelTable iq4Levels{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
constexpr LevelTable fp4Levels{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

using enum DataType;
constexpr auto formats = std::to_array<BlockFormat>({
    {q40, 4, 8, Scaling::half, nullptr, 0, readSmallBlock<4, 2>},
    {q41, 4, 0, Scaling::halfAndOffset, nullptr, 0, readSmallBlock<4, 4>},
    {q50, 5, 16, Scaling::half, nullptr, 0, readSmallBlock<5, 2>},
    {q51, 5, 0, Scaling::halfAndOffset, nullptr, 0, readSmallBlock<5, 4>},
    {q80, 8, 0, Scaling::half, nullptr, 0, readQ80},
    {q4k, 4, 0, Scaling::bytesAndOffset, nullptr, 0, readLargeBlock<4>},
    {q5k, 5, 0, Scaling::bytesAndOffset, nullptr, 0, readLargeBlock<5>},
    {q6k, 6, 32, Scaling::bytesOfHalves, nullptr, 208, readQ6k},
    {iq4nl, 4, 0, Scaling::half, &iq4Levels, 0, readSmallBlock<4, 2>},
    {iq4xs, 4, 0, Scaling::bytesOfHalves, &iq4Levels, 0, readIq4xs},
    {mxfp4, 4, 0, Scaling::bfloat, &fp4Levels, 0, readMxfp4},
    {affine4, 4, 0, Scaling::floatAndZero, nullptr, 0, readAffine<4>},
    {affine8, 8, 0, Scaling::floatAndZero, nullptr, 0, readAffine<8>},
});

struct Scales {
    std::array<double, 2> ofHalves;
    double offset = 0;
};

Scales scalesOf(const WeightGroup& group, Scaling scaling) {
    const double first = fromHalf(group.word & 0xffffU);
    const double second = fromHalf(group.word >> 16U);
    const auto low = static_cast<std::int8_t>(group.entry & 255U);
    const auto high = static_cast<std::int8_t>(group.entry >> 8U);
    switch (scaling) {
        case Scaling::half: return {{fromHalf(group.entry), fromHalf(group.entry)}};
        case Scaling::bfloat: return {{fromBfloat(group.entry), fromBfloat(group.entry)}};
        case Scaling::halfAndOffset: return {{first, first}, second};
        case Scaling::bytesAndOffset: return {{first * low, first * low}, -second * high};
        case Scaling::floatAndZero: {
            const double scale = std::bit_cast<float>(group.word);
            return {{scale, scale}, -scale * low};
        }
        case Scaling::bytesOfHalves: break;
    }
    return {{first * low, first * high}};
}

/// The block's random bits get scales with which its values are centred on 0, and of `size` times some fixed deviation.
void setScales(const BlockFormat& format, float size, std::uint64_t bits, std::byte* block) {
    const float scale = size * (0.75F + static_cast<float>(bits >> 40U) * 0x1p-25F);
    if (format.scaling == Scaling::bfloat) {
        block[0] = static_cast<std::byte>(std::clamp<long>(128 + std::lround(std::log2(scale)), 0, 254));
        return;
    }
    if (format.scaling == Scaling::floatAndZero) {
        const AffineHeader header{std::bit_cast<decltype(header.scale)>(scale),
                                  static_cast<std::int16_t>((format.bits == 4 ? 7 : -1) + bits % 2)};
        std::memcpy(block, &header, sizeof header);
        return;
    }
    const bool hasOffset = format.scaling == Scaling::halfAndOffset || format.scaling == Scaling::bytesAndOffset;
    const float middle = static_cast<float>((1U << format.bits) - 1) / 2;
    const std::array halves{toHalf(hasOffset || bits % 2 == 0 ? scale : -scale),
                            toHalf(scale * (format.scaling == Scaling::halfAndOffset ? -middle : middle))};
    std::memcpy(block + format.scaleOffset, halves.data(), hasOffset ? 4 : 2);
}

void fillBlocks(const BlockFormat& format, float size, std::uint64_t seed, Index firstBlock,
                std::span<std::byte> blocks) {
    const Index blockBytes = infoOf(format.type).blockBytes;
    const Index draws = blockBytes / 8 + 2;
    const Index count = std::ssize(blocks) / blockBytes;
#pragma omp parallel for if (blocks.size() > (256 << 10))
    for (Index index = 0; index < count; ++index) {
        std::byte* block = blocks.data() + index * blockBytes;
        Index draw = (firstBlock + index) * draws;
        for (Index done = 0; done < blockBytes; done += 8) {
            const std::uint64_t bits = randomBits(seed, draw++);
            std::memcpy(block + std::min(done, blockBytes - 8), &bits, 8);
        }
        setScales(format, size, randomBits(seed, draw), block);
    }
}

double deviationAtUnitSize(const BlockFormat& format) {
    constexpr Index values = 16384;
    std::vector<std::byte> blocks(bytesOf(format.type, values));
    fillBlocks(format, 1, 0, 0, blocks);
    std::vector<double> decoded(values);
    decodeWeights(format.type, blocks.data(), 0, values, decoded.data());
    return std::sqrt(std::inner_product(decoded.begin(), decoded.end(), decoded.begin(), 0.0) / values);
}

}  // namespace

const BlockFormat* blockFormatOf(DataType type) {
    for (const BlockFormat& format : formats) {
        if (format.type == type) return &format;
    }
    return nullptr;
}

void decodeWeights(DataType type, const std::byte* row, Index first, Index count, double* values) {
    const BlockFormat& format = *blockFormatOf(type);
    const TypeInfo& info = infoOf(type);
    for (Index place = first; place < first + count;) {
        const WeightGroup group =
            format.read(row + place / info.blockLength * info.blockBytes, place % info.blockLength / groupLength);
        const Scales scales = scalesOf(group, format.scaling);
        const auto codes = std::bit_cast<std::array<std::int8_t, groupLength>>(group.codes);
        for (Index i = place % groupLength; i < groupLength && place < first + count; ++i, ++place) {
            const int level = format.levels != nullptr ? (*format.levels)[codes[i]] : codes[i] - format.zero;
            values[place - first] = scales.ofHalves[i / 16] * level + scales.offset;
        }
    }
}

void fillWeightBlocks(DataType type, double deviation, std::uint64_t seed, Index firstBlock,
                      std::span<std::byte> blocks) {
    static const auto deviations = [] {
        std::array<double, formats.size()> all{};
        std::ranges::transform(formats, all.begin(), deviationAtUnitSize);
        return all;
    }();
    const BlockFormat& format = *blockFormatOf(type);
    fillBlocks(format, static_cast<float>(deviation / deviations.at(&format - formats.data())), seed, firstBlock,
               blocks);
}

}  // namespace tensordyno
