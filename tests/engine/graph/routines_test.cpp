#include "engine/graph/routines.h"

#include <gmock/gmock.h>

#include "engine/graph/evaluation.h"
#include "engine/graph/lower.h"
#include "engine/graph/rearranging.h"
#include "engine/kernels/portable.h"
#include "engine/measure/prepare.h"
#include "engine/models/zoo.h"
#include "engine/verify/summary.h"
#include "tests/engine/devices.h"

namespace tensordyno::testing {
namespace {

constexpr Index steps = 6;

/// One routine makes a state of its input, and the other advances it and keeps each step's. Both use one weight.
Graph recurrence() {
    Graph graph;
    graph.beginRoutine("start");
    graph.scope.layer = "start";
    const Value filters = source(graph, Op::parameter, "filters", {12, 1, 1, 12}, {.deviation = 0.4});
    const Value state = variable(graph, "state", {2, 1, 1, 12});
    const Value history = variable(graph, "history", {2 * steps, 1, 1, 12});
    const Value position = variable(graph, "position", {1});
    graph.markInteger(position.id);
    assign(state, conv(source(graph, Op::input, "x", state.shape(), {.deviation = 1}), filters, {}));
    assign(position, literal(graph, 0));

    graph.beginRoutine("step", steps);
    graph.scope.layer = "step";
    const Value next = tanh(conv(state, filters, {}));
    graph.outputs.push_back({Role::prediction, "history", writeRows(history, next, position).id});
    assign(state, next);
    assign(position, position + 1);
    return graph;
}

HostTensor spelledOutByHand() {
    Graph graph;
    const Value filters = source(graph, Op::parameter, "filters", {12, 1, 1, 12}, {.deviation = 0.4});
    Value state = conv(source(graph, Op::input, "x", {2, 1, 1, 12}, {.deviation = 1}), filters, {});
    std::vector<Value> history(steps);
    for (Value& each : history) each = state = tanh(conv(state, filters, {}));
    graph.outputs.push_back({.node = stack(history).id});
    return std::move(evaluateGraph(graph).at(graph.outputs[0].node));
}

double errorOf(const HostTensor& found) {
    const HostTensor expected = spelledOutByHand();
    return compareTensors(found, expected).norm / summarise(expected).norm;
}

TEST(Routines, UnrollToWhatTheyMean) {
    const Graph flat = lower(unrolled(recurrence()));
    EXPECT_EQ(errorOf(evaluateGraph(flat).at(flat.outputs[0].node)), 0);
    EXPECT_EQ(flat.totalMacs(), recurrence().totalMacs());
    EXPECT_THROW(evaluateGraph(lower(recurrence())), std::logic_error);
}

TEST(Routines, ShareWeightsAndStateOnEachDevice) {
    for (const auto& [device, precision] :
         {std::pair(&cpuDevice(), Precision::fp32), std::pair(&softwareDevice(), Precision::fp32),
          std::pair(&softwareDevice(), Precision::fp16)}) {
        const Bench bench(*device);
        Result result{.work = {.precision = precision}};
        const Prepared prepared = prepareGraph(bench.context, recurrence(), result);
        const Program& program = prepared.executable->program();
        EXPECT_EQ(std::ranges::count(program.tensors, Lifetime::constant, &Tensor::lifetime), 1);
        prepared.pass->run();  // a second pass starts from where the first left the state
        EXPECT_LT(errorOf(prepared.executable->download(program.graph.outputs[0].node)), toleranceOf(precision))
            << device->info().id;
    }
}

TEST(Routines, ShareNothingElse) {
    Graph graph;
    const Value doubled = source(graph, Op::input, "x", {4}, {}) * 2;
    graph.beginRoutine("second");
    EXPECT_THROW(doubled + 1, std::invalid_argument);
}

TEST(Routines, AWriteThatIsLostInTheLastRepeatIsCaught) {
    FaultyDevice device(cpuDevice());
    int writes = 0;
    device.skips = [&](const Launch& launch, bool isAlone) {
        return isAlone && launch.step->mainOp == Op::writeRows && ++writes == 2;
    };
    const Result result =
        reportFailures({}, "cpu:0", [&](Result& own) { prepareGraph(Bench(device).context, recurrence(), own); });
    EXPECT_EQ(result.status, Status::invalid);
    EXPECT_THAT(result.reason.value_or(""), ::testing::HasSubstr("write of rows"));
}

TEST(Routines, GnmtsDecoderIsOneStepWhateverTheLength) {
    const auto decoderOf = [](Index length) {
        const Program program = compileProgram(buildModel({.model = "gnmt", .size = Sizes::ofLength(length)}).graph,
                                               Precision::fp16, kernels::compileOptions());
        const auto [first, end] = program.stepsOf(1);
        return std::pair(end - first, program.graph.routines.at(1).repeats);
    };
    EXPECT_EQ(decoderOf(20).second, 40);
    EXPECT_EQ(decoderOf(20).first, decoderOf(10).first);
}

}  // namespace
}  // namespace tensordyno::testing
