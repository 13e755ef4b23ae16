#pragma once

#include <algorithm>
#include <bit>

#include "engine/backends/cpu/simd.h"
#include "engine/graph/int8_blocks.h"

namespace tensordyno::cpu {

/// Where a tensor lies. Offsets and counts are in values. Formulas compute on 32-bit words: float32, or the bits of an
/// int32. Other types are converted as they are loaded and stored.
struct Tensor {
    std::byte* data = nullptr;
    DataType type = DataType::float32;

    bool holdsWords() const { return type == DataType::float32 || type == DataType::int32; }
    float* floats() const { return reinterpret_cast<float*>(data); }
    std::uint16_t* bfloats() const { return reinterpret_cast<std::uint16_t*>(data); }
    std::int8_t* levels() const { return reinterpret_cast<std::int8_t*>(data); }

    /// Of row numbers, which are int32 or whole floats.
    Index numberAt(Index offset) const {
        const float word = floats()[offset];
        return type == DataType::int32 ? std::bit_cast<std::int32_t>(word) : toInt32(word);
    }

    void copy(Index offset, Index count, float* target) const {
        if (holdsWords()) {
            std::copy_n(floats() + offset, count, target);
        } else if (type == DataType::bfloat16) {
            simd().widen(bfloats() + offset, target, count);
        } else if (type == DataType::float16) {
            simd().widenHalves(bfloats() + offset, target, count);
        } else if (isIntegerLevels(type)) {
            simd().widenLevels(levels() + offset, target, count);
        } else {
            decode(offset, count, target);
        }
    }

    /// Points at the values, which are copied into `scratch` unless they are stored as words.
    const float* load(Index offset, Index count, float* scratch) const {
        if (holdsWords()) return floats() + offset;
        copy(offset, count, scratch);
        return scratch;
    }

    void store(Index offset, Index count, const float* values) const {
        if (type == DataType::bfloat16) {
            simd().narrow(values, bfloats() + offset, count);
        } else if (type == DataType::float16) {
            simd().narrowHalves(values, bfloats() + offset, count);
        } else if (isIntegerLevels(type)) {
            simd().roundToLevels(values, levels() + offset, count);
        } else if (type == DataType::int8Blocks) {
            simd().roundToBlocks(values, reinterpret_cast<Int8Block*>(data) + offset / groupLength, count);
        } else if (!holdsWords()) {
            encode(offset, count, values);
        } else if (values != floats() + offset) {
            std::copy_n(values, count, floats() + offset);
        }
    }

private:
    // By the table of types, for those that have no loop of their own.
    void decode(Index offset, Index count, float* target) const;
    void encode(Index offset, Index count, const float* values) const;
};

}  // namespace tensordyno::cpu
