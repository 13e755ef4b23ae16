// Single layers, peaks, profiles and the burn-in.
#include <gmock/gmock.h>

#include "engine/backends/vulkan/vulkan_device.h"
#include "engine/measure/benchmark.h"
#include "engine/models/zoo.h"
#include "engine/planning/suite.h"
#include "engine/runtime/fit.h"
#include "engine/runtime/trial.h"
#include "tests/engine/devices.h"

namespace tensordyno::testing {
namespace {

using ::testing::HasSubstr;

Result run(Device& device, const std::string& name, Precision precision = Precision::fp32,
           Mode mode = Mode::inference) {
    Bench bench(device);
    bench.context.memoryLimit = 4 << 20;
    bench.context.tuningBudgetS = 0;
    return runBenchmark(bench.context,
                        {.model = name, .mode = mode, .precision = precision, .batch = 2, .rule = {.iterations = 3}});
}

/// Of the forward tests whose model begins so.
Index flopsOf(std::string_view suite, std::string_view kind) {
    Index flops = 0;
    for (const Test& test : findSuite(suite).tests) {
        if (test.model.starts_with(kind) && !test.model.ends_with("gradient") && test.kernels != KernelSet::vendor)
            flops += 2 * buildModel(test).graph.totalMacs();
    }
    return flops;
}

// The sums over the originals' own tables, with a repeated row counted once.
TEST(Microbenchmarks, HaveThePublishedCounts) {
    EXPECT_EQ(flopsOf("conv-layers", "conv"), 1'738'318'495'744);
    EXPECT_EQ(flopsOf("deepbench-full", "gemm"), 28'503'831'129'728);
    EXPECT_EQ(flopsOf("deepbench-full", "conv"), 640'370'251'520);
    for (const auto& [cell, gates] : {std::pair("vanilla", 1), std::pair("lstm", 4), std::pair("gru", 3)})
        EXPECT_EQ(describeTest({.model = std::string("rnn:") + cell + ":32x5", .batch = 7}).flops,
                  2 * gates * 5 * 7 * 32 * 32);
}

TEST(Zoo, HasDarknetsFlopsLayerByLayer) {
    std::vector<Index> flops;
    for (const LayerInfo& layer : describeTest({.model = "darknet19"}).layers) {
        if (layer.macs > 0) flops.push_back(2 * layer.macs);
    }
    EXPECT_EQ(flops, (std::vector<Index>{113246208, 603979776, 603979776, 67108864, 603979776, 603979776, 67108864,
                                         603979776, 603979776, 67108864, 603979776, 67108864, 603979776, 603979776,
                                         67108864, 603979776, 67108864, 603979776, 262144}));
}

void expectEveryKindVerified(Device& device) {
    for (const char* name : {"conv:3x12x12:8x5x5:s4:ceil", "conv:3x12x12:8x5x5:s4:ceil:data-gradient",
                             "conv:3x12x12:8x5x5:s4:ceil:weight-gradient", "conv:8x7x7:8x1x1:s2:p3",
                             "conv:8x7x7:8x1x1:s2:p3:data-gradient", "conv:8x7x7:8x1x1:s2:p3:weight-gradient",
                             "gemm:35x9x20:add", "gemm:35x9x20:tn", "gemm:35x9x20:nt", "rnn:vanilla:8x4",
                             "rnn:lstm:8x4", "rnn:gru:8x4", "peak:vector", "peak:gemm", "peak:memory", "peak:launch"}) {
        const Result result = run(device, name, Precision::fp32, Mode::training);
        EXPECT_EQ(result.status, Status::ok) << name << ": " << result.reason.value_or("");
        EXPECT_GT(result.measurement.throughput, 0) << name;
        EXPECT_TRUE(result.rejected.empty()) << name;
    }
}

TEST(Microbenchmarks, AreVerifiedOnTheCpu) { expectEveryKindVerified(cpuDevice()); }
TEST(VulkanMicrobenchmarks, AreVerified) { expectEveryKindVerified(softwareDevice()); }

TEST(Microbenchmarks, CountTheSpeedOfOnePassHoweverOftenItIsRepeated) {
    FaultyDevice device(cpuDevice());
    int runs = 0;
    device.spoil = [&](const Launch&, bool isAlone, HostTensor&) { runs += isAlone ? 0 : 1; };
    device.clock = [](const Launch&, int) { return 1e-4; };
    const Result result = run(device, "gemm:8x8x8");
    EXPECT_EQ(runs, 3 * 20);
    EXPECT_DOUBLE_EQ(*result.measurement.throughput, 2 * 8 * 8 * 8 / 1e12 / (*result.measurement.medianMs / 1000));
}

TEST(VulkanMicrobenchmarks, WithoutALibraryAreNotPassedOffAsTheVendors) {
    const Result result =
        runBenchmark(Bench(softwareDevice()).context, {.model = "gemm:8x8x8", .kernels = KernelSet::vendor});
    EXPECT_EQ(result.status, Status::unsupported);
}

TEST(PeakArithmetic, IsExactInEveryInstructionOfTheCpu) {
    for (const Precision precision :
         {Precision::fp64, Precision::fp32, Precision::bf16, Precision::int8, Precision::fp8}) {
        EXPECT_EQ(run(cpuDevice(), "peak:vector", precision).status,
                  cpuDevice().peakLoop(Units::vector, precision) ? Status::ok : Status::unsupported);
    }
}

TEST(VulkanPeakArithmetic, IsExactInEveryInstruction) {
    EXPECT_EQ(run(softwareDevice(), "peak:matrix", Precision::fp16).status, Status::unsupported);
    vulkan::Adapter adapter = softwareAdapter();
    adapter.info.kind = DeviceKind::integratedGpu;
    adapter.target.peakInstructions = vulkan::peakInstructionsOf(adapter);
    const std::unique_ptr<Device> device = vulkan::openAdapter(adapter, {});
    EXPECT_GE(adapter.target.peakInstructions.size(), 5);
    for (const kernels::PeakInstruction& each : adapter.target.peakInstructions) {
        const Result result = run(*device, infoOf(microbenchmark::Arithmetic{each.units}).name, each.precision);
        EXPECT_EQ(result.status, Status::ok) << each.name << ": " << result.reason.value_or("");
    }
}

TEST(PeakArithmetic, ThatLosesOneAdditionGetsNoSpeed) {
    FaultyDevice device(cpuDevice());
    device.spoil = [](const Launch&, bool, HostTensor& output) {
        const double less = output.at(0, 0) - 1;
        output.write({0, 0, 1}, &less);
    };
    const Result result = run(device, "peak:vector");
    EXPECT_EQ(result.status, Status::invalid);
    EXPECT_EQ(result.measurement.throughput, std::nullopt);
}

TEST(VulkanTransfers, AreTimedFromTwoBytesUp) {
    for (const char* name :
         {"peak:upload:pinned", "peak:upload:pageable", "peak:download:pinned", "peak:download:pageable"}) {
        const Result result = run(softwareDevice(), name);
        ASSERT_EQ(result.measurement.transfers.size(), 20) << name << result.reason.value_or("");
        EXPECT_EQ(result.measurement.transfers.front().bytes, 2);
        EXPECT_EQ(result.measurement.transfers.back(), (TransferTime{1 << 20, *result.measurement.medianMs}));
    }
    EXPECT_EQ(run(cpuDevice(), "peak:upload:pinned").status, Status::unsupported);
}

TEST(Profile, HasEveryStepWithTheDevicesOwnTime) {
    FaultyDevice device(cpuDevice());
    device.clock = [](const Launch& launch, int) { return launch.step->scope.stage == Stage::backward ? 2e-3 : 1e-3; };
    Bench bench(device);
    bench.context.profiles = bench.context.findsPeak = true;
    bench.context.memoryLimit = 200 << 20;
    bench.context.tuningBudgetS = 0;
    const Result result = runBenchmark(bench.context, smallTest(Mode::training));
    ASSERT_EQ(result.status, Status::ok) << result.reason.value_or("");
    Index flops = 0;
    for (const StepTime& step : result.measurement.profile) {
        flops += step.flops;
        EXPECT_DOUBLE_EQ(step.ms, step.stage == Stage::backward ? 2 : 1);
        EXPECT_GT(step.bytes, 0);
    }
    EXPECT_EQ(flops, result.flops);
    EXPECT_THAT(result.notes, ::testing::Contains(::testing::HasSubstr("add up to 100%")));
    EXPECT_GT(result.peakFlopsPerS, 0);
    EXPECT_GT(result.peakBytesPerS, 0);
}

TEST(Checksums, ChangeWithAnyOneBitAndWithTheOrder) {
    std::vector<std::byte> bytes(64);
    for (std::size_t index = 0; index < bytes.size(); ++index) bytes[index] = static_cast<std::byte>(index);
    const auto checksum = [&] {
        std::vector<std::byte> sums(layoutOfChecksums(std::ssize(bytes)).bytes());
        computeChecksums(bytes, sums.data());
        return sums;
    };
    const std::vector<std::byte> right = checksum();
    for (std::size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
        bytes[bit / 8] ^= std::byte{1} << bit % 8;
        EXPECT_NE(checksum(), right) << bit;
        bytes[bit / 8] ^= std::byte{1} << bit % 8;
    }
    std::ranges::rotate(bytes, bytes.begin() + 16);
    EXPECT_NE(checksum(), right);
}

Result burn(Device& device) {
    Bench bench(device);
    bench.context.memoryLimit = 20 << 20;
    bench.context.tuningBudgetS = 0;
    return runBenchmark(bench.context, {.model = std::string(burnInName), .rule = {.durationS = 0.01}});
}

TEST(VulkanBurnIn, FillsMostOfItsMemoryAndChecksAllOfIt) {
    const Result result = burn(softwareDevice());
    ASSERT_EQ(result.status, Status::ok) << result.reason.value_or("");
    EXPECT_THAT(*result.memoryBytes, ::testing::AllOf(::testing::Gt(12 << 20), ::testing::Le(20 << 20)));
    EXPECT_GT(result.checkedOutputs, 12);
}

TEST(BurnIn, NoticesAWriteThatWasLost) {
    FaultyDevice device(cpuDevice());
    EXPECT_EQ(burn(device).status, Status::ok);
    std::map<std::pair<Buffer*, Index>, int> writes;
    device.skips = [&](const Launch& launch, bool isAlone) {
        return !isAlone && !launch.step->utility && ++writes[{launch.outputs[0].buffer, launch.outputs[0].offset}] == 2;
    };
    const Result result = burn(device);
    EXPECT_EQ(result.status, Status::invalid);
    EXPECT_THAT(result.reason.value_or(""), HasSubstr("wrong checksum"));
}

}  // namespace
}  // namespace tensordyno::testing
