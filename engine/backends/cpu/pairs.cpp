// Convolutions of integer levels, widened to 16 bits. Every x86 processor adds two such products exactly in one
// instruction. A pair of channels is as large as a float, so the tiles of floats move them unchanged.
#include <cstring>

#include "engine/backends/cpu/kernels.h"
#include "engine/compile/scaled_epilogue.h"

namespace tensordyno::cpu {
namespace {

Index pairsOf(const Layout& layout) { return divideUp(layout.channels(), 2); }

/// Its main operator, as if each pair were one float.
Step inPairs(Step step) {
    step.inputs.resize(step.mainInputs);
    for (Operand& input : step.inputs) {
        input.layout.shape.back() = pairsOf(input.layout);
        input.layout = Layout::dense(DataType::float32, input.layout.shape);
    }
    return step;
}

/// It starts with the widened input.
struct Workspace {
    explicit Workspace(const Step& step) : sums(roundUp(inPairs(step).inputs[0].layout.bytes(), regionAlignment)) {
        const bool needsSums = !matchScaledEpilogue(step) || !takesDepthWhole(inPairs(step));
        tiles = sums + (needsSums ? roundUp(elementsOf(step.epilogue.shape) * floatBytes, regionAlignment) : 0);
    }

    Index sums;  ///< partial ones, or whole ones that wait for the epilogue
    Index tiles = 0;
};

/// The second half of a row's last pair may keep whatever it held, since the filters are zero there.
Task bindWidening(const Layout& layout, const std::int8_t* levels, std::int16_t* pairs) {
    const Index length = layout.channels() % 2 == 0 ? 1 : layout.channels();
    return [=, count = elementsOf(layout.shape) / length] {
#pragma omp parallel
        {
            const auto [begin, end] = shareOf(count);
            if (layout.channels() % 2 == 0) {
                simd().widenToPairs(levels + begin, pairs + begin, end - begin);
            } else {
                for (Index row = begin; row < end; ++row)
                    std::copy_n(levels + row * length, length, pairs + row * (length + 1));
            }
        }
    };
}

/// It reads the single numbers, so it must be called for each pass.
Rescaling rescalingOf(const Bound& bound, const ScaledEpilogue& epilogue) {
    const auto floatsOf = [&](std::optional<std::size_t> slot) {
        return slot ? bound.inputs[*slot].floats() : nullptr;
    };
    Rescaling r{.scale = floatsOf(epilogue.scale), .bias = floatsOf(epilogue.bias)};
    if (epilogue.addend && isLevels(bound.inputs[*epilogue.addend].type)) {
        r.addendLevels = bound.inputs[*epilogue.addend].levels();
    } else {
        r.addend = floatsOf(epilogue.addend);
    }
    if (sharesAddend(*bound.step, epilogue))
        r.addendPeriod = elementsOf(bound.step->inputs[*epilogue.addend].layout.shape);
    if (epilogue.addendScale) r.addendScale = *floatsOf(epilogue.addendScale);
    if (epilogue.gain) r.gain = *floatsOf(epilogue.gain);
    if (epilogue.shift) r.shift = *floatsOf(epilogue.shift);
    if (epilogue.bounds) {
        r.low = static_cast<float>(epilogue.bounds->low);
        r.high = static_cast<float>(epilogue.bounds->high);
    }
    if (bound.step->writesLevels()) {
        r.outputLevels = bound.outputs[0].levels();
    } else {
        r.output = bound.outputs[0].floats();
    }
    return r;
}

}  // namespace

bool multipliesPairs(const Step& step) {
    return step.mainOp == Op::conv && isIntegerLevels(step.inputs[0].layout.type) && hasConstantFilters(step);
}

Candidate pairsCandidate(const Step& step) {
    Candidate candidate = ownContraction(inPairs(step));
    candidate.name += ", pairs of 16 bits";
    candidate.workspaceBytes += Workspace(step).tiles;
    return candidate;
}

void packPairs(const Step& step, const float* filters, float* packed) {
    const Layout& layout = step.inputs[filterSlot].layout;
    const Index channels = layout.channels();
    const Index pairs = pairsOf(layout);
    std::vector<float> words(layout.rows() * pairs);
#pragma omp parallel for
    for (Index word = 0; word < std::ssize(words); ++word) {
        const Index channel = word % pairs * 2;
        const float* first = filters + word / pairs * channels + channel;
        const std::array both{static_cast<std::int16_t>(first[0]),
                              static_cast<std::int16_t>(channel + 1 < channels ? first[1] : 0)};
        std::memcpy(&words[word], both.data(), sizeof both);
    }
    packOwnFilters(inPairs(step), words.data(), packed);
}

Task bindPairs(const Bound& bound) {
    const Step& step = *bound.step;
    const Workspace workspace(step);
    const Tensor sums{workspace.tiles > workspace.sums ? bound.workspace + workspace.sums : nullptr};
    const auto rescaling = std::make_shared<Rescaling>(Rescaling{.output = sums.floats()});
    const Step paired = inPairs(step);
    const Bound tiles{&paired, {{bound.workspace}, bound.inputs[filterSlot]}, {}, bound.workspace + workspace.tiles};
    const std::optional<ScaledEpilogue> epilogue = matchScaledEpilogue(step);
    std::vector<Task> tasks{
        [=] { *rescaling = epilogue ? rescalingOf(bound, *epilogue) : *rescaling; },
        bindWidening(step.inputs[0].layout, bound.inputs[0].levels(), reinterpret_cast<std::int16_t*>(bound.workspace)),
        bindTiles(tiles, {.output = sums.floats(), .rescaling = rescaling.get()}, simd().multiplyPairs)};
    if (!epilogue) tasks.push_back(bindEpilogue(bound, {sums}));
    return inSequence(std::move(tasks));
}

}  // namespace tensordyno::cpu
