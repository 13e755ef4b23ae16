// Training health: healthy devices follow the recorded curves, and planted faults are found by step and layer.
#include "engine/measure/kinds/learning.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <cmath>

#include "engine/analysis/loss_curve.h"
#include "engine/measure/benchmark.h"
#include "engine/measure/prepare.h"
#include "engine/measure/synthetic_data.h"
#include "engine/models/zoo.h"
#include "engine/planning/recorded_curve.h"
#include "engine/planning/suite.h"
#include "engine/verify/summary.h"
#include "tests/engine/devices.h"

namespace tensordyno::testing {
namespace {

Result runLearning(const Context& context, const Test& test, const std::vector<double>& cpuLoss) {
    return reportFailures(test, context.device.info().id,
                          [&](Result& result) { learn(context, test, cpuLoss, result); });
}

using ::testing::HasSubstr;

Test healthTest(const std::string& model) {
    return *std::ranges::find(findSuite(healthSuite).tests, model, &Test::model);
}

/// Between the smoothed curves, at its largest, as a share of what is allowed.
double strayingOf(const std::vector<double>& loss, const std::vector<double>& cpuLoss) {
    const std::vector<double> own = smoothed(loss);
    const std::vector<double> cpu = smoothed(cpuLoss);
    double distance = 0;
    for (std::size_t step = 0; step < own.size(); ++step)
        distance = std::max(distance, std::abs(own[step] - cpu.at(step)));
    return distance / allowedDistance(cpuLoss);
}

/// Prints the curve as the suite's file wants it, if the one there is out of date.
void expectRecordedCurve(const std::string& model) {
    const Test test = healthTest(model);
    const Result result = runLearning(Bench(cpuDevice()).context, test, {});
    ASSERT_EQ(result.status, Status::ok) << result.reason.value_or("");
    const std::vector<double> recorded = recordedCpuLoss(test);
    EXPECT_TRUE(recorded.size() == result.loss.size() && strayingOf(result.loss, recorded) < 0.25)
        << fmt::format("\"{}\": [{:.4f}]", model, fmt::join(result.loss, ", "));
}

void expectHealthy(Device& device, const std::string& model, Precision precision) {
    Test test = healthTest(model);
    test.precision = precision;
    Bench bench(device);
    bench.context.tuningBudgetS = 0;
    const Result result = runBenchmark(bench.context, test);
    ASSERT_EQ(result.status, Status::ok) << result.reason.value_or("");
    EXPECT_EQ(std::ssize(result.loss), test.rule.iterations);
    fmt::print("{} in {} strays by {:.2f} of what is allowed\n", model, nameOf(precision),
               strayingOf(result.loss, result.cpuLoss));
}

TEST(Curves, TheSmallestIsTheCpusOwn) { expectRecordedCurve("opennmt"); }

TEST(Curves, AllFallFarBelowABlindGuess) {
    for (const tensordyno::Test& test : findSuite(healthSuite).tests) {
        const std::vector<double> loss = recordedCpuLoss(test);
        ASSERT_EQ(std::ssize(loss), test.rule.iterations) << test.id;
        const double guess = std::log(classesOf(buildModel(test).graph));
        EXPECT_NEAR(loss.front(), guess, 0.02 * guess) << test.id;
        EXPECT_LT(smoothed(loss).back() + allowedDistance(loss), guess / 2) << test.id;
    }
}

TEST(ExhaustiveCurves, AreTheCpusOwn) {
    for (const tensordyno::Test& test : findSuite(healthSuite).tests) expectRecordedCurve(test.model);
}

TEST(ExhaustiveCurves, AreFollowedByVulkan) {
    for (const tensordyno::Test& test : findSuite(healthSuite).tests) {
        for (const Precision precision : {Precision::fp32, Precision::fp16})
            expectHealthy(softwareDevice(), test.model, precision);
    }
}

TEST(SyntheticData, AreNewInEveryStepAndTheSameOnEveryDevice) {
    for (const tensordyno::Test& test : findSuite(healthSuite).tests) {
        const Graph graph = buildModel(test).graph;
        const auto inputOf = [&](Index step, bool padRows) {
            const Program program = compileProgram(graph, Precision::fp32, {.padsRows = padRows});
            const NodeId node = program.graph.findSource(graph.findSource("images") ? "images" : "source").value();
            return std::move(syntheticBatch(program, step).at(node));
        };
        EXPECT_EQ(compareTensors(inputOf(1, false), inputOf(1, true)).norm, 0) << test.id;
        EXPECT_GT(compareTensors(inputOf(1, false), inputOf(2, false)).norm, 0) << test.id;
    }
}

/// The CIFAR ResNet on tiny images, with a device whose faults begin in a chosen step.
class Learning : public ::testing::Test {
protected:
    static constexpr Index faultyStep = 4;
    static constexpr const char* layer = "stage2.unit3.conv1";

