#include "engine/backends/cpu/language.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "engine/graph/language_operators.h"

namespace tensordyno::cpu {
namespace {

constexpr Index worthThreads = 16384;

using Head = std::array<float, mostHeadWidth>;

void turn(const float* x, const float* table, const Heads& heads, float* y) {
    const Index half = heads.width / 2;
    const float* sines = table + heads.width;
    const auto turnPair = [&](Index a, Index b) {
        y[a] = x[a] * table[a] + x[b] * sines[a];
        y[b] = x[b] * table[b] + x[a] * sines[b];
    };
    if (heads.pairing == Pairing::neighbours) {
        for (Index i = 0; i < half; ++i) turnPair(2 * i, 2 * i + 1);
    } else {
        for (Index i = 0; i < half; ++i) turnPair(i, i + half);
    }
}

Task bindRotation(const Bound& bound, float* results) {
    const Step& step = *bound.step;
    return [=, heads = step.attributes.heads, rows = rowsOf(step.epilogue.shape),
            channels = channelsOf(step.epilogue.shape), capacity = step.inputs[2].layout.rows()] {
        const Index position = positionOf(bound, capacity);
#pragma omp parallel for if (rows * channels > worthThreads)
        for (Index row = 0; row < rows; ++row) {
            const float* table = bound.inputs[2].floats() + (position + row % heads.tokens) * 2 * heads.width;
            for (Index at = row * channels; at < (row + 1) * channels; at += heads.width)
                turn(bound.inputs[0].floats() + at, table, heads, results + at);
        }
    };
}

Task bindCacheWrite(const Bound& bound) {
    const Step& step = *bound.step;
    return [=, heads = step.attributes.heads, rows = step.inputs[1].layout.rows(), count = step.epilogue.shape[1],
            capacity = step.epilogue.shape[2], turns = step.mainInputs > 3] {
        const Index position = positionOf(bound, capacity);
#pragma omp parallel for if (rows * count * heads.width > worthThreads)
        for (Index row = 0; row < rows; ++row) {
            const Index own = position + row % heads.tokens;
            for (Index head = 0; head < count; ++head) {
                const float* x = bound.inputs[1].floats() + (row * count + head) * heads.width;
                Head turned;
                if (turns) turn(x, bound.inputs[3].floats() + own * 2 * heads.width, heads, turned.data());
                bound.outputs[0].store(((row / heads.tokens * count + head) * capacity + own) * heads.width,
                                       heads.width, turns ? turned.data() : x);
            }
        }
    };
}

Task bindChoice(const Bound& bound, float* results) {
    const Step& step = *bound.step;
    return [results, logits = bound.inputs[0].floats(), rows = rowsOf(step.epilogue.shape),
            chosen = channelsOf(step.epilogue.shape), experts = step.inputs[0].layout.channels()] {
#pragma omp parallel for if (rows * experts > worthThreads)
        for (Index row = 0; row < rows; ++row) {
            const float* own = logits + row * experts;
            std::array<int, mostExperts> order;
            std::iota(order.begin(), order.begin() + experts, 0);
            std::partial_sort(order.begin(), order.begin() + chosen, order.begin() + experts,
                              [&](int a, int b) { return std::pair(-own[a], a) < std::pair(-own[b], b); });
            std::transform(order.begin(), order.begin() + chosen, results + row * chosen,
                           [](int expert) { return static_cast<float>(expert); });
        }
    };
}

Task bindMix(const Bound& bound, float* results) {
    const Step& step = *bound.step;
    return [=, rows = rowsOf(step.epilogue.shape), channels = channelsOf(step.epilogue.shape),
            experts = step.inputs[1].layout.channels(), chosen = step.inputs[2].layout.channels()] {
#pragma omp parallel for if (rows > 1)
        for (Index row = 0; row < rows; ++row) {
            std::array<float, mostExperts> weights;
            for (Index slot = 0; slot < chosen; ++slot) {
                const Index expert = std::clamp<Index>(bound.inputs[2].numberAt(row * chosen + slot), 0, experts - 1);
                weights[slot] = bound.inputs[1].floats()[row * experts + expert];
            }
            softmaxOfRow(simd(), weights.data(), weights.data(), chosen);
            float* sums = results + row * channels;
            std::fill_n(sums, channels, 0.0F);
            simd().addRows({bound.inputs[0].floats() + row * chosen * channels, chosen, channels, channels},
                           weights.data(), sums);
        }
    };
}

/// For the operators that leave their values in the workspace.
Task bindMainOp(const Bound& bound) {
    auto* results = reinterpret_cast<float*>(bound.workspace);
    switch (*bound.step->mainOp) {
        case Op::rotate: return bindRotation(bound, results);
        case Op::chooseExperts: return bindChoice(bound, results);
        case Op::mixExperts: return bindMix(bound, results);
        default: return bindAttention(bound);
    }
}

Index workspaceOf(const Step& step) {
    if (step.mainOp == Op::cacheWrite) return 0;
    if (step.mainOp == Op::rmsNorm) return rowWorkspace(step);
    if (step.mainOp == Op::attentionGradient) return attentionGradientWorkspace(step);
    return step.mainOp == Op::cachedAttention || step.mainOp == Op::attention
               ? attentionWorkspace(step)
               : elementsOf(step.epilogue.shape) * floatBytes;
}

}  // namespace

Index positionOf(const Bound& bound, Index capacity) {
    const Index number = bound.inputs[*positionSlotOf(*bound.step->mainOp)].numberAt(0);
    return positionNamedBy(static_cast<double>(number), capacity, bound.step->attributes.heads.tokens);
}

Candidate languageCandidate(const Step& step) {
    if (step.mainOp == Op::linear) return linearCandidate(step);
    return {.name = fmt::format("whole heads, {}", simd().name), .workspaceBytes = workspaceOf(step)};
}

Task bindLanguageOperator(const Bound& bound) {
    switch (*bound.step->mainOp) {
        case Op::linear: return bindLinear(bound);
        case Op::rmsNorm: return bindRowOperator(bound);
        case Op::cacheWrite: return bindCacheWrite(bound);
        case Op::attentionGradient: return bindAttentionGradient(bound);
        default: return inSequence({bindMainOp(bound), bindEpilogue(bound, {{bound.workspace}})});
    }
}

}  // namespace tensordyno::cpu
