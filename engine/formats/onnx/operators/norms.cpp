// Normalisations.
#include <fmt/core.h>

#include "engine/formats/onnx/call.h"

namespace tensordyno::onnx_import {
namespace {

double epsilonOf(const Call& call) { return call.real("epsilon", 1e-5F); }

/// For [N, C, ...] with any number of further axes.
Array onImages(const Array& x, const std::function<Value(Value)>& operation) {
    if (x.rank() <= 4) return fromImages(operation(imagesOf(x)), x);
    const Shape flat{x.shape[0], x.shape[1], x.countBetween(2, x.rank() - 1), x.shape.back()};
    return reshaped(onImages(reshaped(x, flat), operation), x.shape);
}

/// To broadcast along x's second axis.
Array perChannel(const Array& values, const Array& x) {
    Shape shape(x.rank() - x.axis(1), 1);
    shape[0] = values.count();
    return reshaped(values, shape);
}

Array inverseRoot(const Array& x) {
    return mapped(x, [](Value value) { return rsqrt(value); });
}

/// One of its own, since exporters let layers share equal tensors, and training changes this one.
Value storedMoment(const Call& call, std::size_t slot, Index channels) {
    const std::vector<double> values = realsOf(reshaped(call[slot], {channels}));
    return source(call.graph, Op::state,
                  fmt::format("{} of '{}'", slot == 3 ? "the mean" : "the variance", call.node.outputs[0]), {channels},
                  {.given = [values](Index /*row*/, Index channel) { return values[channel]; }});
}

/// For a file that asks for the running statistics, or feeds them in.
Arrays spelledBatchNorm(const Call& call, bool usesBatch) {
    const Array& x = call[0];
    Axes others = allAxes(x.rank());
    std::erase(others, 1);
    Arrays stored{call[3], call[4]};
    for (Array& moment : stored) moment.weight.reset();  // no gradient trains them
    const Array mean = usesBatch ? meanOver(x, others) : perChannel(stored[0], x);
    const Array centred = x - mean;
    const Array variance = usesBatch ? meanOver(centred * centred, others) : perChannel(stored[1], x);
    const double decay = call.real("momentum", 0.9F);
    const auto running = [&](const Array& old, const Array& own) {
        return old * decay + reshaped(own, old.shape) * (1 - decay);
    };
    return {centred * (inverseRoot(variance + epsilonOf(call)) * perChannel(call[1], x)) + perChannel(call[2], x),
            running(stored[0], mean), running(stored[1], variance)};
}

Arrays batchNormalization(const Call& call) {
    require(call.flag("spatial", true), "statistics for each position are not supported");
    const bool asksForBatch = call.flag("training_mode");
    const bool usesBatch = asksForBatch || (call.mode == Mode::training && (call[1].weight || call[2].weight));
    if (usesBatch) call.findings.ports.usesBatchMoments.insert(call.node.outputs[0]);
    if (call.wants(1) || call.wants(2) || !call[3].known || !call[4].known) return spelledBatchNorm(call, usesBatch);
    return {onImages(call[0], [&](Value x) {
        const Value scale = nodeOf(call[1], {x.channels()});
        const Value shift = nodeOf(call[2], {x.channels()});
        const Moments stored{storedMoment(call, 3, x.channels()), storedMoment(call, 4, x.channels())};
        if (!usesBatch) return batchNorm(x, scale, shift, stored, epsilonOf(call));
        const Moments own =
            call.mode == Mode::training ? trackedMoments(x, stored, call.real("momentum", 0.9F)) : batchMoments(x);
        return batchNorm(x, scale, shift, own, epsilonOf(call));
    })};
}

Array instanceNormalization(const Call& call) {
    return onImages(call[0], [&](Value x) {
        const Value scale = nodeOf(call[1], {x.channels()});
        return batchNorm(x, scale, nodeOf(call[2], {x.channels()}), instanceMoments(x), epsilonOf(call));
    });
}

Array standardised(const Array& x, const Axes& axes, double epsilon) {
    return alongAxes(x, axes, [&](Value rows) {
        return batchNorm(rows, literal(x.graph(), 1), literal(x.graph(), 0), layerMoments(rows), epsilon);
    });
}

Axes trailingAxes(const Call& call) {
    const Axes all = allAxes(call[0].rank());
    return {all.begin() + static_cast<Index>(call[0].axis(call.integer("axis", -1))), all.end()};
}

Arrays layerNormalization(const Call& call) {
    const Array& x = call[0];
    const Axes axes = trailingAxes(call);
    const Array scaled = standardised(x, axes, epsilonOf(call)) * call[1];
    Arrays outputs{call.has(2) ? scaled + call[2] : scaled};
    if (!call.wants(1) && !call.wants(2)) return outputs;
    const Array mean = meanOver(x, axes);
    return {outputs[0], mean, inverseRoot(meanOver((x - mean) * (x - mean), axes) + epsilonOf(call))};
}

Array rmsNormalization(const Call& call) {
    const Array& x = call[0];
    return x * inverseRoot(meanOver(x * x, trailingAxes(call)) + epsilonOf(call)) * call[1];
}

/// The moments are taken over positions first, so that x stays as it is stored.
Array groupNormalization(const Call& call) {
    const Array& x = call[0];
    const Index groups = call.integer("num_groups");
    require(x.rank() >= 2 && groups > 0 && x.shape[1] % groups == 0, "its groups do not divide its channels");
    const Array apart = reshaped(x, {x.shape[0], groups, x.shape[1] / groups, x.countBetween(2, x.rank())});
    const auto meanOf = [](const Array& terms) { return meanOver(meanOver(terms, {3}), {2}); };
    const auto perGroup = [&](const Array& values) { return reshaped(values, {groups, values.count() / groups, 1}); };
    const Array centred = apart - meanOf(apart);
    const Array gain = inverseRoot(meanOf(centred * centred) + epsilonOf(call)) * perGroup(call[1]);
    return reshaped(centred * gain + perGroup(call[2]), x.shape);
}

Array localResponse(const Call& call) {
    const Index size = call.sizes("size", 1, 1).front();
    requireListable(1, static_cast<double>(size));
    return onImages(call[0], [&](Value x) {
        const Value squares = x * x;
        const Index channels = x.channels();
        Value sum = squares;
        for (Index shift = -(size - 1) / 2; shift <= size / 2; ++shift) {
            if (shift == 0 || std::abs(shift) >= channels) continue;
            const View neighbours =
                View::of({{rowsOf(x.shape()), channels, channels}, {channels - std::abs(shift), 1, 1}},
                         std::max<Index>(-shift, 0), std::max<Index>(shift, 0));
            sum = sum + apply(Op::view, {squares}, x.shape(), {.view = neighbours});
        }
        const Value base = sum * (call.real("alpha", 1e-4F) / static_cast<double>(size)) + call.real("bias", 1);
        return x * exp(log(base) * -call.real("beta", 0.75));
    });
}

Array lpNormalization(const Call& call) {
    const Array& x = call[0];
    const Axes axes{x.axis(call.integer("axis", -1))};
    const Array norm = call.integer("p", 2) == 1 ? sumOver(mapped(x, absolute), axes) : lengthOver(x, axes);
    return x / mapped(norm, [](Value value) { return clamp(value, std::numeric_limits<float>::min(), unbounded); });
}

}  // namespace

Converters normConverters() {
    return {
        {"BatchNormalization", batchNormalization},
        {"GroupNormalization", single(groupNormalization)},
        {"InstanceNormalization", single(instanceNormalization)},
        {"LRN", single(localResponse)},
        {"LayerNormalization", layerNormalization},
        {"LpNormalization", single(lpNormalization)},
        {"RMSNormalization", single(rmsNormalization)},
    };
}

}  // namespace tensordyno::onnx_import
