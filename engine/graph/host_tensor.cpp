#include "engine/graph/host_tensor.h"

#include <algorithm>
#include <array>

#include "engine/graph/narrow_floats.h"

namespace tensordyno {

HostTensor::HostTensor(Layout layout)
    : layout_(std::move(layout)),
      size_(static_cast<std::size_t>(layout_.bytes())),
      bytes_(std::make_unique_for_overwrite<std::byte[]>(size_)) {}  // NOLINT(*-avoid-c-arrays)

HostTensor HostTensor::zeros(Layout layout) {
    HostTensor tensor(std::move(layout));
    std::ranges::fill(tensor.bytes(), std::byte{0});
    return tensor;
}

const double* HostTensor::read(const Segment& segment, double* scratch) const {
    const std::byte* first = address(segment);
    if (layout_.type == DataType::float64) return reinterpret_cast<const double*>(first);
    if (layout_.type == DataType::float32) {
        std::copy_n(reinterpret_cast<const float*>(first), segment.count, scratch);
    } else if (const auto* halves = reinterpret_cast<const std::uint16_t*>(first); layout_.type == DataType::float16) {
        std::transform(halves, halves + segment.count, scratch, [](std::uint16_t bits) { return fromHalf(bits); });
    } else {
        std::transform(halves, halves + segment.count, scratch, [](std::uint16_t bits) { return fromBfloat(bits); });
    }
    return scratch;
}

double HostTensor::at(Index row, Index channel) const {
    double scratch = 0;
    return *read({row, channel, 1}, &scratch);
}

void HostTensor::write(const Segment& segment, const double* values) {
    std::byte* first = address(segment);
    const double* end = values + segment.count;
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
    forEachSegment(layout.shape, [&](const Segment& segment) {
        std::array<double, longestSegment> scratch{};
        result.write(segment, read(segment, scratch.data()));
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
