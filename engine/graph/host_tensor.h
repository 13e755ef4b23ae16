#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "engine/graph/shape.h"

namespace tensordyno {

enum class DataType : std::uint8_t { float16, bfloat16, float32, float64 };

constexpr bool isSixteenBits(DataType type) { return type < DataType::float32; }
constexpr Index bytesOf(DataType type) { return isSixteenBits(type) ? 2 : type == DataType::float32 ? 4 : 8; }

/// How a tensor lies in memory: its rows are `pitch` elements apart, with zeros between them.
struct Layout {
    DataType type = DataType::float32;
    Shape shape;
    Index pitch = 0;

    static Layout dense(DataType type, const Shape& shape) { return {type, shape, channelsOf(shape)}; }
    Index rows() const { return rowsOf(shape); }
    Index channels() const { return channelsOf(shape); }
    Index bytes() const { return rows() * pitch * bytesOf(type); }
    bool operator==(const Layout&) const = default;
};

/// Neighbouring channels of one row.
struct Segment {
    Index row = 0;
    Index channel = 0;
    Index count = 0;
    auto operator<=>(const Segment&) const = default;
};

/// A tensor in the host's memory, byte for byte as a device holds it.
class HostTensor {
public:
    /// Its contents are undefined.
    explicit HostTensor(Layout layout);
    static HostTensor zeros(Layout layout);

    const Layout& layout() const { return layout_; }
    std::span<std::byte> bytes() { return {bytes_.get(), size_}; }
    std::span<const std::byte> bytes() const { return {bytes_.get(), size_}; }

    /// Points at the segment's values, which are converted into `scratch` unless they are stored as doubles.
    const double* read(const Segment& segment, double* scratch) const;
    double at(Index row, Index channel) const;
    void write(const Segment& segment, const double* values);

    /// The same values, rounded to another layout of the same shape.
    HostTensor convertedTo(const Layout& layout) const;

private:
    std::byte* address(const Segment& segment) const {
        return bytes_.get() + (segment.row * layout_.pitch + segment.channel) * bytesOf(layout_.type);
    }

    Layout layout_;
    std::size_t size_;
    std::unique_ptr<std::byte[]> bytes_;  // NOLINT(*-avoid-c-arrays): unlike a vector, it need not be zeroed first
};

/// One thread copies at a fraction of a bus's speed, and less still into memory that it touches first.
void copyInParallel(std::span<const std::byte> from, std::byte* to);

inline constexpr Index longestSegment = 64;

/// Calls visit(segment) for segments of at most longestSegment that cover a tensor, from several threads.
template <class Visit>
void forEachSegment(const Shape& shape, Visit visit) {
    const Index channels = channelsOf(shape);
    const Index perRow = divideUp(channels, longestSegment);
    const Index segments = rowsOf(shape) * perRow;
#pragma omp parallel for if (segments > 16)
    for (Index index = 0; index < segments; ++index) {
        const Index channel = index % perRow * longestSegment;
        visit(Segment{index / perRow, channel,
                      channels - channel < longestSegment ? channels - channel : longestSegment});
    }
}

}  // namespace tensordyno
