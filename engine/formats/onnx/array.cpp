#include "engine/formats/onnx/array.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "engine/formats/onnx/storage.h"

namespace tensordyno::onnx_import {
namespace {

using AxisStrides = std::vector<std::vector<Stride>>;

/// Copies x first if it must.
std::pair<Array, AxisStrides> partedByAxis(const Array& x) {
    if (auto own = stridesByAxis(x, x.shape)) return {x, std::move(*own)};
    Array copy = copiedInOrder(x);
    return {copy, stridesByAxis(copy, copy.shape).value()};
}

Array withStrides(Array x, Shape shape, const AxisStrides& byAxis) {
    requireShape(shape);
    x.shape = std::move(shape);
    x.strides.clear();
    for (const std::vector<Stride>& own : byAxis) x.strides.insert(x.strides.end(), own.begin(), own.end());
    x.strides = merged(x.strides);
    return x;
}

Array emptyLike(const Array& x, const Shape& shape) { return filled(x.graph(), shape, x.element, 0); }

}  // namespace

Index Array::placeOf(Index number) const {
    Index place = start;
    for (std::size_t index = strides.size(); index-- > 1; number /= strides[index].extent)
        place += number % strides[index].extent * strides[index].step;
    return strides.empty() ? place : place + number * strides.front().step;
}

bool Array::isWholeNode() const {
    const auto advances = [](const Stride& stride) { return stride.step > 0; };
    return !known && count() == elementsOf(value.shape()) && std::ranges::all_of(strides, advances);
}

std::size_t Array::axis(Index number) const {
    const Index axes = std::ssize(shape);
    if (number >= -axes && number < axes) return number < 0 ? number + axes : number;
    throw std::invalid_argument(fmt::format("a tensor of {} axes has no axis {}", axes, number));
}

Axes Array::axes(const Shape& numbers) const {
    Axes found;
    for (const Index number : numbers) {
        require(std::ranges::count(found, axis(number)) == 0, "it names an axis twice");
        found.push_back(axis(number));
    }
    return found;
}

Index Array::countBetween(std::size_t first, std::size_t end) const {
    Index values = 1;
    for (std::size_t index = first; index < end; ++index) values *= shape.at(index);
    return values;
}

void require(bool holds, std::string_view fault) {
    if (!holds) throw std::invalid_argument(std::string(fault));
}

void requireShape(const Shape& shape) {
    if (shape.size() > mostAxes) throw std::invalid_argument(fmt::format("a tensor has more than {} axes", mostAxes));
    requireAtMost(shape, mostElements);
}

Array arrayOf(Value value, Shape shape, Element element) {
    const Index count = elementsOf(value.shape());
    return reshaped({.shape = {count}, .element = element, .value = value, .strides = merged({{count, 1}})},
                    std::move(shape));
}

Array arrayOf(Graph& graph, const FileTensor& tensor) {
    return knownArray(graph, tensor.shape, requireKnown(tensor.element), FileValues{tensor.element, tensor.data});
}

Array knownArray(Graph& graph, Shape shape, Element element, Known values) {
    requireShape(shape);
    const Index count = elementsOf(shape);
    return {.shape = std::move(shape),
            .element = element,
            .value = {&graph},
            .known = std::make_shared<Known>(std::move(values)),
            .strides = merged({{count, 1}})};
}

Array listed(Graph& graph, Shape shape, Element element, std::vector<double> values) {
    return knownArray(graph, std::move(shape), element,
                      [values = std::move(values)](Index place) { return values[place]; });
}

Array filled(Graph& graph, const Shape& shape, Element element, double value) {
    Array all = knownArray(graph, shape, element, [value](Index /*place*/) { return value; });
    all.strides = merged({{all.count(), 0}});
    return all;
}

Array counting(Graph& graph, Index count, std::size_t rank) {
    Shape shape(rank, 1);
    shape.at(0) = count;
    return knownArray(graph, shape, Element::int64, [](Index place) { return static_cast<double>(place); });
}

std::vector<double> realsOf(const Array& x) {
    require(x.known != nullptr, "its sizes or settings depend on the data, and must be constants");
    require(x.count() <= mostListed, "a list of sizes or settings is far too long");
    std::vector<double> values(x.count());
    for (Index number = 0; number < std::ssize(values); ++number) values[number] = (*x.known)(x.placeOf(number));
    return values;
}

Shape integersOf(const Array& x) {
    constexpr double farthest = 0x1p62;
    Shape values;
    for (const double value : realsOf(x)) {
        require(!std::isnan(value), "a size or an index is not a number");
        values.push_back(static_cast<Index>(std::clamp(value, -farthest, farthest)));
    }
    return values;
}

double scalarOf(const Array& x) {
    require(x.count() == 1, "a setting must be a single value");
    const double value = realsOf(x).front();
    require(!std::isnan(value), "a setting is not a number");
    return value;
}

Array as(Element element, Array x) {
    x.element = element;
    return x;
}

Array reshaped(Array x, Shape shape) {
    requireShape(shape);
    if (elementsOf(shape) != x.count())
        throw std::invalid_argument(fmt::format("{} cannot become {}", describeShape(x.shape), describeShape(shape)));
    x.shape = std::move(shape);
    return x;
}

Array transposed(const Array& x, const Axes& order) {
    require(std::ranges::is_permutation(order, allAxes(x.rank())), "its order of axes does not fit its input");
    if (x.count() == 0) return emptyLike(x, permuted(x.shape, order));
    Axes longOnes = order;
    std::erase_if(longOnes, [&](std::size_t axis) { return x.shape[axis] == 1; });
    if (std::ranges::is_sorted(longOnes)) return reshaped(x, permuted(x.shape, order));
    const auto [source, byAxis] = partedByAxis(x);
    AxisStrides reordered;
    for (const std::size_t axis : order) reordered.push_back(byAxis[axis]);
    return withStrides(source, permuted(x.shape, order), reordered);
}

Array sliced(const Array& x, std::size_t axis, Index first, Index count, Index step) {
    Shape shape = x.shape;
    const Index size = std::exchange(shape.at(axis), count);
    if (count == 0 || x.count() == 0) return emptyLike(x, shape);
    if (count == 1) step = 1;
    const auto isInside = [&](Index place) { return place >= 0 && place < size; };
    require(count > 0 && isInside(first) && isInside(first + (count - 1) * step), "it reaches beyond its input");
    if (count == size && step == 1) return x;
    const Shape around{x.countBetween(0, axis), size, x.countBetween(axis + 1, x.rank())};
    Array source = x;
    auto byAxis = stridesByAxis(source, around);
    if (!byAxis || (*byAxis)[1].size() > 1) byAxis = stridesByAxis(source = copiedAxisByAxis(x), around);
    Stride& along = byAxis.value()[1].at(0);
    source.start += first * along.step;
    along = {count, along.step * step};
    return withStrides(source, shape, *byAxis);
}

Array expanded(const Array& x, const Shape& shape) {
    const Shape whole = broadcastShapes(x.shape, shape);
    requireShape(whole);
    if (elementsOf(whole) == x.count()) return reshaped(x, whole);
    if (elementsOf(whole) == 0) return emptyLike(x, whole);
    auto [source, byAxis] = partedByAxis(withRank(x, whole.size()));
    for (std::size_t axis = 0; axis < whole.size(); ++axis) {
        if (source.shape[axis] == 1) byAxis[axis] = {{whole[axis], 0}};
    }
    return withStrides(source, whole, byAxis);
}

Array compacted(const Array& x) {
    auto byAxis = stridesByAxis(x, x.shape);
    if (!byAxis) return x;
    Shape shape = x.shape;
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
        if ((*byAxis)[axis] != std::vector<Stride>{{shape[axis], 0}}) continue;
        (*byAxis)[axis].clear();
        shape[axis] = 1;
    }
    return withStrides(x, shape, *byAxis);
}

