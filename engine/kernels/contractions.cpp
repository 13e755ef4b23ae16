// The dispatches of a matrix product or a convolution, in one of its tilings.
#include <algorithm>

#include "engine/compile/compound.h"
#include "engine/kernels/generators.h"
#include "engine/kernels/tilings.h"

namespace tensordyno::kernels {
namespace {

constexpr Index depthGrain = 64;  // whole stages for every core

void addPlainOperands(KernelBuilder& kernel, const Product& product, Index pack) {
    const Step& step = kernel.site().step;
    kernel.setFlag("A_ALONG_DEPTH", readsFirstAlongDepth(step));
    kernel.setFlag("B_ALONG_DEPTH", readsSecondAlongDepth(step));
    for (const auto& [name, layout] : {std::pair(std::string("first"), step.inputs[0].layout),
                                       std::pair(std::string("second"), step.inputs[1].layout)}) {
        kernel.addNumber(name + "Rows", layout.rows() / product.groups);
        kernel.addNumber(name + "Packs", layout.pitch / pack);
    }
    kernel.include("matmul.kernel");
}

void addOperands(KernelBuilder& kernel, const Product& product, Core core, const MatrixUnit* unit) {
    const Site& site = kernel.site();
    const DataType type = site.step.inputs[0].layout.type;
    const bool loadsWords = isLevels(type) || core == Core::dots || (unit != nullptr && isSixteenBits(type));
    const Index pack = loadsWords ? 16 / bytesOf(type) : 4;
    kernel.setFlag("LEVELS", isLevels(type));
    kernel.setFlag("BYTE_DOTS", isLevels(type) && unit == nullptr);
    if (unit != nullptr) kernel.useMatrixUnit(*unit);
    if (core == Core::dots) kernel.useHalfDots();
    const auto addOperand = [&](const std::string& name, std::size_t slot) {
        return loadsWords ? kernel.addBuffer(name, "Words", site.addresses.inputs[slot]) : kernel.addInput(name, slot);
    };
    if (const Step* maker = ProductParts(site.step).operand) {
        const std::uint64_t made = addressesOfPart(site.step, *maker, site.addresses).outputs[0];
        kernel.addBuffer("first", loadsWords ? "Words" : bufferTypeOf(type), made);
    }
    addOperand("first", 0);
    kernel.setFlag("GROUPED", site.step.mainOp == Op::matmul && product.groups > 1);
    if (site.step.mainOp == Op::linear) {
        addLinearOperands(kernel);
        return;
    }
    addOperand("second", 1);
    if (site.step.mainOp == Op::matmul) {
        addPlainOperands(kernel, product, pack);
        return;
    }
    const Geometry g = geometryFor(site.step);
    kernel.addDivisor("sourcePacks", product.sourcePitch / pack);
    if (g.window.groups > 1) {
        kernel.addNumber("groups", g.window.groups);
        kernel.addNumber("groupFilterPacks", g.groupFilters() * g.window.taps() * g.groupChannels() / pack);
    }
    addImplicitGemm(kernel, product.gemm, g.window, site.step.mainOp == Op::convDataGradient);
    if (site.step.mainOp == Op::convWeightGradient) {
        kernel.addNumber("gradientPacks", site.step.inputs[0].layout.pitch / pack);
        kernel.addNumber("isIdentity", g.window == Window{} ? 1 : 0);
        kernel.include("conv_weights.kernel");
        return;
    }
    kernel.addNumber("filters", g.groupFilters());
    kernel.include("conv.kernel");
}

/// How many a thread hands to the epilogue together.
Index quadsAtOnce(const Tiling& tiling, const MatrixUnit* unit) {
    const Index ownQuads = tiling.columns / tiling.gridColumns / 4;
    if (unit != nullptr) return unit->rows * ownQuads / unit->lanes;
    return tiling.core == Core::direct ? ownQuads : 4;
}

Dispatch planProduct(const Site& site, const Product& product, const Tiling& tiling, Index parts, Index firstTally) {
    const ProductParts joined(site.step);
    const MatrixUnit* unit = tiling.core == Core::matrix ? matrixUnitFor(site.step, site.target) : nullptr;
    KernelBuilder kernel(site, threadsOf(tiling, unit));
    kernel.define("TILE_M", tiling.rows);
    kernel.define("TILE_N", tiling.columns);
    kernel.define("GRID_M", tiling.gridRows);
    kernel.define("GRID_N", tiling.gridColumns);
    kernel.addDivisor("rowTiles", divideUp(product.rows, tiling.rows));
    kernel.addDivisor("columnTiles", divideUp(product.columns, tiling.columns) * product.gemm.groups);
    if (product.gemm.groups > 1) kernel.addDivisor("groupTiles", divideUp(product.columns, tiling.columns));
    addProduct(kernel, product, tiling.core, quadsAtOnce(tiling, unit), parts);
    const Pipeline pipeline = pipelineOf(tiling, site.step, site.target, unit);
    if (tiling.core == Core::direct) {
        kernel.include("gemm_direct.kernel");
    } else {
        kernel.define("STEP", pipeline.packs);
        kernel.define("STAGES", pipeline.stages);
        kernel.define("SUM_PACKS", pipeline.sumPacks);
        kernel.setFlag("ASYNC", pipeline.isAsync);
        kernel.setFlag("MAKES_OPERAND", joined.operand != nullptr);
        kernel.setFlag("TALLIES", joined.sums != nullptr);
        if (joined.operand != nullptr) addOperandMaker(kernel);
        kernel.include("gemm_tiles.kernel");
        if (joined.sums != nullptr) addTallies(kernel, firstTally);
        kernel.include("gemm.kernel");
    }
    Dispatch dispatch = kernel.build(tilesOf(product, tiling) * parts);
    if (pipeline.isAsync) dispatch.source.launchSharedBytes = pipeline.bytes;
    return dispatch;
}

}  // namespace

void addProduct(KernelBuilder& kernel, const Product& product, Core core, Index quads, Index parts) {
    const Site& site = kernel.site();
    kernel.setFlag("CHANNEL_GROUPS", product.gemm.groups > 1);
    kernel.addNumber("rows", product.rows);
    kernel.addNumber("columns", product.columns);
    kernel.addNumber("depth", product.depth);
    kernel.addNumber("depthPerPart", roundUp(divideUp(product.depth, parts), depthGrain));
    addOperands(kernel, product, core, core == Core::matrix ? matrixUnitFor(site.step, site.target) : nullptr);
    addQuads(kernel, quads, parts);
    kernel.include("gemm_common.kernel");
}

std::vector<Dispatch> planContraction(const Site& site, const Candidate& candidate) {
    const Tiling& tiling = tilingOf(candidate);
    const Index parts = partsOf(candidate);
    const std::vector<Product> products = productsOf(site.step);
    std::vector<Dispatch> dispatches;
    Index tallies = 0;
    for (const Product& product : products) {
        dispatches.push_back(planProduct(site, product, tiling, parts, tallies));
        tallies += talliesOf(product, tiling);
        dispatches.back().shareOfTime /= static_cast<double>(products.size());
    }
    if (parts > 1) dispatches.push_back(sumParts(site, parts));
    if (ProductParts(site.step).sums != nullptr)
        std::ranges::move(sumTallies(site, tallies, tiling.rows), std::back_inserter(dispatches));
    return dispatches;
}

}  // namespace tensordyno::kernels
