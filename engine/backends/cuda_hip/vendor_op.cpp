#include "engine/backends/cuda_hip/vendor_op.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/compile/device.h"
#include "engine/compile/simple_epilogue.h"

namespace tensordyno::cuda_hip {
namespace {

Direction directionOf(Op op) {
    if (op == Op::conv) return Direction::forward;
    return op == Op::convDataGradient ? Direction::dataGradient : Direction::weightGradient;
}

/// Of the forward direction's input and output.
struct Pitches {
    Index in;
    Index out;
};

Pitches pitchesOf(const Step& step) {
    const Index first = step.inputs[0].layout.pitch;
    return step.mainOp == Op::conv ? Pitches{first, step.outputs[0].layout.pitch}
                                   : Pitches{step.inputs[1].layout.pitch, first};
}

bool fitInt(std::initializer_list<Index> sizes) { return std::in_range<int>(std::max(sizes)); }
int toInt(Index size) { return static_cast<int>(size); }

/// Uneven padding can be made even where that adds or removes no output.
bool canPadEvenly(const Geometry& g) {
    const auto agrees = [](Index side, Index pad, Index window, Index stride, Index outSide) {
        const Index spare = side + 2 * pad - window;
        return spare >= 0 && spare / stride + 1 == outSide;
    };
    const Window& w = g.window;
    return agrees(g.height, w.padTop, w.spanY(), w.strideY, g.outHeight) &&
           agrees(g.width, w.padLeft, w.spanX(), w.strideX, g.outWidth);
}

std::optional<Convolution> convolutionOf(const Step& step) {
    const Geometry g = step.geometry();
    const Window& w = g.window;
    const Pitches pitch = pitchesOf(step);
    // There are no filters for the output's padding, and the libraries take channels last only if it is packed.
    if (g.isDense() || pitch.out != g.filters || !canPadEvenly(g)) return std::nullopt;
    if (!fitInt({g.pixels() * pitch.in, g.outPixels() * g.filters, g.filters * w.taps() * pitch.in}))
        return std::nullopt;
    return Convolution{toInt(g.images),   toInt(g.height),  toInt(g.width),   toInt(pitch.in),    toInt(g.outHeight),
                       toInt(g.outWidth), toInt(g.filters), toInt(w.height),  toInt(w.width),     toInt(w.strideY),
                       toInt(w.strideX),  toInt(w.padTop),  toInt(w.padLeft), toInt(w.dilationY), toInt(w.dilationX)};
}

std::optional<Product> productOf(const Step& step) {
    const Pitches pitch = pitchesOf(step);
    const Geometry g = step.geometry().flattened(pitch.in);
    if (g.window != Window{} || !fitInt({roundUp(g.channels, pitch.in), pitch.out, g.pixels()})) return std::nullopt;
    const int in = toInt(roundUp(g.channels, pitch.in));
    const int out = toInt(pitch.out);
    const int filters = toInt(g.filters);
    const int pixels = toInt(g.pixels());
    if (step.mainOp == Op::conv) return Product{filters, pixels, in, in, in, out, true, false};
    if (step.mainOp == Op::convDataGradient) return Product{in, pixels, filters, in, out, in, false, false};
    return Product{in, filters, pixels, in, out, in, false, true};
}

std::optional<Epilogue> epilogueOf(const Step& step) {
    const Layout& output = step.outputs[0].layout;
    const std::optional<SimpleEpilogue> epilogue = matchSimpleEpilogue(step);
    // Padding has to be zeroed by a kernel of ours, which may as well do the epilogue.
    if (!epilogue || epilogue->gate || output.pitch != output.channels()) return std::nullopt;
    if (!epilogue->bias && !epilogue->addend && !epilogue->bounds) return std::nullopt;
    if (epilogue->bounds && (epilogue->bounds->low != 0 || std::isfinite(epilogue->bounds->high))) return std::nullopt;
    if (epilogue->bias && step.mainOp != Op::conv) return std::nullopt;
    if (epilogue->addend && step.inputs[*epilogue->addend].layout != output) return std::nullopt;
    return Epilogue{epilogue->bias, epilogue->addend, epilogue->bounds.has_value()};
}

}  // namespace

std::optional<MainOp> mainOpOf(const Step& step, Form form) {
    if (step.kind() != OpKind::contraction || step.mainOp == Op::matmul || step.attributes.attention || step.macs == 0)
        return std::nullopt;
    if (step.attributes.window.groups > 1) return std::nullopt;
    const DataType type = step.inputs[0].layout.type;
    const bool keepsType =
        std::ranges::all_of(step.outputs, [&](const Operand& output) { return output.layout.type == type; });
    // Sums of levels are far beyond 8 or 16 bits until our epilogue has scaled them.
    if (step.multipliesFloat8s())
        return form == Form::plain ? std::optional(MainOp{.inputType = type, .product = productOf(step)})
                                   : std::nullopt;
    MainOp mainOp{.form = form,
                  .direction = directionOf(*step.mainOp),
                  .inputType = type,
                  .resultType = keepsType ? type : DataType::float32,
                  .allowsTf32 = step.allowsTf32,
                  .mustRepeat = step.mainOp != Op::convWeightGradient && step.inTraining,
                  .convolution = convolutionOf(step),
                  .product = productOf(step)};
    if (form == Form::fused) {
        const std::optional<Epilogue> epilogue = epilogueOf(step);
        if (!epilogue || step.outputs[0].layout.type != mainOp.resultType) return std::nullopt;
        mainOp.epilogue = *epilogue;
    }
    if (form == Form::widened) {
        if (mainOp.inputType == mainOp.resultType) return std::nullopt;
        mainOp.inputType = DataType::float32;
        mainOp.allowsTf32 = true;  // TF32 holds every 16-bit value exactly
    }
    return mainOp;
}

}  // namespace tensordyno::cuda_hip
