#include "engine/kernels/tilings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/compile/compound.h"
#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

// Within each core, in the order that is likely best on a GPU when the tile is filled. The matrix core's are those of
// eighteen that together did best on an H100 and an H200, through CUDA and Vulkan. Each costs a cold start three
// compilations.
constexpr auto tilings = std::to_array<Tiling>({
    {Core::matrix, 128, 128, 2, 4, Staging::deep},
    {Core::matrix, 128, 128, 2, 2, Staging::single},
    {Core::matrix, 128, 64, 2, 2, Staging::single},
    {Core::matrix, 64, 64, 2, 2, Staging::deep},
    {Core::matrix, 64, 128, 2, 2},  // never first, since it can spill on RDNA 3

    {Core::matrix, 128, 64, 4, 4, Staging::usual, Registers::few},
    {Core::matrix, 64, 64, 4, 4, Staging::usual, Registers::few},
    {Core::matrix, 64, 32, 8, 2, Staging::usual, Registers::few},
    {Core::matrix, 32, 32, 2, 2},
    {Core::matrix, 32, 32, 4, 2, Staging::usual, Registers::few},
    {Core::dots, 128, 128, 16, 16},
    {Core::dots, 64, 64, 16, 8},
    {Core::shared, 128, 128, 16, 16},
    {Core::shared, 128, 64, 16, 8},
    {Core::shared, 64, 64, 16, 8},
    {Core::shared, 128, 64, 16, 16, Staging::usual, Registers::few},
    {Core::shared, 64, 64, 16, 16, Staging::usual, Registers::few},
    {Core::shared, 32, 32, 8, 8, Staging::usual, Registers::any},
    {Core::direct, 64, 32, 32, 1},
    {Core::direct, 64, 16, 32, 1},
    {Core::direct, 64, 16, 64, 1, Staging::usual, Registers::few},
    {Core::direct, 1, 128, 1, 32, Staging::usual, Registers::any},
});

constexpr Index stagePacks = 4;  // of depth
constexpr Index asyncStages = 3;
constexpr Index wantedBlocks = 256;  // twice the multiprocessors of the largest GPUs
constexpr Index leastDepthPerPart = 256;

// Longer sums lose accuracy in float32, and older software drivers end a thread's loops after 65,535 rounds.
constexpr Index mostDepthPerPart = 32768;

/// The pitch of the forward direction's input.
Index inputPitch(const Step& step) { return (step.mainOp == Op::conv ? step.inputs[0] : step.inputs[1]).layout.pitch; }
Product plainProduct(const Step& step) {
    const MatmulSizes sizes = step.matmulSizes();
    return {.rows = sizes.rows,
            .columns = step.outputs[0].layout.pitch,
            .depth = readsFirstAlongDepth(step) ? step.inputs[0].layout.pitch : sizes.depth,
            .groups = sizes.groups};
}

/// Each expert may have a row of every token.
Product linearProduct(const Step& step) {
    return {.rows = tokensOf(step),
            .columns = step.outputs[0].layout.pitch,
            .depth = step.inputs[0].layout.pitch,
            .groups = isRouted(step) ? step.inputs[filterSlot].layout.shape[0] : 1};
}

/// More would not stay in its registers. The fewer lanes share an operand, the more registers that takes of each.
Index mostSumsPerLane(const MatrixUnit& unit, const Target& target) {
    return target.hasFewRegisters ? 2 * unit.lanes : 128;
}

bool suitsHalfDots(const Step& step, const Target& target) {
    return target.hasHalfDots && step.inputs[0].layout.type == DataType::float16 && step.mainOp != Op::linear &&
           readsFirstAlongDepth(step) && readsSecondAlongDepth(step);
}

