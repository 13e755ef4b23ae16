// Softmax and the norms, whole: a row stays in the cache from its statistics to its epilogue.
#include <omp.h>

#include <cmath>

#include "engine/backends/cpu/interpreter.h"

namespace tensordyno::cpu {
namespace {

Index scratchFloats(const Step& step) {
    return roundUp(std::max(blockSize, channelsOf(step.epilogue.shape)), blockSize);
}

/// A large mean is rounded, so what remains of it after the subtraction is taken off too.
void normaliseRow(const Simd& loops, const float* x, float* y, Index count, double epsilon) {
    const double share = 1 / static_cast<double>(count);
    loops.shiftAndScale(x, -static_cast<float>(loops.sum(x, count) * share), 1, y, count);
    const double rest = loops.sum(y, count) * share;
    const double variance = std::max(loops.sumOfSquares(y, count) * share - rest * rest, 0.0);
    loops.shiftAndScale(y, -static_cast<float>(rest), static_cast<float>(1 / std::sqrt(variance + epsilon)), y, count);
}

void divideByRootMeanSquare(const Simd& loops, const float* x, float* y, Index count, double epsilon) {
    const double meanSquare = loops.sumOfSquares(x, count) / static_cast<double>(count);
    loops.shiftAndScale(x, 0, static_cast<float>(1 / std::sqrt(meanSquare + epsilon)), y, count);
}

void computeRows(const Bound& bound, Share rows, Interpreter& epilogue, float* scratch) {
    const Step& step = *bound.step;
    const Simd& loops = simd();
    const Index channels = channelsOf(step.epilogue.shape);
    const Index width = step.mainOp == Op::rmsNorm ? step.attributes.heads.width : channels;
    const Index rowsAtOnce = std::max<Index>(blockSize / channels, 1);
    for (Index first = rows.begin; first < rows.end; first += rowsAtOnce) {
        const Index count = std::min(rowsAtOnce, rows.end - first);
        const float* x = bound.inputs[0].load(first * channels, count * channels, scratch);
        for (Index at = 0; at < count * channels; at += width) {
            if (step.mainOp == Op::softmax) {
                softmaxOfRow(loops, x + at, scratch + at, channels);
            } else if (step.mainOp == Op::rmsNorm) {
                divideByRootMeanSquare(loops, x + at, scratch + at, width, step.attributes.number);
            } else {
                normaliseRow(loops, x + at, scratch + at, channels, step.attributes.number);
            }
        }
        forEachBlock(first, first + count, channels, [&](const Block& block) {
            const float* values = scratch + block.channel;
            epilogue.store(block, {&values, 1});
        });
    }
}

}  // namespace

void softmaxOfRow(const Simd& loops, const float* x, float* y, Index count) {
    loops.shiftAndScale(x, -static_cast<float>(loops.largest(x, count)), 1, y, count);
    loops.exponential(y, y, count);
    loops.shiftAndScale(y, 0, static_cast<float>(1 / static_cast<double>(loops.sum(y, count))), y, count);
}

Index rowWorkspace(const Step& step) { return threadCount() * scratchFloats(step) * floatBytes; }

Task bindRowOperator(const Bound& bound) {
    const Formula& epilogue = bound.step->epilogue;
    const int threads = elementsOf(epilogue.shape) < 16 * blockSize ? 1 : threadCount();
    return [=, rows = rowsOf(epilogue.shape), floats = scratchFloats(*bound.step),
            interpreters = std::vector(threads, Interpreter(epilogue, bound))]() mutable {
#pragma omp parallel num_threads(threads)
        {
            Interpreter& interpreter = interpreters[omp_get_thread_num()];
            interpreter.begin(Interpreter::Part::epilogue);
            computeRows(bound, shareOf(rows), interpreter,
                        reinterpret_cast<float*>(bound.workspace) + omp_get_thread_num() * floats);
        }
    };
}

}  // namespace tensordyno::cpu
