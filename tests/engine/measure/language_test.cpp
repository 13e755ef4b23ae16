#include <gmock/gmock.h>

#include <cmath>

#include <set>

#include "engine/analysis/metrics.h"
#include "engine/graph/language_operators.h"
#include "engine/measure/benchmark.h"
#include "engine/measure/decoding.h"
#include "engine/models/seeded_weights.h"
#include "engine/runtime/fit.h"
#include "engine/runtime/trial.h"
#include "engine/verify/summary.h"
#include "tests/engine/devices.h"

namespace tensordyno::testing {
namespace {

using ::testing::HasSubstr;

class Language : public ::testing::Test {
protected:
    Language() { bench.context.tuningBudgetS = 0; }

    Result run(const LanguageWork& work, Index batch = 1, const std::string& model = "smollm2-135m") const {
        return runBenchmark(bench.context, {.model = model,
                                            .precision = Precision::int8,
                                            .batch = batch,
                                            .rule = {.timeLimitS = 600, .method = Method::llamaBench},
                                            .language = work});
    }

    /// A prompt of 64 through a narrow model of Qwen3 30B's depth and experts.
    void runDeepMixture() {
        ChatModel narrow = *std::ranges::find(chatModels(), "qwen3-30b-a3b", &ChatModel::name);
        narrow.shape.width = narrow.shape.vocabulary = 256;
        narrow.shape.mlpWidth = 32;
        narrow.shape.heads = narrow.shape.cacheHeads;
        const LanguageModel model = seededModel(narrow, "q4_0");
        const DecoderPlan plan = planOf({.prompt = 64}, 1);
        Result result;
        Decoding decoding(bench.context, model, plan, compileFor(device, buildDecoder(model, plan), Precision::fp32),
                          result);
        decoding.run({});
    }

    FaultyDevice device{cpuDevice()};
    Bench bench{device};
};

TEST_F(Language, TheSpeedIsTheMeanOfFivePassesSpeedsOverAllSequences) {
    const Result result = run({.weights = "q4_0", .generate = 3, .depth = 30}, 2);
    ASSERT_EQ(result.status, Status::ok) << result.reason.value_or("");
    ASSERT_EQ(result.measurement.samplesMs.size(), 5);
    double sum = 0;
    for (const double ms : result.measurement.samplesMs) sum += 6000 / ms;
    EXPECT_NEAR(result.measurement.throughput.value_or(0), sum / 5, 1e-9 * sum);
    EXPECT_THAT(result.notes, ::testing::Not(::testing::Contains(HasSubstr("repeat"))));
}

TEST_F(Language, GenerationCountsItsWeightsAndItsCacheOnceForEachToken) {
    const auto bytesPerToken = [&](Index depth) {
        return run({.weights = "q4_k_m", .generate = 2, .depth = depth})
                   .measurement.values.at(std::string(bytesPerPassName)) /
               2;
    };
    const double shallow = bytesPerToken(0);
    EXPECT_GT(shallow, 103'668'480);
    EXPECT_LT(shallow, 1.03 * 103'668'480);  // the rest is activations
    EXPECT_NEAR(bytesPerToken(1000) - shallow, 1000 * 22.5 * 1024, 1e5);
}

TEST_F(Language, AModelThatDoesNotFitIsNoFailureAndIsToldWhatItNeeds) {
    bench.context.memoryLimit = Index{2} << 30;
    device.beforeAllocating = [](Index bytes) { ADD_FAILURE() << bytes << " bytes were allocated"; };
    const Result result = run({.weights = "q4_0", .generate = 128, .depth = 4096}, 1, "llama-2-7b");
    EXPECT_EQ(result.status, Status::unsupported);
    EXPECT_THAT(result.reason.value_or(""), ::testing::AllOf(HasSubstr("does not fit"), HasSubstr("5.56 GiB")));
}

TEST_F(Language, AFaultInOneLayerAtTheLastPositionIsCaught) {
    constexpr Index last = 6;
    device.spoil = [&](const Launch& launch, bool, HostTensor& output) {
        if (launch.step->mainOp != Op::cachedAttention || launch.step->scope.layer != "blk.17.attention") return;
        const std::size_t slot = positionSlotOf(Op::cachedAttention).value();
        if (downloadTensor(cpuDevice(), launch.inputs[slot], launch.step->inputs[slot].layout).at(0, 0) < last) return;
        std::vector<double> values(output.layout().channels());
        for (Index channel = 0; channel < std::ssize(values); ++channel) values[channel] = 1.1 * output.at(0, channel);
        output.write({0, 0, std::ssize(values)}, values.data());
    };
    const Result result = run({.weights = "q4_0", .generate = last + 1});
    EXPECT_EQ(result.status, Status::invalid);
    EXPECT_THAT(result.reason.value_or(""), HasSubstr("blk.17.attention"));
    EXPECT_FALSE(result.measurement.throughput);
}

TEST_F(Language, ActivationsStayNearOneAtEveryDepth) {
    std::vector<double> sizes;
    device.spoil = [&](const Launch& launch, bool, HostTensor& output) {
        if (launch.step->scope.layer.ends_with("attn_output"))
            sizes.push_back(summarise(output).norm / std::sqrt(elementsOf(output.layout().shape)));
    };
    runDeepMixture();
    EXPECT_GE(sizes.size(), 48);
    EXPECT_THAT(sizes, ::testing::Each(::testing::AllOf(::testing::Gt(0.5), ::testing::Lt(2))));
}

// If all tokens chose the same experts, the caches would serve their weights.
TEST_F(Language, TokensSpreadOverTheExpertsInEveryLayer) {
    std::vector<std::size_t> used;
    device.spoil = [&](const Launch& launch, bool, HostTensor& choices) {
        if (launch.step->mainOp != Op::chooseExperts || choices.layout().rows() == 1) return;
        std::set<double> experts;
        for (Index index = 0; index < elementsOf(choices.layout().shape); ++index)
            experts.insert(choices.at(index / 8, index % 8));
        used.push_back(experts.size());
    };
    runDeepMixture();
    EXPECT_GE(used.size(), 47);
    EXPECT_THAT(used, ::testing::Each(::testing::Gt(80)));
}

TEST(LanguageChecks, TheEdgeIsWhereTheCacheOutgrowsAPowerOfTwo) {
    EXPECT_EQ(edgeAmong(0, 127), 64);
    EXPECT_EQ(edgeAmong(4000, 4127), 4096);
    EXPECT_EQ(edgeAmong(4096, 4223), 4160);
    EXPECT_EQ(edgeAmong(5, 5), 5);
}

}  // namespace
}  // namespace tensordyno::testing
