#include "engine/models/operator_cases.h"

#include <algorithm>
#include <cmath>

#include "engine/graph/routines.h"

namespace tensordyno {

Value weights(Value x, const std::string& name, const Shape& shape, Fill fill) {
    return source(*x.graph, Op::parameter, name, shape, std::move(fill));
}

Value convolve(Value x, Index filters, const Window& window) {
    const Index channels = x.channels() / window.groups;
    const double deviation = 1 / std::sqrt(static_cast<double>(window.taps() * channels));
    return conv(x, weights(x, "filters", {filters, window.height, window.width, channels}, {0, deviation}), window);
}

Value convolveDepthwise(Value x, const Window& window) {
    return depthwise(x, weights(x, "filters", {window.height, window.width, x.channels()}), window);
}

Value plusBias(Value x) { return x + weights(x, "bias", {x.channels()}); }

Value normalise(Value x, Moments moments) {
    return batchNorm(x, weights(x, "scale", {x.channels()}, {1, 0.2}), weights(x, "shift", {x.channels()}), moments,
                     1e-3);
}

Value normaliseAsStored(Value x) {
    return normalise(x, {source(*x.graph, Op::state, "mean", {x.channels()}, {0, 0.3}),
                         source(*x.graph, Op::state, "variance", {x.channels()}, {1, 0.2})});
}

namespace {

Value one(Value x) { return literal(*x.graph, 1); }

/// Five time steps of a gated cell, on a sequence of batches of two.
Value recur(Value x) {
    const Index width = x.channels() / 2;
    const Value filters = weights(x, "filters", {x.channels(), 1, 1, width}, {0, 0.4});
    std::vector outputs{source(*x.graph, Op::input, "start", {2, 1, 1, width}, {.deviation = 1})};
    for (Index step = 0; step < 5; ++step) {
        const Value sums = plusBias(conv(outputs.back(), filters, {})) + slice(x, 0, 2 * step, 2);
        const Value gate = sigmoid(slice(sums, 3, 0, width));
        outputs.push_back(gate * tanh(slice(sums, 3, width, width)));
    }
    return stack(outputs);
}

Value integer(Value x) {
    x.graph->markInteger(x.id);
    return x;
}

/// A hash far beyond float32's whole numbers, of both signs, with each operator that int32 has. Its remainder picks
/// rows.
Value hashAndLookUp(Value x) {
    Graph& graph = *x.graph;
    const Value ids = integer(source(graph, Op::input, "ids", {x.shape()[0], 7}, {.below = 40'000}));
    const Value hash =
        integer(integer(integer(ids + -20'000) * 40'503) + integer(take(ids, Strides::of(ids.shape()).reverse(1))));
    const Value rows = literal(graph, 13);
    const Value rest = integer(hash - integer(integer(floorDivide(hash, rows)) * rows));
    const Value isLarge = greater(hash, literal(graph, 16'777'217));
    graph.setType(isLarge.id, DataType::boolean);
    const Value kept =
        integer(apply(Op::clampGradient, {hash, isLarge}, hash.shape(), {.low = 0.5, .high = unbounded}));
    const Value mixed = integer(integer(clamp(kept, -5, 700'000'001)) + integer(equal(rest, literal(graph, 3))));
    for (const Value& result : {mixed, isLarge})
        graph.outputs.push_back({Role::prediction, "integers" + std::to_string(result.id), result.id});
    return reshape(gather(weights(x, "table", {13, x.channels()}), rest), x.shape()) * x +
           reshape(isLarge, {x.shape()[0], 7, 1, 1});
}

Value cacheRows(Value x) {
    const Value cache = source(*x.graph, Op::state, "cache", {5 * x.shape()[0], x.channels()}, {.deviation = 1});
    const Value position = integer(source(*x.graph, Op::input, "position", {1}, {.mean = 3}));
    const Value rows = source(*x.graph, Op::input, "rows", x.shape(), {.deviation = 1}) * 2;
    return x + slice(writeRows(cache, rows, position), 0, 3 * x.shape()[0] - 1, x.shape()[0]);
}

Value normaliseGroups(Value x) {
    const Value scale = weights(x, "scale", {x.channels()}, {1, 0.2});
    return silu(
        groupNorm(x + weights(x, "offsets", {x.channels()}), 3, scale, weights(x, "shift", {x.channels()}), 1e-5));
}

Value convolveDoubled(Value x) {
    return plusBias(
        convolve(resize(x, 2 * x.shape()[1], 2 * x.shape()[2], Resampling::nearest), 10, {3, 3, 1, 1, 1, 1, 1, 1}));
}

/// A convolution and a batch norm, with weights of their own.
Value normalisedLayer(Value x, const std::string& name, Index filters, const Window& window) {
    const Index channels = x.channels() / window.groups;
    const double deviation = 1 / std::sqrt(static_cast<double>(window.taps() * channels));
    x = conv(x, weights(x, name, {filters, window.height, window.width, channels}, {0, deviation}), window);
    return batchNorm(x, weights(x, name + " scale", {filters}, {1, 0.2}), weights(x, name + " shift", {filters}),
                     batchMoments(x), 1e-3);
}

/// A GPU's products take their norms along: as they load, and as sums in both directions.
Value bottleneck(Value x) {
    const Value shortcut = normalisedLayer(x, "shortcut", 70, {});
    x = clamp(normalisedLayer(x, "reduce", 32, {}), 0, 1);
    x = relu(normalisedLayer(x, "grouped", 32, {3, 3, 1, 1, 1, 1, 1, 1, 1, 1, 2}));
    x = relu(normalisedLayer(x, "expand", 70, {}) + shortcut);
    x = relu(normalisedLayer(x, "next", 144, {}));
    return normalisedLayer(x, "strided", 9, {1, 1, 2, 2}) + normalisedLayer(x, "beside", 9, {1, 1, 2, 2});
}

/// For the operators of detectors, segmenters, transformers and recurrent networks.
std::vector<OperatorCase> furtherCases() {
    return {
        {"integers", {3, 7, 1, 10}, hashAndLookUp},
        {"writeRows", {3, 21}, cacheRows},
        {"convDilated", {2, 9, 11, 8}, [](Value x) { return convolve(x, 16, {3, 3, 1, 1, 2, 3, 2, 3, 2, 3}); }},
        {"convDilatedPastTheEdges",
         {1, 5, 4, 5},
         [](Value x) { return convolve(x, 3, {3, 2, 1, 1, 6, 0, 6, 2, 6, 2}); }},
        {"convInNarrowGroups",
         {2, 6, 5, 32},
         [](Value x) { return relu(plusBias(convolve(x, 32, {3, 3, 1, 1, 1, 1, 1, 1, 1, 1, 8})) + x); }},
        {"convInWideGroups",
         {1, 7, 5, 48},
         [](Value x) { return plusBias(convolve(x, 80, {3, 2, 2, 1, 1, 0, 1, 1, 1, 1, 2})); }},
        {"convInOddGroups", {2, 3, 4, 18}, [](Value x) { return convolve(x, 24, {.groups = 3}); }},
        {"convTransposed",
         {2, 3, 5, 12},
         [](Value x) { return plusBias(transposedConv(x, weights(x, "filters", {12, 2, 3, 7}), {2, 3, 2, 2})); }},
        {"groupNorm", {2, 9, 8, 15}, normaliseGroups, {Mode::inference}},
        {"convOfDoubledPixels", {2, 3, 5, 12}, convolveDoubled, {Mode::inference}},
        {"matmulOfOne",
         {1, 70, 9},
         [](Value x) { return matmul(x, weights(x, "other", {1, 70, 66}), Transposed::first); }},
        {"resize",
         {2, 3, 5, 6},
         [](Value x) { return resize(resize(x, 7, 11, Resampling::bilinear), 5, 3, Resampling::alignedBilinear); }},
        {"resizeFromOneRow",
         {2, 1, 4, 9},
         [](Value x) { return resize(resize(x, 6, 9, Resampling::alignedBilinear), 9, 4, Resampling::nearest); }},
        {"resizeCentred",
         {2, 3, 7, 5},
         [](Value x) {
             return resize(resize(x, 8, 3, Resampling::centredBilinear), 2, 10, Resampling::centredBilinear);
         }},
        {"choice",
         {2, 3, 5, 6},
         [](Value x) {
             const Value coin = floor(source(*x.graph, Op::input, "coin", {2, 3, 5, 1}, {.mean = 1, .deviation = 0.5}));
             return choose(coin, mish(x), weights(x, "otherwise", {6}));
         }},
        {"viewsOfQuads",
         {2, 3, 5, 16},
         [](Value x) {
             const Value y = depthToSpace(x, 2);
             return y * take(y, Strides::of(y.shape()).reverse(2));
         }},
        {"viewsOfElements",
         {2, 3, 5, 7},
         [](Value x) {
             return joinItems({take(x, Strides::of(x.shape()).transpose({0, 3, 1, 2})), slice(x, 3, 2, 1)}, {2, 20, 6});
         }},
        {"skew",
         {2, 3, 4, 4},
         [](Value x) { return put(x, Strides{x.shape(), {72, 28, 4, 1}}.reverse(2), {2, 3, 6, 4}); }},
        {"recurrent", {10, 1, 1, 24}, recur},
        {"embedding",
         {11, 270},
         [](Value x) { return gather(x, source(*x.graph, Op::input, "tokens", {3, 5}, {.below = 11})); }},
        {"instanceNorm", {3, 5, 4, 10}, [](Value x) { return normalise(x, instanceMoments(x)); }},
        {"layerNorm",
         {3, 5, 1, 70},
         [](Value x) {
             return batchNorm(x, one(x), one(x), layerMoments(x), 1e-6) * weights(x, "places", {1, 5, 1, 70});
         }},
        {"rowScale",
         {2, 3, 5, 6},
         [](Value x) { return x * weights(x, "rows", {1, 3, 1, 1}) + weights(x, "all", {1}); }},
        {"smoothFunctions",
         {1, 9, 4, 11},
         [](Value x) { return concat({gelu(x * 3), tanh(x * x * x * 9), sigmoid(x * 9)}); }},
        {"comparisons", {4, 1, 1, 300}, [](Value x) { return x * greater(x, one(x)) + argmax(clamp(x, 0, 1.5)); }},
        {"noise", {2, 1, 3, 70}, [](Value x) { return x * noise(*x.graph, x.shape()); }},
    };
}

std::vector<OperatorCase> classifierCases() {
    constexpr Window same3{3, 3, 1, 1, 1, 1, 1, 1};
    constexpr Window uneven3{3, 3, 2, 2, 0, 0, 1, 1};
    return {
        {"conv3x3", {2, 13, 11, 131}, [=](Value x) { return convolve(x, 133, same3); }},
        {"convFillingLargeTiles", {1, 16, 15, 120}, [](Value x) { return convolve(x, 250, {1, 2}); }},
        {"convStrided", {3, 14, 12, 3}, [](Value x) { return convolve(x, 21, {7, 5, 2, 3, 3, 1, 2, 2}); }},
        {"conv1x1Strided", {2, 7, 9, 24}, [](Value x) { return convolve(x, 40, {1, 1, 2, 2}); }},
        {"conv3x3Unpadded", {5, 30, 21, 16}, [](Value x) { return relu(plusBias(convolve(x, 35, {3, 3}))); }},
        {"conv3x3OfManyPatches",
         {9, 25, 18, 32},
         [](Value x) { return relu(plusBias(convolve(relu(x), 33, {3, 3, 1, 1, 0, 3, 1, 2}))); }},
        {"conv1x7", {1, 5, 9, 17}, [](Value x) { return convolve(x, 6, {1, 7, 1, 1, 0, 3, 0, 3}); }},
        {"convLeavingEdgesUnread", {2, 15, 15, 5}, [](Value x) { return convolve(x, 8, {5, 5, 4, 4}); }},
        {"convResidual", {2, 9, 7, 36}, [](Value x) { return relu(plusBias(convolve(relu(x), 36, {})) + x); }},
        // The vendors' libraries fuse an epilogue only where rows need no padding, and pad images alike on both sides.
        {"convAlignedResidual", {2, 5, 4, 8}, [=](Value x) { return relu(plusBias(convolve(x, 8, same3)) + x); }},
        {"convAlignedUneven",
         {2, 7, 9, 3},
         [](Value x) { return plusBias(convolve(x, 16, {3, 5, 2, 2, 0, 2, 1, 2})); }},
        {"conv1x1Aligned", {2, 3, 5, 16}, [](Value x) { return relu(plusBias(convolve(x, 16, {})) + x); }},
        {"convSharingFilters",
         {2, 3, 5, 8},
         [](Value x) {
             const Value inner = convolve(x, 8, {});
             return convolve(inner, 8, {}) + inner;
         }},
        {"convOddTail", {2, 5, 5, 9}, [=](Value x) { return exp(convolve(x, 9, same3) * 0.25) * x; }},
        {"convFoldedNorm",
         {2, 6, 6, 10},
         [=](Value x) { return clamp(normaliseAsStored(convolve(x, 19, uneven3)), 0, 1); }},
        {"dense", {3, 3, 5, 70}, [](Value x) { return plusBias(convolve(x, 101, {3, 5})); }},
        {"depthwise", {2, 23, 21, 43}, [=](Value x) { return clamp(plusBias(convolveDepthwise(x, same3)), 0, 1); }},
        {"depthwiseStrided", {3, 10, 8, 16}, [=](Value x) { return normaliseAsStored(convolveDepthwise(x, uneven3)); }},
        {"maxPool", {2, 10, 8, 13}, [=](Value x) { return maxPool(x, uneven3); }},
        {"maxPoolAfterRelu", {2, 7, 9, 32}, [](Value x) { return maxPool(relu(x), {2, 2, 2, 2}); }},
        {"averagePool", {2, 5, 6, 37}, [=](Value x) { return averagePool(averagePool(x, same3), uneven3); }},
        {"paddedStridedWindows",
         {2, 9, 11, 8},
         [](Value x) { return maxPool(convolveDepthwise(x, {3, 3, 2, 2, 1, 1, 1, 1}), {3, 3, 2, 2, 1, 1, 1, 1}); }},
        {"largeWindows",
         {2, 23, 19, 5},
         [](Value x) {
             return averagePool(maxPool(convolveDepthwise(x, {5, 4, 2, 1, 2, 1, 2, 2}), {4, 3, 1, 2, 1, 0, 2, 1}),
                                {2, 3, 3, 4});
         }},
        {"concat", {2, 3, 5, 8}, [](Value x) { return concat({relu(x), concat({x * x, exp(x)})}); }},
        {"concatUnaligned", {2, 3, 5, 7}, [](Value x) { return concat({x * x, sumChannels(x), relu(x)}); }},
        {"batchNorm", {4, 33, 31, 22}, [](Value x) { return relu(normalise(x + 3, batchMoments(x + 3))); }},
        {"bottleneck", {3, 9, 13, 11}, bottleneck, {Mode::training}},
        {"batchNormWide", {5, 3, 3, 601}, [](Value x) { return normalise(x, batchMoments(x)); }},
        {"squeezeAndExcite", {3, 7, 7, 29}, [](Value x) { return x * meanRows(x, {3, 1, 1, 29}); }},
        {"arithmetic", {1, 3, 4, 11}, [](Value x) { return log(x * x + 1) / sqrt(x * x + 2) - rsqrt(exp(x)); }},
        {"leakyRelu", {2, 5, 4, 6}, [](Value x) { return leakyRelu(plusBias(convolve(x, 10, {})), 0.1); }},
        {"dropout", {4, 1, 1, 530}, [](Value x) { return dropout(x, 0.8); }},
        {"softmax",
         {5, 1, 1, 1001},
         [](Value x) {
             return softmaxCrossEntropy(x, source(*x.graph, Op::input, "labels", x.shape(), {.oneHot = true}));
         }},
    };
}

}  // namespace

const std::vector<OperatorCase>& operatorCases() {
    static const std::vector<OperatorCase> cases = [] {
        std::vector<OperatorCase> all = classifierCases();
        std::ranges::move(furtherCases(), std::back_inserter(all));
        std::ranges::move(attentionCases(), std::back_inserter(all));
        std::ranges::move(languageCases(), std::back_inserter(all));
        return all;
    }();
    return cases;
}

Graph buildCase(const OperatorCase& operatorCase, Mode mode, const TrainingRecipe& recipe) {
    Graph graph;
    graph.scope.layer = operatorCase.name;
    const bool trains = mode == Mode::training;
    Value x = source(graph, trains ? Op::parameter : Op::input, "x", operatorCase.input, {.deviation = 1});
    if (trains) x = x * source(graph, Op::input, "jitter", operatorCase.input, {1, 0.01});
    const Value y = operatorCase.forward(x);
    graph.outputs.push_back({Role::prediction, "y", y.id});
    if (!trains) return graph;
    graph.scope = {.layer = "loss", .wide = true};
    addTraining(sumRows(sumChannels(y * source(graph, Op::input, "direction", y.shape(), {.deviation = 1})), {1}),
                recipe);
    countPasses(graph);
    return graph;
}

}  // namespace tensordyno
