// 3x3 convolutions in all three directions by Winograd's method: transforms around a group of 36 matrix products, with
// a quarter of the direct method's multiplications.
#include <fmt/format.h>

#include <algorithm>

#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

constexpr Index filterSide = 3;
constexpr Index patchSide = 4;
constexpr Index wideSide = patchSide + filterSide - 1;
constexpr Index planes = wideSide * wideSide;

constexpr Index fewestChannels = 32;  // with fewer, the transforms cost more than they save
constexpr Index transformThreads = 128;

/// A tensor as a transform sees it. Its patches start in the padding.
struct Images {
    std::uint64_t address = 0;
    Layout layout;
    Index padY = 0;
    Index padX = 0;
};

/// A transformed tensor in the workspace.
struct Planes {
    Layout layout;  ///< [parts, planes, lines, channels]
    Index offset = 0;

    Index end() const { return roundUp(offset + layout.bytes(), regionAlignment); }
};

/// The patches are done in chunks, which bounds the workspace. A weight gradient's depth runs over the patches, so
/// each of its chunks is also cut into parts, to give a large device enough blocks.
struct Schedule {
    Schedule(const Step& step, const Target& target);

    bool sumsPatches;
    Index patchesY, patchesX, patches;
    Index parts = 1;
    Index chunk;  ///< of patches; the last is filled up with zeros
    Planes left, right, products;
    Planes total;  ///< of the products' parts, if there are several
};

Schedule::Schedule(const Step& step, const Target& target) : sumsPatches(step.mainOp == Op::convWeightGradient) {
    const Layout& first = step.inputs[0].layout;
    const Layout& second = step.inputs[1].layout;
    const Layout& output = step.outputs[0].layout;
    const Shape& covered = (sumsPatches ? first : output).shape;
    patchesY = divideUp(covered[1], patchSide);
    patchesX = divideUp(covered[2], patchSide);
    patches = covered[0] * patchesY * patchesX;

    const Index patchBytes = planes * (first.pitch + (sumsPatches ? second : output).pitch) * bytesOf(first.type);
    chunk = divideUp(patches, divideUp(patches * patchBytes, target.chunkBytes));
    if (sumsPatches) {
        constexpr Index wantedSums = Index{1} << 23;  // a thousand blocks' worth
        constexpr Index leastPatchesPerPart = 128;
        parts = std::max<Index>(
            std::min(wantedSums / (planes * first.pitch * second.pitch), chunk / leastPatchesPerPart), 1);
        chunk = roundUp(chunk, parts);
    }

    Index offset = 0;
    const auto place = [&](Index ownParts, Index lines, const Layout& like) {
        const Planes placed{{like.type, {ownParts, planes, lines, like.channels()}, like.pitch}, offset};
        offset = placed.end();
        return placed;
    };
    left = place(parts, chunk / parts, first);
    right = place(parts, sumsPatches ? chunk / parts : second.shape[0], second);
    products = place(parts, sumsPatches ? output.shape[0] : chunk, output);
    total = parts > 1 ? place(1, output.shape[0], output) : products;
}

/// The products of one chunk. With `adds`, they are added to those of the chunks before it.
Step productStep(const Step& step, const Schedule& schedule, bool adds) {
    Step product = bareStep(schedule.products.layout);
    product.mainOp = Op::matmul;
    if (step.mainOp == Op::conv) product.attributes.transposed = Transposed::second;
    if (schedule.sumsPatches) product.attributes.transposed = Transposed::first;
    product.inputs = {{schedule.left.layout}, {schedule.right.layout}, {schedule.products.layout}};
    product.mainInputs = 2;
    if (adds) {
        product.epilogue.terms.push_back({.kind = Term::Kind::input, .index = 2});
        product.epilogue.terms.push_back({.op = Op::add, .arguments = {0, 1}});
        product.epilogue.results = {2};
    }
    return product;
}

class Planner {
public:
    Planner(const Site& site, Candidate tiling)
        : site_(site), schedule_(site.step, site.target), tiling_(std::move(tiling)) {}

    std::vector<Dispatch> plan() {
        if (schedule_.sumsPatches) {
            planWeightGradient();
        } else {
            planConvolution();
        }
        for (Dispatch& dispatch : dispatches_) {
            dispatch.afterBarrier = true;
            dispatch.shareOfTime = 1 / static_cast<double>(dispatches_.size());
        }
        return std::move(dispatches_);
    }

private:
    void planConvolution() {
        const Window& window = site_.step.attributes.window;
        const auto padOf = [&](Index pad) { return site_.step.mainOp == Op::conv ? pad : filterSide - 1 - pad; };
        transform(filterSide, wideSide, input(1), schedule_.right, 0);
        for (Index patch = 0; patch < schedule_.patches; patch += schedule_.chunk) {
            transform(wideSide, wideSide, input(0, padOf(window.padTop), padOf(window.padLeft)), schedule_.left, patch);
            multiply(false);
            transform(wideSide, patchSide, output(), schedule_.products, patch);
        }
    }

