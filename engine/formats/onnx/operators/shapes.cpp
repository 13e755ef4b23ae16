// Constants, and operators that only rearrange.
#include <algorithm>
#include <cmath>

#include "engine/formats/onnx/call.h"

namespace tensordyno::onnx_import {
namespace {

Array constant(const Call& call) {
    require(call.node.attributes.size() == 1, "it needs exactly one value");
    const auto& [name, value] = *call.node.attributes.begin();
    if (value.tensor) return arrayOf(call.graph, *value.tensor);
    require(name.starts_with("value_int") || name.starts_with("value_float"),
            "texts and sparse values are not supported");
    const Array list = name.starts_with("value_int")
                           ? call.list(value.integers)
                           : listed(call.graph, {std::ssize(value.reals)}, Element::float32, value.reals);
    return name.ends_with('s') ? list : reshaped(list, {});
}

Array constantOfShape(const Call& call) {
    const std::optional<FileTensor> given = call.has("value") ? call.attribute("value").tensor : std::nullopt;
    return expanded(given ? reshaped(arrayOf(call.graph, *given), {}) : call.scalar(0), integersOf(call[0]));
}

Array range(const Call& call) {
    const double first = scalarOf(call[0]);
    const double step = scalarOf(call[2]);
    const double count = std::ceil((scalarOf(call[1]) - first) / step);
    require(count <= mostElements, "it never ends, or is absurdly long");
    return knownArray(call.graph, {static_cast<Index>(std::max(count, 0.0))}, call[0].element,
                      [=](Index place) { return first + static_cast<double>(place) * step; });
}

/// As Python does for the ends of a slice.
Index placeWithin(Index place, Index size, Index lowest, Index highest) {
    return std::max(std::min(place < 0 ? place + size : place, highest), lowest);
}

Array shape(const Call& call) {
    const Shape& all = call[0].shape;
    const Index rank = std::ssize(all);
    const Index first = placeWithin(call.integer("start", 0), rank, 0, rank);
    return call.list({all.begin() + first, all.begin() + placeWithin(call.integer("end", rank), rank, first, rank)});
}

Array reshape(const Call& call) {
    const Array& x = call[0];
    Shape shape = integersOf(call[1]);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == 0 && !call.flag("allowzero")) shape[axis] = x.shape[x.axis(static_cast<Index>(axis))];
    }
    if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
        *open = 1;
        requireShape(shape);
        *open = x.count() / std::max<Index>(elementsOf(shape), 1);
    }
    return reshaped(x, shape);
}

Array flatten(const Call& call) {
    const Array& x = call[0];
    const Index number = call.integer("axis", 1);
    const std::size_t axis = number == std::ssize(x.shape) ? x.rank() : x.axis(number);
    return reshaped(x, {x.countBetween(0, axis), x.countBetween(axis, x.rank())});
}

Array squeeze(const Call& call) {
    const Array& x = call[0];
    const Axes named = x.axes(call.integers("axes", 1).value_or(Shape()));
    Axes kept = allAxes(x.rank());
    std::erase_if(kept, [&](std::size_t axis) {
        return named.empty() ? x.shape[axis] == 1 : std::ranges::count(named, axis) > 0;
    });
    return reshaped(x, permuted(x.shape, kept));
}

Array unsqueeze(const Call& call) {
    const Shape numbers = call.integers("axes", 1).value_or(Shape());
    Axes added = withRank(call[0], call[0].rank() + numbers.size()).axes(numbers);
    std::ranges::sort(added);
    Shape shape = call[0].shape;
    for (const std::size_t axis : added) shape.insert(shape.begin() + static_cast<Index>(axis), 1);
    return reshaped(call[0], shape);
}

Array transpose(const Call& call) {
    Axes order = allAxes(call[0].rank());
    std::ranges::reverse(order);
    return transposed(call[0], call.has("perm") ? call[0].axes(*call.integers("perm")) : order);
}

Array slice(const Call& call) {
    Array x = call[0];
    const Shape starts = call.integers("starts", 1).value_or(Shape());
    const Shape ends = call.integers("ends", 2).value_or(Shape());
    const std::optional<Shape> named = call.integers("axes", 3);
    const Axes axes = named ? x.axes(*named) : allAxes(std::min(starts.size(), x.rank()));
    const Shape steps = call.integers("steps", 4).value_or(Shape(axes.size(), 1));
    require(starts.size() == axes.size() && ends.size() == axes.size() && steps.size() == axes.size(),
            "its starts, ends, axes and steps differ in number");
    for (std::size_t index = 0; index < axes.size(); ++index) {
        const Index size = x.shape[axes[index]];
        const Index step = steps[index];
        require(step != 0, "a step is 0");
        const Index back = step < 0 ? 1 : 0;
        const Index first = placeWithin(starts[index], size, 0, size - back);
        const Index end = placeWithin(ends[index], size, -back, size - back);
        const Index distance = std::min(std::max<Index>(step < 0 ? first - end : end - first, 0), size);
        x = sliced(x, axes[index], first, divideUp(distance, std::abs(step)), step);
    }
    return x;
}

Arrays split(const Call& call) {
    const Array& x = call[0];
    const std::size_t axis = x.axis(call.integer("axis", 0));
    const Index size = x.shape[axis];
    const Shape equal(call.node.outputs.size(), divideUp(size, std::ssize(call.node.outputs)));
    const std::optional<Shape> given = call.integers("split", 1);
    Arrays parts;
    Index first = 0;
    for (const Index wanted : given.value_or(equal)) {
        const Index count = given ? wanted : std::min(wanted, size - first);
        require(count >= 0 && count <= size - first, "its parts exceed its input");
        parts.push_back(sliced(x, axis, first, count));
        first += count;
    }
    return parts;
}

