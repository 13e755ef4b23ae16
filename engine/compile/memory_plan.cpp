#include "engine/compile/memory_plan.h"

#include <algorithm>
#include <numeric>

namespace tensordyno {
namespace {

/// Memory that is needed from one step to another, both included.
struct Block {
    Placement* placement = nullptr;
    std::size_t first = 0;
    std::size_t last = 0;

    bool meets(const Block& other) const { return first <= other.last && other.first <= last; }
};

std::vector<Block> listBlocks(const Program& program, std::span<const Candidate> kernels, MemoryPlan& plan) {
    const std::size_t end = program.steps.size();
    std::vector<Block> blocks(program.tensors.size());
    std::map<std::tuple<TensorId, std::size_t, std::string>, std::size_t> packers;
    const auto use = [&](TensorId id, std::size_t step) {
        const Tensor& tensor = program.tensors[id];
        if (blocks[id].placement == nullptr) blocks[id] = {&plan.tensors[id], tensor.isUploaded() ? 0 : step};
        blocks[id].last = tensor.lifetime == Lifetime::temporary ? step : end;
        plan.tensors[id].bytes = tensor.layout.bytes();
    };
    for (std::size_t index = 0; index < end; ++index) {
        const Step& step = program.steps[index];
        const bool packs = kernels[index].packedBytes > 0;
        for (std::size_t slot = 0; slot < step.inputs.size(); ++slot) {
            if (!packs || slot != filterSlot) use(step.inputs[slot].tensor, index);
        }
        for (const Operand& output : step.outputs) use(output.tensor, index);
        plan.firstToPack[index] =
            !packs ? index
                   : packers
                         .try_emplace({step.inputs[filterSlot].tensor, program.firstAlike[index], kernels[index].name},
                                      index)
                         .first->second;
        if (packs && plan.firstToPack[index] == index)
            blocks.push_back(
                {&plan.packedFilters[index].emplace(Placement{.bytes = kernels[index].packedBytes}), 0, end});
        plan.workspaces[index].bytes = kernels[index].workspaceBytes;
        blocks.push_back({&plan.workspaces[index], index, index});
    }
    for (const Output& output : program.graph.outputs) use(program.tensorOf.at(output.node), end);
    for (const Bucket& bucket : program.buckets) {
        for (const TensorId id : bucket.tensors) blocks[id].placement = nullptr;  // placeBuckets has it
    }
    std::erase_if(blocks, [](const Block& block) { return block.placement == nullptr || block.placement->bytes == 0; });
    return blocks;
}

/// `placed` is sorted by offset.
Index lowestFreeOffset(const std::vector<Block>& placed, const Block& block) {
    Index offset = 0;
    for (const Block& other : placed) {
        if (!other.meets(block)) continue;
        if (offset + block.placement->bytes <= other.placement->offset) break;
        offset = std::max(offset, roundUp(other.placement->offset + other.placement->bytes, regionAlignment));
    }
    return offset;
}

// Largest first, each at the lowest offset that is free for its whole life.
std::vector<Index> placeBlocks(std::vector<Block> blocks, Index arenaLimit) {
    std::ranges::sort(blocks, {},
                      [](const Block& block) { return std::tuple(-block.placement->bytes, block.first, block.last); });
    std::vector<std::vector<Block>> contents;
    std::vector<Index> sizes;
    for (const Block& block : blocks) {
        Placement& place = *block.placement;
        const Index bytes = roundUp(place.bytes, regionAlignment);
        for (place.arena = 0; place.arena < sizes.size(); ++place.arena) {
            place.offset = lowestFreeOffset(contents[place.arena], block);
            if (place.offset + bytes <= std::max(arenaLimit, sizes[place.arena])) break;
        }
        if (place.arena == sizes.size()) {
            place.offset = 0;
            contents.emplace_back();
            sizes.push_back(0);
        }
        std::vector<Block>& placed = contents[place.arena];
        placed.insert(std::ranges::upper_bound(placed, place.offset, {},
                                               [](const Block& other) { return other.placement->offset; }),
                      block);
        sizes[place.arena] = std::max(sizes[place.arena], place.offset + bytes);
    }
    return sizes;
}

void placeBuckets(const Program& program, MemoryPlan& plan) {
    for (const Bucket& bucket : program.buckets) {
        Placement whole{.arena = plan.arenas.size()};
        for (const TensorId id : bucket.tensors) {
            plan.tensors[id].arena = whole.arena;
            plan.tensors[id].offset = whole.bytes;
            whole.bytes += roundUp(plan.tensors[id].bytes, regionAlignment);
        }
        plan.arenas.push_back(whole.bytes);
        plan.buckets.push_back(whole);
    }
}

bool anyOverlap(const std::vector<Placement>& first, const std::vector<Placement>& second) {
    return std::ranges::find_first_of(first, second, &Placement::overlaps) != first.end();
}

std::vector<bool> deriveBarriers(const Program& program, const MemoryPlan& plan) {
    std::vector<bool> barriers;
    std::vector<Placement> read;
    std::vector<Placement> written;
    for (std::size_t step = 0; step < program.steps.size(); ++step) {
        const std::vector<Placement> reads = plan.reads(program, step);
        const std::vector<Placement> writes = plan.writes(program, step);
        barriers.push_back(anyOverlap(reads, written) || anyOverlap(writes, written) || anyOverlap(writes, read));
        if (barriers.back()) {
            read.clear();
            written.clear();
        }
        read.insert(read.end(), reads.begin(), reads.end());
        written.insert(written.end(), writes.begin(), writes.end());
    }
    return barriers;
}

}  // namespace

Index MemoryPlan::totalBytes() const { return std::accumulate(arenas.begin(), arenas.end(), Index{0}); }
Index MemoryPlan::largestArena() const { return arenas.empty() ? 0 : std::ranges::max(arenas); }

std::vector<Placement> MemoryPlan::reads(const Program& program, std::size_t step) const {
    std::vector<Placement> places;
    for (const Operand& input : program.steps[step].inputs) places.push_back(tensors[input.tensor]);
    if (packedFilters[step]) places[filterSlot] = *packedFilters[step];
    return places;
}

std::vector<Placement> MemoryPlan::writes(const Program& program, std::size_t step) const {
    std::vector<Placement> places;
    for (const Operand& output : program.steps[step].outputs) places.push_back(tensors[output.tensor]);
    places.push_back(workspaces[step]);
    return places;
}

MemoryPlan planMemory(const Program& program, std::span<const Candidate> kernels, Index arenaLimit) {
    MemoryPlan plan;
    plan.tensors.resize(program.tensors.size());
    plan.workspaces.resize(program.steps.size());
    plan.packedFilters.resize(program.steps.size());
    plan.firstToPack.resize(program.steps.size());
    plan.arenas = placeBlocks(listBlocks(program, kernels, plan), arenaLimit);
    placeBuckets(program, plan);
    for (std::size_t step = 0; step < program.steps.size(); ++step)
        plan.packedFilters[step] = plan.packedFilters[plan.firstToPack[step]];
    plan.barrierBefore = deriveBarriers(program, plan);
    return plan;
}

}  // namespace tensordyno
