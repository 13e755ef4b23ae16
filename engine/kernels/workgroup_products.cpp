// Convolutions in all three directions on a block's own matrices: see gemm_workgroup.glsl.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/kernels/generators.h"
#include "engine/kernels/tilings.h"

namespace tensordyno::kernels {
namespace {

struct Tile {
    Index rows, columns, depth;
    Index threads;
    Index stripRows;  ///< whose sums pass through shared memory at once; the driver needs the rest of that
};

// The first speaks for the family, so it is the one that suits most shapes.
constexpr auto tiles = std::to_array<Tile>({{128, 128, 32, 128, 32}, {128, 256, 64, 256, 16}, {128, 64, 32, 128, 64}});

constexpr Index pack = 8;
constexpr Index quadsAtOnce = 4;
constexpr Index usualBlockThreads = 128;  // a larger block counts as several, when the depth is split

struct Box {
    Index images = 1, height = 1, width = 1;
};

Index boxesOf(const ImplicitGemm& gemm, const Box& box) {
    return divideUp(gemm.images, box.images) * divideUp(gemm.y.rows, box.height) * divideUp(gemm.x.rows, box.width);
}

/// The one that covers the pixels with the fewest, and then with the longest lines.
Box boxFor(const ImplicitGemm& gemm, Index pixels) {
    constexpr Index longestSide = 16;
    Box best{.images = pixels};
    for (Index width = 1; width <= longestSide; width *= 2) {
        for (Index height = 1; height <= std::min(longestSide, pixels / width); height *= 2) {
            const Box box{pixels / height / width, height, width};
            if (boxesOf(gemm, box) <= boxesOf(gemm, best)) best = box;
        }
    }
    return best;
}

/// How tiles cover one product.
struct Cover {
    bool isFlat = false;
    bool isRagged = false;  ///< a slice of a plain matrix may reach past its edge
    Box box;
    Index chunks = 0;  ///< of the source's channels
    Index rowTiles = 0;
    Index columnTiles = 0;
    Index steps = 0;

    Cover(const Step& step, const Product& product, const Tile& tile) : isFlat(geometryFor(step).window == Window{}) {
        const bool ofWeights = step.mainOp == Op::convWeightGradient;
        const Index pixels = ofWeights ? tile.depth : tile.rows;
        const Index channels = ofWeights ? tile.columns : tile.depth;
        box = boxFor(product.gemm, pixels);
        const Index pixelTiles = isFlat ? divideUp(product.gemm.rows(), pixels) : boxesOf(product.gemm, box);
        chunks = divideUp(product.sourcePitch, channels);
        rowTiles = ofWeights ? divideUp(product.rows, tile.rows) : pixelTiles;
        columnTiles = ofWeights ? product.gemm.taps() * chunks : divideUp(product.columns, tile.columns);
        steps = ofWeights ? pixelTiles : product.gemm.taps() * chunks;
        isRagged = (isFlat && product.gemm.rows() % pixels != 0) || product.sourcePitch % channels != 0 ||
                   (ofWeights ? product.rows % tile.rows : product.columns % tile.columns) != 0 ||
                   geometryFor(step).filters % pack != 0;
    }