bool canRun(const Tiling& tiling, const Step& step, const Target& target) {
    if (tiling.core == Core::dots && !suitsHalfDots(step, target)) return false;
    if (tiling.registers == (target.hasFewRegisters ? Registers::many : Registers::few)) return false;
    if (tiling.core == Core::direct && (step.mainOp == Op::linear || step.multipliesLevels())) return false;
    if (tiling.core != Core::matrix && step.multipliesFloat8s()) return false;
    const Index ownRows = tiling.rows / tiling.gridRows;
    const MatrixUnit* unit = tiling.core == Core::matrix ? matrixUnitFor(step, target) : nullptr;
    if (tiling.core == Core::matrix) {
        if (unit == nullptr) return false;
        if (ownRows * (tiling.columns / tiling.gridColumns) > mostSumsPerLane(*unit, target) * unit->lanes)
            return false;
        if (ownRows % unit->rows != 0) return false;
    }
    if (!readsFirstAlongDepth(step) && ownRows % 4 != 0) return false;
    const Pipeline pipeline = pipelineOf(tiling, step, target, unit);
    return threadsOf(tiling, unit) <= target.threadsPerBlock &&
           (pipeline.isAsync || pipeline.bytes <= target.sharedBytes);
}

/// Whether the tiling's kernel can do the other parts of the compound too.
bool canJoin(const Tiling& tiling, const Step& compound, const Target& target) {
    const Index mostSums = target.hasFewRegisters ? 16 : 64;  // for each thread, beside what the parts need
    constexpr Index packBytes = 16;
    const MatrixUnit* unit = tiling.core == Core::matrix ? matrixUnitFor(compound, target) : nullptr;
    const Index threads = threadsOf(tiling, unit);
    const ProductParts parts(compound);
    if (target.hasSlowCompiler || tiling.rows * tiling.columns > mostSums * threads) return false;
    if (tiling.staging == Staging::single) return false;  // NVRTC then spills
    if (parts.operand != nullptr && (target.hasFewRegisters || tiling.rows * stagePacks % threads != 0)) return false;
    if (parts.sums == nullptr) return true;
    const auto values = static_cast<Index>(parts.sums->mainValues) + (parts.pivot != nullptr ? 1 : 0);
    return (unit == nullptr || unit->lanes % (tiling.columns / tiling.gridColumns / 4) == 0) &&
           values * threads * packBytes <= pipelineOf(tiling, compound, target, unit).bytes;
}

/// The share of a tiling's work that is not padding.
double fillOf(const Product& product, const Tiling& tiling) {
    return static_cast<double>(product.groups * product.gemm.groups * product.rows * product.columns) /
           static_cast<double>(tilesOf(product, tiling) * tiling.rows * tiling.columns);
}

/// Leaves out the tiles that would be mostly padding, where the same core has a better one, and the direct ones where
/// they cannot win.
bool isWorthTrying(const Tiling& tiling, const Product& product, const Step& step, const Target& target) {
    constexpr double tolerated = 0.7;
    constexpr Index thin = 8;
    constexpr Index narrow = 16;
    if (tiling.rows == 1 && product.rows > thin) return false;
    if (tiling.core == Core::direct && target.hasFastSharedMemory && product.rows > thin && product.columns > narrow)
        return false;
    return std::ranges::none_of(tilings, [&](const Tiling& other) {
        const bool isRival =
            other.core == tiling.core && canRun(other, step, target) && (other.rows > 1 || product.rows <= thin);
        return isRival && tolerated * fillOf(product, other) > fillOf(product, tiling);
    });
}

Candidate makeCandidate(const Step& step, std::size_t tilingIndex, Index parts) {
    constexpr std::array coreNames{"matrix units", "dot products", "shared tiles", "direct tiles"};
    const Tiling& tiling = tilings.at(tilingIndex);
    return {.name = fmt::format("{} {}x{}{}{}", coreNames.at(static_cast<std::size_t>(tiling.core)), tiling.rows,
                                tiling.columns, tiling.staging == Staging::single ? " unbuffered" : "",
                                describeParts(parts)),
            .variant = static_cast<std::size_t>(parts) * tilings.size() + tilingIndex,
            .workspaceBytes = bytesOfParts(step, parts),
            .family = coreNames.at(static_cast<std::size_t>(tiling.core))};
}

