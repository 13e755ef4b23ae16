// Networks that nobody designed, whole, against the float64 reference.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>

#include "engine/graph/evaluation.h"
#include "engine/graph/lower.h"
#include "engine/kernels/portable.h"
#include "engine/models/operator_cases.h"
#include "engine/runtime/backends.h"
#include "engine/runtime/fit.h"
#include "engine/verify/checked_pass.h"
#include "engine/verify/summary.h"
#include "tests/campaign/campaign.h"
#include "tests/engine/devices.h"

namespace tensordyno::testing {
namespace {

class RandomNetwork {
public:
    RandomNetwork(Value input, Dice dice) : values_{input}, dice_(dice) {}

    Value build(Index layers) {
        for (Index layer = 0; layer < layers; ++layer) values_.push_back(addLayer(values_.back()));
        return values_.back();
    }

private:
    Value addLayer(Value x) {
        switch (dice_.below(12)) {
            case 0:
            case 1: return convolution(x);
            case 2: return depthwiseConvolution(x);
            case 3: return dice_.below(2) == 0 ? maxPool(x, window(x)) : averagePool(x, window(x));
            case 4:
            case 5: return activation(x);
            case 6: return norm(x);
            case 7: return dice_.below(2) == 0 ? x + earlier(x, 4) : x * tanh(earlier(x, 4));
            case 8: return concat({earlier(x, 3), x});
            case 9: return resized(x);
            case 10: return someChannels(x);
            default: return x * sigmoid(meanRows(x, {x.shape()[0], 1, 1, x.channels()}));
        }
    }

    Value own(Value x, const Shape& shape, const Fill& fill) {
        return weights(x, "weights" + std::to_string(parameters_++), shape, fill);
    }

    Window window(Value x) {
        const Index height = 1 + dice_.below(std::min<Index>(x.shape()[1], 3));
        const Index width = 1 + dice_.below(std::min<Index>(x.shape()[2], 3));
        return {height,
                width,
                1 + dice_.below(2),
                1 + dice_.below(2),
                dice_.below(height),
                dice_.below(width),
                dice_.below(height),
                dice_.below(width)};
    }

    Value convolution(Value x) {
        const Window taps = window(x);
        const Shape shape{1 + dice_.below(40), taps.height, taps.width, x.channels()};
        const double deviation = 1 / std::sqrt(static_cast<double>(taps.taps() * x.channels()));
        const Value y = conv(x, own(x, shape, {0, deviation}), taps);
        return dice_.below(2) == 0 ? y : y + own(x, {shape[0]}, {0.1, 0.5});
    }

    Value depthwiseConvolution(Value x) {
        const Window taps = window(x);
        return depthwise(x, own(x, {taps.height, taps.width, x.channels()}, {0.1, 0.5}), taps);
    }

    Value activation(Value x) {
        switch (dice_.below(6)) {
            case 0: return relu(x);
            case 1: return clamp(x, -1, 1.5);
            case 2: return leakyRelu(x, 0.1);
            case 3: return tanh(x);
            case 4: return gelu(x);
            default: return x + softmax(x);
        }
    }

    /// The moments of a handful of values are nothing but cancellation.
    Value norm(Value x) {
        const Value scale = own(x, {x.channels()}, {1, 0.2});
        const Value shift = own(x, {x.channels()}, {0.1, 0.5});
        if (rowsOf(x.shape()) >= 16 && dice_.below(3) > 0) return batchNorm(x, scale, shift, batchMoments(x), 1e-3);
        const std::string number = std::to_string(parameters_);
        const Moments stored{source(*x.graph, Op::state, "mean" + number, {x.channels()}, {0, 0.3}),
                             source(*x.graph, Op::state, "variance" + number, {x.channels()}, {1, 0.1})};
        return batchNorm(x, scale, shift, stored, 1e-3);
    }

    Value resized(Value x) {
        const Index height = 1 + dice_.below(12);
        const Index width = 1 + dice_.below(12);
        return resize(x, height, width, dice_.below(2) == 0 ? Resampling::nearest : Resampling::centredBilinear);
    }

    Value someChannels(Value x) {
        const Index first = dice_.below(divideUp(x.channels(), 2));
        return slice(x, 3, first, x.channels() - first);
    }

