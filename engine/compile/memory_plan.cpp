#include "engine/compile/memory_plan.h"

#include <algorithm>
#include <numeric>

#include "engine/compile/occupancy.h"

namespace tensordyno {
namespace {

/// Memory that is needed from one step to another, both included.
struct Block {
    Placement* placement = nullptr;
    std::size_t first = 0;
    std::size_t last = 0;
};

using Packing = std::tuple<TensorId, std::size_t, std::string>;

/// Equal for steps that can share their packed filters. All kernels of linear layers read the same.
Packing packingOf(const Program& program, std::size_t index, const Candidate& kernel) {
    const Step& step = program.steps[index];
    if (step.mainOp == Op::linear) return {step.inputs[filterSlot].tensor, 0, ""};
    return {step.inputs[filterSlot].tensor, program.firstAlike[index], kernel.name};
}

std::vector<Block> listBlocks(const Program& program, std::span<const Candidate> kernels, MemoryPlan& plan) {
    const std::size_t end = program.steps.size();
    std::vector<Block> blocks(program.tensors.size());
    std::map<Packing, std::size_t> packers;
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
            packs ? packers.try_emplace(packingOf(program, index, kernels[index]), index).first->second : index;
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

// Largest first, each at the lowest offset that is free for its whole life.
std::vector<Index> placeBlocks(std::vector<Block> blocks, std::size_t end, Index arenaLimit) {
    std::ranges::sort(blocks, {},
                      [](const Block& block) { return std::tuple(-block.placement->bytes, block.first, block.last); });
    std::vector<Occupancy> contents;
    std::vector<Index> sizes;
    for (const auto& [place, first, last] : blocks) {
        const Index bytes = roundUp(place->bytes, regionAlignment);
        for (place->arena = 0; place->arena < sizes.size(); ++place->arena) {
            place->offset = contents[place->arena].lowestFreeOffset({first, last}, bytes);
            if (place->offset + bytes <= std::max(arenaLimit, sizes[place->arena])) break;
        }
        if (place->arena == sizes.size()) {
            place->offset = 0;
            contents.emplace_back(end);
            sizes.push_back(0);
        }
        contents[place->arena].take({first, last}, place->offset, bytes);
        sizes[place->arena] = std::max(sizes[place->arena], place->offset + bytes);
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

/// What the steps since the last barrier have read, or written.
class Touched {
public:
    void add(const std::vector<Placement>& places) {
        for (const Placement& place : places) arenas_[place.arena].add(place.offset, place.bytes);
    }

    bool overlaps(const std::vector<Placement>& places) {
        return std::ranges::any_of(places, [&](const Placement& place) {
            return arenas_[place.arena].nextGap(place.offset, place.bytes) != place.offset;
        });
    }

private:
    std::map<std::size_t, ByteRanges> arenas_;
};

std::vector<bool> deriveBarriers(const Program& program, const MemoryPlan& plan) {
    std::vector<bool> barriers;
    Touched read;
    Touched written;
    for (std::size_t step = 0; step < program.steps.size(); ++step) {
        const std::vector<Placement> reads = plan.reads(program, step);
        const std::vector<Placement> writes = plan.writes(program, step);
        barriers.push_back(written.overlaps(reads) || written.overlaps(writes) || read.overlaps(writes));
        if (barriers.back()) read = written = {};
        read.add(reads);
        written.add(writes);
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
    plan.arenas = placeBlocks(listBlocks(program, kernels, plan), program.steps.size(), arenaLimit);
    placeBuckets(program, plan);
    for (std::size_t step = 0; step < program.steps.size(); ++step)
        plan.packedFilters[step] = plan.packedFilters[plan.firstToPack[step]];
    plan.barrierBefore = deriveBarriers(program, plan);
    return plan;
}

}  // namespace tensordyno
