// What a GPU's training joins into compound steps, and that the checks still see into every part.
#include "engine/compile/compound.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "engine/kernels/portable.h"
#include "engine/models/operator_cases.h"
#include "engine/models/zoo.h"
#include "engine/verify/step_check.h"
#include "engine/verify/whole_check.h"
#include "tests/engine/devices.h"
#include "tests/engine/operator_check.h"

namespace tensordyno::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

const kernels::Target gpu{.threadsPerBlock = 1024,
                          .sharedBytes = 48 << 10,
                          .matrixUnits = {{Precision::fp16, 16, 16, 16, 32}},
                          .hasFastSharedMemory = true};

Program compileTraining(const std::string& model, Optimizer optimizer = Optimizer::sgd) {
    const tensordyno::Test test{
        .model = model, .mode = Mode::training, .precision = Precision::fp16, .optimizer = optimizer, .batch = 48};
    return compileProgram(buildModel(test).graph, test.precision, kernels::compileOptions());
}

const OperatorCase& bottleneck() { return *std::ranges::find(operatorCases(), "bottleneck", &OperatorCase::name); }

TEST(Compounds, CutTheBytesOfResNetsTrainingByAQuarter) {
    constexpr double bytesWithout = 16.165e9;  // see "Bytes in training" in performance.md
    double bytes = 0;
    for (const Step& step : compileTraining("resnet-50").steps) {
        bytes += static_cast<double>(step.bytes());
        if (!step.mainOp || step.parts.empty()) continue;
        const ProductParts parts(step);
        const std::string first = kernels::portableCandidates(step, gpu).front().name;
        EXPECT_EQ(first.find("+ operand") != std::string::npos, parts.operand != nullptr) << step.describe();
        EXPECT_EQ(first.ends_with("+ sums"), parts.sums != nullptr) << step.describe();
    }
    fmt::print("{:.3f} GB\n", bytes / 1e9);
    EXPECT_LE(bytes, 0.75 * bytesWithout);
}

TEST(Compounds, UpdateAllWeightsInAFewLaunches) {
    for (const auto& [model, optimizer] : {std::pair("resnet-50", Optimizer::sgd), {"bert-base", Optimizer::adam}}) {
        std::size_t updates = 0;
        std::size_t launches = 0;
        for (const Step& step : compileTraining(model, optimizer).steps) {
            if (!step.updatesInPlace()) continue;
            updates += step.plainParts().size();
            launches += kernels::planDispatches(step, {}, gpu, kernels::nowhere(step)).size();
        }
        fmt::print("{}: {} updates in {} launches\n", model, updates, launches);
        EXPECT_GT(updates, 150);
        EXPECT_LE(launches, 25);
    }
}

TEST(Compounds, LeaveTheBucketsOfReplicasAsTheCpuHasThem) {
    const auto bucketsOf = [](const CompileOptions& options) {
        tensordyno::Test test{.model = "resnet-50", .mode = Mode::training, .batch = 2};
        test.together = true;
        const Program program = compileProgram(buildModel(test).graph, test.precision, options);
        std::vector<std::vector<std::string>> buckets;
        for (const Bucket& bucket : program.buckets) {
            buckets.emplace_back();
            for (const TensorId id : bucket.tensors)
                buckets.back().push_back(
                    std::ranges::find(program.graph.outputs, program.tensors[id].node, &Output::node)->name);
        }
        return buckets;
    };
    const auto onGpu = bucketsOf(kernels::compileOptions());
    EXPECT_GE(onGpu.size(), 4);
    EXPECT_EQ(onGpu, bucketsOf({.recomputes = true}));
}

TEST(Compounds, AStepCountsOnlyTheBytesThatItsViewsAndWindowsReach) {
    const auto bytesOfOnlyStep = [](const std::function<Value(Value)>& forward) {
        const Graph graph = buildCase({"case", {2, 8, 8, 4}, forward}, Mode::inference);
        return compileProgram(graph, Precision::fp32, {}).steps.at(0).bytes();
    };
    EXPECT_EQ(bytesOfOnlyStep([](Value x) { return slice(x, 1, 3, 1); }), 2 * (2 * 8 * 4) * 4);
    EXPECT_EQ(bytesOfOnlyStep([](Value x) { return convolve(x, 4, {1, 1, 2, 2}); }), (2 * (2 * 4 * 4 * 4) + 16) * 4);
}

/// A step's outputs as a sound device would leave them.
std::vector<HostTensor> rightOutputs(const ExactStep& exact) {
    KnownValues values;
    for (const auto& [node, value] : exact.inputs) values.emplace(node, value.shared());
    for (const Step* part : exact.step.plainParts()) {
        for (const Operand& output : part->outputs)
            values.emplace(output.node, exactValue(exact.graph, values, output.node).convertedTo(output.layout));
    }
    std::vector<HostTensor> outputs;
    outputs.reserve(exact.step.outputs.size());
    for (const Operand& output : exact.step.outputs) outputs.push_back(std::move(values.at(output.node)));
    return outputs;
}

void spoilFirstValues(HostTensor& tensor) {
    for (Index channel = 0; channel < 4; ++channel) {
        const double right = tensor.at(0, channel);
        const double wrong = tensor.layout().type == DataType::mask ? 1 - right : 2 * right + 1;
        tensor.write({0, channel, 1}, &wrong);
    }
}

TEST(Compounds, TheChecksSeeAWrongValueInEachOutputOfEachPart) {
    const Program program =
        compileProgram(buildCase(bottleneck(), Mode::training), Precision::fp16, kernels::compileOptions());
    int spoilt = 0;
    forEachExactStep(program, [&](const ExactStep& exact) {
        if (exact.step.parts.empty()) return;
        const std::vector<HostTensor> right = rightOutputs(exact);
        EXPECT_EQ(checkStep(program, exact.step, exact.inputs, right).fault, std::nullopt);
        for (std::size_t slot = 0; slot < right.size(); ++slot, ++spoilt) {
            std::vector<HostTensor> wrong;
            wrong.reserve(right.size());
            for (const HostTensor& output : right) wrong.push_back(output.convertedTo(output.layout()));
            spoilFirstValues(wrong[slot]);
            EXPECT_THAT(checkStep(program, exact.step, exact.inputs, wrong).fault.value_or(""), HasSubstr("error"))
                << exact.step.describe() << ", output " << slot;
            const CheckOutcome asRival = checkStep(program, exact.step, exact.inputs, right, wrong);
            EXPECT_EQ(asRival.fault, std::nullopt);
            EXPECT_TRUE(asRival.rivalIsWrong) << exact.step.describe() << ", output " << slot;
        }
    });
    EXPECT_GT(spoilt, 80);
}

/// The mean is 300 deviations, so that sums of squares around zero would lose the variance.
Value normaliseLargeMean(Value x) {
    x = convolve(x, 24, {}) + weights(x, "offset", {24}, {300, 1});
    return normalise(x, batchMoments(x));
}

// The operator table tries each joined tiling once.
TEST(VulkanCompounds, MomentsSurviveALargeMean) {
    const auto isJoined = [](const Step& step, const Candidate& each) {
        return step.mainOp == Op::conv && each.name.ends_with("+ sums");
    };
    const OperatorCase largeMean{"largeMean", {3, 11, 13, 16}, normaliseLargeMean, {Mode::training}};
    EXPECT_THAT(checkOperatorCases({softwareDevice(), Precision::fp32, true, isJoined}, {largeMean}),
                Contains(HasSubstr("+ sums")));
}

}  // namespace
}  // namespace tensordyno::testing
