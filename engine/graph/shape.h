#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/core/sizes.h"

namespace tensordyno {

using Index = std::int64_t;

/// Channels come last. Kernels see every tensor as a matrix: a row per position, a column per channel.
using Shape = std::vector<Index>;

Index elementsOf(const Shape& shape);
inline Index channelsOf(const Shape& shape) { return shape.back(); }
inline Index rowsOf(const Shape& shape) { return elementsOf(shape) / channelsOf(shape); }

/// Throws std::invalid_argument for a negative size or too many elements, whose count need not fit an Index.
void requireAtMost(const Shape& shape, double elements);

constexpr Index divideUp(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index roundUp(Index value, Index multiple) { return divideUp(value, multiple) * multiple; }

/// NumPy's rule. Throws std::invalid_argument if the shapes disagree.
Shape broadcastShapes(const Shape& first, const Shape& second);

/// Where a broadcast operand holds the value for a row and channel of a larger shape.
struct Access {
    Index divisor = 1;
    Index modulus = 1;
    bool perChannel = true;  ///< otherwise its one channel serves them all

    Index row(Index fullRow) const { return fullRow / divisor % modulus; }
};

/// Throws std::invalid_argument unless the operand's row axes are neighbours.
Access accessOf(const Shape& operand, const Shape& full);

/// A sliding window's size, stride and zero padding. Only a convolution with a stride of 1 can be dilated.
struct Window {
    Index height = 1;
    Index width = 1;
    Index strideY = 1;
    Index strideX = 1;
    Index padTop = 0;
    Index padLeft = 0;
    Index padBottom = 0;
    Index padRight = 0;
    Index dilationY = 1;
    Index dilationX = 1;
    Index groups = 1;  ///< of a convolution's channels and filters; each filter reads only its own group's channels

    Index taps() const { return height * width; }
    Index spanY() const { return (height - 1) * dilationY + 1; }
    Index spanX() const { return (width - 1) * dilationX + 1; }
    bool isDilated() const { return dilationY * dilationX > 1; }
    auto operator<=>(const Window&) const = default;
};

/// [images, height, width, channels] after the window. Throws std::invalid_argument if it does not fit the input.
Shape windowOutput(const Shape& input, const Window& window, Index channels);

/// All the sizes of a convolution or a pool, named for the forward direction also when a gradient is meant.
struct Geometry {
    Index images = 0;
    Index height = 0;
    Index width = 0;
    Index channels = 0;
    Index outHeight = 0;
    Index outWidth = 0;
    Index filters = 0;
    Window window;

    static Geometry of(const Shape& input, const Shape& output, const Window& window);
    Index pixels() const { return images * height * width; }
    Index outPixels() const { return images * outHeight * outWidth; }

    Index groupChannels() const { return channels / window.groups; }
    Index groupFilters() const { return filters / window.groups; }

    /// Whether the window is the whole input, as in a fully connected layer.
    bool isDense() const;

    /// If it is dense, the 1x1 convolution that does the same to inputs whose rows are `pitch` apart; or else itself.
    Geometry flattened(Index pitch) const;

    /// The cells of one window that lie inside the input.
    Index cellsInside(Index outY, Index outX) const;

    // Both call visit(tap, row), in the order of the taps, and leave out padding.
    template <class Visit>
    void forEachInputOf(Index outPixel, Visit visit) const {
        const Index image = outPixel / (outHeight * outWidth);
        const Index top = outPixel / outWidth % outHeight * window.strideY - window.padTop;
        const Index left = outPixel % outWidth * window.strideX - window.padLeft;
        for (Index r = 0, y = top; r < window.height && y < height; ++r, y += window.dilationY) {
            for (Index s = 0, x = left; y >= 0 && s < window.width && x < width; ++s, x += window.dilationX) {
                if (x >= 0) visit(r * window.width + s, (image * height + y) * width + x);
            }
        }
    }

    template <class Visit>
    void forEachOutputOf(Index pixel, Visit visit) const {
        const Index image = pixel / (height * width);
        const Index y = pixel / width % height + window.padTop;
        const Index x = pixel % width + window.padLeft;
        const Index firstS = x % window.strideX;
        const Index lastX = x / window.strideX;
        for (Index r = y % window.strideY, outY = y / window.strideY; r < window.height && outY >= 0;
             r += window.strideY, outY -= window.dilationY) {
            if (outY >= outHeight) continue;
            for (Index s = firstS, outX = lastX; s < window.width && outX >= 0;
                 s += window.strideX, outX -= window.dilationX) {
                if (outX < outWidth) visit(r * window.width + s, (image * outHeight + outY) * outWidth + outX);
            }
        }
    }

    /// Calls visit(outPixel, pixel) for the pairs that one tap joins, in the output lines [firstLine, endLine).
    template <class Visit>
    void forEachPairOf(Index tap, Index firstLine, Index endLine, Visit visit) const {
        const Index offsetY = tap / window.width * window.dilationY - window.padTop;
        const Index offsetX = tap % window.width * window.dilationX - window.padLeft;
        for (Index line = firstLine; line < endLine; ++line) {
            const Index y = line % outHeight * window.strideY + offsetY;
            if (y < 0 || y >= height) continue;
            const Index firstPixel = (line / outHeight * height + y) * width;
            for (Index outX = 0, x = offsetX; outX < outWidth && x < width; ++outX, x += window.strideX) {
                if (x >= 0) visit(line * outWidth + outX, firstPixel + x);
            }
        }
    }
};

/// Which factor of a matrix product is stored transposed.
enum class Transposed : std::uint8_t { none, first, second };

/// Products of matrices, which are a tensor's last two axes.
struct MatmulSizes {
    Index groups = 0;
    Index rows = 0;
    Index columns = 0;
    Index depth = 0;

    static MatmulSizes of(const Shape& first, const Shape& output, Transposed transposed);
};

}  // namespace tensordyno
