// The order of the tuner's work, and its proxies.

#include <cmath>
#include <set>

#include "engine/tune/tuner.h"

#include <gmock/gmock.h>

#include "engine/analysis/qualifiers.h"
#include "engine/graph/training.h"
#include "engine/kernels/portable.h"
#include "engine/tune/proxy.h"
#include "tests/engine/devices.h"

namespace tensordyno::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Far too large to allocate on any number of threads, so only a proxy can have run.
constexpr Index vastBatch = 100'000;

Value layer(Value x, const std::string& name, Index filters, Index stride = 1) {
    x.graph->scope = {.layer = name};
    const Value weights = source(*x.graph, Op::parameter, name, {filters, 3, 3, x.channels()}, {.deviation = 0.1});
    const Value bias = source(*x.graph, Op::parameter, name + ".bias", {filters}, {.deviation = 0.1});
    return conv(x, weights, {3, 3, stride, stride, 1, 1, 1, 1}) + bias;
}

/// A residual layer, a strided one whose epilogue no kernel fuses, and a depthwise one.
Program network(Index batch, Mode mode, Precision precision = Precision::fp32) {
    Graph graph;
    Value x = source(graph, Op::input, "images", {batch, 301, 203, 16}, {.deviation = 1});
    x = relu(layer(x, "residual", 16) + x);
    x = exp(layer(x, "strided", 24, 2));
    graph.scope = {.layer = "depthwise"};
    x = depthwise(x, source(graph, Op::parameter, "depthwise", {3, 3, 24}, {.deviation = 0.1}), {3, 3});
    graph.outputs.push_back({Role::prediction, "y", x.id});
    if (mode == Mode::training) addTraining(meanRows(sumChannels(x * x), {1}), {});
    return compileProgram(graph, precision, {});
}

class Tuner : public ::testing::Test {
protected:
    Tuner() {
        device.beforeRecording = [this](const Launch& launch) { tried.push_back(launch.step->scope.layer); };
    }

    Rankings tuned(const Program& program) {
        return tune(bench.context, program, listCandidates(device, program, KernelSet::best, defaultWorkspaceLimit),
                    result);
    }

    FaultyDevice device{cpuDevice()};
    Bench bench{device};
    Result result;
    std::vector<std::string> tried;
};

TEST_F(Tuner, AProxyRanksTheLargeStepsOwnCandidates) {
    device.clock = [](const Launch& launch, int) { return launch.candidate.library == portableLibrary ? 1e-5 : 2e-5; };
    for (const Precision precision : device.info().precisions) {
        for (const Mode mode : {Mode::inference, Mode::training}) {
            const Program program = network(vastBatch, mode, precision);
            const Rankings offered = listCandidates(device, program, KernelSet::best, defaultWorkspaceLimit);
            const Rankings rankings = tuned(program);
            for (std::size_t index = 0; index < program.steps.size(); ++index) {
                ASSERT_EQ(rankings[index].size(), offered[index].size());
                for (const Candidate& candidate : rankings[index]) {
                    const auto own = std::ranges::find(offered[index], candidate.name, &Candidate::name);
                    ASSERT_NE(own, offered[index].end());
                    EXPECT_EQ(candidate.workspaceBytes, own->workspaceBytes);
                }
                if (rankings[index].size() > 1) {
                    EXPECT_EQ(rankings[index].front().library, portableLibrary) << program.steps[index].describe();
                }
            }
        }
    }
    EXPECT_THAT(result.rejected, IsEmpty());
}

TEST_F(Tuner, IsCutShortOnlyOnRequestOrOnASoftwareDevice) {
    for (const DeviceKind kind : {DeviceKind::cpu, DeviceKind::discreteGpu, DeviceKind::integratedGpu})
        EXPECT_TRUE(std::isinf(usualTuningBudgetS({.kind = kind})));
    EXPECT_EQ(usualTuningBudgetS({.kind = DeviceKind::software}), 90);
    bench.context.tuningBudgetS = 0;
    tuned(network(2, Mode::inference));
    EXPECT_THAT(qualifiersOf(result), ::testing::ElementsAre("not fully tuned"));
}

TEST_F(Tuner, AStepThatWaitsForItsWeightsIsTimedOnSeveralCopiesOfThem) {
    const auto copiesAt = [&](Index batch) {
        Graph graph;
        Value x = source(graph, Op::input, "x", {batch, 1, 1, 256}, {.deviation = 1});
        for (int layer = 0; layer < 12; ++layer)
            x = conv(x, source(graph, Op::parameter, std::to_string(layer), {256, 1, 1, 256}, {.deviation = 0.06}), {});
        graph.outputs.push_back({Role::prediction, "y", x.id});
        std::set<const Buffer*> filters;
        std::size_t most = 0;
        device.beforeRecording = [&](const Launch& launch) { filters.insert(launch.inputs[filterSlot].buffer); };
        device.beforeAllocating = [&](Index) { most = std::max(most, std::exchange(filters, {}).size()); };
        tuned(compileProgram(graph, Precision::fp32, {}));
        return std::max(most, filters.size());
    };
    EXPECT_EQ(copiesAt(1), 6);
    EXPECT_EQ(copiesAt(64), 1);
    EXPECT_THAT(result.rejected, IsEmpty());
}

