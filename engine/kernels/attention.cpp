// Fused attention and its gradient: which blocks suit a device, and their dispatches. See attention_common.kernel.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/compile/attention_step.h"
#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

constexpr Index packBytes = 16;
constexpr Index stripPitch = 18;
constexpr Index plainKeys = 32;
constexpr Index widthGrain = 16;  // a matrix instruction's depth
constexpr Index widestTile = 128;
constexpr Index widestSpan = 64;

/// A tensor in one of a kernel's parts: its slot among the step's inputs, and which of the attention's strides it has.
struct Part {
    std::size_t slot = 0;
    std::size_t strides = 0;
};

/// What one kernel computes.
struct Product {
    Part queries;
    Part keys;
    Part values;
    std::size_t result = 0;  ///< its strides
    std::optional<std::pair<Part, Part>> others;
    bool goesByKeys = false;
};

std::vector<Product> productsOf(const Step& step) {
    if (step.mainOp != Op::attentionGradient) return {{{0, 0}, {1, 1}, {2, 2}, 3}};
    constexpr Part q{0, 0};
    constexpr Part k{0, 1};
    constexpr Part v{0, 2};
    constexpr Part dy{2, 3};
    return {{q, k, k, 0, std::pair(dy, v)}, {k, q, q, 1, std::pair(v, dy), true}, {k, q, dy, 2, std::nullopt, true}};
}

/// The largest multiple of the grain that divides the width.
Index partOf(Index width, Index most) {
    Index part = std::min(width, most);
    while (width % part != 0) part -= widthGrain;
    return part;
}

enum class Form : std::uint8_t { sharedTiles, matrixUnits, registers };
constexpr std::array formNames{"on shared tiles", "on matrix units", "in registers"};
constexpr std::array formKernels{"attention_shared.kernel", "attention_matrix.kernel", "attention_registers.kernel"};

struct Block {
    Form form = Form::sharedTiles;
    Index queries = 0;
    const MatrixUnit* unit = nullptr;
    Index headWidth = 0;
    bool hasFewRegisters = false;
    bool isBackward = false;

    Index threads() const { return unit != nullptr ? queries / unit->rows * unit->lanes : 2 * queries; }
    Index chunks() const { return divideUp(headWidth, widestTile); }
    Index width() const { return roundUp(divideUp(headWidth, chunks()), widthGrain); }

    bool isLean() const {
        return hasFewRegisters || chunks() > 1 ||
               (unit != nullptr && unit->repeatsOperands && (isBackward || width() > 64));
    }

    Index keys() const {
        if (unit == nullptr) return plainKeys;
        const Index lanesPerQuery = unit->lanes / unit->rows;
        if (hasFewRegisters) return isBackward ? std::max<Index>(8 * lanesPerQuery, 16) : 16 * lanesPerQuery;
        return width() <= 64 && !isBackward && queries <= 64 ? 2 * plainKeys : plainKeys;
    }

    /// Of the values' width. Where registers are few, a thread sums at most 32, or 16 beside the scores of chunks.
    Index slice() const {
        const Index sums = chunks() > 1 ? 16 : 32;
        return hasFewRegisters ? partOf(width(), unit != nullptr ? sums * unit->lanes / unit->rows : 64) : width();
    }

    Index sharedBytes() const {
        const Index exchange = threads() * (unit != nullptr ? 4 : packBytes);
        const Index line = width() / (unit != nullptr ? 8 : 4) + 1;
        const Index sets = isBackward ? 2 : 1;
        if (unit == nullptr)
            return ((sets * queries + plainKeys) * line + queries * (plainKeys / 4 + 1)) * packBytes + exchange;
        if (form == Form::registers)
            return std::max((1 + sets) * keys() * line, queries * stripPitch) * packBytes + 2 * exchange;
        return ((1 + sets) * keys() * line + queries * (stripPitch + (isLean() ? sets * line : 0))) * packBytes +
               exchange;
    }
};

const MatrixUnit* unitFor(const Step& step, const Target& target) {
    const DataType type = step.inputs[0].layout.type;
    const auto hasType = [&](const Operand& operand) { return operand.layout.type == type; };
    if (!isSixteenBits(type) || !hasType(step.inputs[1]) || !hasType(step.inputs[2]) ||
        !(step.writesLevels() || std::ranges::all_of(step.outputs, hasType)))
        return nullptr;
    const auto unit = std::ranges::find(
        target.matrixUnits, type == DataType::float16 ? Precision::fp16 : Precision::bf16, &MatrixUnit::factors);
    if (unit == target.matrixUnits.end()) return nullptr;
    const Index lanesPerQuery = unit->lanes / unit->rows;
    return lanesPerQuery >= 1 && lanesPerQuery <= 4 ? &*unit : nullptr;
}

