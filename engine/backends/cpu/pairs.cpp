// Convolutions of integer levels, widened to 16 bits. Every x86 processor adds two such products exactly in one
// instruction. A pair of channels is as large as a float, so the tiles of floats move them unchanged. A depthwise
// layer has only one channel in each pair.
#include <omp.h>

#include <bit>

#include "engine/backends/cpu/kernels.h"
#include "engine/compile/scaled_epilogue.h"

namespace tensordyno::cpu {
namespace {

bool isDepthwise(const Step& step) { return step.mainOp == Op::depthwise; }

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
    explicit Workspace(const Step& step)
        : sums(isDepthwise(step) ? 0 : roundUp(inPairs(step).inputs[0].layout.bytes(), regionAlignment)) {
        const bool needsSums = !matchScaledEpilogue(step) || (!isDepthwise(step) && !takesDepthWhole(inPairs(step)));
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

Task bindConvolution(const Bound& bound, const Finish& finish, Index tilesWorkspace) {
    const Step paired = inPairs(*bound.step);
    const Bound tiles{&paired, {{bound.workspace}, bound.inputs[filterSlot]}, {}, bound.workspace + tilesWorkspace};
    return inSequence({bindWidening(bound.step->inputs[0].layout, bound.inputs[0].levels(),
                                    reinterpret_cast<std::int16_t*>(bound.workspace)),
                       bindTiles(tiles, finish, simd().multiplyPairs)});
}

/// One thread's lines of a depthwise convolution. The pixels whose windows reach over neither side have the same taps.
class LevelSlider {
public:
    explicit LevelSlider(const Bound& bound)
        : g_(bound.step->geometry()),
          x_(bound.inputs[0].levels()),
          filters_(bound.inputs[filterSlot].floats()),
          values_(g_.window.taps() + cacheLineFloats),
          weights_(values_.size()) {}  // no two threads share a cache line

    void slide(Share lines, const Rescaling& rescaling) {
        const Window& w = g_.window;
        const Index innerEnd = std::min(divideUp(g_.width + w.padLeft - w.width + 1, w.strideX), g_.outWidth);
        for (Index line = lines.begin; line < lines.end; ++line) {
            for (Index x = 0; x < g_.outWidth;) {
                const Index pixel = line * g_.outWidth + x;
                const Index pixels = x * w.strideX >= w.padLeft && x < innerEnd ? innerEnd - x : 1;
                LevelTaps taps{values_.data(), weights_.data(),        0, g_.channels, pixel * g_.channels,
                               pixels,         w.strideX * g_.channels};
                g_.forEachInputOf(pixel, [&](Index tap, Index cell) {
                    values_[taps.count] = x_ + cell * g_.channels;
                    weights_[taps.count++] = filters_ + tap * g_.channels;
                });
                simd().sumLevelProducts(taps, rescaling);
                x += pixels;
            }
        }
    }

private:
    Geometry g_;
    const std::int8_t* x_;
    const float* filters_;
    std::vector<const std::int8_t*> values_;
    std::vector<const float*> weights_;
};

Task bindDepthwise(const Bound& bound, const Rescaling* rescaling) {
    const Geometry g = bound.step->geometry();
    return [=, sliders = std::vector(threadCount(), LevelSlider(bound))]() mutable {
#pragma omp parallel
        sliders[omp_get_thread_num()].slide(shareOf(g.images * g.outHeight), *rescaling);
    };
}

float pairOf(float low, float high) {
    return std::bit_cast<float>(std::array{static_cast<std::int16_t>(low), static_cast<std::int16_t>(high)});
}

}  // namespace

bool multipliesPairs(const Step& step) {
    return hasConstantFilters(step) && isIntegerLevels(step.inputs[0].layout.type);
}

Candidate pairsCandidate(const Step& step) {
    Candidate candidate = isDepthwise(step)
                              ? Candidate{.name = std::string("rows, ") + simd().name,
                                          .packedBytes = elementsOf(step.inputs[filterSlot].layout.shape) * floatBytes}
                              : ownContraction(inPairs(step));
    candidate.name += ", pairs of 16 bits";
    candidate.workspaceBytes += Workspace(step).tiles;
    return candidate;
}

void packPairs(const Step& step, const float* filters, float* packed) {
    const Layout& layout = step.inputs[filterSlot].layout;
    if (isDepthwise(step)) {
        std::transform(filters, filters + elementsOf(layout.shape), packed,
                       [](float level) { return pairOf(level, 0); });
        return;
    }
    const Index channels = layout.channels();
    const Index pairs = pairsOf(layout);
    std::vector<float> words(layout.rows() * pairs);
#pragma omp parallel for
    for (Index word = 0; word < std::ssize(words); ++word) {
        const Index channel = word % pairs * 2;
        const float* first = filters + word / pairs * channels + channel;
        words[word] = pairOf(first[0], channel + 1 < channels ? first[1] : 0);
    }
    packOwnFilters(inPairs(step), words.data(), packed);
}

Task bindPairs(const Bound& bound) {
    const Step& step = *bound.step;
    const Workspace workspace(step);
    const Tensor sums{workspace.tiles > workspace.sums ? bound.workspace + workspace.sums : nullptr};
    const auto rescaling = std::make_shared<Rescaling>(Rescaling{.output = sums.floats()});
    const std::optional<ScaledEpilogue> epilogue = matchScaledEpilogue(step);
    std::vector<Task> tasks{
        [=] { *rescaling = epilogue ? rescalingOf(bound, *epilogue) : *rescaling; },
        isDepthwise(step)
            ? bindDepthwise(bound, rescaling.get())
            : bindConvolution(bound, {.output = sums.floats(), .rescaling = rescaling.get()}, workspace.tiles)};
    if (!epilogue) tasks.push_back(bindEpilogue(bound, {sums}));
    return inSequence(std::move(tasks));
}

}  // namespace tensordyno::cpu
