// The operator table and a training run, through the real backends on the stand-in drivers.
#include <gmock/gmock.h>

#include "engine/measure/benchmark.h"
#include "engine/runtime/backends.h"
#include "tests/engine/devices.h"
#include "tests/engine/operator_check.h"

namespace tensordyno::testing {
namespace {

using ::testing::Contains;
using ::testing::StartsWith;

struct Setting {
    std::string id;
    std::string architecture;
    Precision precision;
    bool hasMatrixUnits;
};

Device& deviceOf(const Setting& setting) {
    static auto& opened = *new std::map<std::string, std::unique_ptr<Device>>;  // they share their kernels
    if (!opened.contains(setting.id)) opened[setting.id] = openDevice(setting.id, {});
    EXPECT_EQ(opened[setting.id]->info().architecture, setting.architecture);
    return *opened[setting.id];
}

bool usesMatrixUnits(const Step& /*step*/, const Candidate& candidate) {
    return candidate.name.starts_with("matrix units");
}

void expectMatrixUnits(const std::set<std::string>& ran, const Setting& setting) {
    for (const Op op : {Op::conv, Op::convDataGradient, Op::convWeightGradient}) {
        const auto onMatrixUnits = Contains(StartsWith(std::string(nameOf(op)) + ": matrix units"));
        EXPECT_EQ(::testing::Value(ran, onMatrixUnits), setting.hasMatrixUnits) << nameOf(op);
    }
}

class WholeTable : public ::testing::TestWithParam<Setting> {};
class MatrixInstruction : public ::testing::TestWithParam<Setting> {};
class AttentionInRegisters : public ::testing::TestWithParam<Setting> {};
class HalfDots : public ::testing::TestWithParam<Setting> {};
class EveryCandidate : public ::testing::TestWithParam<Setting> {};
class Levels : public ::testing::TestWithParam<Setting> {};
class EveryCandidateOfLevels : public ::testing::TestWithParam<Setting> {};
class Training : public ::testing::TestWithParam<Setting> {};

TEST_P(WholeTable, MatchesTheReference) {
    expectMatrixUnits(checkOperatorTable({deviceOf(GetParam()), GetParam().precision, false}), GetParam());
}

TEST_P(MatrixInstruction, MatchesTheReference) {
    const auto wants = [](const Step& step, const Candidate& candidate) {
        if (step.attributes.attention || step.mainOp == Op::cachedAttention)
            return candidate.name == "attention on matrix units";
        return step.scope.layer == "conv1x1Strided" && usesMatrixUnits(step, candidate);
    };
    expectMatrixUnits(checkOperatorTable({deviceOf(GetParam()), GetParam().precision, false, wants}), GetParam());
}

TEST_P(AttentionInRegisters, MatchesTheReference) {
    const auto wants = [](const Step&, const Candidate& each) { return each.name.starts_with("attention in reg"); };
    std::vector<OperatorCase> cases = attentionCases();
    cases.push_back(attentionCaseOf(128, 70));
    EXPECT_THAT(checkOperatorCases({deviceOf(GetParam()), GetParam().precision, true, wants}, cases),
                ::testing::IsSupersetOf({"attention: attention in registers, 64 queries",
                                         "attention: attention in registers, 128 queries",
                                         "attention gradient: attention in registers, 64 queries",
                                         "attention gradient: attention in registers, 128 queries"}));
}

TEST_P(HalfDots, MatchTheReference) {
    const auto usesDots = [](const Step&, const Candidate& each) { return each.name.starts_with("dot products"); };
    EXPECT_THAT(checkOperatorTable({deviceOf(GetParam()), GetParam().precision, false, usesDots}),
                ::testing::IsSupersetOf({"convolution: dot products 128x128", "convolution: dot products 64x64",
                                         "convolution: dot products 128x128 + operand + sums"}));
}

TEST_P(EveryCandidate, MatchesTheReference) {
    expectMatrixUnits(checkOperatorTable({deviceOf(GetParam()), GetParam().precision, true}), GetParam());
}

TEST_P(Levels, MatchTheReference) {
    const auto isTelling = [](const Step& step, const Candidate& candidate) {
        const bool isSmall = step.scope.layer == "integerSums" || step.scope.layer == "conv1x1Aligned";
        return isSmall && (!step.multipliesLevels() || usesMatrixUnits(step, candidate) == GetParam().hasMatrixUnits);
    };
    EXPECT_THAT(
        checkOperatorCases({deviceOf(GetParam()), GetParam().precision, false, isTelling}, int8Cases()),
        Contains(StartsWith(GetParam().hasMatrixUnits ? "convolution: matrix units" : "convolution: shared tiles")));
}

TEST_P(EveryCandidateOfLevels, MatchesTheReference) {
    EXPECT_THAT(checkOperatorCases({deviceOf(GetParam()), GetParam().precision}, int8Cases()),
                Contains(StartsWith("max pool")));
}

TEST_P(Training, FollowsTheCpusLossCurve) {
    const auto train = [](Device& device, Precision precision) {
        Bench bench(device);
        bench.context.tuningBudgetS = 0;
        tensordyno::Test test = smallTest(Mode::training);
        test.precision = precision;
        return runBenchmark(bench.context, test);
    };
    static const Result cpu = train(cpuDevice(), Precision::fp32);
    const Result result = train(deviceOf(GetParam()), GetParam().precision);
    ASSERT_EQ(result.status, Status::ok) << result.reason.value_or("");
    EXPECT_THAT(result.rejected, ::testing::IsEmpty());
    EXPECT_EQ(result.measurement.deviceSamplesMs.size(), 3);
    const double tolerance = GetParam().precision == Precision::fp32 ? 2e-3 : 2e-2;
    EXPECT_THAT(result.loss, ::testing::Pointwise(::testing::DoubleNear(tolerance), cpu.loss));
}

const Setting ampere{"cuda:0", "sm_80", Precision::fp16, true};
const Setting cdna2{"hip:0", "gfx90a", Precision::fp32, true};

const std::vector<Setting> withMatrixUnits{
    ampere,
    {"cuda:0", "sm_80", Precision::bf16, true},
    {"cuda:0", "sm_80", Precision::tf32, true},
    {"cuda:1", "sm_75", Precision::fp16, true},
    cdna2,
    {"hip:0", "gfx90a", Precision::fp16, true},
    {"hip:0", "gfx90a", Precision::bf16, true},
    {"hip:1", "gfx942", Precision::tf32, true},
    {"hip:3", "gfx1100", Precision::fp16, true},
    {"hip:3", "gfx1100", Precision::bf16, true},
    {"hip:4", "gfx1201", Precision::fp16, true},
    {"hip:4", "gfx1201", Precision::bf16, true},
};

const std::vector<Setting> withoutMatrixUnits{
    {"cuda:0", "sm_80", Precision::fp32, false},
    {"cuda:2", "sm_61", Precision::fp16, false},
    {"hip:2", "gfx1030", Precision::fp16, false},
};

const std::vector<Setting> withLevels{
    {"cuda:0", "sm_80", Precision::int8, true},  {"cuda:1", "sm_75", Precision::int8, true},
    {"cuda:2", "sm_61", Precision::int8, false}, {"hip:0", "gfx90a", Precision::int8, true},
    {"hip:1", "gfx942", Precision::int8, true},  {"hip:2", "gfx1030", Precision::int8, false},
    {"hip:3", "gfx1100", Precision::int8, true}, {"hip:4", "gfx1201", Precision::int8, true},
    {"hip:1", "gfx942", Precision::fp8, true},   {"hip:4", "gfx1201", Precision::fp8, true},
};

const auto nameOfSetting = [](const auto& each) {
    return each.param.architecture + "_" + std::string(nameOf(each.param.precision));
};

INSTANTIATE_TEST_SUITE_P(Simulated, WholeTable, ::testing::Values(ampere, cdna2), nameOfSetting);
INSTANTIATE_TEST_SUITE_P(Simulated, Training, ::testing::Values(ampere, cdna2), nameOfSetting);
INSTANTIATE_TEST_SUITE_P(Simulated, MatrixInstruction, ::testing::ValuesIn(withMatrixUnits), nameOfSetting);
INSTANTIATE_TEST_SUITE_P(Simulated, AttentionInRegisters, ::testing::Values(ampere), nameOfSetting);
INSTANTIATE_TEST_SUITE_P(Simulated, HalfDots, ::testing::Values(withoutMatrixUnits.back()), nameOfSetting);
INSTANTIATE_TEST_SUITE_P(Simulated, Levels, ::testing::ValuesIn(withLevels), nameOfSetting);
INSTANTIATE_TEST_SUITE_P(Exhaustive, EveryCandidateOfLevels, ::testing::ValuesIn(withLevels), nameOfSetting);
INSTANTIATE_TEST_SUITE_P(Exhaustive, EveryCandidate, ::testing::ValuesIn(withMatrixUnits), nameOfSetting);
INSTANTIATE_TEST_SUITE_P(ExhaustivePlain, EveryCandidate, ::testing::ValuesIn(withoutMatrixUnits), nameOfSetting);

}  // namespace
}  // namespace tensordyno::testing
