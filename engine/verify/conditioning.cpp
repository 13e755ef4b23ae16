#include "engine/verify/conditioning.h"

#include <algorithm>
#include <limits>

#include "engine/verify/summary.h"

namespace tensordyno {
namespace {

constexpr auto undefinedDoubt =
    "overflows, or leaves its function's domain, on the random inputs that it gets, or has damaged weights";
// GPUs divide, and raise to a power, only to a few units in the last place.
constexpr double largestSafeInteger = 0x1p21;

double rootMeanSquare(const HostTensor& tensor) {
    return summarise(tensor).norm / std::sqrt(static_cast<double>(elementsOf(tensor.layout().shape)));
}

/// Its result is a mean of the values. The weights are rounded, and are off by as much as their scores are.
MainOpError errorOfAttention(const Step& step, const KnownValues& inputs, double tolerance) {
    const auto input = [&](std::size_t slot) -> const HostTensor& { return inputs.at(step.inputs[slot].node); };
    const Attention* attention = step.attributes.attention.get();
    const double scaledWidth = attention != nullptr ? std::abs(attention->scale) * static_cast<double>(attention->width)
                                                    : std::sqrt(step.attributes.heads.width);
    const double scoreTerms = scaledWidth * rootMeanSquare(input(0)) * rootMeanSquare(input(1));
    return {.relative = tolerance, .absolute = rootMeanSquare(input(2)) * (tolerance + 0x1p-21 * scoreTerms)};
}

/// Winograd's method spreads the rounding of a large input over its whole patch, beyond the windows that hold it.
double errorOfNeighbours(const Step& step, const KnownValues& inputs) {
    const Window& w = step.attributes.window;
    const bool mayTransform = (step.mainOp == Op::conv || step.mainOp == Op::convDataGradient) && w.taps() > 2 &&
                              w.strideY * w.strideX == 1 && !step.multipliesLevels() && !step.geometry().isDense();
    if (!mayTransform) return 0;
    return toleranceOf(Precision::fp32) * std::sqrt(w.taps()) * rootMeanSquare(inputs.at(step.inputs[1].node));
}

/// A sum's error goes by the size that it has if its terms are unrelated, however small it comes out. A library may
/// also store the main operator in 16 bits before the epilogue reads it.
MainOpError mainOpErrorOf(const Step& step, const KnownValues& inputs, double tolerance) {
    if (step.mainInputs == 0 || step.kind() == OpKind::row) return {};
    if (step.mainOp == Op::attention || step.mainOp == Op::cachedAttention)
        return errorOfAttention(step, inputs, tolerance);
    if (step.kind() == OpKind::language && step.macs == 0) return {.relative = tolerance};
    const bool onlyPicks = step.mainOp == Op::maxPool || step.mainOp == Op::maxPoolIndex;
    const auto isNarrow = [](const Operand& operand) { return isSixteenBits(operand.layout.type); };
    if (onlyPicks) return {.relative = isNarrow(step.outputs[0]) && !isNarrow(step.inputs[0]) ? tolerance : 0};
    double size = rootMeanSquare(inputs.at(step.inputs[0].node));
    if (step.macs > 0) {
        const double terms = static_cast<double>(step.macs) / static_cast<double>(elementsOf(step.epilogue.shape));
        size *= std::sqrt(terms) * rootMeanSquare(inputs.at(step.inputs[1].node));
    }
    const bool roundsFilter = step.mainOp == Op::depthwise || step.mainOp == Op::depthwiseDataGradient;
    const double ofSum = roundsFilter ? tolerance : std::min(tolerance, toleranceOf(Precision::tf32));
    return {.relative = tolerance,
            .absolute = size * ofSum,
            .ofTerms = ofSum,
            .ofNeighbours = errorOfNeighbours(step, inputs)};
}

/// Terms of both signs may overflow on their way to a sum that is finite.
bool maySumOverflow(const Step& step, const KnownValues& inputs) {
    if (step.macs == 0) return false;
    double largest = static_cast<double>(step.macs) / static_cast<double>(elementsOf(step.epilogue.shape));
    for (const std::size_t slot : {0, 1}) largest *= summarise(inputs.at(step.inputs[slot].node)).magnitude();
    return largest > std::numeric_limits<float>::max();
}

}  // namespace

Conditioning::Conditioning(const Graph& graph, const Step& step, const KnownValues& inputs, double tolerance)
    : evaluator_(graph, inputs, mainOpErrorOf(step, inputs, tolerance)),
      maySumOverflow_(maySumOverflow(step, inputs)) {}

SegmentValues Conditioning::reachOf(const Operand& output, const Segment& segment, const Exact& exact) {
    const Intervals bounds = evaluator_.evaluate(output.node, segment);
    SegmentValues reach{};
    for (Index i = 0; i < segment.count; ++i) {
        reach[i] = std::max(bounds[i].high - exact.values[i], exact.values[i] - bounds[i].low);
        isUndefined_ = isUndefined_ || !std::isfinite(exact.values[i]);
        unboundedValues_ += bounds[i].isFinite() ? 0 : 1;
    }
    values_ += segment.count;
    return reach;
}

std::optional<std::string> Conditioning::doubt() const {
    if (isUndefined_) return undefinedDoubt;
    if (evaluator_.largestInFloats() > largestSafeInteger ||
        evaluator_.largestInt32() >= infoOf(DataType::int32).largest)
        return largeIntegersDoubt;
    if (2 * unboundedValues_ > values_) return "is so ill-conditioned that rounding decides most of its values";
    return std::nullopt;
}

std::optional<std::string> Conditioning::explainNotFinite(const Operand& output, const HostTensor& found,
                                                          const Segment& segment) {
    if (maySumOverflow_) return undefinedDoubt;
    const Intervals bounds = evaluator_.evaluate(output.node, segment);
    for (Index i = 0; i < segment.count; ++i) {
        const bool mustBeFinite = bounds[i].magnitude() <= infoOf(output.layout.type).largest;
        if (mustBeFinite && !std::isfinite(found.at(segment.row, segment.channel + i))) return std::nullopt;
    }
    return undefinedDoubt;
}

}  // namespace tensordyno
