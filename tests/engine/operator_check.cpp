#include "tests/engine/operator_check.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "engine/graph/language_operators.h"
#include "engine/models/operator_cases.h"

namespace tensordyno::testing {
namespace {

class Checker {
public:
    explicit Checker(const OperatorCheck& check) : check_(check) {}

    void checkEveryStep(const Program& program) {
        std::vector<std::vector<Candidate>> tried;
        std::vector<Launch> launches;
        for (const Step& step : program.steps) addLaunches(launches, step, tried.emplace_back(candidatesToTry(step)));
        check_.device.anticipate(launches);
        forEachExactStep(program, [&](const ExactStep& exact) {
            for (const Candidate& candidate : tried[&exact.step - program.steps.data()]) {
                EXPECT_EQ(checkWhole(check_.device, exact, candidate), std::nullopt)
                    << exact.step.describe() << ", " << candidate.name;
                ran_.insert(titleOf(exact.step, candidate));
            }
        });
    }

    const std::set<std::string>& ran() const { return ran_; }

private:
    static std::string titleOf(const Step& step, const Candidate& candidate) {
        return std::string(step.mainOp ? nameOf(*step.mainOp) : "pointwise") + ": " + candidate.name;
    }

    std::vector<Candidate> candidatesToTry(const Step& step) {
        std::vector<Candidate> all = check_.device.candidates(step, KernelSet::best);
        std::erase_if(all, [&](const Candidate& candidate) { return !check_.wants(step, candidate); });
        if (check_.triesEveryCandidate || all.empty()) return all;
        std::vector<Candidate> chosen;
        for (const Candidate& candidate : all) {
            const std::string title = titleOf(step, candidate);
            if (tilings_.insert(title.substr(0, title.find(" in "))).second) chosen.push_back(candidate);
        }
        if (chosen.empty()) chosen.push_back(all.back());
        return chosen;
    }

