// C++20 has no float of 8 or 16 bits. Both directions let the FPU's own scaling and rounding handle subnormals.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace tensordyno {

inline constexpr std::uint32_t halfInfinity = 0x7c00;
inline constexpr int bitsBeyondHalf = 13;

// Without a branch, so that loops over it are vectorised.
inline float fromHalf(std::uint16_t half) {
    const std::uint32_t magnitude = half & 0x7fffU;
    const std::uint32_t sign = (half & 0x8000U) << 16U;
    const std::uint32_t isSpecial = -static_cast<std::uint32_t>(magnitude >= halfInfinity);
    const std::uint32_t isSubnormal = -static_cast<std::uint32_t>(magnitude < 0x400);
    const std::uint32_t normal = ((magnitude << bitsBeyondHalf) + (112U << 23U)) | (isSpecial & 0x7f800000U);
    const auto subnormal = std::bit_cast<std::uint32_t>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
    return std::bit_cast<float>(sign | (isSubnormal & subnormal) | (~isSubnormal & normal));
}

inline std::uint16_t toHalf(float value) {
    const std::uint32_t sign = std::bit_cast<std::uint32_t>(value) >> 16U & 0x8000U;
    const float size = std::abs(value);
    const auto bits = std::bit_cast<std::uint32_t>(size);
    std::uint32_t half = halfInfinity | (std::isnan(value) ? 0x200U : 0U);
    if (size < 0x1p-14F) {
        half = std::bit_cast<std::uint32_t>(size + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
    } else if (size < 0x1p16F) {
        const std::uint32_t toNearestEven = 0xfffU + (bits >> bitsBeyondHalf & 1U);
        half = (bits - (112U << 23U) + toNearestEven) >> bitsBeyondHalf;
    }
    return static_cast<std::uint16_t>(sign | half);
}

inline float fromBfloat(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }

inline std::uint16_t toBfloat(float value) {
    constexpr std::uint16_t quietNan = 0x7fc0;
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t toNearestEven = 0x7fffU + (bits >> 16U & 1U);
    return std::isnan(value) ? quietNan : static_cast<std::uint16_t>((bits + toNearestEven) >> 16U);
}

inline constexpr float largestFloat8 = 448;

inline float fromFloat8(std::uint8_t bits) {
    const std::uint32_t magnitude = bits & 0x7fU;
    if (magnitude == 0x7f) return NAN;
    const float size = magnitude < 8 ? static_cast<float>(magnitude) * 0x1p-9F
                                     : std::bit_cast<float>((magnitude + (120U << 3U)) << 20U);
    return bits > 0x7f ? -size : size;
}

/// It saturates, and never gives -0. storage.kernel has its twin.
inline std::uint8_t toFloat8(float value) {
    if (std::isnan(value)) return 0x7f;
    const float size = std::min(std::abs(value), largestFloat8);
    const auto bits = std::bit_cast<std::uint32_t>(size);
    const std::uint32_t magnitude = size < 0x1p-6F ? static_cast<std::uint32_t>(std::lrint(size * 0x1p9F))
                                                   : (bits - (120U << 23U) + 0x7ffffU + (bits >> 20U & 1U)) >> 20U;
    return static_cast<std::uint8_t>(value < 0 && magnitude > 0 ? magnitude | 0x80U : magnitude);
}

}  // namespace tensordyno
