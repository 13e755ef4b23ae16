// Wrong arithmetic gets no speed: faults are planted in a real device's kernels.
#include <gmock/gmock.h>

#include <array>
#include <bit>
#include <cmath>

#include "engine/graph/operators.h"
#include "engine/measure/benchmark.h"
#include "engine/measure/prepare.h"
#include "engine/runtime/trial.h"
#include "engine/verify/step_check.h"
#include "tests/engine/devices.h"

namespace tensordyno::testing {
namespace {

using ::testing::HasSubstr;

void change(HostTensor& tensor, Index firstRow, Index endRow, const std::function<double(double)>& how) {
    for (Index row = firstRow; row < endRow; ++row) {
        for (Index channel = 0; channel < tensor.layout().channels(); ++channel) {
            const double value = how(tensor.at(row, channel));
            tensor.write({row, channel, 1}, &value);
        }
    }
}

void changeAll(HostTensor& tensor, const std::function<double(double)>& how) {
    change(tensor, 0, tensor.layout().rows(), how);
}

bool is(const Launch& launch, std::string_view layer, Op mainOp) {
    return launch.step->scope.layer == layer && launch.step->mainOp == mainOp;
}

class Verification : public ::testing::Test {
protected:
    Verification() { bench.context.tuningBudgetS = 0; }  // so that it is the checked pass that meets the fault

    void spoil(const std::string& layer, Op mainOp, const std::function<void(HostTensor&)>& how) {
        device.spoil = [=](const Launch& launch, bool, HostTensor& output) {
            if (is(launch, layer, mainOp)) how(output);
        };
    }

    void expectInvalid(Mode mode, const std::string& layer, const std::string& words) const {
        const Result result = runBenchmark(bench.context, smallTest(mode));
        EXPECT_EQ(result.status, Status::invalid);
        EXPECT_THAT(result.reason.value_or(""), ::testing::AllOf(HasSubstr("layer " + layer), HasSubstr(words)));
        EXPECT_FALSE(result.measurement.medianMs || result.measurement.meanMs || result.measurement.throughput);
        EXPECT_TRUE(result.measurement.samplesMs.empty());
    }

