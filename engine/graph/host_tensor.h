#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "engine/graph/data_type.h"

namespace tensordyno {

/// How a tensor lies in memory: its rows are `pitch` elements apart, with zeros between them.
struct Layout {
    DataType type = DataType::float32;
    Shape shape;
    Index pitch = 0;

    static Layout dense(DataType type, const Shape& shape) { return {type, shape, channelsOf(shape)}; }
    Index rows() const { return rowsOf(shape); }
    Index channels() const { return channelsOf(shape); }
    Index rowBytes() const { return bytesOf(type, pitch); }
    Index bytes() const { return rows() * rowBytes(); }
    bool operator==(const Layout&) const = default;
};

/// Neighbouring channels of one row.
struct Segment {
    Index row = 0;
    Index channel = 0;
    Index count = 0;
    auto operator<=>(const Segment&) const = default;
};

/// Bytes that their owner keeps alive and unchanged, such as a part of a mapped file.
struct SharedBytes {
    std::span<const std::byte> bytes;
    std::shared_ptr<const void> owner;
};

/// Writes some rows of a tensor, gaps included, to where the first of them belongs.
using RowSource = std::function<void(Index firstRow, Index rows, std::byte* to)>;

/// A tensor in the host's memory, byte for byte as a device holds it.
class HostTensor {
public:
    /// Its contents are undefined.
    explicit HostTensor(Layout layout);
    static HostTensor zeros(Layout layout);

    /// Copies nothing, and must not be written to. The bytes need no alignment, unless they are float64.
    static HostTensor viewing(Layout layout, SharedBytes stored);

    /// Asks for each stretch of rows when it is first read, on the thread that reads it.
    static HostTensor onDemand(Layout layout, RowSource source);

    HostTensor(HostTensor&&) = default;
    HostTensor& operator=(HostTensor&&) = default;
    ~HostTensor() = default;

    const Layout& layout() const { return layout_; }
    std::span<std::byte> bytes() { return whole(); }
    std::span<const std::byte> bytes() const { return whole(); }

    std::byte* rowAt(Index row) const;

    /// Points at the segment's values, which are converted into `scratch` unless they are stored as doubles.
    const double* read(const Segment& segment, double* scratch) const;
    double at(Index row, Index channel) const;
    void write(const Segment& segment, const double* values);

    /// The same bytes, which neither may then write to.
    HostTensor shared() const;

    /// The same values, rounded to another layout of the same shape.
    HostTensor convertedTo(const Layout& layout) const;

private:
    class Pages;

    HostTensor(Layout layout, std::shared_ptr<std::byte> bytes);
    std::span<std::byte> whole() const;

    Layout layout_;
    const TypeInfo* type_;
    Index rowBytes_;
    std::shared_ptr<std::byte> bytes_;
    std::shared_ptr<Pages> pages_;  // if it is filled on demand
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
