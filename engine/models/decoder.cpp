#include "engine/models/decoder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/formats/model_file.h"
#include "engine/graph/language_operators.h"
#include "engine/graph/rearranging.h"
#include "engine/graph/routines.h"
#include "engine/models/seeded_weights.h"

namespace tensordyno {
namespace {

/// The share of a pair's frequency that YaRN leaves as it is: all if it turns over 32 times in the trained length, and
/// none if less than once.
double yarnShareKept(const LanguageModel& model, Index pair) {
    const auto width = static_cast<double>(model.shape.headWidth);
    const auto pairOfTurns = [&](double turns) {
        const double radians = 2 * std::numbers::pi * turns;
        return width / 2 * std::log(static_cast<double>(model.scaling.yarnContext) / radians) /
               std::log(model.shape.ropeBase);
    };
    const double low = std::max(std::floor(pairOfTurns(32)), 0.0);
    const double high = std::min(std::ceil(pairOfTurns(1)), width - 1);
    return 1 - std::clamp((static_cast<double>(pair) - low) / std::max(high - low, 0.001), 0.0, 1.0);
}

std::vector<double> frequenciesOf(const LanguageModel& model) {
    std::vector<double> frequencies(model.shape.headWidth / 2);
    for (Index pair = 0; pair < std::ssize(frequencies); ++pair) {
        const double kept = model.scaling.yarnContext > 0 ? yarnShareKept(model, pair) : 0;
        frequencies[pair] =
            std::pow(model.shape.ropeBase, -static_cast<double>(pair) / static_cast<double>(frequencies.size())) *
            std::lerp(1 / model.scaling.factor, 1.0, kept);
        if (model.weights.contains(ropeDivisorsName))
            frequencies[pair] /= rowsOfWeight(model, ropeDivisorsName, 0, 1).at(0, pair);
    }
    return frequencies;
}

class Builder {
public:
    Builder(const LanguageModel& model, const DecoderPlan& plan) : model_(model), shape_(model.shape), plan_(plan) {
        graph_.isBuiltIn = model.isBuiltIn;
    }

    Graph run() && {
        for (const DecoderRoutine& routine : plan_.routines) addRoutine(routine);
        return std::move(graph_);
    }

private:
    void addRoutine(const DecoderRoutine& routine) {
        graph_.beginRoutine(routine.tokens > 1 ? "prompt" : "generation", routine.repeats);
        heads_ = {shape_.headWidth, routine.tokens,
                  shape_.architecture == "llama" ? Pairing::neighbours : Pairing::halves};
        meanKeys_ =
            static_cast<double>(routine.position) + static_cast<double>(routine.tokens * routine.repeats + 1) / 2;
        graph_.scope.layer = "token_embd";
        position_ = source(graph_, Op::state, std::string(positionName), {1},
                           {.mean = static_cast<double>(plan_.routines.front().position)});
        graph_.markInteger(position_.id);
        const double magnitude = model_.scaling.yarnContext > 0 ? 1 + 0.1 * std::log(model_.scaling.factor) : 1;
        table_ = rotationTable(graph_, plan_.capacity, frequencies_, heads_.pairing, magnitude);

        Value x = source(graph_, Op::input, embeddingsNameOf(graph_.routine),
                         {plan_.sequences * routine.tokens, shape_.width}, {.deviation = 1});
        for (Index layer = 0; layer < shape_.layers; ++layer) {
            const std::string block = fmt::format("blk.{}.", layer);
            x = x + attend(x, block);
            if (plan_.isProbe) continue;
            if (layer == shape_.layers - 1) x = lastTokensOf(x);
            x = x + (shape_.experts > 0 ? mixtureOf(x, block) : mlpOf(x, block));
        }
        x = normalised(x, "output_norm");
        graph_.scope.layer = "output";
        const Value logits = linear(x, weight(shape_.isTied ? embeddingName : "output.weight"));
        graph_.outputs.push_back({Role::prediction, "logits", logits.id});

        graph_.scope.layer = positionName;
        const Value next = position_ + static_cast<double>(routine.tokens);
        graph_.markInteger(next.id);
        assign(position_, next);
    }

    /// Only products read other types than float32.
    Value weight(const std::string& name) {
        const Weight& own = model_.weights.at(name);
        const Value value = source(graph_, Op::parameter, name, own.shape, own.fill);
        if (own.shape.size() > 1) graph_.setType(value.id, own.type);
        return value;
    }

    Value project(Value x, const std::string& layer) {
        graph_.scope.layer = layer;
        const Value y = linear(x, weight(layer + ".weight"));
        return model_.weights.contains(layer + ".bias") ? y + weight(layer + ".bias") : y;
    }

    /// Of the whole row, or of each head.
    Value normalised(Value x, const std::string& layer) {
        graph_.scope.layer = layer;
        const Value gains = weight(layer + ".weight");
        const Index copies = x.channels() / gains.channels();
        return rmsNorm(x, gains.channels(), shape_.epsilon) *
               (copies == 1 ? gains : reshape(broadcast(gains, {copies, gains.channels()}), {x.channels()}));
    }

    Value attend(Value x, const std::string& block) {
        x = normalised(x, block + "attn_norm");
        Value queries = project(x, block + "attn_q");
        Value keys = project(x, block + "attn_k");
        Value values = project(x, block + "attn_v");
        if (model_.weights.contains(block + "attn_q_norm.weight")) {
            queries = normalised(queries, block + "attn_q_norm");
            keys = normalised(keys, block + "attn_k_norm");
        }
        graph_.scope.layer = block + "attention";
        const Shape cache{plan_.sequences, shape_.cacheHeads, plan_.capacity, shape_.headWidth};
        queries = rotate(queries, position_, table_, heads_);
        keys = cacheWrite(cacheVariable(graph_, block + "keys", cache), keys, position_, table_, heads_);
        values = cacheWrite(cacheVariable(graph_, block + "values", cache), values, position_, std::nullopt, heads_);
        return project(cachedAttention(queries, keys, values, position_, meanKeys_), block + "attn_output");
    }