Array withRank(const Array& x, std::size_t rank) {
    require(rank >= x.rank(), "one of its inputs has too many axes");
    Shape shape = x.shape;
    shape.insert(shape.begin(), rank - x.rank(), 1);
    return reshaped(x, shape);
}

Array moved(const Array& x, std::size_t from, std::size_t to) {
    require(std::max(from, to) < x.rank(), "its input has too few axes");
    Axes order = allAxes(x.rank());
    std::erase(order, from);
    order.insert(order.begin() + static_cast<Index>(to), from);
    return transposed(x, order);
}

Axes allAxes(std::size_t rank) {
    Axes axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
}

Axes inverseOf(const Axes& order) {
    Axes inverse(order.size());
    for (std::size_t place = 0; place < order.size(); ++place) inverse[order[place]] = place;
    return inverse;
}

Shape permuted(const Shape& shape, const Axes& order) {
    Shape result;
    for (const std::size_t axis : order) result.push_back(shape.at(axis));
    return result;
}

std::vector<Stride> merged(const std::vector<Stride>& strides) {
    std::vector<Stride> result;
    for (const Stride& stride : strides) {
        if (stride.extent == 1) continue;
        if (!result.empty() && result.back().step == stride.extent * stride.step) {
            result.back() = {result.back().extent * stride.extent, stride.step};
        } else {
            result.push_back(stride);
        }
    }
    return result;
}

std::optional<AxisStrides> stridesByAxis(const Array& x, const Shape& shape) {
    if (x.count() == 0) return std::nullopt;
    AxisStrides byAxis(shape.size());
    std::vector<Stride> left = x.strides;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        for (Index wanted = shape[axis]; wanted > 1;) {
            Stride& inner = left.back();
            const Index taken = std::min(wanted, inner.extent);
            if (wanted % taken != 0 || inner.extent % taken != 0) return std::nullopt;
            byAxis[axis].insert(byAxis[axis].begin(), {taken, inner.step});
            wanted /= taken;
            inner = {inner.extent / taken, inner.step * taken};
            if (inner.extent == 1) left.pop_back();
        }
    }
    return byAxis;
}

}  // namespace tensordyno::onnx_import