TEST_F(Tuner, AnotherBatchNeedsNoAutotuningOfItsOwn) {
    tuned(network(vastBatch, Mode::inference));
    EXPECT_THAT(tried, ::testing::IsSupersetOf({"residual", "strided"}));
    tried.clear();
    tuned(network(vastBatch + 1, Mode::inference));
    EXPECT_THAT(tried, IsEmpty());
}

TEST_F(Tuner, AKernelThatIsWrongOnAProxyIsDroppedAndReportedEveryTime) {
    device.spoil = [](const Launch& launch, bool, HostTensor& y) {
        const double wrong = y.at(0, 0) + 1;
        if (launch.step->scope.layer == "strided" && launch.candidate.library != portableLibrary)
            y.write({0, 0, 1}, &wrong);
    };
    const Program program = network(vastBatch, Mode::inference);
    for (int run = 0; run < 2; ++run) {
        result = {};
        EXPECT_THAT(tuned(program).at(1),
                    ::testing::Each(::testing::Field(&Candidate::library, std::string(portableLibrary))));
        EXPECT_THAT(result.rejected, ::testing::ElementsAre(HasSubstr("layer strided (convolution)")));
    }
}

TEST_F(Tuner, TheStepsThatTakeMostOfAPassGoFirst) {
    Graph graph;
    Value x = layer(source(graph, Op::input, "images", {1, 9, 9, 8}, {.deviation = 1}), "least", 16);
    for (const char* name : {"thrice", "alike", "again"}) x = layer(x, name, 16);
    x = layer(layer(x, "middling", 32), "most", 64);
    graph.outputs.push_back({Role::prediction, "y", x.id});
    tuned(compileProgram(graph, Precision::fp32, {}));
    tried.erase(std::unique(tried.begin(), tried.end()), tried.end());
    EXPECT_THAT(tried, ::testing::ElementsAre("most", "thrice", "middling", "least"));
}

TEST_F(Tuner, TriesTheRestOfAFamilyOnlyIfItsFirstComesNearTheLead) {
    const std::map<std::string, double> seconds{{"a1", 1.0}, {"a2", 0.9}, {"b1", 1.4},
                                                {"b2", 0.8}, {"c1", 1.6}, {"c2", 0.1}};
    device.editCandidates = [&](std::vector<Candidate>& candidates) {
        Candidate ours = *std::ranges::find_if(candidates, &Candidate::isOurs);
        candidates.clear();
        for (const auto& [name, ignored] : seconds) {
            ours.name = name;
            ours.family = name.substr(0, 1);
            candidates.push_back(ours);
        }
    };
    device.clock = [&](const Launch& launch, int) { return 1e-5 * seconds.at(launch.candidate.name); };
    Graph graph;
    graph.outputs.push_back({Role::prediction, "y",
                             layer(source(graph, Op::input, "images", {1, 9, 9, 8}, {.deviation = 1}), "only", 16).id});
    const Rankings rankings = tuned(compileProgram(graph, Precision::fp32, {}));
    std::string order;
    for (const Candidate& candidate : rankings.back()) order += candidate.name + " ";
    EXPECT_EQ(order, "b2 a2 a1 b1 c1 c2 ");
}

TEST(GpuTuner, FetchesALargeOutputOnlyOfTheFirstTwoAndOfEachNewLeader) {
    const std::map<std::string, double> seconds{{"a", 3}, {"b", 4}, {"c", 5}, {"d", 1}, {"e", 2}, {"f", 6}};
    FaultyDevice device(softwareDevice());
    device.editCandidates = [&](std::vector<Candidate>& candidates) {
        const Candidate only = candidates.front();
        candidates.clear();
        for (const auto& [name, ignored] : seconds) candidates.emplace_back(only).name = name;
    };
    device.clock = [&](const Launch& launch, int) { return 1e-5 * seconds.at(launch.candidate.name); };
    device.skips = [](const Launch& launch, bool) { return launch.candidate.name == "d"; };
    Graph graph;
    graph.outputs.push_back({.node = relu(source(graph, Op::input, "x", {1024, 512}, {.deviation = 1})).id});
    const Program program = compileProgram(graph, Precision::fp32, kernels::compileOptions());
    Result result;
    const Rankings rankings =
        tune(Bench(device).context, program, listCandidates(device, program, KernelSet::best, 0), result);
    std::string order;
    for (const Candidate& candidate : rankings.front()) order += candidate.name;
    EXPECT_EQ(order, "eabcf");
    EXPECT_THAT(result.rejected, ::testing::ElementsAre(HasSubstr("'d'")));
    EXPECT_EQ(device.downloadedBytes, 4 * program.steps.front().outputs.front().layout.bytes());
}

TEST(Proxy, KeepsAFusedEpilogueAndNeverStandsInForASmallStep) {
    const Program large = network(vastBatch, Mode::inference);
    const auto termsOf = [&](std::size_t index) {
        return proxyOf(large.steps[index], large.precision, 2).value().steps.at(0).epilogue.terms.size();
    };
    EXPECT_EQ(termsOf(0), large.steps[0].epilogue.terms.size());
    EXPECT_EQ(termsOf(1), 1);
    const Program training = network(vastBatch, Mode::training);
    for (const Step& step : training.steps)
        EXPECT_EQ(proxyOf(step, large.precision, 2).has_value(), step.macs > 0) << step.describe();
    EXPECT_FALSE(proxyOf(network(1, Mode::inference).steps[0], large.precision, 64));
}

}  // namespace
}  // namespace tensordyno::testing
