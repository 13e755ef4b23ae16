#include "engine/formats/onnx/selecting.h"

#include <fmt/core.h>

#include <algorithm>

namespace tensordyno::onnx_import {
namespace {

constexpr double mostTaps = 256;

Array withZerosAround(const Array& x, const Shape& before, const Shape& shape) {
    const Axes order = storageOrder(x);
    const Arrangement arrangement = Arrangement::inOrder(shape, order);
    Strides inside = Strides::of(permuted(shape, order));
    for (std::size_t place = 0; place < order.size(); ++place)
        inside = inside.slice(place, before[order[place]], x.shape[order[place]]);
    return arrangement.unpack(put(Arrangement::inOrder(x.shape, order).pack(x), inside, arrangement.stored), shape,
                              x.element);
}

/// The inputs of whole numbers that a node is made of by plain arithmetic: Keras wraps negative ones around, for one.
std::vector<NodeId> numbersBehind(Value node) {
    constexpr std::size_t farthest = 64;
    const Graph& graph = *node.graph;
    std::vector<NodeId> found{node.id};
    for (std::size_t next = 0; next < std::min(found.size(), farthest); ++next) {
        const Node& each = graph[found[next]];
        if (kindOf(each.op) == OpKind::pointwise && each.op != Op::greater && each.op != Op::equal)
            found.insert(found.end(), each.inputs.begin(), each.inputs.end());
    }
    std::erase_if(found, [&](NodeId id) {
        return graph[id].op != Op::input || graph[id].fill.mean != 0 || graph[id].fill.deviation != 0;
    });
    return found;
}

/// An input that names rows is drawn from those that all its tables have.
Value rowNumbersOf(const Array& numbers, Index rows) {
    const bool keepsNode = numbers.isWholeNode() && numbers.strides.size() < 2;
    const Value node = nodeOf(numbers, keepsNode ? numbers.value.shape() : storedShape(numbers.shape));
    Graph& graph = numbers.graph();
    if (numbers.known) return node;
    for (const NodeId input : numbersBehind(node)) {
        const Index earlier = graph[input].fill.below;
        graph.setFill(input, {.below = earlier > 0 ? std::min(earlier, rows) : rows});
    }
    const auto size = static_cast<double>(rows);
    const Value wrap = greater(literal(graph, 0), node) * size;
    const Value wrapped = node + wrap;
    const Value inside = clamp(wrapped, 0, size - 1);
    for (const Value& each : {wrap, wrapped, inside}) graph.markInteger(each.id);
    return inside;
}

Array lookedUp(const Array& x, std::size_t axis, const Array& numbers) {
    require(x.shape[axis] <= mostListed, fmt::format("it picks from more than {} rows", mostListed));
    Axes order = storageOrder(x);
    std::erase(order, axis);
    order.insert(order.begin(), axis);
    const Index rows = x.shape[axis];
    const Value table = nodeOf(transposed(x, order), {rows, x.count() / rows});
    Shape shape = x.shape;
    shape[axis] = numbers.count();
    return Arrangement{shape, order}.unpack(gather(table, rowNumbersOf(numbers, rows)), shape, x.element);
}

/// The same shape as x's, but with a size of 1 in all its other axes.
Array alongAxis(const Array& x, std::size_t axis, std::vector<double> values) {
    Shape shape(x.rank(), 1);
    shape[axis] = std::ssize(values);
    return listed(x.graph(), shape, x.element, std::move(values));
}

/// A place that has fewer taps repeats its last, without weight.
Array overTaps(const Array& x, std::size_t axis, const Taps& taps, bool weighs) {
    require(!taps.empty() && std::ranges::none_of(taps, &Taps::value_type::empty), "a window lies outside its input");
    std::optional<Array> result;
    for (std::size_t tap = 0, most = std::ranges::max(taps, {}, &Taps::value_type::size).size(); tap < most; ++tap) {
        Shape sources;
        std::vector<double> weights;
        for (const std::vector<Tap>& own : taps) {
            sources.push_back(own[std::min(tap, own.size() - 1)].source);
            weights.push_back(tap < own.size() ? own[tap].weight : 0);
        }
        Array term = picked(x, axis, sources);
        if (weighs && std::ranges::count(weights, 1) < std::ssize(weights)) term = term * alongAxis(x, axis, weights);
        result = !result ? term : weighs ? *result + term : larger(*result, term);
    }
    return *result;
}

}  // namespace

Array joined(std::vector<Array> parts, std::size_t axis) {
    const Array first = parts.at(0);
    Shape shape = first.shape;
    Index total = 0;
    for (const Array& part : parts) {
        requireShapes(part.rank() == shape.size(), Op::concat, first.shape, part.shape);
        total += shape.at(axis) = part.shape[axis];
        requireShapes(part.shape == shape, Op::concat, first.shape, part.shape);
    }
    shape[axis] = total;
    requireShape(shape);
    std::erase_if(parts, [](const Array& part) { return part.count() == 0; });
    if (parts.size() < 2) return parts.empty() ? filled(first.graph(), shape, first.element, 0) : parts[0];

    const Axes order = storageOrder(
        std::ranges::max(parts, {}, [](const Array& part) { return std::pair(!part.known, part.count()); }));
    const Arrangement arrangement = Arrangement::inOrder(shape, order);
    const Index outer = elementsOf(permuted(shape, {order.begin(), std::ranges::find(order, axis)}));
    Values nodes;
    for (const Array& part : parts) {
        const Array ordered = transposed(part, order);
        const bool isAtAnEnd = order.back() == axis || order.front() == axis;
        nodes.push_back(nodeOf(ordered, isAtAnEnd ? storedShape(ordered.shape) : Shape{outer, part.count() / outer}));
    }
    const Value whole = order.front() == axis && order.size() > 1 ? stack(nodes) : concat(nodes);
    return arrangement.unpack(reshape(whole, arrangement.stored), shape, first.element);
}

Array padded(const Array& x, const Shape& before, const Shape& after, double value) {
    Array kept = x;
    Shape shape = x.shape;
    Shape start = before;
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
        require(std::max(std::abs(before[axis]), std::abs(after[axis])) <= mostListed, "its padding is absurdly large");
        shape[axis] += before[axis] + after[axis];
        start[axis] = std::max<Index>(before[axis], 0);
        const Index cut = start[axis] - before[axis];
        kept = sliced(kept, axis, cut, std::max<Index>(x.shape[axis] - cut + std::min<Index>(after[axis], 0), 0));
    }
    requireShape(shape);
    if (shape == kept.shape) return kept;
    if (kept.count() == 0) return filled(x.graph(), shape, x.element, value);
    Array result = withZerosAround(kept, start, shape);
    if (value == 0) return result;
    Shape inner = kept.shape;
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
        if (shape[axis] == inner[axis]) shape[axis] = inner[axis] = 1;
    }
    const Array isInside = withZerosAround(filled(x.graph(), inner, x.element, 1), start, shape);
    return chosen(isInside, result, filled(x.graph(), {}, x.element, value));
}

