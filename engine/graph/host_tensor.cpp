#include "engine/graph/host_tensor.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace tensordyno {
namespace {

// C++20 has no 16-bit float. Both directions let the FPU's own scaling and rounding handle subnormals.
constexpr std::uint32_t halfInfinity = 0x7c00;
constexpr int droppedBits = 13;

// Without a branch, so that loops over it are vectorised.
float fromHalf(std::uint16_t half) {
    const std::uint32_t magnitude = half & 0x7fffU;
    const std::uint32_t sign = (half & 0x8000U) << 16U;
    const std::uint32_t isSpecial = -static_cast<std::uint32_t>(magnitude >= halfInfinity);
    const std::uint32_t isSubnormal = -static_cast<std::uint32_t>(magnitude < 0x400);
    const std::uint32_t normal = ((magnitude << droppedBits) + (112U << 23U)) | (isSpecial & 0x7f800000U);
    const auto subnormal = std::bit_cast<std::uint32_t>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
    return std::bit_cast<float>(sign | (isSubnormal & subnormal) | (~isSubnormal & normal));
}

std::uint16_t toHalf(float value) {
    const std::uint32_t sign = std::bit_cast<std::uint32_t>(value) >> 16U & 0x8000U;
    const float size = std::abs(value);
    const auto bits = std::bit_cast<std::uint32_t>(size);
    std::uint32_t half = halfInfinity | (std::isnan(value) ? 0x200U : 0U);
    if (size < 0x1p-14F) {
        half = std::bit_cast<std::uint32_t>(size + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
    } else if (size < 0x1p16F) {
        const std::uint32_t toNearestEven = 0xfffU + (bits >> droppedBits & 1U);
        half = (bits - (112U << 23U) + toNearestEven) >> droppedBits;
    }
    return static_cast<std::uint16_t>(sign | half);
}

float fromBfloat(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }

std::uint16_t toBfloat(float value) {
    constexpr std::uint16_t quietNan = 0x7fc0;
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t toNearestEven = 0x7fffU + (bits >> 16U & 1U);
    return std::isnan(value) ? quietNan : static_cast<std::uint16_t>((bits + toNearestEven) >> 16U);
}

}  // namespace

HostTensor::HostTensor(Layout layout)
    : layout_(std::move(layout)),
      size_(static_cast<std::size_t>(layout_.bytes())),
      bytes_(std::make_unique_for_overwrite<std::byte[]>(size_)) {}  // NOLINT(*-avoid-c-arrays)

HostTensor HostTensor::zeros(Layout layout) {
    HostTensor tensor(std::move(layout));
    std::ranges::fill(tensor.bytes(), std::byte{0});
    return tensor;
}

const double* HostTensor::read(const Run& run, double* scratch) const {
    const std::byte* first = address(run);
    if (layout_.type == DataType::float64) return reinterpret_cast<const double*>(first);
    if (layout_.type == DataType::float32) {
        std::copy_n(reinterpret_cast<const float*>(first), run.count, scratch);
    } else if (const auto* halves = reinterpret_cast<const std::uint16_t*>(first); layout_.type == DataType::float16) {
        std::transform(halves, halves + run.count, scratch, [](std::uint16_t bits) { return fromHalf(bits); });
    } else {
        std::transform(halves, halves + run.count, scratch, [](std::uint16_t bits) { return fromBfloat(bits); });
    }
    return scratch;
}

double HostTensor::at(Index row, Index channel) const {
    double scratch = 0;
    return *read({row, channel, 1}, &scratch);
}

void HostTensor::write(const Run& run, const double* values) {
    std::byte* first = address(run);
    const double* end = values + run.count;
    if (layout_.type == DataType::float64) {
        std::copy(values, end, reinterpret_cast<double*>(first));
    } else if (layout_.type == DataType::float32) {
        std::transform(values, end, reinterpret_cast<float*>(first),
                       [](double value) { return static_cast<float>(value); });
    } else {
        std::transform(values, end, reinterpret_cast<std::uint16_t*>(first),
                       [isHalf = layout_.type == DataType::float16](double value) {
                           return isHalf ? toHalf(static_cast<float>(value)) : toBfloat(static_cast<float>(value));
                       });
    }
}

HostTensor HostTensor::convertedTo(const Layout& layout) const {
    HostTensor result = layout.pitch == layout.channels() ? HostTensor(layout) : zeros(layout);
    forEachRun(layout.shape, [&](const Run& run) {
        std::array<double, longestRun> scratch{};
        result.write(run, read(run, scratch.data()));
    });
    return result;
}

void copyInParallel(std::span<const std::byte> from, std::byte* to) {
    constexpr Index share = 256 << 10;
    const Index bytes = std::ssize(from);
#pragma omp parallel for if (bytes > share)
    for (Index first = 0; first < bytes; first += share)
        std::copy_n(from.data() + first, std::min(share, bytes - first), to + first);
}

}  // namespace tensordyno
