#include "engine/formats/onnx/arithmetic.h"

#include <algorithm>
#include <cmath>

#include "engine/formats/onnx/level_products.h"

namespace tensordyno::onnx_import {
namespace {

Arrangement arrangementFor(const std::vector<Array>& operands, const Shape& shape) {
    const Index count = elementsOf(shape);
    const Array& lead = *std::ranges::max_element(
        operands, {}, [&](const Array& x) { return std::tuple(!x.known, x.count(), x.isWholeNode(), x.value.id); });
    if (lead.count() == count && !lead.known) return Arrangement::of(reshaped(lead, shape));
    return Arrangement::inOrder(shape, lead.known ? allAxes(shape.size()) : storageOrder(expanded(lead, shape)));
}

/// Kernels broadcast an operand only if the axes of its rows are neighbours, so it is repeated along those between.
Array withNeighbouringAxes(const Array& x, const Shape& whole) {
    Shape shape = x.shape;
    const auto isLong = [](Index size) { return size > 1; };
    const auto first = std::find_if(shape.begin(), shape.end() - 1, isLong);
    const auto end = std::find_if(shape.rbegin() + 1, shape.rend(), isLong).base();
    for (auto size = first; size < end; ++size) *size = whole[size - shape.begin()];
    return expanded(x, shape);
}

/// For an array that has the result's stored shape.
Value operandOf(const Array& whole) {
    const Array x = withNeighbouringAxes(compacted(whole), whole.shape);
    if (!x.known) return nodeOf(x, x.shape);
    if (x.count() == 1 && !x.weight && !std::isnan(realsOf(x).front())) return literal(x.graph(), scalarOf(x));
    return nodeOf(x, x.count() == x.shape.back() ? Shape{x.count()} : x.shape);  // as kernels know a bias
}

Array scalarLike(const Array& x, double value) { return filled(x.graph(), {}, x.element, value); }

using OfRows = std::function<Value(Value x, const Shape& reduced)>;

/// x's last stored axis stays the channels, unless it is reduced.
Array reducedAsRows(const Array& x, const Axes& axes, const OfRows& operation) {
    const auto isReduced = [&](std::size_t axis) { return std::ranges::count(axes, axis) > 0; };
    Axes order = storageOrder(x);
    const bool keepsChannels = !isReduced(order.back());
    const auto end = order.end() - (keepsChannels ? 1 : 0);
    Axes inner;
    std::copy_if(order.begin(), end, std::back_inserter(inner), isReduced);
    std::ranges::copy(inner, std::remove_if(order.begin(), end, isReduced));
    const Index terms = elementsOf(permuted(x.shape, inner));
    const Index width = x.shape[inner.back()];
    const Index channels = keepsChannels ? x.shape[order.back()] : 1;
    const Index outer = x.count() / terms / channels;
    const Shape stored =
        inner.size() == 1 ? Shape{outer, terms, 1, channels} : Shape{outer, terms / width, width, channels};
    const Value result = operation(nodeOf(transposed(x, order), stored), {outer, 1, 1, channels});
    Shape shape = x.shape;
    for (const std::size_t axis : axes) shape[axis] = 1;
    return Arrangement{shape, order}.unpack(result, shape, x.element);
}

Array reduced(const Array& x, const Axes& axes, Value (*ofChannels)(Value), const OfRows& ofRows, double ofNothing) {
    Shape shape = x.shape;
    for (const std::size_t axis : axes) shape.at(axis) = 1;
    if (x.count() == 0) return filled(x.graph(), shape, x.element, ofNothing);
    if (shape == x.shape) return x;
    const bool hasChannels = std::ranges::count(axes, storageOrder(x).back()) > 0;
    if (!hasChannels || ofChannels == nullptr) return reducedAsRows(x, axes, ofRows);
    Axes inStoredOrder = storageOrder(x);
    std::erase_if(inStoredOrder, [&](std::size_t axis) { return std::ranges::count(axes, axis) == 0; });
    return alongAxes(x, inStoredOrder, ofChannels);
}

Array projectedOnRows(const Array& x, const Array& filters) {
    return alongAxes(x, {x.rank() - 1}, [&](Value rows) {
        return conv(rows, nodeOf(filters, {filters.shape[0], 1, 1, filters.shape[1]}), {});
    });
}

Array projected(const Array& x, const Array& weights) {
    Shape shape = x.shape;
    shape.back() = weights.shape[1];
    if (x.count() == 0 || weights.count() == 0) return filled(x.graph(), shape, x.element, 0);
    const Layer layer{x, moved(weights, 0, 1), projectedOnRows};
    const std::optional<Array> ofLevels = productOfLevels(layer);
    return ofLevels ? *ofLevels : layer.apply(x, layer.filters);
}

bool isStoredByColumns(const Array& x) { return storageOrder(x).back() + 2 == x.rank(); }

Value matricesOf(const Array& x, bool byColumns) {
    const Array own = byColumns ? moved(x, x.rank() - 2, x.rank() - 1) : x;
    return nodeOf(own, storedShape(withRank(own, std::max<std::size_t>(x.rank(), 4)).shape));
}

Array productOfGroups(const Array& a, const Array& b) {
    const Shape groups = broadcastShapes({a.shape.begin(), a.shape.end() - 2}, {b.shape.begin(), b.shape.end() - 2});
    const auto inGroups = [&](Index rows, Index columns) {
        Shape shape = groups;
        shape.insert(shape.end(), {rows, columns});
        return shape;
    };
    const Index rows = a.shape[a.rank() - 2];
    const Array first = expanded(a, inGroups(rows, a.shape.back()));
    const Array second = expanded(b, inGroups(a.shape.back(), b.shape.back()));
    const Transposed turned = isStoredByColumns(b)   ? Transposed::second
                              : isStoredByColumns(a) ? Transposed::first
                                                     : Transposed::none;
    const Value left = matricesOf(first, turned == Transposed::first);
    const Value right = matricesOf(second, turned == Transposed::second);
    return arrayOf(matmul(left, right, turned), inGroups(rows, b.shape.back()), a.element);
}

}  // namespace

Array pointwise(const std::vector<Array>& operands, const std::function<Value(const Values&)>& formula) {
    Shape whole;
    Shape shape;
    std::vector<Array> compact;
    for (const Array& x : operands) {
        whole = broadcastShapes(whole, x.shape);
        shape = broadcastShapes(shape, compact.emplace_back(compacted(x)).shape);
    }
    requireShape(whole);
    const Array& first = operands.at(0);
    if (elementsOf(whole) == 0) return filled(first.graph(), whole, first.element, 0);
    const Arrangement arrangement = arrangementFor(compact, shape);
    Values values;
    for (const Array& x : compact) values.push_back(operandOf(arrangement.arrange(expanded(x, shape))));
    Value result = formula(values);
    if (elementsOf(result.shape()) < elementsOf(shape)) result = broadcast(result, arrangement.stored);
    return expanded(arrangement.unpack(result, shape, first.element), whole);
}

Array mapped(const Array& x, const std::function<Value(Value)>& formula) {
    return pointwise({x}, [&](const Values& values) { return formula(values[0]); });
}

Array combined(const Array& a, const Array& b, const std::function<Value(Value, Value)>& formula) {
    return pointwise({a, b}, [&](const Values& values) { return formula(values[0], values[1]); });
}

Array operator+(const Array& a, const Array& b) { return combined(a, b, std::plus()); }
Array operator-(const Array& a, const Array& b) { return combined(a, b, std::minus()); }
Array operator*(const Array& a, const Array& b) { return combined(a, b, std::multiplies()); }
Array operator/(const Array& a, const Array& b) { return combined(a, b, std::divides()); }
Array operator+(const Array& a, double b) { return b == 0 ? a : a + scalarLike(a, b); }
Array operator*(const Array& a, double b) { return b == 1 ? a : a * scalarLike(a, b); }

Array isGreater(const Array& a, const Array& b) { return as(Element::boolean, combined(a, b, greater)); }

Array larger(const Array& a, const Array& b) {
    return combined(a, b, [](Value first, Value second) { return choose(greater(first, second), first, second); });
}

Array chosen(const Array& condition, const Array& ifTrue, const Array& ifFalse) {
    if (const Array one = compacted(condition); one.known && one.count() == 1) {
        const Shape shape = broadcastShapes(condition.shape, broadcastShapes(ifTrue.shape, ifFalse.shape));
        return expanded(scalarOf(one) != 0 ? ifTrue : ifFalse, shape);
    }
    return pointwise({ifTrue, ifFalse, condition}, [](const Values& v) { return choose(v[2], v[0], v[1]); });
}

Value above(Value x, double limit) { return greater(x, literal(*x.graph, limit)); }
Value absolute(Value x) { return relu(x) - clamp(x, -unbounded, 0); }

Value rounded(Value x) {
    const Value up = floor(x + 0.5);
    return up - equal(up - x, literal(*x.graph, 0.5)) * (up - floor(up * 0.5) * 2);
}

Array sumOver(const Array& x, const Axes& axes) { return reduced(x, axes, sumChannels, sumRows, 0); }
Array meanOver(const Array& x, const Axes& axes) { return reduced(x, axes, meanChannels, meanRows, 0); }

// A pool's gradient finds the winner by its index, and so needs no comparison of rounded values.
Array largestOver(const Array& x, const Axes& axes) {
    const auto pool = [](Value all, const Shape& /*reduced*/) {
        return maxPool(all, {all.shape()[1], all.shape()[2]});
    };
    return reduced(x, axes, nullptr, pool, x.element == Element::boolean ? 0 : -unbounded);
}

Array wrappedAround(const Array& x) {
    using enum Element;
    if (x.element != int8 && x.element != uint8 && x.element != int16 && x.element != uint16) return x;
    const double count = x.element == int8 || x.element == uint8 ? 0x1p8 : 0x1p16;
    const double negatives = x.element == int8 || x.element == int16 ? count / 2 : 0;
    return mapped(
        x, [&](Value value) { return value - floorDivide(value + negatives, literal(*value.graph, count)) * count; });
}

// The floor leaves the gradient finite at zero.
Array lengthOver(const Array& x, const Axes& axes) {
    return mapped(sumOver(x * x, axes), [](Value sum) { return sqrt(clamp(sum, 1e-30, unbounded)); });
}

Array product(const Array& a, const Array& b) {
    require(a.rank() > 0 && b.rank() > 0, "a factor has no axes");
    requireShapes(a.shape.back() == b.shape[b.rank() - std::min<std::size_t>(b.rank(), 2)], Op::matmul, a.shape,
                  b.shape);
    if (b.rank() == 1) return reshaped(product(a, reshaped(b, {b.count(), 1})), {a.shape.begin(), a.shape.end() - 1});
    if (b.rank() == 2) return projected(a, b);
    if (a.rank() > 1) return productOfGroups(a, b);
    const Array result = productOfGroups(withRank(a, 2), b);
    Shape shape = result.shape;
    shape.erase(shape.end() - 2);
    return reshaped(result, shape);
}

}  // namespace tensordyno::onnx_import
