// How small a fault one step's check sees. Outputs are the exact values, rounded to their types, and then spoilt.
#include <cmath>

#include "engine/verify/step_check.h"

#include <gtest/gtest.h>

#include "engine/models/operator_cases.h"
#include "tests/engine/operator_check.h"

namespace tensordyno::testing {
namespace {

using Spoiler = std::function<double(double right, Index row, Index channel)>;

/// A pass of a program on the host, with every tensor kept.
class IdealPass {
public:
    IdealPass(const Graph& graph, Precision precision) : program_(compileProgram(graph, precision, {})) {
        for (TensorId id = 0; id < program_.tensors.size(); ++id) {
            if (program_.tensors[id].isUploaded())
                values_.emplace(program_.tensors[id].node, program_.startingValue(id));
        }
        for (const Step& step : program_.steps) {
            for (const Operand& output : step.outputs)
                values_.emplace(output.node,
                                exactValue(program_.graph, values_, output.node).convertedTo(output.layout));
        }
    }

    const Graph& graph() const { return program_.graph; }
    double at(NodeId node, Index row, Index channel) const { return values_.at(node).at(row, channel); }

    /// Whether the step that writes the node is found faulty.
    bool notices(NodeId node, const Spoiler& spoil) const {
        const Step& step = *std::ranges::find_if(program_.steps, [&](const Step& each) {
            return std::ranges::count(each.outputs, node, &Operand::node) > 0;
        });
        KnownValues inputs;
        for (const Operand& input : step.inputs)
            inputs.emplace(input.node, values_.at(input.node).convertedTo(input.layout));
        std::vector<HostTensor> outputs;
        for (const Operand& output : step.outputs) {
            HostTensor& tensor = outputs.emplace_back(values_.at(output.node).convertedTo(output.layout));
            for (Index place = 0; output.node == node && place < elementsOf(output.layout.shape); ++place) {
                const Segment one{place / output.layout.channels(), place % output.layout.channels(), 1};
                const double value = spoil(tensor.at(one.row, one.channel), one.row, one.channel);
                tensor.write(one, &value);
            }
        }
        return checkStep(program_, step, inputs, outputs).fault.has_value();
    }

private:
    Program program_;
    KnownValues values_;
};

Spoiler times(double factor) {
    return [=](double right, Index, Index) { return right * factor; };
}

Graph trainedLayer(const TrainingRecipe& recipe) {
    const auto forward = [](Value x) {
        const Value y = convolve(x, 96, {});
        const Moments stored{source(*x.graph, Op::state, "mean", {96}, {0, 0.1}),
                             source(*x.graph, Op::state, "variance", {96}, {1, 0.1})};
        return normalise(y, trackedMoments(y, stored, 0.999)) * 0.001;  // for gradients as small as a model's
    };
    return buildCase({"layer", {2, 4, 5, 72}, forward}, Mode::training, recipe);
}

class StepCheck : public ::testing::TestWithParam<Precision> {};

TEST_P(StepCheck, SeesATileOfAnyUpdateThatWasLeftOut) {
    for (const Optimizer optimizer : {Optimizer::sgd, Optimizer::momentum, Optimizer::adam}) {
        const IdealPass pass(trainedLayer({.optimizer = optimizer}), GetParam());
        ASSERT_GE(pass.graph().updates.size(), 6U);
        for (const Update& update : pass.graph().updates) {
            SCOPED_TRACE(pass.graph()[update.target].name);
            EXPECT_FALSE(pass.notices(update.value, times(1)));
            EXPECT_TRUE(pass.notices(update.value, [&](double right, Index row, Index channel) {
                return row < 32 && channel < 32 ? pass.at(update.target, row, channel) : right;
            }));
        }
    }
}

TEST_P(StepCheck, AllowsAWeightItsLastBit) {
    const IdealPass pass(trainedLayer({}), GetParam());
    for (const Update& update : pass.graph().updates) {
        EXPECT_FALSE(pass.notices(update.value, [](double right, Index, Index) {
            return std::nextafter(static_cast<float>(right), 0.0F);
        })) << pass.graph()[update.target].name;
    }
}

TEST_P(StepCheck, HoldsAWeightGradientToItsOwnWidth) {
    const IdealPass pass(trainedLayer({}), GetParam());
    const NodeId gradient = std::ranges::find(pass.graph().outputs, "filters", &Output::name)->node;
    EXPECT_TRUE(pass.notices(gradient, times(1.003)));
    EXPECT_EQ(pass.notices(gradient, times(1.001)), GetParam() == Precision::fp32);
}

TEST_P(StepCheck, SeesEachWrongChannelOfAProduct) {
    constexpr Index filters = 256;
    const auto forward = [](Value x) { return relu(convolve(x, filters, {}) + 9); };
    const IdealPass pass(buildCase({"layer", {1, 32, 32, 8}, forward}, Mode::inference), GetParam());
    for (Index wrong = 0; wrong < filters; wrong += 5) {
        EXPECT_TRUE(pass.notices(pass.graph().outputs[0].node, [&](double right, Index, Index channel) {
            return channel == wrong ? -right : right;
        })) << wrong;
    }
}

INSTANTIATE_TEST_SUITE_P(Precisions, StepCheck,
                         ::testing::Values(Precision::fp32, Precision::tf32, Precision::fp16, Precision::bf16),
                         [](const auto& each) { return std::string(nameOf(each.param)); });

}  // namespace
}  // namespace tensordyno::testing
