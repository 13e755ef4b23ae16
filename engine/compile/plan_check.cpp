// Deliberately shares no logic with the planner: it plays the pass, and watches what each piece of memory holds.
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "engine/compile/memory_plan.h"

namespace tensordyno {
namespace {

void require(bool holds, const Step& step, std::string_view fault) {
    if (!holds) throw std::logic_error(fmt::format("faulty memory plan: {} {}", step.describe(), fault));
}

bool touches(const Placement& place, const std::vector<Placement>& others) {
    return std::ranges::any_of(others, [&](const Placement& other) { return place.overlaps(other); });
}

class Memory {
public:
    void write(const Placement& place, std::optional<NodeId> value) {
        if (place.bytes == 0) return;
        // What is intact does not overlap, so only the piece before this one can reach into it from below.
        auto piece = pieces_.lower_bound({place.arena, place.offset});
        if (piece != pieces_.begin() && std::prev(piece)->second.first.overlaps(place)) --piece;
        for (; piece != pieces_.end() && piece->second.first.overlaps(place); piece = pieces_.erase(piece))
            intact_.erase(piece->second.second);
        if (!value) return;
        pieces_[{place.arena, place.offset}] = {place, *value};
        intact_.insert(*value);
    }
    bool holds(NodeId value) const { return intact_.contains(value); }

private:
    std::map<std::pair<std::size_t, Index>, std::pair<Placement, NodeId>> pieces_;
    std::set<NodeId> intact_;
};

// Packed filters are no node's value, so they are numbered after the nodes.
NodeId packedValue(const Program& program, const MemoryPlan& plan, std::size_t step) {
    return program.graph.size() + plan.firstToPack[step];
}

/// Returns the values that must be there again after a pass.
std::set<NodeId> uploadAll(const Program& program, const MemoryPlan& plan, Memory& memory) {
    std::set<NodeId> lasting;
    for (TensorId id = 0; id < program.tensors.size(); ++id) {
        const Tensor& tensor = program.tensors[id];
        if (!tensor.isUploaded() || plan.tensors[id].bytes == 0) continue;
        memory.write(plan.tensors[id], tensor.node);
        lasting.insert(tensor.node);
    }
    for (std::size_t step = 0; step < program.steps.size(); ++step) {
        if (!plan.packedFilters[step]) continue;
        memory.write(*plan.packedFilters[step], packedValue(program, plan, step));
        lasting.insert(packedValue(program, plan, step));
    }
    for (const Output& output : program.graph.outputs)
        lasting.insert(program.tensors[program.tensorOf.at(output.node)].node);
    return lasting;
}

/// What a routine has written into a state is that state to the next run, its own or another's.
void endRoutine(const Program& program, const MemoryPlan& plan, std::size_t routine, Memory& memory) {
    for (const auto& [target, value] : program.graph.updates) {
        if (program.graph[value].routine != routine) continue;
        if (!memory.holds(value)) throw std::logic_error("faulty memory plan: a state's new value is overwritten");
        memory.write(plan.tensors[program.tensorOf.at(target)], target);
    }
}

void checkValues(const Program& program, const MemoryPlan& plan) {
    Memory memory;
    const std::set<NodeId> lasting = uploadAll(program, plan, memory);
    for (std::size_t index = 0; index < program.steps.size(); ++index) {
        const Step& step = program.steps[index];
        memory.write(plan.workspaces[index], std::nullopt);
        for (const Operand& output : step.outputs) {
            if (!step.updatesInPlace(output)) memory.write(plan.tensors[output.tensor], output.node);
        }
        for (std::size_t slot = 0; slot < step.inputs.size(); ++slot) {
            const bool isPacked = slot == filterSlot && plan.packedFilters[index];
            require(memory.holds(isPacked ? packedValue(program, plan, index) : step.inputs[slot].node), step,
                    "reads overwritten memory");
        }
        for (const Operand& output : step.outputs) {
            if (step.updatesInPlace(output)) memory.write(plan.tensors[output.tensor], output.node);
            require(!plan.workspaces[index].overlaps(plan.tensors[output.tensor]), step,
                    "has an output in its workspace");
        }
        for (const Operand& output : step.outputs) require(memory.holds(output.node), step, "has overlapping outputs");
        if (index + 1 == program.steps.size() || program.steps[index + 1].routine != step.routine)
            endRoutine(program, plan, step.routine, memory);
    }
    if (!std::ranges::all_of(lasting, [&](NodeId value) { return memory.holds(value); })) {
        throw std::logic_error("faulty memory plan: a value that must outlast the pass is overwritten");
    }
}

struct Use {
    Placement place;
    std::size_t step = 0;
    bool writes = false;
};

/// For the steps between two barriers. It goes up through memory, and keeps the uses that reach that far.
void checkSideBySide(const Program& program, std::vector<Use> uses) {
    std::erase_if(uses, [](const Use& use) { return use.place.bytes == 0; });
    std::ranges::sort(uses, {}, [](const Use& use) { return std::pair(use.place.arena, use.place.offset); });
    std::vector<Use> reads;
    std::vector<Use> writes;
    const auto meet = [&](std::vector<Use>& others, const Use& use) {
        std::erase_if(others, [&](const Use& other) { return !other.place.overlaps(use.place); });
        for (const Use& other : others) {
            const auto [earlier, later] = std::ranges::minmax(use, other, {}, &Use::step);
            require(use.step == other.step, program.steps[later.step],
                    earlier.writes ? "lacks a barrier after a write" : "lacks a barrier after a read");
        }
    };
    for (const Use& use : uses) {
        meet(writes, use);
        if (use.writes) meet(reads, use);
        (use.writes ? writes : reads).push_back(use);
    }
}

void checkBarriers(const Program& program, const MemoryPlan& plan) {
    std::vector<Use> uses;
    for (std::size_t step = 0; step < program.steps.size(); ++step) {
        if (plan.barrierBefore[step]) checkSideBySide(program, std::exchange(uses, {}));
        for (const Placement& place : plan.reads(program, step)) uses.push_back({place, step, false});
        for (const Placement& place : plan.writes(program, step)) uses.push_back({place, step, true});
    }
    checkSideBySide(program, std::move(uses));
}

/// While a bucket is being summed, no step may touch it; and none may read a gradient that is not summed yet.
void checkBuckets(const Program& program, const MemoryPlan& plan) {
    for (std::size_t bucket = 0; bucket < program.buckets.size(); ++bucket) {
        const Placement& place = plan.buckets[bucket];
        for (std::size_t index = 0; index < program.steps.size(); ++index) {
            require(index < program.buckets[bucket].stepsBefore || !touches(place, plan.writes(program, index)),
                    program.steps[index], "writes into a bucket that is whole");
            require(index >= program.buckets.back().stepsBefore || !touches(place, plan.reads(program, index)),
                    program.steps[index], "reads a gradient before it is summed");
        }
    }
}

}  // namespace

void checkPlan(const Program& program, const MemoryPlan& plan) {
    checkBuckets(program, plan);
    checkValues(program, plan);
    checkBarriers(program, plan);
}

}  // namespace tensordyno