    Learning() {
        test.batch = 10;
        test.size = {8, 8};
        test.rule.iterations = 30;
        bench.context.tuningBudgetS = 0;
        bench.context.listener = [this](const Event& event) {
            const auto* progress = std::get_if<Progress>(&event);
            if (progress != nullptr && progress->phase == Phase::measuring) step = 0;
        };
    }

    /// Counts the steps by their first launch.
    void plant(const std::function<void(const Launch& launch, bool isAlone, HostTensor& output)>& fault) {
        step = -1;
        first = nullptr;
        device.spoil = [this, fault](const Launch& launch, bool isAlone, HostTensor& output) {
            if (first == nullptr) first = launch.step;
            if (step >= 0 && !isAlone && launch.step == first) ++step;
            if (step >= faultyStep) fault(launch, isAlone, output);
        };
    }

    static bool is(const Launch& launch, Op mainOp) {
        return launch.step->scope.layer == layer && launch.step->mainOp == mainOp;
    }

    static void scale(HostTensor& tensor, double factor) {
        forEachSegment(tensor.layout().shape, [&](const tensordyno::Segment& segment) {
            std::array<double, longestSegment> values{};
            for (Index i = 0; i < segment.count; ++i) values[i] = factor * tensor.at(segment.row, segment.channel + i);
            tensor.write(segment, values.data());
        });
    }

    std::vector<double> healthyLoss() const {
        Bench healthy(cpuDevice());
        healthy.context.tuningBudgetS = 0;
        return runLearning(healthy.context, test, {}).loss;
    }

    static void expectFailure(const Result& result, Index failedStep, const std::string& words) {
        EXPECT_EQ(result.status, Status::invalid);
        EXPECT_EQ(result.failedStep, failedStep);
        EXPECT_EQ(result.failedLayer, layer);
        EXPECT_THAT(result.reason.value_or(""), ::testing::AllOf(HasSubstr(fmt::format("step {},", failedStep)),
                                                                 HasSubstr(layer), HasSubstr(words)));
        EXPECT_FALSE(result.measurement.throughput);
    }

    Result run() const { return runLearning(bench.context, test, {}); }

