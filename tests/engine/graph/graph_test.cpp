#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "engine/graph/evaluation.h"
#include "engine/graph/fill.h"
#include "engine/graph/lower.h"
#include "engine/graph/reference.h"
#include "engine/models/operator_cases.h"
#include "engine/verify/summary.h"

namespace tensordyno::testing {
namespace {

Layout exactLayout(const Graph& graph, NodeId node) { return Layout::dense(DataType::float64, graph[node].shape); }

template <class Visit>
void forEachElement(const Layout& layout, Visit visit) {
    for (Index row = 0; row < layout.rows(); ++row) {
        for (Index channel = 0; channel < layout.channels(); ++channel) visit(row, channel);
    }
}

double lossAfterMoving(const Graph& graph, NodeId parameter, const HostTensor& direction, double distance) {
    HostTensor moved = startingValue(graph, parameter, exactLayout(graph, parameter));
    forEachElement(moved.layout(), [&](Index row, Index channel) {
        const double value = moved.at(row, channel) + distance * direction.at(row, channel);
        moved.write({row, channel, 1}, &value);
    });
    KnownValues given;
    given.emplace(parameter, std::move(moved));
    return evaluateGraph(graph, std::move(given)).at(graph.output(Role::loss).node).at(0, 0);
}

TEST(Gradients, MatchFiniteDifferences) {
    constexpr double distance = 1e-7;
    for (const OperatorCase& operatorCase : operatorCases()) {
        if (std::ranges::count(operatorCase.modes, Mode::training) == 0) continue;
        const Graph graph = lower(buildCase(operatorCase, Mode::training));
        const KnownValues results = evaluateGraph(graph);
        int checked = 0;
        for (const Output& output : graph.outputs) {
            if (output.role != Role::gradient) continue;
            const NodeId parameter = graph.findSource(output.name).value();
            const HostTensor direction = fillTensor(exactLayout(graph, parameter), {.deviation = 1}, "move");
            const HostTensor& gradient = results.at(output.node);
            double slope = 0;
            forEachElement(direction.layout(), [&](Index row, Index channel) {
                slope += gradient.at(row, channel) * direction.at(row, channel);
            });
            const double rise = lossAfterMoving(graph, parameter, direction, distance) -
                                lossAfterMoving(graph, parameter, direction, -distance);
            EXPECT_NEAR(rise / (2 * distance), slope, 1e-5 * summarise(gradient).norm)
                << operatorCase.name << ", " << output.name;
            ++checked;
        }
        EXPECT_GT(checked, 0) << operatorCase.name;
    }
}

/// One weight that starts at 2, after three passes on the loss w^2.
double trainThrice(Optimizer optimizer) {
    Graph model;
    const Value weight = source(model, Op::parameter, "w", {1}, {.mean = 2}, true);
    addTraining(weight * weight, {.optimizer = optimizer, .rate = 0.1, .weightDecay = 0.5});
    const Graph graph = lower(model);
    KnownValues state;
    for (int pass = 0; pass < 3; ++pass) {
        KnownValues results = evaluateGraph(graph, std::move(state));
        state = KnownValues();
        for (const Update& update : graph.updates) state.emplace(update.target, std::move(results.at(update.value)));
    }
    return state.at(graph.findSource("w").value()).at(0, 0);
}

// The expected values are what torch.optim gives in float64, with nesterov=True for momentum.
TEST(Optimizers, FollowTheirFormulas) {
    EXPECT_NEAR(trainThrice(Optimizer::sgd), 0.84375, 1e-12);
    EXPECT_NEAR(trainThrice(Optimizer::momentum), -0.50034375, 1e-12);
    EXPECT_NEAR(trainThrice(Optimizer::adam), 1.70062339189334, 1e-12);
    EXPECT_NEAR(trainThrice(Optimizer::adamw), 1.43102524366616, 1e-12);
}

TEST(Optimizers, ClipTheNormOfAllGradientsTogether) {
    for (const auto& [largestNorm, factor] : {std::pair(2.5, 0.5), std::pair(6.0, 1.0)}) {
        Graph model;
        const Value a = source(model, Op::parameter, "a", {1}, {});
        addTraining(a * 3 + source(model, Op::parameter, "b", {1}, {}) * 4, {.rate = 1, .largestNorm = largestNorm});
        const Graph graph = lower(model);
        const KnownValues results = evaluateGraph(graph);
        EXPECT_DOUBLE_EQ(results.at(graph.updates.at(0).value).at(0, 0), -3 * factor);
        EXPECT_DOUBLE_EQ(results.at(graph.updates.at(1).value).at(0, 0), -4 * factor);
    }
}

/// What `build` makes of a tensor that holds 0, 1, 2, ...
std::vector<double> onCounting(const Shape& shape, const std::function<Value(Value)>& build) {
    Graph model;
    const auto count = [&](Index row, Index channel) { return static_cast<double>(row * shape.back() + channel); };
    model.outputs.push_back({.node = build(source(model, Op::input, "x", shape, {.given = count})).id});
    const Graph graph = lower(model);
    const KnownValues results = evaluateGraph(graph);
    const HostTensor& y = results.at(graph.outputs[0].node);
    std::vector<double> values;
    forEachElement(y.layout(), [&](Index row, Index channel) { values.push_back(y.at(row, channel)); });
    return values;
}

// Exports spell out the same views that the reference follows, so agreement with other engines cannot show these.
TEST(Rearranging, MovesValuesAsTensorFlowDoes) {
    using Values = std::vector<double>;
    EXPECT_EQ(onCounting({1, 1, 2, 4}, [](Value x) { return depthToSpace(x, 2); }), (Values{0, 1, 4, 5, 2, 3, 6, 7}));
    EXPECT_EQ(onCounting({2, 3}, [](Value x) { return take(x, Strides::of({2, 3}).reverse(1).transpose({1, 0})); }),
              (Values{2, 5, 1, 4, 0, 3}));
    EXPECT_EQ(onCounting({2, 2}, [](Value x) { return put(x + 1, {{2, 2}, {4, 1}}, {2, 3}); }),
              (Values{1, 2, 0, 0, 3, 4}));
    EXPECT_EQ(onCounting({2, 2}, [](Value x) { return joinItems({slice(x, 1, 1, 1), x}, {2, 3}); }),
              (Values{1, 0, 1, 3, 2, 3}));
    EXPECT_EQ(onCounting({1, 1, 2, 1}, [](Value x) { return resize(x, 1, 4, Resampling::bilinear); }),
              (Values{0, 0.5, 1, 1}));
    EXPECT_EQ(onCounting({1, 1, 2, 1}, [](Value x) { return resize(x, 1, 5, Resampling::alignedBilinear); }),
              (Values{0, 0.25, 0.5, 0.75, 1}));
    EXPECT_EQ(onCounting({2, 4}, [](Value x) { return argmax(clamp(x, 0, 2)); }), (Values{2, 0}));
}

TEST(Rearranging, StacksAnyNumberOfParts) {
    constexpr Index count = 1100;
    const auto takeApartAndStack = [](Value x) {
        std::vector<Value> parts(count);
        for (Index row = 0; row < count; ++row) parts[row] = slice(x, 0, row, 1);
        return stack(parts);
    };
    EXPECT_EQ(onCounting({count, 2}, takeApartAndStack), onCounting({count, 2}, std::identity()));
}

TEST(Gradients, OfSharedWeightsAreOneProduct) {
    const Graph graph =
        lower(buildCase(*std::ranges::find(operatorCases(), "recurrent", &OperatorCase::name), Mode::training));
    int products = 0;
    for (NodeId id = 0; id < graph.size(); ++id) products += graph[id].op == Op::convWeightGradient ? 1 : 0;
    EXPECT_EQ(products, 1);
}

TEST(Lowering, FoldingBatchNormKeepsTheResult) {
    int folded = 0;
    for (const OperatorCase& operatorCase : operatorCases()) {
        const Graph model = buildCase(operatorCase, Mode::inference);
        const Graph plain = lower(model);
        const Graph fast = lower(model, {.foldBatchNorm = true});
        folded += fast.size() != plain.size() ? 1 : 0;
        const KnownValues expected = evaluateGraph(plain);
        const HostTensor& y = expected.at(plain.outputs[0].node);
        EXPECT_LE(compareTensors(evaluateGraph(fast).at(fast.outputs[0].node), y).norm, 1e-14 * summarise(y).norm)
            << operatorCase.name;
    }
    EXPECT_EQ(folded, 2);
}

TEST(Shapes, MismatchesAreRefused) {
    Graph graph;
    const Value x = source(graph, Op::input, "x", {2, 4, 4, 3}, {});
    EXPECT_THROW(x + weights(x, "wide", {4}), std::invalid_argument);
    EXPECT_THROW(conv(x, weights(x, "filters", {8, 1, 1, 5}), {}), std::invalid_argument);
    EXPECT_THROW(maxPool(x, {5, 5}), std::invalid_argument);
    EXPECT_THROW(reshape(x, {5, 5}), std::invalid_argument);
    EXPECT_THROW(slice(x, 1, 2, 3), std::invalid_argument);
    EXPECT_THROW(put(x, {x.shape(), {1, 1, 1, 1}}, x.shape()), std::invalid_argument);
    EXPECT_THROW(matmul(x, x), std::invalid_argument);
    EXPECT_THROW(convolve(x, 4, {.strideY = 2, .dilationY = 2}), std::invalid_argument);
    EXPECT_THROW(sumRows(x, {1, 4, 1, 3}), std::invalid_argument);
    EXPECT_THROW(accessOf({2, 1, 4, 3}, x.shape()), std::invalid_argument);
}

TEST(Fill, IsSeededAndHasFullMantissas) {
    const Layout layout = Layout::dense(DataType::float32, {100, 100});
    const HostTensor values = fillTensor(layout, {.deviation = 1}, "a");
    EXPECT_EQ(compareTensors(values, fillTensor({DataType::float32, layout.shape, 104}, {.deviation = 1}, "a")).norm,
              0);
    EXPECT_GT(compareTensors(values, fillTensor(layout, {.deviation = 1}, "b")).norm, 100);
    EXPECT_NEAR(summarise(values).norm, 100, 2);
    int odd = 0;
    forEachElement(layout, [&](Index row, Index channel) {
        odd += static_cast<int>(std::bit_cast<std::uint32_t>(static_cast<float>(values.at(row, channel))) & 1U);
    });
    EXPECT_NEAR(odd, 5000, 250);
}

TEST(Fill, DropoutKeepsItsShareAndChangesWithEachPass) {
    int kept = 0;
    int changed = 0;
    for (std::uint32_t element = 0; element < 100'000; ++element) {
        kept += dropoutKeeps(element, 7, 0, 0.8F) ? 1 : 0;
        changed += dropoutKeeps(element, 7, 0, 0.8F) != dropoutKeeps(element, 7, 1, 0.8F) ? 1 : 0;
    }
    EXPECT_NEAR(kept, 80'000, 600);
    EXPECT_NEAR(changed, 32'000, 700);
}

double storedAs(DataType type, double value) {
    HostTensor tensor(Layout::dense(type, {1}));
    tensor.write({0, 0, 1}, &value);
    return tensor.at(0, 0);
}

TEST(Halves, RoundToNearestEven) {
    const auto rounded = [](double value) { return storedAs(DataType::float16, value); };
    EXPECT_EQ(rounded(-1.5), -1.5);
    EXPECT_EQ(rounded(2049), 2048);
    EXPECT_EQ(rounded(2051), 2052);
    EXPECT_EQ(rounded(65519), 65504);
    EXPECT_EQ(rounded(65520), unbounded);
    EXPECT_EQ(rounded(-1e9), -unbounded);
    EXPECT_EQ(rounded(0x1.8p-24), 0x1p-23);
    EXPECT_EQ(rounded(0x1p-25), 0);
    EXPECT_EQ(rounded(0x1.ffep-15), 0x1p-14);
    EXPECT_TRUE(std::isnan(rounded(std::nan(""))));
}

TEST(Bfloats, RoundToNearestEven) {
    const auto rounded = [](double value) { return storedAs(DataType::bfloat16, value); };
    EXPECT_EQ(rounded(-1.5), -1.5);
    EXPECT_EQ(rounded(257), 256);
    EXPECT_EQ(rounded(257.001), 258);
    EXPECT_EQ(rounded(-259), -260);
    EXPECT_EQ(rounded(0x1.fefp127), 0x1.fep127);
    EXPECT_EQ(rounded(0x1.ffp127), unbounded);
    EXPECT_EQ(rounded(-0x1.ffp127), -unbounded);
    EXPECT_EQ(rounded(unbounded), unbounded);
    EXPECT_EQ(rounded(0x1.8p-133), 0x1p-132);
    EXPECT_EQ(rounded(0x1p-134), 0);
    EXPECT_TRUE(std::isnan(rounded(std::nan(""))));
    EXPECT_TRUE(std::isnan(rounded(std::bit_cast<double>(~std::uint64_t{0}))));  // rounding its bits would give 0
}

}  // namespace
}  // namespace tensordyno::testing