Array tile(const Call& call) {
    Array x = call[0];
    const Shape repeats = integersOf(call[1]);
    require(repeats.size() == x.rank(), "it needs a count for each axis");
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
        Shape shape = x.shape;
        Shape apart = x.shape;
        apart.insert(apart.begin() + static_cast<Index>(axis), 1);
        const Array once = reshaped(x, apart);
        apart[axis] = repeats[axis];
        const Array often = expanded(once, apart);
        shape[axis] *= repeats[axis];
        x = reshaped(often, shape);
    }
    return x;
}

/// The place that each of a padded axis's values is taken from.
Shape mirroredPlaces(std::string_view mode, Index size, Index before, Index after) {
    require(size > 0 && std::max(std::abs(before), std::abs(after)) <= mostListed && size <= mostListed,
            "its input is empty, or its padding absurdly large");
    const Index period = mode == "wrap" ? size : std::max<Index>(2 * size - 2, 1);
    Shape places;
    for (Index place = -before; place < size + after; ++place) {
        const Index phase = (place % period + period) % period;
        places.push_back(mode == "edge" ? std::clamp<Index>(place, 0, size - 1)
                         : phase < size ? phase
                                        : period - phase);
    }
    return places;
}

Array pad(const Call& call) {
    Array x = call[0];
    const Shape amounts = call.integers("pads", 1).value_or(Shape());
    const Axes axes = call.has(3) ? x.axes(integersOf(call[3])) : allAxes(x.rank());
    require(amounts.size() == 2 * axes.size(), "it needs two amounts for each axis");
    Shape before(x.rank());
    Shape after(x.rank());
    for (std::size_t index = 0; index < axes.size(); ++index) {
        before[axes[index]] = amounts[index];
        after[axes[index]] = amounts[axes.size() + index];
    }
    const std::string_view mode = call.word("mode", {"constant", "reflect", "edge", "wrap"});
    if (mode == "constant") return padded(x, before, after, call.has(2) ? scalarOf(call[2]) : call.real("value", 0));
    for (const std::size_t axis : axes) {
        const auto [cutBefore, cutAfter] = std::pair(std::min<Index>(before[axis], 0), std::min<Index>(after[axis], 0));
        require(std::min(cutBefore, cutAfter) > -x.shape[axis], "it cuts all of its input off");
        x = sliced(x, axis, -cutBefore, x.shape[axis] + cutBefore + cutAfter);
        if (before[axis] > 0 || after[axis] > 0)
            x = picked(x, axis, mirroredPlaces(mode, x.shape[axis], before[axis] - cutBefore, after[axis] - cutAfter));
    }
    return x;
}

Index blockOf(const Call& call) {
    require(call[0].rank() == 4 && call.has("blocksize"), "it needs images and a blocksize");
    return call.sizes("blocksize", 1, 1).front();
}

/// The order of [N, C, H, block, W, block] whose three axes after the first are the deep tensor's channels.
Axes orderOfDepth(const Call& call) {
    return call.word("mode", {"DCR", "CRD"}) == "DCR" ? Axes{0, 3, 5, 1, 2, 4} : Axes{0, 1, 3, 5, 2, 4};
}

Array depthToSpace(const Call& call) {
    const Index block = blockOf(call);
    const Shape& s = call[0].shape;
    const Shape wide{s[0], s[1] / (block * block), s[2], block, s[3], block};
    const Array spread =
        transposed(reshaped(call[0], permuted(wide, orderOfDepth(call))), inverseOf(orderOfDepth(call)));
    return reshaped(spread, {s[0], wide[1], s[2] * block, s[3] * block});
}

Array spaceToDepth(const Call& call) {
    const Index block = blockOf(call);
    const Shape& s = call[0].shape;
    const Shape wide{s[0], s[1], s[2] / block, block, s[3] / block, block};
    const Array deep = transposed(reshaped(call[0], wide), orderOfDepth(call));
    return reshaped(deep, {s[0], s[1] * block * block, wide[2], wide[4]});
}

}  // namespace

Converters shapeConverters() {
    return {
        {"Concat", single([](const Call& call) { return joined(call.all(), call[0].axis(call.integer("axis"))); })},
        {"Constant", single(constant)},
        {"ConstantOfShape", single(constantOfShape)},
        {"DepthToSpace", single(depthToSpace)},
        {"Expand", single([](const Call& call) { return expanded(call[0], integersOf(call[1])); })},
        {"Flatten", single(flatten)},
        {"Identity", single([](const Call& call) { return call[0]; })},
        {"Pad", single(pad)},
        {"Range", single(range)},
        {"Reshape", single(reshape)},
        {"Shape", single(shape)},
        {"Size", single([](const Call& call) { return reshaped(call.list({call[0].count()}), {}); })},
        {"Slice", single(slice)},
        {"SpaceToDepth", single(spaceToDepth)},
        {"Split", split},
        {"Squeeze", single(squeeze)},
        {"Tile", single(tile)},
        {"Transpose", single(transpose)},
        {"Unsqueeze", single(unsqueeze)},
    };
}

}  // namespace tensordyno::onnx_import