    const double nan = std::nan("");
    tensordyno::Test test = healthTest("resnet-32-cifar");
    FaultyDevice device{cpuDevice()};
    Bench bench{device};
    Index step = -1;
    const Step* first = nullptr;
};

TEST_F(Learning, OtherKernelsFollowTheCurve) {
    const std::vector<double> cpuLoss = healthyLoss();
    test.kernels = KernelSet::portable;
    const Result result = runLearning(Bench(cpuDevice()).context, test, cpuLoss);
    ASSERT_EQ(result.status, Status::ok) << result.reason.value_or("");
    EXPECT_EQ(result.loss.size(), 30);
    EXPECT_EQ(result.cpuLoss, cpuLoss);
    EXPECT_FALSE(result.failedStep || result.failedLayer);
}

TEST_F(Learning, ANanFromTheStartFailsTheFirstStep) {
    device.spoil = [&](const Launch& launch, bool, HostTensor& y) {
        if (is(launch, Op::conv)) y.write({0, 0, 1}, &nan);
    };
    expectFailure(run(), 1, "NaN");
}

TEST_F(Learning, ALaterNanIsTracedToItsLayer) {
    plant([&](const Launch& launch, bool, HostTensor& y) {
        if (is(launch, Op::conv)) y.write({5, 3, 1}, &nan);
    });
    const Result result = run();
    expectFailure(result, faultyStep, "NaN");
    EXPECT_EQ(result.loss.size(), faultyStep);
}

TEST_F(Learning, ANanInAGradientFailsItsOwnStepThoughThatLossIsFinite) {
    plant([&](const Launch& launch, bool, HostTensor& y) {
        if (is(launch, Op::convDataGradient)) scale(y, nan);
    });
    const Result result = run();
    expectFailure(result, faultyStep, "(data gradient)");
    EXPECT_TRUE(std::isfinite(result.loss.back()));
}

TEST_F(Learning, ANanThatDoesNotComeAgainIsNamedWhereItShowed) {
    for (const Op mainOp : {Op::conv, Op::convWeightGradient}) {
        plant([&](const Launch& launch, bool isAlone, HostTensor& y) {
            if (!isAlone && is(launch, mainOp)) y.write({0, 0, 1}, &nan);
        });
        expectFailure(run(), faultyStep, "comes and goes");
    }
}

TEST_F(Learning, AGradientThatTurnsToZeroFails) {
    plant([&](const Launch& launch, bool, HostTensor& y) {
        if (is(launch, Op::convWeightGradient)) scale(y, 0);
    });
    expectFailure(run(), faultyStep, "only zeros");
}

TEST_F(Learning, WeightsThatStopMovingFail) {
    plant([](const Launch&, bool, HostTensor&) {});
    device.skips = [&](const Launch& launch, bool) {
        return step >= faultyStep && launch.step->scope.stage == Stage::update && launch.step->scope.layer == layer;
    };
    expectFailure(run(), faultyStep, "did not change");
}

TEST_F(Learning, ALossThatLeavesTheCurveFailsAndItsKernelIsNamed) {
    const std::vector<double> cpuLoss = healthyLoss();
    plant([&](const Launch& launch, bool, HostTensor& y) {
        if (is(launch, Op::convDataGradient)) scale(y, -1000);
    });
    const Result result = runLearning(bench.context, test, cpuLoss);
    EXPECT_GT(result.failedStep, faultyStep);
    expectFailure(result, result.failedStep.value_or(0), "where the CPU's is");
}

// Its first time step rightly gives some constants, which must not be blamed.
TEST_F(Learning, ATranslatorsFaultIsTracedThroughItsTimeSteps) {
    test = healthTest("opennmt");
    plant([&](const Launch& launch, bool, HostTensor& y) {
        if (launch.step->scope.layer == "encoder.embedding" && launch.step->mainOp == Op::gatherGradient) scale(y, nan);
    });
    const Result result = run();
    EXPECT_EQ(result.failedStep, faultyStep);
    EXPECT_EQ(result.failedLayer, "encoder.embedding") << result.reason.value_or("");
}

TEST_F(Learning, DarknetStuckAtLn2NamesTheLayerThatWentBlank) {
    test = healthTest("darknet19");
    test.size = {32, 32};
    plant([&](const Launch& launch, bool, HostTensor& y) {
        if (launch.step->scope.layer == "conv14" && launch.step->mainOp == Op::conv) scale(y, 0);
    });
    const Result result = run();
    EXPECT_EQ(result.failedStep, faultyStep);
    EXPECT_EQ(result.failedLayer, "conv14");
    EXPECT_THAT(result.reason.value_or(""), HasSubstr("stuck near ln 2"));
}

}  // namespace
}  // namespace tensordyno::testing
