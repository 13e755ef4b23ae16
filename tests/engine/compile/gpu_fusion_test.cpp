// The steps that only GPUs have: attention, and reductions over channels with what follows from them.
#include <gmock/gmock.h>

#include "engine/graph/evaluation.h"
#include "engine/graph/lower.h"
#include "engine/kernels/portable.h"
#include "engine/models/operator_cases.h"
#include "engine/models/zoo.h"
#include "engine/verify/step_check.h"
#include "engine/verify/summary.h"
#include "engine/verify/whole_check.h"

namespace tensordyno::testing {
namespace {

using ::testing::ElementsAre;

Program compileCase(const std::string& name, Mode mode, Precision precision = Precision::fp16) {
    return compileProgram(buildCase(*std::ranges::find(operatorCases(), name, &OperatorCase::name), mode), precision,
                          kernels::compileOptions());
}

Program compileForward(const Shape& input, const std::function<Value(Value)>& forward) {
    return compileProgram(buildCase({"case", input, forward}, Mode::inference), Precision::fp32,
                          kernels::compileOptions());
}

bool hasAttention(const Program& program) {
    return std::ranges::any_of(program.steps, [](const Step& step) { return step.mainOp == Op::attention; });
}

TEST(GpuFusion, ATransformerBlockIsItsProductsAttentionAndNorms) {
    const Program program =
        compileProgram(buildModel({.model = "vit-b16", .batch = 2}).graph, Precision::fp16, kernels::compileOptions());
    std::vector<std::string> layers;
    Index macs = 0;
    for (const Step& step : program.steps) {
        macs += step.macs;
        if (step.scope.layer.starts_with("block2.")) layers.push_back(step.scope.layer.substr(7));
    }
    EXPECT_THAT(layers, ElementsAre("norm1", "conv1", "attention1", "conv2", "norm2", "conv3", "conv4"));
    EXPECT_EQ(macs, program.graph.totalMacs());
}

TEST(GpuFusion, ScoresOrWeightsThatAreNeededElsewhereAreStored) {
    EXPECT_TRUE(hasAttention(compileCase("selfAttention", Mode::inference)));
    EXPECT_FALSE(hasAttention(compileCase("selfAttention", Mode::training)));
    for (const bool needsScores : {false, true}) {
        EXPECT_FALSE(hasAttention(compileForward({1, 16, 16}, [=](Value x) {
            const Value scores = matmul(x, x, Transposed::second);
            return matmul(softmax(scores), x) + (needsScores ? scores : softmax(scores));
        })));
    }
}

TEST(GpuFusion, AttentionTakesItsScaleFromEitherSide) {
    const Program program = compileForward({1, 16, 16}, [](Value x) {
        return matmul(softmax(literal(*x.graph, 0.5) * matmul(x / literal(*x.graph, 4), x, Transposed::second)), x);
    });
    EXPECT_EQ(program.steps.at(0).attributes.attention->scale, 0.125);
}

TEST(GpuFusion, AttentionReadsThroughNoViewThatPadsOrReverses) {
    const Program program = compileForward({1, 16, 16}, [](Value x) {
        return matmul(softmax(matmul(x, x, Transposed::second)), take(x, Strides::of(x.shape()).reverse(1)));
    });
    ASSERT_EQ(program.steps.size(), 2);
    EXPECT_EQ(program.steps[1].inputs.at(2).node, program.steps[0].outputs.at(0).node);
}

TEST(GpuFusion, AFewLongRowsAndJumpsAreNotJoined) {
    EXPECT_EQ(compileForward({4, 1000}, softmax).steps.size(), 1);
    EXPECT_EQ(compileForward({4, 100'000}, softmax).steps.size(), 3);
    EXPECT_EQ(compileForward({4, 1000}, [](Value x) { return greater(x, sumChannels(x)); }).steps.size(), 2);
}

/// The fault that the checked pass finds in the first chosen step, once `spoil` has changed its exact outputs.
std::optional<std::string> faultAfter(const Program& program, const std::function<bool(const Step&)>& isChosen,
                                      const std::function<void(std::vector<HostTensor>&)>& spoil) {
    const Step* chosen = &*std::ranges::find_if(program.steps, isChosen);
    std::optional<std::string> fault = "was not found";
    forEachExactStep(program, [&](const ExactStep& exact) {
        if (&exact.step != chosen) return;
        std::vector<HostTensor> outputs;
        outputs.reserve(chosen->outputs.size());
        for (const Operand& output : chosen->outputs)
            outputs.push_back(exact.outputs[outputs.size()].convertedTo(output.layout));
        spoil(outputs);
        fault = checkStep(program, *chosen, exact.inputs, outputs).fault;
    });
    return fault;
}

void scale(HostTensor& tensor, double factor) {
    forEachSegment(tensor.layout().shape, [&](const Segment& segment) {
        std::array<double, longestSegment> values{};
        for (Index i = 0; i < segment.count; ++i) values.at(i) = factor * tensor.at(segment.row, segment.channel + i);
        tensor.write(segment, values.data());
    });
}

TEST(GpuFusion, TheChecksSeeASmallErrorInAttentionOrInARowsStatistics) {
    const auto attends = [](const Step& step) { return step.mainOp == Op::attention; };
    const auto hasStatistics = [](const Step& step) { return step.reductions.size() > 1 && step.outputs.size() > 1; };
    const auto byFactor = [](double factor) {
        return [=](std::vector<HostTensor>& outputs) { scale(outputs.back(), factor); };
    };
    const Program attention = compileCase("selfAttention", Mode::inference);
    EXPECT_EQ(faultAfter(attention, attends, byFactor(1)), std::nullopt);
    EXPECT_THAT(faultAfter(attention, attends, byFactor(1.01)).value_or(""), ::testing::HasSubstr("relative error"));
    const Program norm = compileCase("layerNorm", Mode::training);
    EXPECT_EQ(faultAfter(norm, hasStatistics, byFactor(1)), std::nullopt);
    EXPECT_THAT(faultAfter(norm, hasStatistics, byFactor(1.003)).value_or(""), ::testing::HasSubstr("relative error"));
}

TEST(GpuFusion, TheReferenceOfAttentionsGradientIsThatOfItsOperatorsOneByOne) {
    for (const char* name : {"causalAttention", "attentionWithDropout"}) {
        const Graph graph = buildCase(*std::ranges::find(operatorCases(), name, &OperatorCase::name), Mode::training);
        const Graph whole = lower(graph, {.claims = [](const Node& node) { return isAttention(node.op); }});
        const Graph spelled = lower(graph);
        const KnownValues oneByOne = evaluateGraph(spelled);
        const HostTensor& expected = oneByOne.at(spelled.output(Role::gradient).node);
        EXPECT_LT(whole.size(), spelled.size());
        EXPECT_LT(compareTensors(evaluateGraph(whole).at(whole.output(Role::gradient).node), expected).norm,
                  1e-12 * summarise(expected).norm)
            << name;
    }
}

TEST(GpuFusion, TheReferenceOfAttentionIsThatOfItsOperatorsOneByOne) {
    const Program program = compileCase("selfAttention", Mode::inference, Precision::fp32);
    const Graph spelled =
        lower(buildCase(*std::ranges::find(operatorCases(), "selfAttention", &OperatorCase::name), Mode::inference));
    const KnownValues oneByOne = evaluateGraph(spelled);
    const HostTensor& expected = oneByOne.at(spelled.outputs.front().node);
    ASSERT_TRUE(hasAttention(program));
    EXPECT_LT(compareTensors(evaluateGraph(program.graph).at(program.graph.outputs.front().node), expected).norm,
              1e-12 * summarise(expected).norm);
}

}  // namespace
}  // namespace tensordyno::testing