    Index blocks() const { return rowTiles * columnTiles; }
};

/// A slice can skip pixels only where each phase of the stride has the same number.
bool hasSlices(const Step& step) {
    const Geometry g = geometryFor(step);
    const Window& w = g.window;
    return w.groups == 1 && (step.mainOp == Op::convDataGradient || (w.strideY == w.strideX && w.strideY <= 2 &&
                                                                     g.height % w.strideY + g.width % w.strideX == 0));
}

bool suitsWorkgroups(const Step& step, const Target& target) {
    if (step.mainOp == Op::matmul || step.macs == 0 || !isSixteenBits(step.inputs[0].layout.type)) return false;
    const MatrixUnit* unit = matrixUnitFor(step, target);
    return unit != nullptr && unit->spansBlocks && hasSlices(step);
}

double fillOf(const Product& product, const Tile& tile, const Cover& cover) {
    return static_cast<double>(product.rows * product.columns) * static_cast<double>(product.depth) /
           static_cast<double>(cover.blocks() * cover.steps * tile.rows * tile.columns * tile.depth);
}

Dispatch planProduct(const Site& site, const Product& product, const Tile& tile, Index parts) {
    const Cover cover(site.step, product, tile);
    KernelBuilder kernel(site, tile.threads);
    kernel.setFlag("MATRICES_2", true);
    kernel.setFlag("WEIGHT_GRADIENT", site.step.mainOp == Op::convWeightGradient);
    kernel.setFlag("FLAT", cover.isFlat);
    kernel.setFlag("RAGGED", cover.isRagged);
    kernel.define("TILE_M", tile.rows);
    kernel.define("TILE_N", tile.columns);
    kernel.define("TILE_K", tile.depth);
    kernel.define("STRIP_ROWS", tile.stripRows);
    if (!cover.isFlat) {
        kernel.define("BOX_IMAGES", cover.box.images);
        kernel.define("BOX_Y", cover.box.height);
        kernel.define("BOX_X", cover.box.width);
        kernel.define("STRIDE", product.gemm.x.sourceStep);
        kernel.addNumber("images", product.gemm.images);
        kernel.addDivisor("boxesY", divideUp(product.gemm.y.rows, cover.box.height));
        kernel.addDivisor("boxesX", divideUp(product.gemm.x.rows, cover.box.width));
    }
    kernel.addDivisor("chunks", cover.chunks);
    kernel.addDivisor("rowTiles", cover.rowTiles);
    kernel.addDivisor("columnTiles", cover.columnTiles);
    kernel.addNumber("steps", cover.steps);
    kernel.addNumber("stepsPerPart", divideUp(cover.steps, parts));
    addProduct(kernel, product, Core::matrix, quadsAtOnce, parts);
    kernel.include("workgroup_matrices.glsl");
    kernel.include("gemm_workgroup.glsl");
    return kernel.build(cover.blocks() * parts);
}

}  // namespace

std::vector<Candidate> workgroupCandidates(const Step& step, const Target& target) {
    constexpr double leastFill = 0.55;
    if (!suitsWorkgroups(step, target)) return {};
    const Product deepest = std::ranges::max(productsOf(step), {}, &Product::depth);
    std::vector<Candidate> candidates;
    for (std::size_t index = 0; index < tiles.size(); ++index) {
        const Tile& tile = tiles.at(index);
        const Cover cover(step, deepest, tile);
        if (fillOf(deepest, tile, cover) < leastFill) continue;
        for (const Index parts : partsToTry(deepest, cover.blocks() * tile.threads / usualBlockThreads)) {
            candidates.push_back(
                {.name = fmt::format("{}{}x{}{}", workgroupPrefix, tile.rows, tile.columns, describeParts(parts)),
                 .variant = static_cast<std::size_t>(parts) * tiles.size() + index,
                 .workspaceBytes = bytesOfParts(step, parts),
                 .family = std::string(workgroupPrefix)});
        }
    }
    return candidates;
}

std::vector<Dispatch> planWorkgroupProducts(const Site& site, const Candidate& candidate) {
    const Tile& tile = tiles.at(candidate.variant % tiles.size());
    const auto parts = static_cast<Index>(candidate.variant / tiles.size());
    const std::vector<Product> products = productsOf(site.step);
    std::vector<Dispatch> dispatches;
    for (const Product& product : products) {
        dispatches.push_back(planProduct(site, product, tile, parts));
        dispatches.back().shareOfTime /= static_cast<double>(products.size());
    }
    if (parts > 1) dispatches.push_back(sumParts(site, parts));
    return dispatches;
}

}  // namespace tensordyno::kernels
