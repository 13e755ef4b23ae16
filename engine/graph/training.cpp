#include "engine/graph/training.h"

#include <cmath>

#include "engine/graph/gradients.h"
#include "engine/graph/rearranging.h"

namespace tensordyno {
namespace {

constexpr double momentum = 0.9;
constexpr double adamBeta1 = 0.9;
constexpr double adamBeta2 = 0.999;
constexpr double adamEpsilon = 1e-8;

void addUpdate(Value target, Value value) { target.graph->updates.push_back({target.id, value.id}); }

Value memoryOf(Value parameter, const std::string& suffix) {
    return source(*parameter.graph, Op::state, (*parameter.graph)[parameter.id].name + "." + suffix, parameter.shape(),
                  {});
}

/// 1 - beta^t in pass t, kept as a running average of ones because in 32 bits the subtraction would cancel.
Value biasCorrection(Graph& graph, const std::string& name, double beta) {
    const Value before = source(graph, Op::state, name, {1}, {});
    const Value after = before * beta + (1 - beta);
    addUpdate(before, after);
    return after;
}

class Updater {
public:
    Updater(Graph& graph, const TrainingRecipe& recipe) : recipe_(recipe) {
        if (recipe.optimizer != Optimizer::adam && recipe.optimizer != Optimizer::adamw) return;
        adamRate_ = literal(graph, recipe.rate) / biasCorrection(graph, "adam.correction1", adamBeta1);
        adamGain_ = rsqrt(biasCorrection(graph, "adam.correction2", adamBeta2));
    }

    void update(Value parameter, Value gradient) const {
        const bool decays = (*parameter.graph)[parameter.id].decays;
        const bool isDecoupled = recipe_.optimizer == Optimizer::adamw;
        Value step = change(parameter, decays && !isDecoupled ? gradient + parameter * recipe_.weightDecay : gradient);
        if (decays && isDecoupled) step = step + parameter * (recipe_.rate * recipe_.weightDecay);
        addUpdate(parameter, parameter - step);
    }

private:
    Value change(Value parameter, Value gradient) const {
        if (recipe_.optimizer == Optimizer::sgd) return gradient * recipe_.rate;
        if (recipe_.optimizer == Optimizer::momentum) {
            const Value velocity = accumulate(memoryOf(parameter, "velocity"), momentum, gradient);
            return (gradient + velocity * momentum) * recipe_.rate;  // Nesterov's
        }
        const Value first = accumulate(memoryOf(parameter, "moment1"), adamBeta1, gradient * (1 - adamBeta1));
        const Value second =
            accumulate(memoryOf(parameter, "moment2"), adamBeta2, gradient * gradient * (1 - adamBeta2));
        const Value denominator = sqrt(second) * adamGain_ + adamEpsilon;
        return first * adamRate_ / denominator;
    }

    static Value accumulate(Value memory, double keep, Value addition) {
        const Value next = memory * keep + addition;
        addUpdate(memory, next);
        return next;
    }

    TrainingRecipe recipe_;
    Value adamRate_;
    Value adamGain_;
};

/// The factor that scales the gradients down to the largest norm, or else is 1.
Value clippingFactor(Graph& graph, double largestNorm, Value share) {
    Value squares = literal(graph, 0);
    for (const Output& output : graph.outputs) {
        const Value gradient{&graph, output.node};
        if (output.role == Role::gradient) squares = squares + sumTo(gradient * gradient, {1});
    }
    return rsqrt(clamp(squares * share * share, largestNorm * largestNorm, unbounded)) * largestNorm;
}

/// A copy that only updates read, so that a sum can replace it. It is flat where a GPU would pad its rows, so that all
/// devices hold the same bytes.
Value setApart(Value gradient) {
    constexpr Index widestPadding = 8;
    if (rowsOf(gradient.shape()) > 1 && gradient.channels() % widestPadding != 0)
        gradient = reshape(gradient, {elementsOf(gradient.shape())});
    return apply(Op::convert, {gradient}, gradient.shape());
}

void addUpdates(Graph& graph, const std::map<NodeId, Value>& gradients, const TrainingRecipe& recipe) {
    graph.scope = {.layer = "optimizer", .stage = Stage::update, .wide = true};
    const Updater updater(graph, recipe);
    Value factor = graph.replica.sharesGradients
                       ? source(graph, Op::input, std::string(replicaShareName), {1}, {.mean = 1})
                       : literal(graph, 1);
    if (recipe.largestNorm) factor = clippingFactor(graph, *recipe.largestNorm, factor) * factor;
    for (const auto& [id, gradient] : gradients) {
        graph.scope = {.layer = graph[id].scope.layer, .stage = Stage::update, .wide = true};
        const Shape shape = graph[id].shape;
        updater.update({&graph, id}, (gradient.shape() == shape ? gradient : reshape(gradient, shape)) * factor);
    }
}

}  // namespace

void addTraining(Value loss, const TrainingRecipe& recipe) {
    Graph& graph = *loss.graph;
    const Value one = literal(graph, 1);
    const Value scale = recipe.scaleLoss ? source(graph, Op::input, std::string(lossScaleName), {1}, {.mean = 1}) : one;
    const Value unscale = recipe.scaleLoss ? one / scale : one;
    const std::map<NodeId, Value> gradients = differentiate(loss, scale);

    for (const Output& prediction : std::vector(graph.outputs)) {
        if (!gradients.contains(prediction.node)) continue;
        graph.outputs.push_back({Role::predictionGradient, prediction.name, gradients.at(prediction.node).id});
    }
    graph.outputs.push_back({Role::loss, "loss", loss.id});

    std::map<NodeId, Value> ofParameters;
    for (const auto& [id, scaled] : gradients) {
        if (graph[id].op != Op::parameter) continue;
        graph.scope = {.layer = graph[id].scope.layer, .stage = Stage::backward, .wide = true};
        const Value gradient = graph.replica.sharesGradients ? setApart(scaled * unscale) : scaled * unscale;
        graph.outputs.push_back({Role::gradient, graph[id].name, gradient.id});
        ofParameters.emplace(id, gradient);
    }
    addUpdates(graph, ofParameters, recipe);
}

}  // namespace tensordyno
