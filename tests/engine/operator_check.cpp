#include "tests/engine/operator_check.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "engine/measure/step_check.h"
#include "engine/measure/summary.h"
#include "engine/measure/trial.h"
#include "tests/engine/operator_cases.h"

namespace tensordyno::testing {
namespace {

constexpr Index guardBytes = 4 * regionAlignment;

/// Regions between NaNs: reading beyond one spoils the result, and writing beyond one is seen.
class GuardedMemory {
public:
    explicit GuardedMemory(Device& device) : device_(device), scratch_(device) {}

    Region allocate(Index bytes) {
        const Region whole = scratch_.allocate(roundUp(bytes, regionAlignment) + 2 * guardBytes);
        device_.poison(whole);
        return regions_.emplace_back(Region{whole.buffer, guardBytes, bytes});
    }

    Region upload(std::span<const std::byte> bytes) {
        const Region region = allocate(std::ssize(bytes));
        device_.upload(region, bytes);
        return region;
    }

    bool guardsAreIntact() const {
        std::vector<std::byte> guard(guardBytes);
        for (const Region& region : regions_) {
            for (const Index offset : {Index{0}, region.offset + region.bytes}) {
                device_.download({region.buffer, offset, guardBytes}, guard);
                if (std::ranges::count(guard, std::byte{0xff}) != guardBytes) return false;
            }
        }
        return true;
    }

private:
    Device& device_;
    Scratch scratch_;
    std::vector<Region> regions_;
};

std::vector<HostTensor> runGuarded(Device& device, const Step& step, const Candidate& candidate,
                                   const KnownValues& inputs) {
    GuardedMemory memory(device);
    Launch launch{.step = &step, .candidate = candidate, .workspace = memory.allocate(candidate.workspaceBytes)};
    for (const Operand& input : step.inputs) launch.inputs.push_back(memory.upload(inputs.at(input.node).bytes()));
    if (candidate.packedBytes > 0)
        launch.inputs[filterSlot] =
            memory.upload(device.pack(step, candidate, inputs.at(step.inputs[filterSlot].node)));
    for (const Operand& output : step.outputs) {
        const std::optional<std::size_t> slot = step.inputUpdatedBy(output);
        launch.outputs.push_back(slot ? launch.inputs[*slot] : memory.allocate(output.layout.bytes()));
    }
    std::vector<HostTensor> outputs = runAlone(device, launch).outputs;
    EXPECT_TRUE(memory.guardsAreIntact());
    return outputs;
}

/// A 32-bit output of 16-bit inputs shows whether the sum was kept in 32 bits.
Precision precisionOf(const Step& step, DataType output) {
    if (output == DataType::float16) return Precision::fp16;
    if (output == DataType::bfloat16) return Precision::bf16;
    return step.allowsTf32 ? Precision::tf32 : Precision::fp32;
}

void expectClose(const Step& step, const std::vector<HostTensor>& outputs, const std::vector<HostTensor>& exact) {
    EXPECT_EQ(scanOutputs(outputs), std::nullopt);
    for (std::size_t slot = 0; slot < exact.size(); ++slot) {
        EXPECT_LE(compareTensors(outputs[slot], exact[slot]).norm,
                  toleranceOf(precisionOf(step, outputs[slot].layout().type)) * summarise(exact[slot]).norm)
            << "output " << slot;
    }
}

class Checker {
public:
    explicit Checker(const OperatorCheck& check) : check_(check) {}

    /// Each step's inputs are the exact outputs of the steps before it, rounded to their types.
    void checkEveryStep(const Program& program) {
        KnownValues values;
        for (TensorId id = 0; id < program.tensors.size(); ++id) {
            if (program.tensors[id].isUploaded()) values.emplace(program.tensors[id].node, program.startingValue(id));
        }
        std::vector<std::vector<Candidate>> tried;
        std::vector<Launch> launches;
        for (const Step& step : program.steps) addLaunches(launches, step, tried.emplace_back(candidatesToTry(step)));
        check_.device.anticipate(launches);
        for (const Step& step : program.steps) {
            std::vector<HostTensor> exact;
            exact.reserve(step.outputs.size());
            for (const Operand& output : step.outputs) exact.push_back(exactValue(program.graph, values, output.node));
            for (const Candidate& candidate : tried[&step - program.steps.data()]) {
                SCOPED_TRACE(step.describe() + ", " + candidate.name);
                expectClose(step, runGuarded(check_.device, step, candidate, values), exact);
                ran_.insert(titleOf(step, candidate));
            }
            for (std::size_t slot = 0; slot < exact.size(); ++slot)
                values.emplace(step.outputs[slot].node, exact[slot].convertedTo(step.outputs[slot].layout));
        }
    }

    const std::set<std::string>& ran() const { return ran_; }

private:
    static std::string titleOf(const Step& step, const Candidate& candidate) {
        return std::string(step.head ? nameOf(*step.head) : "pointwise") + ": " + candidate.name;
    }

    std::vector<Candidate> candidatesToTry(const Step& step) {
        std::vector<Candidate> all = check_.device.candidates(step, KernelSet::best);
        std::erase_if(all, [&](const Candidate& candidate) { return !check_.wants(step, candidate); });
        if (check_.triesEveryCandidate || all.empty()) return all;
        std::vector<Candidate> chosen;
        for (const Candidate& candidate : all) {
            const std::string title = titleOf(step, candidate);
            if (tilings_.insert(title.substr(0, title.find(" in "))).second) chosen.push_back(candidate);
        }
        if (chosen.empty()) chosen.push_back(all.back());
        return chosen;
    }

    const OperatorCheck& check_;
    std::set<std::string> tilings_;
    std::set<std::string> ran_;
};

}  // namespace

HostTensor exactValue(const Graph& graph, const KnownValues& inputs, NodeId node) {
    HostTensor value(Layout::dense(DataType::float64, graph[node].shape));
    forEachRun(graph[node].shape, [&](const Run& run) {
        Exact exact{};
        Sampler(graph, inputs).evaluate(node, run, exact);
        value.write(run, exact.values.data());
    });
    return value;
}

std::set<std::string> checkOperatorTable(const OperatorCheck& check) {
    return checkOperatorCases(check, operatorCases());
}

std::set<std::string> checkOperatorCases(const OperatorCheck& check, const std::vector<OperatorCase>& cases) {
    Checker checker(check);
    for (const OperatorCase& operatorCase : cases) {
        for (const Mode mode : {Mode::inference, Mode::training}) {
            const Graph graph = buildCase(operatorCase, mode, {.optimizer = Optimizer::adam});
            checker.checkEveryStep(compileProgram(graph, check.precision, check.device.limits().padRows));
        }
    }
    return checker.ran();
}

}  // namespace tensordyno::testing
