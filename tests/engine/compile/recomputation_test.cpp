// The compiler's rewrites must save memory, and change no result.
#include <gtest/gtest.h>

#include <algorithm>

#include "engine/compile/memory_plan.h"
#include "engine/compile/recomputation.h"
#include "engine/graph/evaluation.h"
#include "engine/graph/lower.h"
#include "engine/graph/reference.h"
#include "engine/measure/prepare.h"
#include "engine/models/operator_cases.h"
#include "engine/models/zoo.h"
#include "engine/tune/tuning_cache.h"
#include "engine/verify/summary.h"
#include "tests/engine/devices.h"

namespace tensordyno::testing {
namespace {

constexpr Index mebibyte = 1 << 20;

Program compileTraining(const std::string& model, Index batch, bool recomputes) {
    const Graph graph = buildModel({.model = model, .mode = Mode::training, .batch = batch}).graph;
    return compileProgram(graph, Precision::fp32, {.recomputes = recomputes});
}

MemoryPlan planOf(const Program& program) {
    return planMemory(program, std::vector<Candidate>(program.steps.size()), Index{1} << 40);
}

Index macsOf(const Program& program) {
    Index macs = 0;
    for (const Step& step : program.steps) macs += step.macs;
    return macs;
}

/// Residual blocks with batch norm, then a pool, a concatenation, dropout and a large fully connected layer.
Value everyRewrite(Value x) {
    const auto layer = [](Value input, const std::string& name) {
        const Value y = conv(input, weights(input, name, {16, 1, 1, 16}, {0, 0.3}), {});
        return batchNorm(y, weights(y, name + ".scale", {16}, {1, 0.2}), weights(y, name + ".shift", {16}),
                         batchMoments(y), 1e-3);
    };
    for (const std::string block : {"a", "b", "c", "d", "e"}) x = relu(layer(gelu(layer(x, block)), block + "2") + x);
    x = maxPool(clamp(layer(x, "f"), 0, 1), {3, 3, 1, 2, 1, 1, 1, 1});
    x = dropout(concat({leakyRelu(layer(x, "g"), 0.1), relu(layer(averagePool(x, {3, 3, 1, 1, 1, 1, 1, 1}), "h"))}),
                0.8);
    return convolve(x, 5, {x.shape()[1], x.shape()[2]});
}

const OperatorCase everyRewriteCase{"everyRewrite", {4, 16, 16, 16}, everyRewrite};

TEST(Recomputation, RewritesChangeNoResult) {
    const Graph graph = buildCase(everyRewriteCase, Mode::training);
    const Graph plain = lower(graph);
    const Program program = compileProgram(graph, Precision::fp32, {.recomputes = true});
    EXPECT_GT(std::ranges::count_if(program.tensors,
                                    [&](const Tensor& tensor) { return isRecomputed(program.graph[tensor.node]); }),
              8);
    const KnownValues expected = evaluateGraph(plain);
    const KnownValues found = evaluateGraph(program.graph);
    for (std::size_t index = 0; index < plain.outputs.size(); ++index) {
        const HostTensor& value = expected.at(plain.outputs[index].node);
        EXPECT_LE(compareTensors(found.at(program.graph.outputs[index].node), value).norm,
                  1e-10 * std::max(summarise(value).norm, 1.0))
            << plain.outputs[index].name;
    }
}

TEST(Recomputation, NoGateIsComputedInTheStepThatItGuards) {
    const Program program = compileTraining("resnet-50", 2, true);
    int gates = 0;
    for (const Step& step : program.steps) {
        for (const Formula* formula : {&step.prologue, &step.epilogue}) {
            for (const Term& term : formula->terms) {
                if (term.op != Op::clampGradient) continue;
                EXPECT_EQ(formula->terms[term.arguments[1]].kind, Term::Kind::input) << step.describe();
                ++gates;
            }
        }
    }
    EXPECT_GE(gates, 49);
}

TEST(Recomputation, RecomputingSavesAThirdOfResNetsMemoryAndRepeatsNoProduct) {
    const Program keeping = compileTraining("resnet-50", 32, false);
    const Program recomputing = compileTraining("resnet-50", 32, true);
    EXPECT_LT(3 * planOf(recomputing).totalBytes(), 2 * planOf(keeping).totalBytes());
    EXPECT_EQ(macsOf(recomputing), macsOf(keeping));
}

TEST(Recomputation, VggNeedsLittleMoreThanItsWeightsAndTheirGradients) {
    constexpr Index weightBytes = Index{138'357'544} * 4;
    EXPECT_LT(planOf(compileTraining("vgg-16", 8, false)).totalBytes(), 2 * weightBytes + 16 * mebibyte);
}

TEST(Recomputation, NoConstantIsAsLargeAsTheLogits) {
    for (const Tensor& tensor : compileTraining("opennmt", 64, false).tensors) {
        if (tensor.lifetime == Lifetime::constant) {
            EXPECT_LT(tensor.layout.bytes(), mebibyte);
        }
    }
}

TEST(Recomputation, EveryModelsPlanIsSoundWhenItRecomputes) {
    for (const ModelInfo& info : builtInModels()) {
        if (!info.trains) continue;
        const Program program = compileTraining(info.name, std::min<Index>(info.defaultBatch, 32), true);
        EXPECT_NO_THROW(checkPlan(program, planOf(program))) << info.name;
    }
}

TEST(Moments, OnePassKeepsASmallVarianceBesideALargeMean) {
    Graph graph;
    const Value x = source(graph, Op::input, "x", {4, 20, 20, 24}, {.mean = 1000, .deviation = 0.1});
    graph.outputs.push_back({Role::prediction, "variance", batchMoments(x).variance.id});
    const Graph plain = lower(graph);
    const HostTensor exact = std::move(evaluateGraph(plain).at(plain.outputs[0].node));

    TuningCache cache("", cpuDevice().info());
    Result result;
    const Prepared prepared = prepareGraph({cpuDevice(), cache}, graph, result);
    const Program& program = prepared.executable->program();
    EXPECT_EQ(std::ranges::count(program.steps, Op::sumRows, &Step::mainOp), 1);
    EXPECT_LT(compareTensors(prepared.results.at(program.graph.outputs[0].node), exact).norm,
              1e-5 * summarise(exact).norm);
}

}  // namespace
}  // namespace tensordyno::testing
