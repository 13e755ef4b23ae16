#include "engine/formats/onnx/export/views.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <ranges>

#include "engine/graph/rearranging.h"

namespace tensordyno {
namespace {

/// Of each of a matrix's rows, `count` columns from `first` on. Those outside the matrix are zeros.
struct Crop {
    Index rows = 0;
    Index columns = 0;
    Index first = 0;
    Index count = 0;

    Crop inverse() const { return {rows, count, -first, columns}; }
};

OnnxTensor cropped(OnnxBuilder& builder, OnnxTensor x, const Crop& crop) {
    if (crop.first == 0 && crop.count == crop.columns) return x;
    const Index begin = std::max<Index>(crop.first, 0);
    const Index end = std::min(crop.first + crop.count, crop.columns);
    x = builder.reshaped(x, {crop.rows, crop.columns});
    if (end - begin < crop.columns) x = builder.rearranged("Slice", x, {{begin}, {end}, {1}}, {crop.rows, end - begin});
    if (end - begin == crop.count) return x;
    const Shape pads{0, begin - crop.first, 0, crop.first + crop.count - end};
    return builder.rearranged("Pad", x, {pads}, {crop.rows, crop.count});
}

/// The crops that leave just the elements which a view writes, of a tensor that has `size`. Each deals with one axis,
/// and cuts what it keeps into the rows of the next.
std::vector<Crop> cropsToTarget(const View& view, Index size) {
    Index reach = 0;
    for (const ViewAxis& axis : view.axes) reach += (axis.extent - 1) * axis.targetStep;
    std::vector<Crop> crops;
    crops.reserve(view.axes.size());
    Index rows = 1;
    Index start = view.targetStart;
    for (const auto& [extent, step, sourceStep] : view.axes) {
        reach -= (extent - 1) * step;
        const Index leftToInnerAxes = start % step + reach < step ? start % step : 0;
        crops.push_back({rows, size, start - leftToInnerAxes, extent * step});
        rows *= extent;
        size = step;
        start = leftToInnerAxes;
    }
    return crops;
}

/// From the elements that a view reads, in the source's order, to the same in the target's.
OnnxTensor inTargetOrder(OnnxBuilder& builder, OnnxTensor x, std::vector<ViewAxis> axes) {
    std::erase_if(axes, [](const ViewAxis& axis) { return axis.extent == 1; });
    std::ranges::sort(axes, {}, [](const ViewAxis& axis) { return -std::abs(axis.sourceStep); });
    Shape shape(axes.size());
    std::ranges::transform(axes, shape.begin(), &ViewAxis::extent);
    Shape order(axes.size());
    std::iota(order.begin(), order.end(), 0);
    for (const Index axis : order) {
        if (axes[axis].sourceStep > 0) continue;
        const std::vector<Shape> backwards{{-1}, {std::numeric_limits<Index>::min()}, {axis}, {-1}};
        x = builder.rearranged("Slice", builder.reshaped(x, shape), backwards, shape);
    }
    std::ranges::sort(order, {}, [&](Index axis) { return -axes[axis].targetStep; });
    return std::ranges::is_sorted(order) ? x : builder.transposed(builder.reshaped(x, shape), order);
}

std::optional<Index> sideOfDepthToSpace(const Node& node, const Shape& input) {
    if (input.size() != 4 || node.shape.size() != 4) return std::nullopt;
    const Index side = node.shape[1] / input[1];
    if (side < 2 || input[3] != node.shape[3] * side * side) return std::nullopt;
    Graph scratch;
    const Value moved = depthToSpace(source(scratch, Op::input, "x", input, {}), side);
    return moved.shape() == node.shape && scratch[moved.id].attributes == node.attributes ? std::optional(side)
                                                                                          : std::nullopt;
}

}  // namespace

OnnxTensor exportView(OnnxBuilder& builder, const Graph& graph, NodeId id) {
    const Node& node = graph[id];
    const Shape& input = graph[node.inputs[0]].shape;
    // Of a single pixel it is a mere reshape, and is written as one.
    if (const std::optional<Index> side = sideOfDepthToSpace(node, input); side && isSpatial(input)) {
        return builder.rearranged("DepthToSpace", builder.read(node.inputs[0], imageLayout(input)), {},
                                  imageLayout(node.shape).shape, {{"blocksize", *side}});
    }
    const View& view = node.attributes.view;
    OnnxTensor x = builder.readInOwnOrder(node.inputs[0]);
    for (const Crop& crop : cropsToTarget(view.inverse(), elementsOf(input))) x = cropped(builder, x, crop);
    x = inTargetOrder(builder, x, view.axes);
    const std::vector<Crop> crops = cropsToTarget(view, elementsOf(node.shape));
    for (const Crop& crop : std::views::reverse(crops)) x = cropped(builder, x, crop.inverse());
    return x;
}

}  // namespace tensordyno
