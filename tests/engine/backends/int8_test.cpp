// Inference in 8 bits. On a processor without VNNI, oneDNN takes only the layers that follow a ReLU.
#include <gmock/gmock.h>

#include "engine/analysis/metrics.h"
#include "engine/analysis/qualifiers.h"
#include "engine/backends/cpu/cpu_device.h"
#include "engine/backends/vulkan/vulkan_device.h"
#include "engine/graph/narrow_floats.h"
#include "engine/kernels/portable.h"
#include "engine/measure/benchmark.h"
#include "engine/measure/precision_notes.h"
#include "engine/models/zoo.h"
#include "engine/runtime/fit.h"
#include "tests/engine/devices.h"
#include "tests/engine/operator_check.h"

namespace tensordyno::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

/// No processor has fp8, but the kernels that widen their operands can read it.
Device& cpuWithFp8() {
    static Device* const device = [] {
        DeviceInfo info = cpuDevice().info();
        info.precisions.push_back(Precision::fp8);
        return cpu::openCpu(info).release();
    }();
    return *device;
}

/// Lavapipe has the dot products, but does not call them accelerated.
Device& softwareWithInt8() {
    static Device* const device = [] {
        vulkan::Adapter adapter = softwareAdapter();
        adapter.hasByteDots = true;
        adapter.info.precisions.push_back(Precision::int8);
        return vulkan::openAdapter(adapter, {}).release();
    }();
    return *device;
}

tensordyno::Test inInt8(const std::string& model, const Sizes& size) {
    return {.model = model, .precision = Precision::int8, .batch = 2, .size = size, .rule = {.iterations = 2}};
}

Result runUntuned(Device& device, const Test& test) {
    Bench bench(device);
    bench.context.tuningBudgetS = 0;
    return runBenchmark(bench.context, test);
}

Program programOf(const Test& test) {
    return compileProgram(buildModel(test).graph, test.precision, kernels::compileOptions());
}

TEST(Int8, KernelsMatchTheReferenceOnTheCpu) {
    const std::set<std::string> ran = checkOperatorCases({cpuDevice(), Precision::int8}, int8Cases());
    for (const Op op : {Op::conv, Op::depthwise})
        EXPECT_THAT(ran, Contains(StartsWith(std::string(nameOf(op)) + ": oneDNN")));
    EXPECT_THAT(ran, Contains(HasSubstr("pairs of 16 bits")));
}

TEST(VulkanInt8, KernelsMatchTheReference) {
    EXPECT_THAT(checkOperatorCases({softwareWithInt8(), Precision::int8, false}, int8Cases()),
                Contains(StartsWith("convolution: shared tiles")));
}

TEST(VulkanInt8, AgreesWithTheCpuOnTheDistanceFromFp32) {
    const auto distanceOn = [](Device& device) {
        const Result result = runUntuned(device, inInt8("resnet-32-cifar", {16, 16}));
        EXPECT_EQ(result.status, Status::ok) << result.reason.value_or("");
        return metricNamed(fp32DistanceMetric).valueIn(result).value();
    };
    const double onCpu = distanceOn(cpuDevice());
    EXPECT_NEAR(distanceOn(softwareWithInt8()), onCpu, onCpu);
}

TEST(Int8, FeatureMapsStayInEightBitsBetweenLayers) {
    for (const char* model : {"resnet-50", "mobilenet-v2", "inception-v3"}) {
        const Program program = programOf(inInt8(model, {224, 224}));
        double all = 0;
        double ofLevels = 0;
        for (const Step& step : program.steps) {
            EXPECT_EQ(step.multipliesLevels(), step.macs > 0) << step.describe();
            for (const Operand& output : step.outputs) {
                all += static_cast<double>(elementsOf(output.layout.shape));
                ofLevels += isLevels(output.layout.type) ? static_cast<double>(elementsOf(output.layout.shape)) : 0;
            }
        }
        EXPECT_GT(ofLevels / all, std::string_view(model) == "inception-v3" ? 0.75 : 0.98) << model;
    }
}

TEST(Int8, LayersThatDifferOnlyInTheirScalesAreTunedOnce) {
    const Graph graph = buildModel(inInt8("bert-base", Sizes::ofLength(16))).graph;
    Ranges ranges;
    for (const NodeId node : compileCalibration(graph, {}).watched) ranges[node] = static_cast<double>(node);
    EXPECT_EQ(compileProgram(graph, Precision::int8, {}, ranges).firstAlike,
              compileProgram(graph, Precision::int8, {}).firstAlike);
}

