#include "engine/graph/rearranging.h"

#include <algorithm>
#include <stdexcept>

namespace tensordyno {
namespace {

constexpr std::size_t mostJoinedAtOnce = 32;  // whose addresses fit a kernel's arguments

/// From the elements that the strides name, to a tensor of just those.
View viewOf(const Strides& strides, const Shape& part, const Shape& whole) {
    const Strides dense = Strides::of(strides.shape);
    std::vector<ViewAxis> axes;
    Index lowest = strides.start;
    Index highest = strides.start;
    for (std::size_t axis = 0; axis < strides.shape.size(); ++axis) {
        axes.push_back({strides.shape[axis], dense.steps[axis], strides.steps[axis]});
        (strides.steps[axis] < 0 ? lowest : highest) += (strides.shape[axis] - 1) * strides.steps[axis];
    }
    requireShapes(elementsOf(part) == elementsOf(strides.shape) && lowest >= 0 && highest < elementsOf(whole), Op::view,
                  part, whole);
    return View::of(std::move(axes), 0, strides.start);
}

Value applyView(Value x, const View& view, const Shape& shape) {
    const bool changesNothing = shape == x.shape() && view.axes == std::vector<ViewAxis>{{elementsOf(shape)}};
    return changesNothing ? x : apply(Op::view, {x}, shape, {.view = view});
}

Shape joinedShape(Op op, std::size_t axis, const std::vector<Value>& parts) {
    Shape shape = parts.at(0).shape();
    Index total = 0;
    for (const Value& part : parts) {
        shape.at(axis) = part.shape().at(axis);
        requireShapes(part.shape() == shape, op, parts[0].shape(), part.shape());
        total += shape[axis];
    }
    shape[axis] = total;
    return shape;
}

Value joinInRounds(Op op, std::size_t axis, const std::vector<Value>& parts) {
    if (parts.size() == 1) return parts[0];
    if (parts.size() <= mostJoinedAtOnce) return apply(op, parts, joinedShape(op, axis, parts));
    std::vector<Value> joined;
    for (auto first = parts.begin(); first != parts.end();) {
        const auto end = std::ranges::next(first, mostJoinedAtOnce, parts.end());
        joined.push_back(joinInRounds(op, axis, {first, end}));
        first = end;
    }
    return joinInRounds(op, axis, joined);
}

}  // namespace

Strides Strides::of(const Shape& shape) {
    Strides strides{shape, std::vector<Index>(shape.size(), 1)};
    for (std::size_t axis = shape.size(); axis-- > 1;) strides.steps[axis - 1] = strides.steps[axis] * shape[axis];
    return strides;
}

Strides Strides::slice(std::size_t axis, Index first, Index count) const {
    requireShapes(first >= 0 && count > 0 && first + count <= shape.at(axis), Op::view, {first, count}, shape);
    Strides result = *this;
    result.shape[axis] = count;
    result.start += first * steps[axis];
    return result;
}

Strides Strides::reverse(std::size_t axis) const {
    Strides result = *this;
    result.start += (shape.at(axis) - 1) * steps[axis];
    result.steps[axis] = -steps[axis];
    return result;
}

Strides Strides::transpose(const std::vector<std::size_t>& order) const {
    Strides result{.start = start};
    for (const std::size_t axis : order) {
        result.shape.push_back(shape.at(axis));
        result.steps.push_back(steps[axis]);
    }
    return result;
}

Value take(Value x, const Strides& strides, const Shape& shape) {
    const Shape& result = shape.empty() ? strides.shape : shape;
    return applyView(x, viewOf(strides, result, x.shape()), result);
}

Value put(Value x, const Strides& strides, const Shape& shape) {
    return applyView(x, viewOf(strides, x.shape(), shape).inverse(), shape);
}

Value reshape(Value x, const Shape& shape) { return take(x, Strides::of(x.shape()), shape); }

Value slice(Value x, std::size_t axis, Index first, Index count) {
    return take(x, Strides::of(x.shape()).slice(axis, first, count));
}

Value depthToSpace(Value x, Index side) {
    const Shape s = x.shape();
    const Index channels = x.channels() / (side * side);
    requireShapes(s.size() == 4 && channels * side * side == x.channels(), Op::view, s, {side, side});
    return take(x, Strides::of({s[0] * s[1], s[2], side, side * channels}).transpose({0, 2, 1, 3}),
                {s[0], s[1] * side, s[2] * side, channels});
}

Value concat(const std::vector<Value>& parts) {
    const Shape shape = joinedShape(Op::concat, parts.at(0).shape().size() - 1, parts);
    std::vector<Value> leaves;  // a concatenation of concatenations copies once
    for (const Value& part : parts) {
        const Node& node = (*part.graph)[part.id];
        for (const NodeId id : node.op == Op::concat ? node.inputs : std::vector{part.id})
            leaves.push_back({part.graph, id});
    }
    if (leaves.size() <= mostJoinedAtOnce) return apply(Op::concat, leaves, shape);
    return joinInRounds(Op::concat, shape.size() - 1, parts);
}

Value joinItems(const std::vector<Value>& parts, const Shape& shape) {
    const Strides items = Strides::of({shape.at(0), elementsOf(shape) / shape[0]});
    Value whole;
    Index first = 0;
    for (const Value& part : parts) {
        const Index count = elementsOf(part.shape()) / shape[0];
        const Value placed = put(part, items.slice(1, first, count), shape);
        whole = first == 0 ? placed : whole + placed;
        first += count;
    }
    requireShapes(first == items.shape[1], Op::concat, parts.at(0).shape(), shape);
    return whole;
}

Value stack(const std::vector<Value>& parts) {
    // The operator joins rows, but a vector is one row, and its first axis is its channels.
    return joinInRounds(parts.at(0).shape().size() == 1 ? Op::concat : Op::stack, 0, parts);
}

Value gather(Value table, Value numbers) {
    return apply(Op::gather, {table, numbers}, {elementsOf(numbers.shape()), 1, 1, table.channels()});
}

}  // namespace tensordyno