    Value lastTokensOf(Value x) const {
        if (heads_.tokens == 1) return x;
        const Strides all = Strides::of({plan_.sequences, heads_.tokens, shape_.width});
        return take(x, all.slice(1, heads_.tokens - 1, 1), {plan_.sequences, shape_.width});
    }

    Value mlpOf(Value x, const std::string& block) {
        x = normalised(x, block + "ffn_norm");
        const Value gate = project(x, block + "ffn_gate");
        const Value up = project(x, block + "ffn_up");
        return project(gate * sigmoid(gate) * up, block + "ffn_down");
    }

    Value mixtureOf(Value x, const std::string& block) {
        x = normalised(x, block + "ffn_norm");
        const Value logits = project(x, block + "ffn_gate_inp");
        const Value choices = chooseExperts(logits, shape_.chosenExperts);
        const auto route = [&](Value rows, const std::string& part) {
            graph_.scope.layer = block + part;
            return linear(rows, weight(block + part + ".weight"), choices);
        };
        const Value gate = route(x, "ffn_gate_exps");
        const Value up = route(x, "ffn_up_exps");
        return mixExperts(route(gate * sigmoid(gate) * up, "ffn_down_exps"), logits, choices);
    }

    const LanguageModel& model_;
    const DecoderShape& shape_;
    const DecoderPlan& plan_;
    std::vector<double> frequencies_ = frequenciesOf(model_);
    Graph graph_;

    // Of the routine that is being built.
    Heads heads_;
    double meanKeys_ = 0;
    Value position_;
    Value table_;
};

Index parametersIn(const LanguageModel& model, const std::string& layer) {
    Index parameters = 0;
    for (const char* part : {".weight", ".bias"}) {
        if (const auto found = model.weights.find(layer + part); found != model.weights.end())
            parameters += elementsOf(found->second.shape);
    }
    return parameters;
}

/// With the shapes of the first routine, and the work of them all.
std::vector<LayerInfo> layersOf(const LanguageModel& model, const Graph& graph) {
    std::vector<LayerInfo> layers;
    std::map<std::string, std::size_t> places;
    const std::vector<Index> macs = graph.macsOfPass();
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Node& node = graph[id];
        if (node.op != Op::input && node.op != Op::linear && node.op != Op::rmsNorm && node.op != Op::cachedAttention)
            continue;
        const auto [place, isNew] = places.try_emplace(node.scope.layer, layers.size());
        std::string kind(node.op == Op::input ? "lookup" : nameOf(node.op));
        if (node.op == Op::input) kind += fmt::format(" in {}", infoOf(model.weights.at(embeddingName).type).name);
        if (node.op == Op::linear) kind += fmt::format(" in {}", infoOf(graph[node.inputs[1]].type).name);
        if (isNew) layers.push_back({node.scope.layer, kind, node.shape, parametersIn(model, node.scope.layer)});
        layers[place->second].macs += macs[id];
    }
    return layers;
}

}  // namespace

DecoderPlan planOf(const LanguageWork& work, Index sequences) {
    constexpr Index rowsAtOnce = 512;
    const Index stretch = std::max<Index>(rowsAtOnce / sequences, 1);
    DecoderPlan plan{.sequences = sequences, .capacity = work.depth + work.tokens()};
    Index position = work.depth;
    for (const auto& [tokens, repeats] :
         {std::pair(stretch, work.prompt / stretch), {work.prompt % stretch, 1}, {1, work.generate}}) {
        if (tokens * repeats > 0) plan.routines.push_back({tokens, repeats, position});
        position += tokens * repeats;
    }
    return plan;
}

Graph buildDecoder(const LanguageModel& model, const DecoderPlan& plan) { return Builder(model, plan).run(); }

std::string embeddingsNameOf(std::size_t routine) { return fmt::format("embeddings {}", routine); }

LanguageModel languageModelOf(const Test& test) {
    const LanguageWork& work = test.language;
    if (std::min({work.prompt, work.generate, work.depth}) < 0 || work.depth + work.tokens() > mostContext)
        throw UsageError(fmt::format("a sequence can have at most {} tokens, its depth included", mostContext));
    if (test.batch < 1 || test.batch > mostSequences)
        throw UsageError(fmt::format("a language model's batch must be from 1 to {}", mostSequences));
    if (test.file) return languageModelIn(*test.file);
    const auto model = std::ranges::find(chatModels(), test.model, &ChatModel::name);
    if (model == chatModels().end()) throw UsageError(fmt::format("unknown language model '{}'", test.model));
    return seededModel(*model, builtInWeights().words[indexOfWord(builtInWeights(), work.weights)]);
}

Model buildLanguageModel(const Test& test) {
    const LanguageModel source = languageModelOf(test);
    Model model{.graph = buildDecoder(source, planOf(test.language, test.batch)),
                .unit = "tokens/s",
                .items = test.batch * test.language.tokens()};
    model.layers = layersOf(source, model.graph);
    for (const auto& [name, weight] : source.weights)
        model.weightBytes += name == ropeDivisorsName ? 0 : weight.layout().bytes();
    return model;
}

}  // namespace tensordyno
