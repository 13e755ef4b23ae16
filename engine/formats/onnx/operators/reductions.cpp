// Reductions, and softmax.
#include <algorithm>

#include "engine/formats/onnx/call.h"

namespace tensordyno::onnx_import {
namespace {

using Reduction = std::function<Array(const Array&, const Axes&)>;

Array withoutAxes(const Array& x, const Axes& axes) {
    Axes kept = allAxes(x.rank());
    std::erase_if(kept, [&](std::size_t axis) { return std::ranges::count(axes, axis) > 0; });
    return reshaped(x, permuted(x.shape, kept));
}

Converter reduction(Reduction reduce) {
    return single([reduce = std::move(reduce)](const Call& call) {
        const Array& x = call[0];
        Axes axes = x.axes(call.integers("axes", 1).value_or(Shape()));
        if (axes.empty() && !call.flag("noop_with_empty_axes")) axes = allAxes(x.rank());
        const Array result = reduce(x, axes);
        return call.flag("keepdims", true) ? result : withoutAxes(result, axes);
    });
}

Array logarithm(const Array& x) {
    return mapped(x, [](Value value) { return log(value); });
}

Array smallestOver(const Array& x, const Axes& axes) {
    if (x.element != Element::boolean) return largestOver(x * -1, axes) * -1;
    const auto negation = [](Value value) { return 1 - value; };
    return mapped(largestOver(mapped(x, negation), axes), negation);
}

/// By halves, since no kernel multiplies along an axis.
Array productOver(Array x, const Axes& axes) {
    for (const std::size_t axis : axes) {
        while (x.shape[axis] != 1) {
            const Index half = divideUp(std::max<Index>(x.shape[axis], 1), 2);
            Shape after(x.rank());
            after[axis] = 2 * half - x.shape[axis];
            x = padded(x, Shape(x.rank()), after, 1);
            x = sliced(x, axis, 0, half) * sliced(x, axis, half, half);
        }
    }
    return x;
}

Array logSumExpOver(const Array& x, const Axes& axes) {
    if (x.count() == 0) return largestOver(x, axes);
    const Array largest = mapped(largestOver(x, axes), stopGradient);
    return logarithm(sumOver(mapped(x - largest, [](Value value) { return exp(value); }), axes)) + largest;
}

Array argLargest(const Call& call, double sign) {
    const std::size_t axis = call[0].axis(call.integer("axis", 0));
    const Index size = call[0].shape[axis];
    const bool findsLast = call.flag("select_last_index");
    const Array x = findsLast ? sliced(call[0], axis, size - 1, size, -1) : call[0];
    // Stored first, since a value that is computed twice may not equal itself.
    Array numbers = alongAxes(x * sign, {axis}, [](Value rows) {
        const bool isStored = kindOf((*rows.graph)[rows.id].op) != OpKind::pointwise;
        return argmax(isStored ? rows : apply(Op::stack, {rows}, rows.shape()));
    });
    if (findsLast) numbers = numbers * -1 + static_cast<double>(size - 1);
    return as(Element::int64, call.flag("keepdims", true) ? numbers : withoutAxes(numbers, {axis}));
}

/// Before opset 13, all axes from that one on count as one.
Converter overClasses(Value (*operation)(Value)) {
    return single([=](const Call& call) {
        const bool isOld = call.opset < 13;
        const std::size_t first = call[0].axis(call.integer("axis", isOld ? 1 : -1));
        Axes axes = allAxes(isOld ? call[0].rank() : first + 1);
        axes.erase(axes.begin(), axes.begin() + static_cast<Index>(first));
        return call[0].count() == 0 ? call[0] : alongAxes(call[0], axes, operation);
    });
}

Converter globalPool(Reduction reduce) {
    return single([reduce = std::move(reduce)](const Call& call) {
        require(call[0].rank() > 2, "its input has too few axes");
        const Axes all = allAxes(call[0].rank());
        return reduce(call[0], {all.begin() + 2, all.end()});
    });
}

}  // namespace

Converters reductionConverters() {
    return {
        {"ArgMax", single([](const Call& call) { return argLargest(call, 1); })},
        {"ArgMin", single([](const Call& call) { return argLargest(call, -1); })},
        {"GlobalAveragePool", globalPool(meanOver)},
        {"GlobalMaxPool", globalPool(largestOver)},
        {"LogSoftmax", overClasses(logSoftmax)},
        {"ReduceL1", reduction([](const Array& x, const Axes& axes) { return sumOver(mapped(x, absolute), axes); })},
        {"ReduceL2", reduction(lengthOver)},
        {"ReduceLogSum", reduction([](const Array& x, const Axes& axes) { return logarithm(sumOver(x, axes)); })},
        {"ReduceLogSumExp", reduction(logSumExpOver)},
        {"ReduceMax", reduction(largestOver)},
        {"ReduceMean", reduction(meanOver)},
        {"ReduceMin", reduction(smallestOver)},
        {"ReduceProd", reduction(productOver)},
        {"ReduceSum", reduction(sumOver)},
        {"ReduceSumSquare", reduction([](const Array& x, const Axes& axes) { return sumOver(x * x, axes); })},
        {"Softmax", overClasses(softmax)},
    };
}

}  // namespace tensordyno::onnx_import
