#include "engine/tune/proxy.h"

#include <algorithm>
#include <array>

#include "engine/compile/scaled_epilogue.h"
#include "engine/compile/simple_epilogue.h"
#include "engine/graph/operators.h"

namespace tensordyno {
namespace {

// Each thread gets enough pixels to outweigh what is done once per call, such as packing the filters...
constexpr Index fewestPixels = 1024;
// ...and either enough arithmetic to be timed, or more data than its own caches hold.
constexpr Index enoughMacs = 250'000'000;
constexpr Index enoughBytes = 4 << 20;

// Lines come in whole patches of any size, and few enough of them touch the padding.
constexpr Index lineMultiple = 12;
constexpr Index fewestLines = 12;
constexpr Index linesPerPaddedLine = 4;

bool isConvolution(const Step& step) {
    constexpr std::array ops{Op::conv,      Op::convDataGradient,      Op::convWeightGradient,
                             Op::depthwise, Op::depthwiseDataGradient, Op::depthwiseWeightGradient};
    return step.mainOp && std::ranges::count(ops, *step.mainOp) > 0;
}

/// Some kernels share out whole images, so there is one for each thread before lines are added.
Geometry shrink(const Step& step, Index threads) {
    Geometry g = step.geometry();
    const Index macsPerPixel = step.macs / g.outPixels();
    const Index bytesPerPixel =
        (g.pixels() * g.channels / g.outPixels() + g.filters) * bytesOf(step.inputs[0].layout.type);
    const Index pixels =
        threads * std::max(fewestPixels, std::min(enoughMacs / macsPerPixel, enoughBytes / bytesPerPixel));
    g.images = std::min(g.images, roundUp(divideUp(pixels, g.outHeight * g.outWidth), threads));
    const Index lines = std::max({divideUp(pixels, g.images * g.outWidth), fewestLines,
                                  linesPerPaddedLine * (g.window.padTop + g.window.padBottom)});
    const Index cut = std::max<Index>(g.outHeight - roundUp(lines, lineMultiple), 0);
    if (cut * g.window.strideY >= g.height) return g;
    g.outHeight -= cut;
    g.height -= cut * g.window.strideY;
    return g;
}

void dropEpilogue(Step& step) {
    step.epilogue.terms = {{.kind = Term::Kind::mainOp}};
    step.epilogue.results = {0};
    step.inputs.resize(step.mainInputs);
    step.outputs.resize(1);
    if (step.touchesLevels()) step.outputs[0].layout.type = DataType::float32;  // bare sums would saturate
}

void resize(Step& step, const Geometry& g) {
    const Shape x{g.images, g.height, g.width, g.channels};
    const Shape y{g.images, g.outHeight, g.outWidth, g.filters};
    const Op op = *step.mainOp;
    step.macs = step.macs / step.geometry().outPixels() * g.outPixels();
    step.inputs[0].layout.shape = isDataGradient(op) || isWeightGradient(op) ? y : x;
    if (isWeightGradient(op)) {
        step.inputs[1].layout.shape = x;
        return;
    }
    const Shape& result = isDataGradient(op) ? x : y;
    for (Operand& input : std::span(step.inputs).subspan(step.mainInputs)) {
        if (input.layout.shape == step.epilogue.shape) input.layout.shape = result;
    }
    step.epilogue.shape = step.outputs[0].layout.shape = result;
}

/// The operators that the step is checked against. Its operands become their nodes.
Graph graphOf(Step& step) {
    Graph graph;
    graph.scope = step.scope;
    std::vector<Value> inputs;
    for (Operand& input : step.inputs) {
        inputs.push_back(source(graph, Op::input, std::to_string(inputs.size()), input.layout.shape, {}));
        input.tensor = input.node = inputs.back().id;
    }
    const Value mainOp = apply(*step.mainOp, {inputs[0], inputs[1]}, step.epilogue.shape, step.attributes);
    std::vector<Value> terms;
    for (const Term& term : step.epilogue.terms) {
        if (term.kind != Term::Kind::computed) {
            terms.push_back(term.kind == Term::Kind::mainOp ? mainOp : inputs[term.index]);
            continue;
        }
        Node node{.op = term.op, .shape = {1}, .attributes = term.attributes};
        for (const std::size_t argument : term.arguments) {
            node.inputs.push_back(terms[argument].id);
            node.shape = broadcastShapes(node.shape, terms[argument].shape());
        }
        terms.push_back({&graph, graph.add(std::move(node))});
    }
    step.outputs[0].tensor = step.outputs[0].node = terms[step.epilogue.results[0]].id;
    return graph;
}

}  // namespace

std::optional<Program> proxyOf(const Step& step, Precision precision, Index threads) {
    if (!isConvolution(step)) return std::nullopt;
    const Geometry g = shrink(step, threads);
    if (2 * g.outPixels() > step.geometry().outPixels()) return std::nullopt;
    Step small = step;
    const std::optional<ScaledEpilogue> scaled = matchScaledEpilogue(small);
    if (!matchSimpleEpilogue(small) && (!scaled || sharesAddend(small, *scaled))) dropEpilogue(small);
    resize(small, g);
    Program program{.graph = graphOf(small), .precision = precision, .firstAlike = {0}};
    program.steps.push_back(std::move(small));
    return program;
}

}  // namespace tensordyno