Block blockOf(const Step& step, const Target& target, Index queries, Form form) {
    return {.form = form,
            .queries = queries,
            .unit = form == Form::sharedTiles ? nullptr : unitFor(step, target),
            .headWidth = attentionOf(step).width,
            .hasFewRegisters = target.hasFewRegisters,
            .isBackward = step.mainOp == Op::attentionGradient};
}

/// The workspace of a gradient has a quad for each query of each head, twice: its mean, and then its figures.
Index bytesOfFigures(const Attention& attention) {
    return attention.items * attention.heads * attention.queries * packBytes;
}

std::vector<Candidate> tiledCandidates(const Step& step, const Target& target) {
    std::vector<Candidate> candidates;
    const auto addLargest = [&](Form form, std::initializer_list<Index> sizes) {
        for (const Index queries : sizes) {
            const Block block = blockOf(step, target, queries, form);
            if (block.threads() > target.threadsPerBlock || block.sharedBytes() > target.sharedBytes) continue;
            const auto index = static_cast<std::size_t>(form);
            const std::string size = form == Form::registers ? fmt::format(", {} queries", queries) : "";
            candidates.push_back({.name = fmt::format("attention {}{}", formNames.at(index), size),
                                  .variant = static_cast<std::size_t>(queries) * formNames.size() + index,
                                  .workspaceBytes = block.isBackward ? 2 * bytesOfFigures(attentionOf(step)) : 0});
            return;
        }
    };
    const MatrixUnit* unit = unitFor(step, target);
    if (unit != nullptr && unit->hasKnownLayout && attentionOf(step).width <= widestTile) {
        addLargest(Form::registers, {64});
        if (attentionOf(step).queries > 64) addLargest(Form::registers, {128});
    }
    if (unit != nullptr) addLargest(Form::matrixUnits, {64, 32, 16});
    addLargest(Form::sharedTiles, {64, 32, 16});
    // There the matrix units' kernel spills, so it must prove itself in the tuner. A slice narrow enough to fit would
    // nearly double its work.
    if (target.hasFewRegisters && step.mainOp == Op::attentionGradient && unit != nullptr &&
        (step.attributes.attention->drops() || unit->lanes == unit->rows))
        std::ranges::reverse(candidates);
    return candidates;
}

void addOperands(KernelBuilder& kernel, const Product& product, const MatrixUnit* unit) {
    const Site& site = kernel.site();
    const Attention attention = attentionOf(site.step);
    const auto add = [&](const char* name, const Part& part) {
        unit != nullptr ? kernel.addBuffer(name, "Words", site.addresses.inputs[part.slot])
                        : kernel.addInput(name, part.slot);
        addHeadStrides(kernel, name, attention.strides.at(part.strides), unit != nullptr ? 8 : 4);
    };
    add("queries", product.queries);
    add("keys", product.keys);
    add("values", product.values);
    addHeadStrides(kernel, "result", attention.strides.at(product.result), 4);
    if (product.others) {
        add("otherQueries", product.others->first);
        add("otherKeys", product.others->second);
    }
    if (site.step.mainOp != Op::attentionGradient) return;
    kernel.addTensor("means", DataType::float32, site.addresses.workspace);
    kernel.addTensor("figures", DataType::float32, site.addresses.workspace + bytesOfFigures(attention));
}

void addDropout(KernelBuilder& kernel, const Attention& attention) {
    kernel.setFlag("DROPS", attention.drops());
    if (!attention.drops()) return;
    kernel.addInput("pass", attentionNumberSlot);
    kernel.addNumber("stream", attention.stream);
    kernel.addReal("keep", attention.keep);
    kernel.addReal("overKeep", 1 / attention.keep);
}

void describeBlock(KernelBuilder& kernel, const Block& block) {
    if (block.unit != nullptr) kernel.useMatrixUnit(*block.unit);
    if (block.form == Form::registers) kernel.setFlag("IN_REGISTERS", true);
    kernel.setFlag("LEAN", block.isLean());
    kernel.setFlag("LAZY", block.hasFewRegisters && block.isBackward && block.keys() == widthGrain);
    kernel.setFlag("CHUNKED", block.chunks() > 1);
    kernel.define("QUERIES", block.queries);
    kernel.define("KEYS", block.keys());
    kernel.define("HEAD_WIDTH", block.headWidth);
    kernel.define("WIDTH", block.width());
    kernel.define("CHUNKS", block.chunks());
    kernel.define("SLICE", block.slice());
    kernel.define("SPAN", partOf(block.slice(), widestSpan));
}