Array gathered(const Array& x, std::size_t axis, const Array& numbers) {
    Shape shape = x.shape;
    shape.insert(shape.erase(shape.begin() + static_cast<Index>(axis)), numbers.shape.begin(), numbers.shape.end());
    requireShape(shape);
    if (elementsOf(shape) == 0) return filled(x.graph(), shape, x.element, 0);
    require(x.count() > 0, "it picks from an empty tensor");
    if (!numbers.known) return reshaped(lookedUp(x, axis, numbers), shape);
    const Array few = compacted(numbers);
    Shape compact = shape;
    std::ranges::copy(few.shape, compact.begin() + static_cast<Index>(axis));
    return expanded(reshaped(picked(x, axis, integersOf(few)), compact), shape);
}

Array picked(const Array& x, std::size_t axis, const Shape& numbers) {
    const Index size = x.shape.at(axis);
    require(!numbers.empty() && x.count() > 0, "it picks nothing");
    std::vector<double> rows;
    for (const Index number : numbers) {
        if (number < -size || number >= size)
            throw std::invalid_argument(fmt::format("it picks number {} of only {}", number, size));
        rows.push_back(static_cast<double>(number < 0 ? number + size : number));
    }
    const double step = rows.size() > 1 ? rows[1] - rows[0] : 1;
    const auto breaksStep = [&](double earlier, double later) { return later - earlier != step; };
    if (std::ranges::adjacent_find(rows, breaksStep) == rows.end())
        return sliced(x, axis, static_cast<Index>(rows[0]), std::ssize(rows), static_cast<Index>(step));
    const Array result = lookedUp(x, axis, listed(x.graph(), {std::ssize(numbers)}, Element::int64, rows));
    const Arrangement asBefore = Arrangement::inOrder(result.shape, storageOrder(x));
    return asBefore.unpack(asBefore.pack(result), result.shape, x.element);
}

void requireListable(double places, double tapsEach) {
    require(tapsEach <= mostTaps && places * tapsEach <= mostListed,
            "its window or its output is too large for this form");
}

Array weightedSums(const Array& x, std::size_t axis, const Taps& taps) { return overTaps(x, axis, taps, true); }
Array maxima(const Array& x, std::size_t axis, const Taps& taps) { return overTaps(x, axis, taps, false); }

}  // namespace tensordyno::onnx_import