/// Beside matrix units, the shared core is mostly tried only to see it lose. One tiling then leads it in every step, so
/// that no other is compiled.
void leadSharedCoreWithOneTiling(std::vector<Candidate>& candidates) {
    const auto isShared = [](const Candidate& candidate) { return tilingOf(candidate).core == Core::shared; };
    const auto leader = std::ranges::find_if(
        candidates, [&](const Candidate& candidate) { return isShared(candidate) && tilingOf(candidate).rows == 64; });
    if (leader != candidates.end()) std::rotate(std::ranges::find_if(candidates, isShared), leader, leader + 1);
}

}  // namespace

Geometry geometryFor(const Step& step) { return step.geometry().flattened(inputPitch(step)); }

bool readsFirstAlongDepth(const Step& step) {
    return step.mainOp != Op::convWeightGradient && step.attributes.transposed != Transposed::first;
}

bool readsSecondAlongDepth(const Step& step) {
    return step.mainOp == Op::conv || step.mainOp == Op::linear || step.attributes.transposed == Transposed::second;
}

std::vector<Product> productsOf(const Step& step) {
    if (step.mainOp == Op::linear) return {linearProduct(step)};
    if (step.mainOp == Op::matmul) return {plainProduct(step)};
    const Geometry g = geometryFor(step);
    const Index pitch = roundUp(g.channels, inputPitch(step)) / g.window.groups;
    const Index outPitch = (step.mainOp == Op::conv ? step.outputs[0] : step.inputs[0]).layout.pitch / g.window.groups;
    std::vector<Product> products;
    for (const ImplicitGemm& gemm : implicitGemmsOf(*step.mainOp, g)) {
        if (step.mainOp == Op::conv) products.push_back({gemm, pitch, gemm.rows(), outPitch, gemm.taps() * pitch});
        if (step.mainOp == Op::convDataGradient)
            products.push_back({gemm, outPitch, gemm.rows(), pitch, gemm.taps() * outPitch});
        if (step.mainOp == Op::convWeightGradient)
            products.push_back({gemm, pitch, g.groupFilters(), gemm.taps() * pitch, gemm.rows()});
    }
    return products;
}

Index tilesOf(const Product& product, const Tiling& tiling) {
    return product.groups * product.gemm.groups * divideUp(product.rows, tiling.rows) *
           divideUp(product.columns, tiling.columns);
}

std::vector<Index> partsToTry(const Product& product, Index tiles, bool mayCrowd) {
    constexpr Index crowding = 4;
    if (product.groups > 1) return {1};
    const Index fewest = std::max<Index>(divideUp(product.depth, mostDepthPerPart), 1);
    const auto partsFor = [&](Index factor) {
        return std::min(factor * wantedBlocks / tiles, product.depth / (factor * leastDepthPerPart));
    };
    std::vector<Index> parts{fewest};
    if (partsFor(1) >= 2 * fewest) parts.insert(parts.begin(), partsFor(1));
    if (mayCrowd && partsFor(crowding) >= 2 * parts.front()) parts.push_back(partsFor(crowding));
    return parts;
}

std::string describeParts(Index parts) { return parts > 1 ? fmt::format(" in {} parts", parts) : ""; }

const MatrixUnit* matrixUnitFor(const Step& step, const Target& target) {
    const auto unitFor = [&](Precision factors) {
        const std::vector<MatrixUnit>& units = isEightBits(factors) ? target.levelUnits : target.matrixUnits;
        const auto unit = std::ranges::find(units, factors, &MatrixUnit::factors);
        return unit == units.end() ? nullptr : &*unit;
    };
    if (step.multipliesLevels()) return unitFor(step.multipliesFloat8s() ? Precision::fp8 : Precision::int8);
    if (step.inputs[0].layout.type == DataType::float16) return unitFor(Precision::fp16);
    if (step.inputs[0].layout.type == DataType::bfloat16) return unitFor(Precision::bf16);
    return unitFor(step.allowsTf32 && unitFor(Precision::tf32) != nullptr ? Precision::tf32 : Precision::fp32);
}

Index threadsOf(const Tiling& tiling, const MatrixUnit* unit) {
    return tiling.gridRows * tiling.gridColumns * (unit != nullptr ? unit->lanes : 1);
}