    void planWeightGradient() {
        const Window& window = site_.step.attributes.window;
        for (Index patch = 0; patch < schedule_.patches; patch += schedule_.chunk) {
            transform(patchSide, wideSide, input(0), schedule_.left, patch);
            transform(wideSide, wideSide, input(1, window.padTop, window.padLeft), schedule_.right, patch);
            multiply(patch > 0);
        }
        if (schedule_.parts > 1) {
            const Addresses addresses{.outputs = {addressOf(schedule_.total)},
                                      .workspace = addressOf(schedule_.products)};
            dispatches_.push_back(
                sumParts({bareStep(schedule_.total.layout), site_.target, addresses}, schedule_.parts));
        }
        transform(wideSide, filterSide, output(), schedule_.total, 0);
    }

    Images input(std::size_t slot, Index padY = 0, Index padX = 0) const {
        return {site_.addresses.inputs[slot], site_.step.inputs[slot].layout, padY, padX};
    }
    Images output() const { return {site_.addresses.outputs[0], site_.step.outputs[0].layout}; }
    std::uint64_t addressOf(const Planes& own) const { return site_.addresses.workspace + own.offset; }

    void multiply(bool adds) {
        const std::uint64_t products = addressOf(schedule_.products);
        const Addresses addresses{{addressOf(schedule_.left), addressOf(schedule_.right), products}, {products}};
        dispatches_.push_back(
            planContraction({productStep(site_.step, schedule_, adds), site_.target, addresses}, tiling_).front());
    }

    /// From the images to the planes, or back if `to` is the smaller side.
    void transform(Index from, Index to, const Images& images, const Planes& transformed, Index firstPatch) {
        const bool isOfFilters = std::min(from, to) == filterSide;
        const Index lineQuads = images.layout.pitch / 4;
        const Index planeQuads = transformed.layout.shape[2] * lineQuads;
        const Index items = transformed.layout.shape[0] * planeQuads;
        KernelBuilder kernel(site_, transformThreads);
        kernel.choose("FROM", from);
        kernel.choose("TO", to);
        kernel.addNumber("items", items);
        kernel.addNumber("firstPatch", firstPatch);
        kernel.addNumber("images", images.layout.shape[0]);
        kernel.addNumber("height", images.layout.shape[1]);
        kernel.addNumber("width", images.layout.shape[2]);
        kernel.addNumber("padY", images.padY);
        kernel.addNumber("padX", images.padX);
        kernel.addNumber("turnsFilters", site_.step.mainOp == Op::convDataGradient ? 1 : 0);
        kernel.addDivisor("patchesY", isOfFilters ? 1 : schedule_.patchesY);
        kernel.addDivisor("patchesX", isOfFilters ? 1 : schedule_.patchesX);
        kernel.addDivisor("lineQuads", lineQuads);
        kernel.addDivisor("planeQuads", planeQuads);
        kernel.addBuffer("planes", "Floats", addressOf(transformed));
        if (to < from) {
            addQuads(kernel, to, 1);
        } else {
            kernel.addBuffer("source", "Floats", images.address);
        }
        kernel.include("winograd.kernel");
        dispatches_.push_back(kernel.build(divideUp(items, transformThreads)));
    }

    const Site& site_;
    Schedule schedule_;
    Candidate tiling_;
    std::vector<Dispatch> dispatches_;
};

/// Transforms must not be rounded, so narrower factors are better off on the matrix units as they are.
bool suitsWinograd(const Step& step) {
    if (step.mainOp == Op::matmul || step.inputs[0].layout.type != DataType::float32 || step.allowsTf32) return false;
    const Geometry g = step.geometry();
    const Window& w = g.window;
    return w.height == filterSide && w.width == filterSide && w.strideY * w.strideX == 1 && !w.isDilated() &&
           !g.isDense() && w.groups == 1 && std::min(g.channels, g.filters) >= fewestChannels;
}

}  // namespace

std::vector<Candidate> winogradCandidates(const Step& step, const Target& target) {
    if (!suitsWinograd(step)) return {};
    const Schedule schedule(step, target);
    std::vector<Candidate> candidates = contractionCandidates(productStep(step, schedule, false), target);
    for (Candidate& candidate : candidates) {
        candidate.name = fmt::format("{}{}", winogradPrefix, candidate.name);
        candidate.family = fmt::format("{}{}", winogradPrefix, candidate.family);
        candidate.workspaceBytes = schedule.total.end();
    }
    return candidates;
}

std::vector<Dispatch> planWinograd(const Site& site, const Candidate& candidate) {
    return Planner(site, candidate).plan();
}

}  // namespace tensordyno::kernels
