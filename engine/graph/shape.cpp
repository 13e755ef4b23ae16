#include "engine/graph/shape.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <stdexcept>

namespace tensordyno {
namespace {

Shape withRank(Shape shape, std::size_t rank) {
    shape.insert(shape.begin(), rank - shape.size(), 1);
    return shape;
}

}  // namespace

Index elementsOf(const Shape& shape) {
    return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies());
}

void requireAtMost(const Shape& shape, double elements) {
    double count = 1;
    for (const Index size : shape) {
        if (size < 0)
            throw std::invalid_argument(fmt::format("the shape {} has a negative size", describeShape(shape)));
        count *= static_cast<double>(std::max<Index>(size, 1));
    }
    if (count <= elements) return;
    throw std::invalid_argument(
        fmt::format("a tensor of {} is beyond the limit of {:.2g} values", describeShape(shape), elements));
}

Shape broadcastShapes(const Shape& first, const Shape& second) {
    const std::size_t rank = std::max(first.size(), second.size());
    Shape result = withRank(first, rank);
    const Shape other = withRank(second, rank);
    for (std::size_t axis = 0; axis < rank; ++axis) {
        if (result[axis] != other[axis] && result[axis] != 1 && other[axis] != 1) {
            throw std::invalid_argument(
                fmt::format("shapes {} and {} disagree", describeShape(first), describeShape(second)));
        }
        if (result[axis] == 1) result[axis] = other[axis];
    }
    return result;
}

Access accessOf(const Shape& operand, const Shape& full) {
    const std::size_t missing = full.size() - operand.size();
    Access access{.perChannel = operand.back() == full.back()};
    bool ended = false;
    for (std::size_t axis = full.size() - 1; axis-- > 0;) {
        if (full[axis] == 1) continue;
        if (axis < missing || operand[axis - missing] == 1) {
            if (access.modulus == 1) access.divisor *= full[axis];
            ended = access.modulus > 1;
        } else if (ended) {
            throw std::invalid_argument(
                fmt::format("cannot broadcast {} to {}", describeShape(operand), describeShape(full)));
        } else {
            access.modulus *= full[axis];
        }
    }
    return access;
}

Shape windowOutput(const Shape& input, const Window& window, Index channels) {
    const Index spareY = input.at(1) + window.padTop + window.padBottom - window.spanY();
    const Index spareX = input.at(2) + window.padLeft + window.padRight - window.spanX();
    if (spareY < 0 || spareX < 0) {
        throw std::invalid_argument(
            fmt::format("a {}x{} window does not fit a {}x{} map", window.height, window.width, input[1], input[2]));
    }
    return {input[0], spareY / window.strideY + 1, spareX / window.strideX + 1, channels};
}

Geometry Geometry::of(const Shape& input, const Shape& output, const Window& window) {
    return {input.at(0), input.at(1), input.at(2), input.at(3), output.at(1), output.at(2), output.at(3), window};
}

bool Geometry::isDense() const {
    return window.height == height && window.width == width && outHeight * outWidth == 1 &&
           window.padTop + window.padLeft == 0 && !window.isDilated() && window.groups == 1;
}

Geometry Geometry::flattened(Index pitch) const {
    if (!isDense()) return *this;
    return {images, 1, 1, (height * width - 1) * pitch + channels, 1, 1, filters, {}};
}

MatmulSizes MatmulSizes::of(const Shape& first, const Shape& output, Transposed transposed) {
    const Index rows = output.at(output.size() - 2);
    const Index depth = first.at(first.size() - (transposed == Transposed::first ? 2 : 1));
    return {rowsOf(output) / rows, rows, channelsOf(output), depth};
}

Index Geometry::cellsInside(Index outY, Index outX) const {
    const Index top = outY * window.strideY - window.padTop;
    const Index left = outX * window.strideX - window.padLeft;
    return (std::min(top + window.height, height) - std::max<Index>(top, 0)) *
           (std::min(left + window.width, width) - std::max<Index>(left, 0));
}

}  // namespace tensordyno
