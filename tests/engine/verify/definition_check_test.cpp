// Faults in how an operator is spelled as steps, which each step's own formula would bear out.
#include "engine/verify/definition_check.h"

#include <gmock/gmock.h>

#include "engine/graph/operators.h"
#include "engine/measure/prepare.h"
#include "tests/engine/devices.h"

namespace tensordyno::testing {
namespace {

using ::testing::HasSubstr;
using Kind = Definition::Kind;

/// Checks one pass, in which `spell` stands for that kind of operator.
Result checkSpelling(Kind kind, const Fill& fill, const std::function<Value(Value)>& spell) {
    Graph graph;
    const Value x = source(graph, Op::input, "x", {1, 8, 8, 100}, fill);
    const Value y = spell(x);
    graph.outputs.push_back({Role::prediction, "y", y.id});
    Program program = compileProgram(graph, Precision::fp32, {});
    program.graph.definitions.push_back({kind, program.graph.findSource("x").value(), program.graph.outputs[0].node});
    Bench bench(cpuDevice());
    return reportFailures({}, "cpu:0", [&](Result& result) { prepareProgram(bench.context, program, result); });
}

TEST(Definitions, CatchASoftmaxThatLosesItsLogarithm) {
    const auto lossy = [](Value x) { return exp(x - (maxChannels(x) + log(sumChannels(exp(x - maxChannels(x)))))); };
    EXPECT_EQ(checkSpelling(Kind::softmax, {.deviation = 1}, lossy).status, Status::ok);
    EXPECT_THAT(checkSpelling(Kind::softmax, {.mean = 0x1p40}, lossy).reason.value_or(""),
                HasSubstr("gave a softmax with"));
    EXPECT_EQ(checkSpelling(Kind::softmax, {.mean = 0x1p40}, softmax).status, Status::ok);
}

TEST(Definitions, CatchALogSoftmaxThatIsNotNormalised) {
    EXPECT_EQ(checkSpelling(Kind::logSoftmax, {.mean = -1e4, .deviation = 1}, logSoftmax).status, Status::ok);
    EXPECT_EQ(checkSpelling(Kind::logSoftmax, {.deviation = 1}, [](Value x) { return x - maxChannels(x); }).status,
              Status::invalid);
}

TEST(Definitions, CatchAVarianceThatCancels) {
    const auto bySquares = [](Value x) {
        const Value mean = meanRows(x, {x.channels()});
        return meanRows(x * x, {x.channels()}) - mean * mean;
    };
    const Fill offset{.mean = 200, .deviation = 1};
    EXPECT_EQ(checkSpelling(Kind::variance, {.deviation = 1}, bySquares).status, Status::ok);
    EXPECT_THAT(checkSpelling(Kind::variance, offset, bySquares).reason.value_or(""),
                HasSubstr("gave a variance with"));
    EXPECT_EQ(checkSpelling(Kind::variance, offset, [](Value x) { return batchMoments(x).variance; }).status,
              Status::ok);
}

TEST(Definitions, AreLeftByLoweringForEachSoftmaxAndNorm) {
    Graph graph;
    const Value x = source(graph, Op::input, "x", {2, 8, 8, 4}, {.deviation = 1});
    const Value normed = batchNorm(x, literal(graph, 1), literal(graph, 0), batchMoments(x), 1e-5);
    graph.outputs.push_back({Role::prediction, "y", logSoftmax(softmax(normed)).id});
    const Program program = compileProgram(graph, Precision::fp32, {});
    std::vector<Kind> stored;
    for (const Definition& each : program.graph.definitions) {
        if (program.tensorOf.contains(each.input) && program.tensorOf.contains(each.output))
            stored.push_back(each.kind);
    }
    EXPECT_THAT(stored, ::testing::UnorderedElementsAre(Kind::mean, Kind::variance, Kind::softmax, Kind::logSoftmax));
}

}  // namespace
}  // namespace tensordyno::testing