    FaultyDevice device{cpuDevice()};
    Bench bench{device};
};

TEST_F(Verification, HealthyRunsPass) {
    for (const Mode mode : {Mode::inference, Mode::training}) {
        const Result result = runBenchmark(bench.context, smallTest(mode));
        ASSERT_EQ(result.status, Status::ok) << result.reason.value_or("");
        EXPECT_THAT(result.rejected, ::testing::IsEmpty());
        EXPECT_GT(result.worstError, 0);
    }
}

TEST_F(Verification, AWrongKernelIsInvalid) {
    spoil("block4.conv2", Op::conv, [](HostTensor& y) { changeAll(y, [](double value) { return value * 1.001; }); });
    expectInvalid(Mode::inference, "block4.conv2 (convolution)", "relative error of 0.001");
}

TEST_F(Verification, Tf32DoesNotPassAsFp32) {
    const auto toTf32 = [](double value) {
        return std::bit_cast<float>((std::bit_cast<std::uint32_t>(static_cast<float>(value)) + 0x1000U) & ~0x1fffU);
    };
    spoil("head.conv1", Op::conv, [&](HostTensor& y) { changeAll(y, toTf32); });
    expectInvalid(Mode::inference, "head.conv1", "5e-05 is allowed");
}

TEST_F(Verification, OneNanIsInvalidEvenInARepeatedStep) {
    const double nan = std::nan("");
    spoil("block10.depthwise1", Op::depthwise, [&](HostTensor& y) { y.write({17, 201, 1}, &nan); });
    expectInvalid(Mode::inference, "block10.depthwise1", "NaN");
    expectInvalid(Mode::training, "block10.depthwise1", "NaN");
}

TEST_F(Verification, AFaultThatHappensOnceIsInvalid) {
    const double nan = std::nan("");
    int runs = 0;
    spoil("block10.depthwise1", Op::depthwise, [&](HostTensor& y) {
        if (++runs == 1) y.write({0, 0, 1}, &nan);
    });
    expectInvalid(Mode::inference, "block10.depthwise1", "NaN");
}

// With one or two values in a channel, batch norm's gradients are nothing but cancellation.
TEST_F(Verification, DegenerateBatchesRaiseNoFalseAlarm) {
    for (const Index batch : {1, 2}) {
        tensordyno::Test test = smallTest(Mode::training);
        test.batch = batch;
        test.size = {32, 32};
        const Result result = runBenchmark(bench.context, test);
        EXPECT_EQ(result.status, Status::ok) << result.reason.value_or("");
    }
}

TEST_F(Verification, AZeroedGradientIsInvalidEvenInARepeatedStep) {
    const auto zero = [](HostTensor& gradient) { changeAll(gradient, [](double) { return 0; }); };
    for (const char* layer : {"block10.conv1", "block8.conv1"}) {
        spoil(layer, Op::convWeightGradient, zero);
        expectInvalid(Mode::training, layer + std::string(" (weight gradient)"), "only zeros");
        spoil(layer, Op::convDataGradient, zero);
        expectInvalid(Mode::training, layer + std::string(" (data gradient)"), "only zeros");
    }
}

TEST_F(Verification, AKernelThatWritesNothingIsInvalid) {
    device.skips = [](const Launch& launch, bool) { return is(launch, "block3.conv1", Op::conv); };
    expectInvalid(Mode::inference, "block3.conv1", "wrote nothing");
}

TEST_F(Verification, OneBadRowBetweenTheSamplesIsFoundByTheSecondKernel) {
    device.spoil = [](const Launch& launch, bool, HostTensor& y) {
        if (is(launch, "block2.conv1", Op::conv) && launch.candidate.library != portableLibrary)
            change(y, 777, 778, [](double value) { return value + 0.01; });
    };
    expectInvalid(Mode::inference, "block2.conv1", "in row 777");
}

TEST_F(Verification, OneBadTileIsFoundThoughEveryKernelSharesIt) {
    spoil("block2.conv1", Op::conv,
          [](HostTensor& y) { change(y, 784, 800, [](double value) { return value + 0.01; }); });
    expectInvalid(Mode::inference, "block2.conv1", "");
}

TEST_F(Verification, EveryBadTileOfAWideSumOrALargeSweepIsFound) {
    constexpr Index side = 32;
    for (const bool sums : {true, false}) {
        Graph graph;
        const Value x = source(graph, Op::input, "x", {2048, 2048}, {.mean = 1, .deviation = 1});
        graph.outputs.push_back({.node = (sums ? sumRows(x, {1, 2048}) : x * 3.0).id});
        Result result;
        const auto executable = prepareGraph(bench.context, graph, result).executable;
        const Launch& launch = executable->launches().front();
        const KnownValues inputs = executable->inputsOf(0);
        for (Index left = 0; left < 2048; left += 7 * side) {
            std::vector<HostTensor> outputs = runAlone(device, launch).outputs;
            const std::array<double, side> zeros{};
            for (Index row = 0; row < (sums ? 1 : side); ++row)
                outputs[0].write({sums ? 0 : left + row, left, side}, zeros.data());
            EXPECT_TRUE(checkStep(executable->program(), *launch.step, inputs, outputs).fault) << left;
        }
    }
}

TEST_F(Verification, AReplayMustRepeatToTheLastBit) {
    device.spoil = [](const Launch& launch, bool isAlone, HostTensor& y) {
        if (!isAlone && is(launch, "head.fc1", Op::conv))
            change(y, 0, 1, [](double value) { return value * 1.000001; });
    };
    expectInvalid(Mode::inference, "head.fc1", "replayed pass");
}

TEST_F(Verification, AReplayThatDiffersIsInvalid) {
    device.spoil = [](const Launch& launch, bool isAlone, HostTensor& y) {
        if (!isAlone && is(launch, "block6.conv1", Op::convWeightGradient))
            changeAll(y, [](double value) { return -value; });
    };
    expectInvalid(Mode::training, "block6.conv1", "replayed pass");
}

TEST_F(Verification, FaultsThatBeginDuringTimingAreInvalid) {
    bool isTiming = false;
    bench.context.listener = [&](const Event& event) {
        if (const auto* progress = std::get_if<Progress>(&event)) isTiming = progress->phase == Phase::measuring;
    };
    spoil("head.fc1", Op::conv,
          [&](HostTensor& y) { changeAll(y, [&](double value) { return isTiming ? value + 0.1 : value; }); });
    expectInvalid(Mode::inference, "head.fc1", "after the timed passes");
    spoil("block7.conv1", Op::convWeightGradient,
          [&](HostTensor& y) { changeAll(y, [&](double value) { return isTiming ? std::nan("") : value; }); });
    expectInvalid(Mode::training, "", "NaN");
    isTiming = false;
    spoil("block7.conv1", Op::convWeightGradient,
          [&](HostTensor& y) { changeAll(y, [&](double value) { return isTiming ? value / 2 : value; }); });
    expectInvalid(Mode::training, "block7.conv1", "after the timed passes");
}

TEST_F(Verification, ARaceThatSparesMostPassesIsInvalid) {
    bench.context.recheckS = 1e9;
    int passes = 0;
    device.spoil = [&](const Launch& launch, bool isAlone, HostTensor& y) {
        if (!isAlone && is(launch, "head.fc1", Op::conv) && ++passes % 20 == 0)
            change(y, 0, 1, [](double value) { return value / 2; });
    };
    for (const Mode mode : {Mode::inference, Mode::training}) {
        passes = 0;
        expectInvalid(mode, "", "after the timed passes");
    }
}

TEST(LostDevice, IsReportedWithTheLayersInFlight) {
    const Step first{.scope = {.layer = "conv1"}};
    const Step last{.scope = {.layer = "fc8"}};
    const std::vector<Launch> launches{{.step = &first}, {.step = &last}};
    EXPECT_THAT(describeRunning(launches), ::testing::AllOf(HasSubstr("from layer conv1"), HasSubstr("to layer fc8")));
}

TEST_F(Verification, WeightsThatDoNotMoveAreInvalid) {
    device.skips = [](const Launch& launch, bool) {
        return launch.step->scope.stage == Stage::update && launch.step->scope.layer == "head.fc1";
    };
    expectInvalid(Mode::training, "head.fc1", "");
}

TEST_F(Verification, TheTunerReportsAWrongCandidateAndUsesAnother) {
    bench.context.tuningBudgetS = 1e9;
    device.spoil = [](const Launch& launch, bool, HostTensor& y) {
        if (is(launch, "stem.conv1", Op::conv) && launch.candidate.library != portableLibrary)
            changeAll(y, [](double value) { return value + 1; });
    };
    for (int run = 0; run < 2; ++run) {  // the cache must not hide it the second time
        const Result result = runBenchmark(bench.context, smallTest(Mode::inference));
        EXPECT_EQ(result.status, Status::ok);
        EXPECT_THAT(result.rejected,
                    ::testing::ElementsAre(::testing::AllOf(HasSubstr("stem.conv1"), HasSubstr("oneDNN"))));
        EXPECT_EQ(result.kernelsUsed.at(0).library, portableLibrary);
    }
}

TEST_F(Verification, AStepWithNoSoundCandidateIsInvalid) {
    bench.context.tuningBudgetS = 1e9;
    spoil("stem.conv1", Op::conv, [](HostTensor& y) { changeAll(y, [](double value) { return value + 1; }); });
    expectInvalid(Mode::inference, "stem.conv1", "relative error");
}

}  // namespace
}  // namespace tensordyno::testing