Pipeline pipelineOf(const Tiling& tiling, const Step& step, const Target& target, const MatrixUnit* unit) {
    constexpr Index packBytes = 16;
    constexpr Index stripPadding = 2;
    if (tiling.core == Core::direct) return {};
    const bool hasHalves = isSixteenBits(step.inputs[0].layout.type);
    const auto packsOf = [&](Index lines, Index packs, bool alongDepth) {
        const Index depth = packs * (hasHalves ? 8 : 4);
        const Index padding = unit == nullptr ? (alongDepth ? lines / 4 : 0) : (alongDepth ? lines : depth);
        return lines * packs + padding;
    };
    const Index stripPitch = tiling.columns / tiling.gridColumns / 4 + stripPadding;
    const Index sumPacks = unit == nullptr ? 0 : tiling.gridRows * tiling.gridColumns * unit->rows * stripPitch;
    const auto with = [&](Index stages, Index packs, bool isAsync) {
        const Index perStage = packsOf(tiling.rows, packs, readsFirstAlongDepth(step)) +
                               packsOf(tiling.columns, packs, readsSecondAlongDepth(step));
        return Pipeline{stages, packs, isAsync, sumPacks, std::max(stages * perStage, sumPacks) * packBytes};
    };
    if (tiling.staging == Staging::single) return with(1, stagePacks, false);
    // A copy cannot compute, as the shared core must for 16-bit values, and any core for packed weights or an operand.
    const bool mayCopy =
        (unit != nullptr || !hasHalves) && step.mainOp != Op::linear && ProductParts(step).operand == nullptr;
    for (const Index stages : {asyncStages, Index{2}}) {
        const Pipeline copied = with(stages, tiling.staging == Staging::deep ? 2 * stagePacks : stagePacks, true);
        if (mayCopy && copied.bytes <= target.asyncSharedBytes) return copied;
    }
    return with(with(2, stagePacks, false).bytes <= target.sharedBytes ? 2 : 1, stagePacks, false);
}

Index talliesOf(const Product& product, const Tiling& tiling) { return divideUp(product.rows, tiling.rows); }

const Tiling& tilingOf(const Candidate& candidate) { return tilings.at(candidate.variant % tilings.size()); }
Index partsOf(const Candidate& candidate) { return static_cast<Index>(candidate.variant / tilings.size()); }

std::vector<Candidate> contractionCandidates(const Step& step, const Target& target) {
    const Product deepest = std::ranges::max(productsOf(step), {}, &Product::depth);
    std::vector<Candidate> candidates;
    for (std::size_t index = 0; index < tilings.size(); ++index) {
        const Tiling& tiling = tilings.at(index);
        if (!canRun(tiling, step, target) || !isWorthTrying(tiling, deepest, step, target)) continue;
        for (const Index parts : partsToTry(deepest, tilesOf(deepest, tiling), tiling.core != Core::direct))
            candidates.push_back(makeCandidate(step, index, parts));
    }
    if (matrixUnitFor(step, target) != nullptr) leadSharedCoreWithOneTiling(candidates);
    return candidates;
}

// Each joined kernel costs a cold start a compilation, so a step gets one tiling of its best core.
std::vector<Candidate> joinedCandidates(const Step& compound, const Target& target) {
    const std::vector<Candidate> apart = contractionCandidates(compound, target);
    for (Candidate candidate : apart) {
        const Tiling& tiling = tilingOf(candidate);
        if (tiling.core != tilingOf(apart.front()).core || tiling.core == Core::direct) break;
        if (partsOf(candidate) > 1 || !canJoin(tiling, compound, target)) continue;
        if (const Step* sums = ProductParts(compound).sums) {
            const Index tallyBytes = static_cast<Index>(sums->mainValues) * compound.outputs[0].layout.pitch * 4;
            for (const Product& product : productsOf(compound))
                candidate.workspaceBytes += talliesOf(product, tiling) * tallyBytes;
        }
        return {candidate};
    }
    return {};
}

}  // namespace tensordyno::kernels
