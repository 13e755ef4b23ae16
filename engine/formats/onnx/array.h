// A tensor as an ONNX file sees it, whatever order its values are stored in. Rearranging one only changes its strides,
// and a copy is made when an operator needs another order than the stored one. So a network stays channels last from
// end to end, and a chain of reshapes and transpositions costs one copy at most.
// Every function checks its arguments, and throws std::invalid_argument.
#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "engine/formats/onnx/file.h"
#include "engine/graph/rearranging.h"

namespace tensordyno::onnx_import {

using Axes = std::vector<std::size_t>;

/// One with a step of 0 repeats its values.
struct Stride {
    Index extent = 1;
    Index step = 0;
    bool operator==(const Stride&) const = default;
};

/// Values that follow from the file alone, by their place.
using Known = std::function<double(Index)>;

/// The Known of a tensor of the file.
struct FileValues {
    Element element;
    SharedBytes data;
    double operator()(Index place) const { return decode(element, data.bytes, place); }
};

/// Known values that training changes. Their first reader decides how they are stored.
struct Weight {
    std::string name;
    Shape shape;
    std::optional<NodeId> node;
    std::vector<Stride> stored;           ///< the node's values, by their places in the file
    std::shared_ptr<const Weight> table;  ///< the file's levels, if it was dequantised from them or a part of them
};

struct Array {
    Shape shape;
    Element element = Element::float32;
    Value value;  ///< holds its values, unless they are known; it always has a graph
    std::shared_ptr<const Known> known;
    std::shared_ptr<Weight> weight;
    std::vector<Stride> strides;  ///< lead through its values in order; they need not part where its axes do
    Index start = 0;

    std::size_t rank() const { return shape.size(); }
    Index count() const { return elementsOf(shape); }
    Graph& graph() const { return *value.graph; }

    /// Where its value of that number is stored.
    Index placeOf(Index number) const;

    /// Its value of that number, which must be known.
    double at(Index number) const { return (*known)(placeOf(number)); }

    /// Whether it has each of its node's values once.
    bool isWholeNode() const;

    /// Counts a negative one from the end.
    std::size_t axis(Index number) const;
    Axes axes(const Shape& numbers) const;

    /// The number of values in the axes from `first` to before `end`.
    Index countBetween(std::size_t first, std::size_t end) const;
};

void require(bool holds, std::string_view fault);
void requireShape(const Shape& shape);

/// The most values that are listed one by one on the host, and the most places that a float32 can name.
inline constexpr Index mostListed = 1 << 24;

Array arrayOf(Value value, Shape shape, Element element = Element::float32);
Array arrayOf(Graph& graph, const FileTensor& tensor);
Array knownArray(Graph& graph, Shape shape, Element element, Known values);
Array listed(Graph& graph, Shape shape, Element element, std::vector<double> values);
Array filled(Graph& graph, const Shape& shape, Element element, double value);

/// 0, 1, 2 ... along the first axis of so many.
Array counting(Graph& graph, Index count, std::size_t rank = 1);

/// Both need values that are known. Integers beyond 2^62 become that.
std::vector<double> realsOf(const Array& x);
Shape integersOf(const Array& x);
double scalarOf(const Array& x);

Array as(Element element, Array x);
Array reshaped(Array x, Shape shape);
Array transposed(const Array& x, const Axes& order);
Array sliced(const Array& x, std::size_t axis, Index first, Index count, Index step = 1);
Array expanded(const Array& x, const Shape& shape);

/// Undoes `expanded`.
Array compacted(const Array& x);

/// With further axes of size 1 in front.
Array withRank(const Array& x, std::size_t rank);

/// The axis goes to that position, and the others keep their order.
Array moved(const Array& x, std::size_t from, std::size_t to);

Axes allAxes(std::size_t rank);
Axes inverseOf(const Axes& order);
Shape permuted(const Shape& shape, const Axes& order);

/// Neighbours that continue one another become one.
std::vector<Stride> merged(const std::vector<Stride>& strides);

/// Each axis's own strides, if they can be parted so.
std::optional<std::vector<std::vector<Stride>>> stridesByAxis(const Array& x, const Shape& shape);

}  // namespace tensordyno::onnx_import