    const OperatorCheck& check_;
    std::set<std::string> tilings_;
    std::set<std::string> ran_;
};

/// Sources of one name are one node, so each layer has its own.
Value layer(Value x, const std::string& name, Index filters, Index side) {
    const double deviation = 1 / std::sqrt(static_cast<double>(side * side * x.channels()));
    const Window window{side, side, 1, 1, side / 2, side / 2, side / 2, side / 2};
    return conv(x, weights(x, name, {filters, side, side, x.channels()}, {0, deviation}), window) +
           weights(x, name + " bias", {filters});
}

Value networkOfLevels(Value x) {
    x = maxPool(relu(layer(x, "stem", 70, 3)), {3, 3, 2, 2, 1, 1, 1, 1});
    x = concat({relu(layer(x, "left", 5, 1)), layer(x, "right", 19, 3)});
    const Value shortcut = layer(x, "shortcut", 32, 1);
    x = relu(layer(x, "main", 32, 3) + shortcut);
    x = layer(clamp(plusBias(convolveDepthwise(x, {3, 3, 1, 1, 1, 1, 1, 1})), 0, 6), "project", 32, 1) + x;
    return layer(gelu(layer(x, "expand", 48, 1)), "last", 9, 1);
}

/// Neighbouring products have one sign, so that an instruction that saturates shows.
Value sumIntegers(Value x) {
    const Value levels = clamp(x * 20 + 110, -127, 127);
    const Value filters = weights(x, "levels", {21, 3, 3, x.channels()}, {100, 15});
    for (const Value each : {levels, filters}) x.graph->setType(each.id, DataType::int8);
    x.graph->scope.wide = true;
    return conv(levels, filters, {3, 3, 1, 1, 1, 1, 1, 1});
}

/// As a quantised file's layers: with zero points, and with what they add near the edges. Inputs of 7 bits let oneDNN
/// take part on any processor.
Value shiftLevels(Value x) {
    const auto typed = [](Value levels, DataType type) {
        levels.graph->setType(levels.id, type);
        return levels;
    };
    const auto number = [&](const std::string& name, double value) { return weights(x, name, {1}, {.mean = value}); };
    const auto requantised = [&](Value real) {
        return typed(clamp(real * number("gain", 31) + number("shift", -17), -128, 127), DataType::int8);
    };
    const Value levels = typed(clamp(x * 30 + 60, 0, 127), DataType::uint7);
    const auto scaledSums = [&](const std::string& name) {
        const Value filters = typed(weights(x, name, {20, 3, 3, x.channels()}, {0, 40}), DataType::int8);
        return conv(levels, filters, {3, 3, 1, 1, 1, 1, 1, 1}) * weights(x, "scales", {20}, {4e-5, 1e-5});
    };
    const Value first = requantised(scaledSums("first") + weights(x, "bias", {20}));
    const Value second = requantised(scaledSums("second") + weights(x, "edges", {1, x.shape()[1], x.shape()[2], 20}));
    return requantised((first - number("zero", 5)) * number("one scale", 0.02) + second * number("another", 0.01));
}

}  // namespace

std::set<std::string> checkOperatorTable(const OperatorCheck& check) {
    return checkOperatorCases(check, operatorCases());
}

std::vector<OperatorCase> weightTypeCases() {
    using enum DataType;
    std::vector<OperatorCase> cases;
    for (const DataType type :
         {float32, float16, bfloat16, q40, q41, q50, q51, q80, q4k, q5k, q6k, iq4nl, iq4xs, mxfp4, affine4, affine8})
        std::ranges::move(linearCasesOf(type), std::back_inserter(cases));
    return cases;
}

std::vector<OperatorCase> largeTileCases() {
    const auto ofPackedWeights = [](Value x) {
        const Value packed = weights(x, "weights", {128, x.channels()}, {0, 0.1});
        x.graph->setType(packed.id, DataType::q40);
        return plusBias(linear(x, packed));
    };
    return {
        {"wholeTiles", {2, 8, 16, 256}, [](Value x) { return relu(plusBias(convolve(x, 256, {})) + x); }},
        {"raggedTiles", {1, 13, 9, 120}, [](Value x) { return gelu(plusBias(convolve(x, 117, {}))); }},
        {"wholeBoxes", {2, 8, 8, 128}, [](Value x) { return relu(convolve(x, 128, {3, 2, 1, 1, 1, 0, 1, 1})); }},
        {"raggedBoxes", {7, 3, 11, 56}, [](Value x) { return convolve(x, 120, {2, 3, 1, 1, 1, 2, 1, 2, 2, 2}); }},
        {"stridedBoxes", {2, 14, 16, 64}, [](Value x) { return convolve(x, 128, {3, 3, 2, 2, 1, 1, 1, 1}); }},
        {"stridedPixels", {4, 16, 16, 64}, [](Value x) { return convolve(x, 128, {1, 1, 2, 2}); }},
        {"decodedWeights", {125, 64}, ofPackedWeights, {Mode::inference}},
        {"boxesInParts", {8, 8, 8, 64}, [](Value x) { return convolve(x, 128, {3, 3, 1, 1, 1, 1, 1, 1}); }},
    };
}

std::vector<OperatorCase> int8Cases() {
    std::vector<OperatorCase> cases{{"networkOfLevels", {2, 9, 11, 3}, networkOfLevels},
                                    {"integerSums", {2, 5, 7, 70}, sumIntegers},
                                    {"zeroPoints", {2, 5, 7, 16}, shiftLevels},
                                    {"zeroPointsOfOneImage", {1, 5, 7, 16}, shiftLevels}};
    std::ranges::copy_if(operatorCases(), std::back_inserter(cases), [](const OperatorCase& each) {
        return each.name.starts_with("conv") || each.name.starts_with("de");
    });
    for (OperatorCase& each : cases) each.modes = {Mode::inference};
    return cases;
}

std::set<std::string> checkOperatorCases(const OperatorCheck& check, const std::vector<OperatorCase>& cases) {
    Checker checker(check);
    for (const OperatorCase& operatorCase : cases) {
        for (const Mode mode : operatorCase.modes) {
            const Graph graph = buildCase(operatorCase, mode, {.optimizer = Optimizer::adam});
            checker.checkEveryStep(compileProgram(graph, check.precision, check.device.limits().compiling));
        }
    }
    return checker.ran();
}

}  // namespace tensordyno::testing