Dispatch planProduct(const Site& site, const Block& block, const Product& product) {
    const Attention attention = attentionOf(site.step);
    const Index blocksPerHead = divideUp(attention.queries, block.queries);
    KernelBuilder kernel(site, block.threads());
    describeBlock(kernel, block);
    kernel.setFlag("HAS_PRODUCTS", product.others.has_value());
    kernel.setFlag("BY_KEYS", product.goesByKeys);
    kernel.addDivisor("blocksPerHead", blocksPerHead);
    kernel.addDivisor("heads", attention.heads);
    kernel.addNumber("queryCount", attention.queries);
    kernel.addReal("scale", attention.scale);
    addOperands(kernel, product, block.unit);
    addAttentionMask(kernel);
    addDropout(kernel, attention);
    addFinish(kernel);
    kernel.include("attention_common.kernel");
    kernel.include(formKernels.at(static_cast<std::size_t>(block.form)));
    return kernel.build(attention.items * attention.heads * blocksPerHead * divideUp(attention.width, block.slice()));
}

Dispatch planMeans(const Site& site) {
    const Attention attention = attentionOf(site.step);
    const Index count = attention.items * attention.heads * attention.queries;
    KernelBuilder kernel(site, site.threads());
    kernel.addInput("result", 1);
    kernel.addInput("dy", 2);
    kernel.addTensor("means", DataType::float32, site.addresses.workspace);
    kernel.addNumber("count", count);
    kernel.addNumber("headQuads", attention.width / 4);
    kernel.addDivisor("heads", attention.heads);
    kernel.addDivisor("queries", attention.queries);
    kernel.include("attention_means.kernel");
    Dispatch dispatch = kernel.build(divideUp(count, site.threads()));
    dispatch.shareOfTime = 0.04;
    return dispatch;
}

}  // namespace

void addHeadStrides(KernelBuilder& kernel, const std::string& name, const HeadStrides& strides, Index unit) {
    kernel.addNumber(name + "Start", strides.start / unit);
    kernel.addNumber(name + "Item", strides.item / unit);
    kernel.addNumber(name + "Head", strides.head / unit);
    kernel.addNumber(name + "Token", strides.token / unit);
}

void addAttentionMask(KernelBuilder& kernel) {
    const Step& step = kernel.site().step;
    const Attention attention = attentionOf(step);
    kernel.addNumber("keyCount", attention.keys);
    kernel.addDivisor("sharers", sharersOf(step));
    if (attention.mask == Mask::causal) kernel.define("POSITION", 0);
    if (attention.mask == Mask::upToPosition) addPosition(kernel, attention.keys - attention.queries);
}

bool hasAttentionKernel(const Node& node) {
    constexpr Index widestHead = 512;    // beyond it, the slices would repeat too much
    constexpr Index widestTrained = 64;  // whose two sets of tiles fit into 32 KiB of shared memory
    constexpr Index fewestQueries = 16;  // fewer would leave most of a tile empty
    const Attention& attention = *node.attributes.attention;
    if (attention.width % 8 != 0) return false;
    if (node.op == Op::attentionGradient) return attention.width <= widestTrained && attention.queries >= fewestQueries;
    return attention.queries >= fewestQueries ? attention.width <= widestHead : suitsSplit(attention);
}

std::vector<Candidate> attentionCandidates(const Step& step, const Target& target) {
    const Attention attention = attentionOf(step);
    const bool hasFewQueries = attention.queries <= mostVectorRows || writesBlocks(step);
    std::vector<Candidate> candidates = hasFewQueries ? std::vector<Candidate>() : tiledCandidates(step, target);
    if (hasFewQueries || step.mainOp == Op::cachedAttention)
        std::ranges::move(splitAttentionCandidates(step, target), std::back_inserter(candidates));
    return candidates;
}

std::vector<Dispatch> planAttention(const Site& site, const Candidate& candidate) {
    if (candidate.name.starts_with(splitAttentionName)) return planSplitAttention(site, candidate);
    const Block block = blockOf(site.step, site.target, static_cast<Index>(candidate.variant / formNames.size()),
                                static_cast<Form>(candidate.variant % formNames.size()));
    if (!block.isBackward) return {planProduct(site, block, productsOf(site.step).front())};
    std::vector dispatches{planMeans(site)};
    for (const Product& product : productsOf(site.step)) {
        Dispatch& dispatch = dispatches.emplace_back(planProduct(site, block, product));
        dispatch.afterBarrier = product.others.has_value();  // the last two read the same, and write apart
        dispatch.shareOfTime = 0.32;
    }
    return dispatches;
}

}  // namespace tensordyno::kernels
