// Fused attention: which blocks suit a device, and their dispatches.

#include <algorithm>

#include "engine/compile/attention_step.h"
#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

constexpr Index packBytes = 16;
constexpr Index stripPitch = 18;
constexpr Index plainKeys = 32;
constexpr Index widthGrain = 16;  // a matrix instruction's depth

/// A candidate's variant is twice its queries, and one more if it uses matrix units.
struct Block {
    Index queries = 0;
    const MatrixUnit* unit = nullptr;
    Index width = 0;
    bool hasFewRegisters = false;

    Index threads() const { return unit != nullptr ? queries / unit->rows * unit->lanes : 2 * queries; }

    bool isLean() const { return hasFewRegisters || (unit != nullptr && unit->repeatsOperands && width > 64); }

    Index keys() const {
        if (unit == nullptr) return plainKeys;
        if (hasFewRegisters) return 16 * unit->lanes / unit->rows;  // 16 scores for each lane
        return width <= 64 ? 2 * plainKeys : plainKeys;
    }

    /// Of the values' width. Where registers are few, a thread sums at most 32.
    Index slice() const {
        if (!hasFewRegisters) return width;
        Index widest = std::min<Index>(width, unit != nullptr ? 32 * unit->lanes / unit->rows : 64);
        while (width % widest != 0) widest -= widthGrain;
        return widest;
    }

    Index sharedBytes() const {
        const Index exchange = threads() * (unit != nullptr ? 4 : packBytes);
        const Index line = width / (unit != nullptr ? 8 : 4) + 1;
        if (unit == nullptr)
            return ((queries + plainKeys) * line + queries * (plainKeys / 4 + 1)) * packBytes + exchange;
        return (2 * keys() * line + queries * (stripPitch + (isLean() ? line : 0))) * packBytes + exchange;
    }
};

const MatrixUnit* unitFor(const Step& step, const Target& target) {
    const DataType type = step.inputs[0].layout.type;
    const auto hasType = [&](const Operand& operand) { return operand.layout.type == type; };
    if (!isSixteenBits(type) || !hasType(step.inputs[1]) || !hasType(step.inputs[2]) ||
        !std::ranges::all_of(step.outputs, hasType))
        return nullptr;
    const auto unit = std::ranges::find(
        target.matrixUnits, type == DataType::float16 ? Precision::fp16 : Precision::bf16, &MatrixUnit::factors);
    if (unit == target.matrixUnits.end()) return nullptr;
    const Index lanesPerQuery = unit->lanes / unit->rows;
    const Index width = attentionOf(step).width;
    const Index span = width > 64 ? width / 2 : width;
    const bool suits = lanesPerQuery >= 1 && lanesPerQuery <= 4 && span % 16 == 0;
    return suits ? &*unit : nullptr;
}

void addStrides(KernelBuilder& kernel, const std::string& name, const HeadStrides& strides, Index unit) {
    kernel.addNumber(name + "Start", strides.start / unit);
    kernel.addNumber(name + "Item", strides.item / unit);
    kernel.addNumber(name + "Head", strides.head / unit);
    kernel.addNumber(name + "Token", strides.token / unit);
}

void addOperands(KernelBuilder& kernel, const MatrixUnit* unit) {
    const Site& site = kernel.site();
    const auto strides = attentionOf(site.step).strides;
    std::size_t slot = 0;
    for (const char* name : {"queries", "keys", "values"}) {
        if (unit != nullptr) {
            kernel.addBuffer(name, "Words", site.addresses.inputs[slot]);
        } else {
            kernel.addInput(name, slot);
        }
        addStrides(kernel, name, strides.at(slot++), unit != nullptr ? 8 : 4);
    }
    addStrides(kernel, "result", strides.back(), 4);
}

}  // namespace

bool hasKernel(const Attention& attention) {
    constexpr Index widestHead = 64;     // whose tiles fit into 32 KiB of shared memory
    constexpr Index fewestQueries = 16;  // fewer would leave most of a tile empty
    return attention.width % widthGrain == 0 && attention.width <= widestHead && attention.queries >= fewestQueries;
}

std::vector<Candidate> attentionCandidates(const Step& step, const Target& target) {
    constexpr Index widestOnTiles = 128;
    const Index width = attentionOf(step).width;
    if (width > widestOnTiles) return {};
    std::vector<Candidate> candidates;
    const auto addLargest = [&](const MatrixUnit* unit, Index mostQueries) {
        for (Index queries = mostQueries; queries >= mostQueries / 4; queries /= 2) {
            const Block block{queries, unit, width, target.hasFewRegisters};
            if (block.threads() > target.threadsPerBlock || block.sharedBytes() > target.sharedBytes) continue;
            candidates.push_back({.name = unit != nullptr ? "attention on matrix units" : "attention on shared tiles",
                                  .variant = static_cast<std::size_t>(2 * queries + (unit != nullptr ? 1 : 0))});
            return;
        }
    };
    if (const MatrixUnit* unit = unitFor(step, target)) addLargest(unit, 64);
    addLargest(nullptr, 64);
    return candidates;
}

Dispatch planAttention(const Site& site, const Candidate& candidate) {
    const Attention attention = attentionOf(site.step);
    const Block block{static_cast<Index>(candidate.variant / 2),
                      candidate.variant % 2 == 1 ? unitFor(site.step, site.target) : nullptr, attention.width,
                      site.target.hasFewRegisters};
    const Index blocksPerHead = divideUp(attention.queries, block.queries);
    KernelBuilder kernel(site, block.threads());
    if (block.unit != nullptr) kernel.useMatrixUnit(*block.unit);
    kernel.setFlag("GROUPED", true);
    kernel.define("QUERIES", block.queries);
    kernel.define("KEYS", block.keys());
    kernel.define("WIDTH", attention.width);
    kernel.setFlag("LEAN", block.isLean());
    kernel.define("SLICE", block.slice());
    kernel.addDivisor("blocksPerHead", blocksPerHead);
    kernel.addDivisor("heads", attention.heads);
    kernel.addNumber("queryCount", attention.queries);
    kernel.addNumber("keyCount", attention.keys);
    kernel.addReal("scale", attention.scale);
    addOperands(kernel, block.unit);
    if (site.step.mainOp == Op::cachedAttention) {
        kernel.addDivisor("sharers", attention.heads / site.step.inputs[1].layout.shape[1]);
        addPosition(kernel, attention.keys);
    }
    addFinish(kernel);
    kernel.include("attention_common.kernel");
    kernel.include(block.unit != nullptr ? "attention_matrix.kernel" : "attention_shared.kernel");
    return kernel.build(attention.items * attention.heads * blocksPerHead * (attention.width / block.slice()));
}

}  // namespace tensordyno::kernels