    /// One whose first axes are x's, which may be x itself.
    Value earlier(Value x, Index axes) {
        const Shape shape = x.shape();
        std::vector<Value> alike = values_;
        std::erase_if(alike,
                      [&](Value y) { return !std::equal(shape.begin(), shape.begin() + axes, y.shape().begin()); });
        return dice_.pick(alike);
    }

    std::vector<Value> values_;
    Dice dice_;
    int parameters_ = 0;
};

Graph drawGraph(Index round, Index mostLayers, Mode mode) {
    Dice dice = diceOfRound(round);
    const Shape input{1 + dice.below(4), 3 + dice.below(12), 3 + dice.below(12), 1 + dice.below(36)};
    const Index layers = mostLayers - dice.below(mostLayers / 2);
    return buildCase({"random", input, [&](Value x) { return RandomNetwork(x, dice).build(layers); }}, mode);
}

/// The relative errors of the prediction, and of all the gradients as one vector.
std::map<Role, double> errorsOf(Device& device, Program program, const Graph& plain, const KnownValues& exact) {
    Rankings kernels = listCandidates(device, program, KernelSet::best, defaultWorkspaceLimit);
    MemoryPlan plan = planFor(program, kernels, device.limits());
    const Executable executable(device, std::move(program), std::move(kernels), std::move(plan));
    executable.record()->run();
    std::map<Role, double> errors;
    std::map<Role, double> norms;
    for (std::size_t index = 0; index < plain.outputs.size(); ++index) {
        const Output& output = plain.outputs[index];
        if (output.role != Role::prediction && output.role != Role::gradient) continue;
        const HostTensor found = executable.download(executable.program().graph.outputs.at(index).node);
        errors[output.role] = std::hypot(errors[output.role], compareTensors(found, exact.at(output.node)).norm);
        norms[output.role] = std::hypot(norms[output.role], summarise(exact.at(output.node)).norm);
    }
    for (auto& [role, error] : errors) error = error == 0 ? 0 : error / norms[role];
    return errors;
}

void expectAgreement(Device& device, Index graphs) {
    double worst = 0;
    for (Index round = 0; round < graphs; ++round) {
        for (const Mode mode : {Mode::inference, Mode::training}) {
            SCOPED_TRACE(fmt::format("round {}, {}", round, nameOf(mode)));
            const Graph graph = drawGraph(round, device.info().kind == DeviceKind::cpu ? 10 : rounds(3, 8), mode);
            const Graph plain = lower(graph);
            const KnownValues exact = evaluateGraph(plain);
            for (const Program& program : {compileFor(device, graph, Precision::fp32),
                                           compileUnfused(graph, device.limits().compiling.padsRows)}) {
                for (const auto& [role, error] : errorsOf(device, program, plain, exact)) {
                    EXPECT_LE(error, role == Role::prediction ? 1e-4 : 1e-3) << program.steps.size() << " steps";
                    worst = std::max(worst, error);
                }
            }
        }
    }
    fmt::print("Figure: {} random graphs on {}, with a worst error of {:.1e}\n", graphs, device.info().id, worst);
}

TEST(RandomGraphs, AreTakenApartWhenUnfused) {
    const Graph graph =
        buildCase({"chain", {2, 3, 3, 8}, [](Value x) { return tanh(plusBias(convolve(x, 8, {}))); }}, Mode::inference);
    EXPECT_EQ(compileProgram(graph, Precision::fp32, kernels::compileOptions()).steps.size(), 1);
    EXPECT_EQ(compileUnfused(graph, true).steps.size(), 3);
}

TEST(RandomGraphs, AgreeOnTheCpu) { expectAgreement(cpuDevice(), rounds(50, 1000)); }

TEST(RandomGraphs, AgreeOnVulkan) { expectAgreement(softwareDevice(), rounds(1, 10)); }

TEST(RandomGraphs, AgreeOnTheStandInsForCudaAndHip) {
    for (const char* id : {"cuda:0", "hip:0"}) expectAgreement(*openDevice(id, {}), rounds(1, 3));
}

}  // namespace
}  // namespace tensordyno::testing
