// bf16 on the CPU. Our own kernels are tested on any processor, and oneDNN's on those that it has them for.
#include <gmock/gmock.h>

#include <bit>
#include <cmath>

#include "engine/backends/cpu/cpu_device.h"
#include "engine/backends/cpu/tensor.h"
#include "engine/measure/benchmark.h"
#include "engine/measure/prepare.h"
#include "engine/models/operator_cases.h"
#include "tests/engine/devices.h"
#include "tests/engine/operator_check.h"

namespace tensordyno::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::EndsWith;
using ::testing::StartsWith;

bool offersBf16() { return std::ranges::count(cpuDevice().info().precisions, Precision::bf16) > 0; }

auto isWidened(Op op) { return AllOf(StartsWith(std::string(nameOf(op)) + ": "), EndsWith("widened")); }

std::unique_ptr<Device> openWithBf16() {
    DeviceInfo info = cpuDevice().info();
    info.precisions = {Precision::fp32, Precision::bf16};
    return cpu::openCpu(info);
}

Result runSmallTest(Device& device, Mode mode) {
    Bench bench(device);
    bench.context.tuningBudgetS = 0;
    tensordyno::Test test = smallTest(mode);
    test.precision = Precision::bf16;
    test.rule.iterations = 10;
    return runBenchmark(bench.context, test);
}

TEST(CpuBf16, RoundsEveryValueAsTheHostDoes) {
    std::vector<float> values;
    values.reserve(6 << 16);
    for (std::uint32_t kept = 0; kept <= 0xffff; ++kept) {
        for (const std::uint32_t dropped : {0U, 1U, 0x7fffU, 0x8000U, 0x8001U, 0xffffU})
            values.push_back(std::bit_cast<float>(kept << 16U | dropped));
    }
    const Index count = std::ssize(values);
    const std::vector<double> doubles(values.begin(), values.end());
    HostTensor expected(Layout::dense(DataType::bfloat16, {count}));
    expected.write({0, 0, count}, doubles.data());

    for (const Index length : {count, Index{1}}) {  // whole vectors, and the values left over after them
        HostTensor memory = HostTensor::zeros(expected.layout());
        const cpu::Tensor tensor{memory.bytes().data(), DataType::bfloat16};
        std::vector<float> rounded(count);
        for (Index first = 0; first < count; first += length) {
            tensor.store(first, length, &values[first]);
            tensor.copy(first, length, &rounded[first]);
        }
        for (Index i = 0; i < count; ++i) {
            ASSERT_TRUE(std::isnan(values[i]) ? std::isnan(rounded[i]) : rounded[i] == expected.at(0, i))
                << std::hexfloat << values[i] << " became " << rounded[i];
        }
    }
}

TEST(CpuBf16, KernelsMatchTheReference) {
    const std::set<std::string> ran = checkOperatorTable({*openWithBf16(), Precision::bf16});
    for (const Op op : {Op::conv, Op::convDataGradient, Op::convWeightGradient})
        EXPECT_THAT(ran, Contains(isWidened(op)));
    if (offersBf16()) {
        EXPECT_THAT(ran, Contains(StartsWith(std::string(nameOf(Op::conv)) + ": oneDNN")));
    }
}

TEST(CpuBf16, LearnsWithoutALossScale) {
    const std::unique_ptr<Device> device = openWithBf16();
    const Result result = runSmallTest(*device, Mode::training);
    ASSERT_EQ(result.status, Status::ok) << result.reason.value_or("");
    EXPECT_THAT(result.rejected, ::testing::IsEmpty());
    EXPECT_EQ(result.lossScale, std::nullopt);
    EXPECT_LT(result.loss.back(), result.loss.front());
    EXPECT_GT(result.worstError, 1e-3);  // or it was not rounded to 8 bits
}

// In the operator table, most pools and copies read the graph's input, which stays in float32.
TEST(CpuBf16, PoolsAndCopiesReadBfloats) {
    const Graph graph = buildCase({"branches",
                                   {2, 9, 7, 5},
                                   [](Value x) {
                                       const Value y = convolve(x, 11, {});
                                       constexpr Window window{3, 3, 2, 2, 0, 0, 1, 1};
                                       return convolve(concat({maxPool(y, window), averagePool(y, window)}), 3, {});
                                   }},
                                  Mode::training);
    const std::unique_ptr<Device> device = openWithBf16();
    Bench bench(*device);
    Result result;
    result.work.precision = Precision::bf16;
    prepareGraph(bench.context, graph, result);  // throws if a step is wrong
    EXPECT_THAT(result.rejected, ::testing::IsEmpty());
    for (const Op op : {Op::maxPool, Op::maxPoolGradient, Op::averagePool, Op::concat})
        EXPECT_THAT(result.kernelsUsed, Contains(::testing::Field(&KernelUse::kernel, isWidened(op))));
}

TEST(CpuBf16, RunsOnlyWhereItIsOffered) {
    const Result result = runSmallTest(cpuDevice(), Mode::inference);
    EXPECT_EQ(result.status, offersBf16() ? Status::ok : Status::unsupported) << result.reason.value_or("");
}

}  // namespace
}  // namespace tensordyno::testing