TEST(Int8, ModelsAreVerifiedAndCloseToFp32) {
    for (const tensordyno::Test& test :
         {inInt8("resnet-50", {40, 36}), inInt8("mobilenet-v2", {40, 36}), inInt8("unet", {32, 32}),
          inInt8("bert-base", Sizes::ofLength(5)), inInt8("opennmt", Sizes::ofLength(3))}) {
        const Result result = runUntuned(cpuDevice(), test);
        ASSERT_EQ(result.status, Status::ok) << test.model << ": " << result.reason.value_or("");
        EXPECT_THAT(result.rejected, IsEmpty());
        const double distance = metricNamed(fp32DistanceMetric).valueIn(result).value();
        EXPECT_GT(distance, 1e-3) << test.model;  // or nothing was rounded
        EXPECT_LT(distance, 0.25) << test.model;  // a wrong scale gives about 1
    }
}

TEST(Int8, TheCpusKernelsComputeInIntegers) {
    tensordyno::Test test = inInt8("resnet-32-cifar", {16, 16});
    for (const KernelSet kernels : {KernelSet::vendor, KernelSet::portable}) {
        test.kernels = kernels;
        const Result result = runUntuned(cpuDevice(), test);
        EXPECT_EQ(result.accumulator, "int32");
        EXPECT_THAT(qualifiersOf(result), Not(Contains("mostly floating point")));
    }
}

TEST(Fp8, ModelsAreCloseToFp32AndKernelsThatWidenAreNotCounted) {
    for (tensordyno::Test test : {inInt8("resnet-32-cifar", {16, 16}), inInt8("mobilenet-v2", {32, 32})}) {
        test.precision = Precision::fp8;
        const Result result = runUntuned(cpuWithFp8(), test);
        ASSERT_EQ(result.status, Status::ok) << test.model << ": " << result.reason.value_or("");
        const double distance = metricNamed(fp32DistanceMetric).valueIn(result).value();
        EXPECT_GT(distance, 1e-2) << test.model;
        EXPECT_LT(distance, 0.5) << test.model;
        EXPECT_NE(result.accumulator, "int32");
        EXPECT_THAT(qualifiersOf(result), Contains("mostly floating point"));
    }
}

TEST(Fp8, RoundsToTheNearestEvenAndSaturates) {
    for (int bits = 0; bits < 0x7e; ++bits) {
        const float lower = fromFloat8(bits);
        const float upper = fromFloat8(bits + 1);
        ASSERT_EQ(toFloat8(lower), bits);
        ASSERT_EQ(toFloat8((lower + upper) / 2), bits + bits % 2);
        ASSERT_EQ(toFloat8(-upper), 0x81 + bits);
    }
    EXPECT_EQ(fromFloat8(1), 0x1p-9F);
    EXPECT_EQ(fromFloat8(toFloat8(1e6F)), 448);
    EXPECT_EQ(toFloat8(-1e-9F), 0);  // CDNA 3 would read -0 as a NaN
}

TEST(Int8, ALargeDistanceQualifiesTheSpeed) {
    Result result = runUntuned(cpuDevice(), inInt8("resnet-32-cifar", {16, 16}));
    EXPECT_THAT(qualifiersOf(result), Not(Contains("far from fp32")));
    noteDistance(2.07, result);
    EXPECT_THAT(result.notes.back(), HasSubstr("by 207 %"));
    EXPECT_THAT(qualifiersOf(result), Contains("far from fp32"));
}

TEST(Int8, AValueThatIsOffByOneLevelIsCaught) {
    FaultyDevice device(cpuDevice());
    device.spoil = [](const Launch& launch, bool, HostTensor& output) {
        if (!launch.step->multipliesLevels() || !isLevels(output.layout().type)) return;
        const double lower = output.at(0, 0) > 0 ? output.at(0, 0) - 1 : 1;
        output.write({0, 0, 1}, &lower);
    };
    const Result result = runUntuned(device, inInt8("resnet-32-cifar", {16, 16}));
    EXPECT_EQ(result.status, Status::invalid);
    EXPECT_THAT(result.reason.value_or(""), HasSubstr("(convolution)"));
}

TEST(Int8, AModelWhoseCalibrationDoesNotFitIsRefusedBeforehand) {
    const tensordyno::Test test = inInt8("resnet-50", {64, 64});
    Bench bench(cpuDevice());
    const Program program = compileFor(cpuDevice(), buildModel(test).graph, test.precision);
    bench.context.memoryLimit = judgeProgram(bench.context, program, test.kernels).neededBytes;
    const Result result = runBenchmark(bench.context, test);
    EXPECT_EQ(result.status, Status::outOfMemory);
    EXPECT_THAT(result.reason.value_or(""), HasSubstr("calibrated in fp32"));
}

}  // namespace
}  // namespace tensordyno::testing
