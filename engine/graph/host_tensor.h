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
struct Run {
    Index row = 0;
    Index channel = 0;
    Index count = 0;
    auto operator<=>(const Run&) const = default;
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

    /// Points at the run's values, which are converted into `scratch` unless they are stored as doubles.
    const double* read(const Run& run, double* scratch) const;
    double at(Index row, Index channel) const;
    void write(const Run& run, const double* values);

    /// The same values, rounded to another layout of the same shape.
    HostTensor convertedTo(const Layout& layout) const;

private:
    std::byte* address(const Run& run) const {
        return bytes_.get() + (run.row * layout_.pitch + run.channel) * bytesOf(layout_.type);
    }

    Layout layout_;
    std::size_t size_;
    std::unique_ptr<std::byte[]> bytes_;  // NOLINT(*-avoid-c-arrays): unlike a vector, it need not be zeroed first
};

/// One thread copies at a fraction of a bus's speed, and less still into memory that it touches first.
void copyInParallel(std::span<const std::byte> from, std::byte* to);

inline constexpr Index longestRun = 64;

/// Calls visit(run) for runs of at most longestRun that cover a tensor, from several threads.
template <class Visit>
void forEachRun(const Shape& shape, Visit visit) {
    const Index channels = channelsOf(shape);
    const Index perRow = divideUp(channels, longestRun);
    const Index runs = rowsOf(shape) * perRow;
#pragma omp parallel for if (runs > 16)
    for (Index index = 0; index < runs; ++index) {
        const Index channel = index % perRow * longestRun;
        visit(Run{index / perRow, channel, channels - channel < longestRun ? channels - channel : longestRun});
    }
}

}  // namespace tensordyno
