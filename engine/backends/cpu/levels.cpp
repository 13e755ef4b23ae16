// Max pools and concatenations that keep 8-bit levels as they are.
#include "engine/backends/cpu/kernels.h"

namespace tensordyno::cpu {
namespace {

Task bindPool(const Bound& bound) {
    return [g = bound.step->geometry(), x = bound.inputs[0].levels(), y = bound.outputs[0].levels()] {
#pragma omp parallel for
        for (Index pixel = 0; pixel < g.outPixels(); ++pixel) {
            std::int8_t* largest = y + pixel * g.channels;
            std::fill_n(largest, g.channels, std::numeric_limits<std::int8_t>::min());
            g.forEachInputOf(
                pixel, [&](Index, Index cell) { simd().raiseLevels(x + cell * g.channels, largest, g.channels); });
        }
    };
}

Task bindConcat(const Bound& bound) {
    return [bound, rows = rowsOf(bound.step->epilogue.shape), channels = channelsOf(bound.step->epilogue.shape)] {
#pragma omp parallel for
        for (Index row = 0; row < rows; ++row) {
            std::int8_t* target = bound.outputs[0].levels() + row * channels;
            for (std::size_t slot = 0; slot < bound.inputs.size(); ++slot) {
                const Index width = bound.step->inputs[slot].layout.channels();
                target = std::copy_n(bound.inputs[slot].levels() + row * width, width, target);
            }
        }
    };
}

}  // namespace

bool keepsLevels(const Step& step) {
    const auto holdsIntegers = [](const Operand& operand) { return isIntegerLevels(operand.layout.type); };
    return (step.mainOp == Op::maxPool || step.mainOp == Op::concat) && step.epilogue.terms.size() == 1 &&
           std::ranges::all_of(step.inputs, holdsIntegers) && holdsIntegers(step.outputs[0]);
}

Task bindKeptLevels(const Bound& bound) {
    return bound.step->mainOp == Op::maxPool ? bindPool(bound) : bindConcat(bound);
}

}  // namespace tensordyno::cpu
