#include "engine/formats/onnx/storage.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <ranges>

namespace tensordyno::onnx_import {
namespace {

Shape extentsOf(const std::vector<Stride>& strides) {
    Shape extents;
    for (const Stride& stride : strides) extents.push_back(stride.extent);
    return extents;
}

Axes byFallingStep(const std::vector<Stride>& strides) {
    Axes order = allAxes(strides.size());
    std::ranges::sort(order, {}, [&](std::size_t index) { return std::pair(-strides[index].step, index); });
    return order;
}

bool repeats(const Stride& stride) { return stride.step == 0; }

Fill fillOf(const Array& x, const Shape& stored) {
    static const std::map<Element, DataType> ownTypes{{Element::float32, DataType::float32},
                                                      {Element::float16, DataType::float16},
                                                      {Element::bfloat16, DataType::bfloat16}};
    Fill fill{.given = [x, channels = channelsOf(stored)](Index row, Index channel) {
        return x.at(row * channels + channel);
    }};
    const auto* file = x.known->target<FileValues>();
    if (file != nullptr && ownTypes.contains(file->element) && merged(x.strides) == merged({{x.count(), 1}})) {
        const Index width = bytesOf(file->element);
        fill.stored = {file->data.bytes.subspan(x.start * width, x.count() * width), file->data.owner};
        fill.storedType = ownTypes.at(file->element);
    }
    return fill;
}

/// Its name is the same for the same values, so that they are stored once. The node keeps that address taken.
Value constantNode(const Array& x, const Shape& stored) {
    std::string name = fmt::format("constant {} {}", fmt::ptr(x.known.get()), x.start);
    for (const Stride& stride : x.strides) name += fmt::format(" {}:{}", stride.extent, stride.step);
    return source(x.graph(), Op::state, name, stored, fillOf(x, stored));
}

void store(Weight& weight, const Array& values, const Shape& stored) {
    // The quotes keep it apart from our own names.
    const std::string name = fmt::format("'{}'", weight.name);
    weight.node = source(values.graph(), Op::parameter, name, stored, fillOf(values, stored), stored.size() > 1).id;
    weight.stored = values.strides;
}

Value weightNode(const Array& x, const Shape& stored) {
    Weight& weight = *x.weight;
    const Index count = elementsOf(weight.shape);
    const bool isWhole = x.count() == count && x.start == 0 && std::ranges::none_of(x.strides, repeats);
    if (!weight.node && isWhole) store(weight, x, stored);
    if (!weight.node) store(weight, knownArray(x.graph(), weight.shape, x.element, *x.known), weight.shape);
    const Value node{&x.graph(), *weight.node};
    if (isWhole && x.strides == weight.stored) return reshape(node, stored);

    const Array file = inFileOrder(weight, node);
    const Value ordered = file.strides.size() > 1 ? nodeOf(file, weight.shape) : node;
    return nodeOf({.shape = x.shape, .value = ordered, .strides = x.strides, .start = x.start}, stored);
}

/// A view cannot repeat values, since its gradient would be a sum. So this spreads them, from the innermost repeat on.
Value repeatedNode(const Array& x, const Shape& stored) {
    Array part = x;
    std::erase_if(part.strides, repeats);
    part.strides = merged(part.strides);
    part.shape = {elementsOf(extentsOf(part.strides))};
    Index inner = 1;
    for (const Stride& stride : std::views::reverse(x.strides)) {
        if (repeats(stride)) {
            Shape shape{part.count() / inner, 1};
            if (inner > 1) shape.push_back(inner);
            const Value once = nodeOf(part, shape);
            shape[1] = stride.extent;
            part = arrayOf(broadcast(once, shape), shape);
        }
        inner *= stride.extent;
    }
    return nodeOf(part, stored);
}

}  // namespace

Value nodeOf(const Array& x, const Shape& stored) {
    require(x.count() > 0, "one of its tensors is empty");
    requireShapes(elementsOf(stored) == x.count(), Op::view, x.shape, stored);
    if (x.weight) return weightNode(x, stored);
    if (x.known) return constantNode(x, stored);
    if (std::ranges::any_of(x.strides, repeats)) return repeatedNode(x, stored);
    Strides strides{.shape = extentsOf(x.strides), .start = x.start};
    for (const Stride& stride : x.strides) strides.steps.push_back(stride.step);
    return take(x.value, strides, stored);
}

Shape storedShape(const Shape& shape) {
    if (shape.size() < 2) return {1, 1, 1, elementsOf(shape)};
    const Index width = shape.size() > 3 ? shape[shape.size() - 2] : 1;
    return {shape.front(), elementsOf({shape.begin() + 1, shape.end() - 1}) / std::max<Index>(width, 1), width,
            shape.back()};
}

Axes storageOrder(const Array& x) {
    Axes order = allAxes(x.rank());
    const auto byAxis = stridesByAxis(x, x.shape);
    if (!byAxis) return order;
    // An axis that has no step of its own stays with the first.
    std::vector<Index> steps(x.rank(), std::numeric_limits<Index>::max());
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
        Index least = std::numeric_limits<Index>::max();
        for (const Stride& stride : (*byAxis)[axis])
            least = repeats(stride) ? least : std::min(least, std::abs(stride.step));
        steps[axis] = least == std::numeric_limits<Index>::max() ? steps[0] : least;
    }
    std::ranges::sort(order, {}, [&](std::size_t axis) { return std::pair(-steps[axis], axis); });
    return order;
}

