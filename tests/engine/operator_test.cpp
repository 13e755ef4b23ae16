// Every kernel candidate of every step of the operator table, whole, against the float64 reference.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "engine/measure/step_check.h"
#include "engine/measure/summary.h"
#include "engine/measure/trial.h"
#include "tests/engine/devices.h"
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
        const auto state = std::ranges::find(step.inputs, output.tensor, &Operand::tensor);
        launch.outputs.push_back(state == step.inputs.end() ? memory.allocate(output.layout.bytes())
                                                            : launch.inputs[state - step.inputs.begin()]);
    }
    std::vector<HostTensor> outputs = runAlone(device, launch).outputs;
    EXPECT_TRUE(memory.guardsAreIntact());
    return outputs;
}

HostTensor exactValue(const Graph& graph, const KnownValues& inputs, NodeId node) {
    HostTensor value(Layout::dense(DataType::float64, graph[node].shape));
    forEachRun(graph[node].shape, [&](const Run& run) {
        Exact exact{};
        Sampler(graph, inputs).evaluate(node, run, exact);
        value.write(run, exact.values.data());
    });
    return value;
}

struct Setting {
    std::string name;
    Device& (*device)();
    Precision precision;

    /// Otherwise each tiling of each operator is tried once in the whole table, and beyond that only a step's first.
    bool triesEveryCandidate;
};

class Operators : public ::testing::TestWithParam<Setting> {
protected:
    static std::vector<Candidate> candidatesToTry(const Step& step, std::set<std::string>& seen) {
        std::vector<Candidate> all = GetParam().device().candidates(step, KernelSet::best);
        if (GetParam().triesEveryCandidate) return all;
        std::vector<Candidate> chosen;
        for (const Candidate& candidate : all) {
            const std::string tiling = candidate.name.substr(0, candidate.name.find(" in "));
            if (seen.insert(std::string(nameOf(step.head.value_or(Op::literal))) + tiling).second)
                chosen.push_back(candidate);
        }
        if (chosen.empty()) chosen.push_back(all.back());
        return chosen;
    }

    /// Each step's inputs are the exact outputs of the steps before it, rounded to their types.
    static void checkEveryStep(const Program& program, std::set<std::string>& seen) {
        KnownValues values;
        for (TensorId id = 0; id < program.tensors.size(); ++id) {
            if (program.tensors[id].isUploaded()) values.emplace(program.tensors[id].node, program.startingValue(id));
        }
        for (const Step& step : program.steps) {
            std::vector<HostTensor> exact;
            exact.reserve(step.outputs.size());
            for (const Operand& output : step.outputs) exact.push_back(exactValue(program.graph, values, output.node));
            for (const Candidate& candidate : candidatesToTry(step, seen)) {
                SCOPED_TRACE(step.describe() + ", " + candidate.name);
                expectClose(runGuarded(GetParam().device(), step, candidate, values), exact);
            }
            for (std::size_t slot = 0; slot < exact.size(); ++slot)
                values.emplace(step.outputs[slot].node, exact[slot].convertedTo(step.outputs[slot].layout));
        }
    }

    static void expectClose(const std::vector<HostTensor>& outputs, const std::vector<HostTensor>& exact) {
        EXPECT_EQ(scanOutputs(outputs), std::nullopt);
        for (std::size_t slot = 0; slot < exact.size(); ++slot) {
            // A 32-bit output of 16-bit inputs shows whether the sum was kept in 32 bits.
            const Precision precision =
                outputs[slot].layout().type == DataType::float16 ? Precision::fp16 : Precision::fp32;
            EXPECT_LE(compareTensors(outputs[slot], exact[slot]).norm,
                      toleranceOf(precision) * summarise(exact[slot]).norm)
                << "output " << slot;
        }
    }
};

TEST_P(Operators, KernelsMatchTheReference) {
    const Setting& setting = GetParam();
    std::set<std::string> seen;
    for (const OperatorCase& operatorCase : operatorCases()) {
        for (const Mode mode : {Mode::inference, Mode::training}) {
            const Graph graph = buildCase(operatorCase, mode, {.optimizer = Optimizer::adam});
            checkEveryStep(compileProgram(graph, setting.precision, setting.device().limits().padRows), seen);
        }
    }
}

const auto nameOfSetting = [](const auto& each) { return each.param.name; };

INSTANTIATE_TEST_SUITE_P(Cpu, Operators, ::testing::Values(Setting{"fp32", cpuDevice, Precision::fp32, true}),
                         nameOfSetting);

INSTANTIATE_TEST_SUITE_P(Software, Operators,
                         ::testing::Values(Setting{"fp16", softwareDevice, Precision::fp16, false},
                                           Setting{"crampedFp32", crampedDevice, Precision::fp32, false}),
                         nameOfSetting);

INSTANTIATE_TEST_SUITE_P(Exhaustive, Operators,
                         ::testing::Values(Setting{"fp32", softwareDevice, Precision::fp32, true},
                                           Setting{"fp16", softwareDevice, Precision::fp16, true},
                                           Setting{"crampedFp16", crampedDevice, Precision::fp16, true}),
                         nameOfSetting);

}  // namespace
}  // namespace tensordyno::testing