Arrangement Arrangement::inOrder(const Shape& shape, const Axes& order) {
    return {shape, order, storedShape(permuted(shape, order))};
}

Arrangement Arrangement::of(const Array& x) {
    if (!x.isWholeNode()) return inOrder(x.shape, storageOrder(x));
    return {extentsOf(x.strides), byFallingStep(x.strides), x.value.shape()};
}

Arrangement Arrangement::ofRows(const Array& x) {
    const Index channels = x.shape.back();
    if (x.isWholeNode() && x.value.shape().size() == 4 && x.value.channels() == channels) {
        const auto byAxis = stridesByAxis(x, {x.count() / channels, channels});
        if (byAxis && (*byAxis)[1] == merged({{channels, 1}})) {
            std::vector<Stride> strides = (*byAxis)[0];
            strides.push_back({channels, 0});
            return {extentsOf(strides), byFallingStep(strides), x.value.shape()};
        }
    }
    Axes order = storageOrder(x);
    std::erase(order, x.rank() - 1);
    order.push_back(x.rank() - 1);
    return inOrder(x.shape, order);
}

Array Arrangement::arrange(const Array& x) const { return reshaped(transposed(reshaped(x, split), order), stored); }

Array Arrangement::unpack(Value node, const Shape& shape, Element element) const {
    return reshaped(transposed(arrayOf(node, permuted(split, order), element), inverseOf(order)), shape);
}

Array copiedInOrder(const Array& x) {
    if (x.known && !x.weight && x.count() <= mostListed) return listed(x.graph(), x.shape, x.element, realsOf(x));
    return arrayOf(nodeOf(x, storedShape(x.shape)), x.shape, x.element);
}

Array copiedAxisByAxis(const Array& x) {
    if (x.known) return copiedInOrder(x);
    const Arrangement arrangement = Arrangement::inOrder(x.shape, storageOrder(x));
    return arrangement.unpack(arrangement.pack(x), x.shape, x.element);
}

Array settled(const Array& x) {
    const Arrangement arrangement = Arrangement::of(x);
    return arrangement.unpack(arrangement.pack(x), x.shape, x.element);
}

Array inFileOrder(const Weight& weight, Value node) {
    return reshaped(transposed(arrayOf(node, extentsOf(weight.stored)), byFallingStep(weight.stored)), weight.shape);
}

Value imagesOf(const Array& x) {
    require(x.rank() >= 2 && x.rank() <= 4, "its input must have from two to four axes");
    const Array last = moved(x, 1, x.rank() - 1);
    return nodeOf(last, storedShape(last.shape));
}

Array fromImages(Value images, const Array& like) {
    Shape shape = images.shape();
    shape.erase(shape.begin() + static_cast<Index>(like.rank()) - 1, shape.end() - 1);
    return moved(arrayOf(images, shape, like.element), like.rank() - 1, 1);
}

Array alongAxes(const Array& x, const Axes& axes, const std::function<Value(Value)>& operation) {
    require(x.count() > 0, "its input is empty");
    Axes order = allAxes(x.rank());
    std::erase_if(order, [&](std::size_t axis) { return std::ranges::count(axes, axis) > 0; });
    Shape shape = permuted(x.shape, order);
    Shape rows = shape;
    Shape within = permuted(x.shape, axes);
    rows.push_back(elementsOf(within));
    order.insert(order.end(), axes.begin(), axes.end());

    const Array matrix = reshaped(transposed(x, order), rows);
    Arrangement arrangement = Arrangement::ofRows(matrix);
    const Value result = operation(arrangement.pack(matrix));
    arrangement.split.back() = result.channels();
    if (result.channels() != rows.back()) std::ranges::fill(within, result.channels());
    shape.insert(shape.end(), within.begin(), within.end());
    return transposed(arrangement.unpack(result, shape, x.element), inverseOf(order));
}

}  // namespace tensordyno::onnx_import
