// AI Benchmark's sentiment classifier and GNMT (Wu et al., 2016), and OpenNMT's default model (Klein et al., 2017).
// Token numbers are [length, batch].
#include <fmt/format.h>

#include <cmath>

#include "engine/graph/routines.h"
#include "engine/models/families.h"
#include "engine/models/lstm.h"

namespace tensordyno {
namespace {

Value embed(Net& net, const std::string& name, Value numbers, Index vocabulary, Index width) {
    return net.namedLayer(name, "embedding", [&] {
        return gather(net.own(Op::parameter, "weight", {vocabulary, width}, {.deviation = 1}, true), numbers);
    });
}

Value multiply(Net& net, const std::string& role, Value x, Index channels, double gain = 1) {
    return conv(x, net.weights(role, {channels, 1, 1, x.channels()}, gain), {});
}

/// [batch, 1, length, width], as attention reads it.
Value bySentence(Value sequence, Index batch) {
    const Index length = sequence.shape()[0] / batch;
    return take(sequence, Strides::of({length, batch, sequence.channels()}).transpose({1, 0, 2}),
                {batch, 1, length, sequence.channels()});
}

/// The encoder runs once. The decoder is one step, which is repeated for each word.
class Gnmt {
public:
    Gnmt(Net& net, const Batch& batch)
        : net_(net), graph_(net.graph()), batch_(batch.count), length_(batch.size.length()) {}

    Value translate() {
        graph_.beginRoutine("encoder");
        encode(net_.input("source", {length_, batch_}, {.below = vocabulary}));
        graph_.scope = {.layer = "decoder.start"};
        const Value token = carried("token", net_.input("start", {batch_, 1, 1, 1}, {.below = vocabulary}));
        const Value position = counter(graph_, "decoder.position");
        const Value context = context_ = carried("context", zeros(graph_, {batch_, 1, 1, style.width}));
        const Value tokens = variable(graph_, "decoder.tokens", {2 * length_, batch_});
        for (const Value& whole : {token, tokens}) graph_.markInteger(whole.id);
        memory_ = carried("memory", memory_);
        keys_ = carried("keys", keys_);
        std::vector<LstmState> states;
        for (Lstm& layer : decoder_) {
            const std::size_t number = states.size() + 1;
            layer.state = {carried(fmt::format("h{}", number), layer.state.h),
                           carried(fmt::format("c{}", number), layer.state.c)};
            states.push_back(layer.state);
        }

        graph_.beginRoutine("decoder", 2 * length_);
        const Value next = decode(token);
        const Value translation = writeRows(tokens, wholeNumbers(reshape(next, {1, batch_})), position);
        assign(token, next);
        advance(position);
        assign(context, context_);
        for (std::size_t layer = 0; layer < states.size(); ++layer) {
            assign(states[layer].h, decoder_[layer].state.h);
            assign(states[layer].c, decoder_[layer].state.c);
        }
        return translation;
    }

private:
    static constexpr Index vocabulary = 32316;
    static constexpr int depth = 8;
    static constexpr int firstResidual = 3;
    static constexpr LstmStyle style{.width = 1024, .forgetOffset = 1, .recurrentGain = 2};

    /// A variable of the decoder's, which starts each translation from this value.
    static Value carried(const std::string& name, Value start) { return tensordyno::carried("decoder." + name, start); }

    Value wholeNumbers(Value x) {
        graph_.markInteger(x.id);
        return x;
    }

    /// Each of the decoder's layers starts where one of the encoder's ended.
    Value scan(const std::string& name, Value x, bool backwards = false) {
        Lstm layer(net_, name, style);
        x = stack(layer.scan(x, batch_, backwards));
        decoder_.emplace_back(net_, fmt::format("decoder.lstm{}", decoder_.size() + 1), style).state = layer.state;
        return x;
    }

    void encode(Value numbers) {
        Value x = embed(net_, "encoder.embedding", numbers, vocabulary, style.width);
        const Value forwards = stack(Lstm(net_, "encoder.lstm1", style).scan(x, batch_));
        x = concat({forwards, scan("encoder.lstm1_backwards", x, true)});
        for (int layer = 2; layer <= depth; ++layer) {
            const Value y = scan(fmt::format("encoder.lstm{}", layer), x);
            x = layer >= firstResidual ? y + x : y;
        }
        memory_ = bySentence(x, batch_);
        keys_ = net_.namedLayer("decoder.keys", "fully connected",
                                [&] { return multiply(net_, "weight", memory_, style.width); });
    }

    Value attend(Value h) {
        const Value query = multiply(net_, "query", h, style.width);
        const Value hidden = tanh(keys_ + (query + net_.bias("bias", style.width)));
        const Value direction = net_.weights("v", {1, 1, 1, style.width});
        const Value length = net_.own(Op::parameter, "g", {1}, {.mean = 2});
        const Value scores = conv(hidden, direction * (length * rsqrt(sumTo(direction * direction, {1}))), {});
        return matmul(softmax(reshape(scores, {batch_, 1, 1, length_})), memory_);
    }

    Value decode(Value token) {
        Value x = decoder_[0].step({embed(net_, "decoder.embedding", token, vocabulary, style.width), context_});
        context_ = net_.namedLayer("decoder.attention", "attention", [&] { return attend(x); });
        for (int layer = 2; layer <= depth; ++layer) {
            const Value y = decoder_[layer - 1].step({x, context_});
            x = layer >= firstResidual ? y + x : y;
        }
        return net_.namedLayer("decoder.projection", "fully connected, argmax",
                               [&] { return argmax(multiply(net_, "weight", x, vocabulary)); });
    }

    Net& net_;
    Graph& graph_;
    Index batch_;
    Index length_;
    std::vector<Lstm> decoder_;
    Value memory_;
    Value keys_;
    Value context_;
};

/// Luong's global attention, with his "general" score.
Value attendGlobally(Net& net, Value h, Value memory) {
    const Value query = multiply(net, "query", h, h.channels());
    const Value context = matmul(softmax(matmul(query, memory, Transposed::second)), memory);
    return tanh(multiply(net, "output", concat({context, h}), h.channels(), 3));
}

}  // namespace

Value lstmSentiment(Net& net, const Batch& batch) {
    constexpr Index features = 300;
    const Index length = batch.size.length();
    const Value sequence = net.input("sequence", {batch.count, length, features}, {.deviation = 1});
    net.graph().scope.layer = "lstm";
    const Value byTime =
        take(sequence, Strides::of(sequence.shape()).transpose({1, 0, 2}), {length * batch.count, 1, 1, features});
    // With usual starting weights, the gradient fades to zero after a few hundred steps, and zeros prove nothing.
    Lstm lstm(net, "lstm", {.width = 1024, .forgetOffset = 1, .recurrentGain = 0.1, .memory = std::log(length) - 1});
    const Value logits = net.output("logits", net.classifier(lstm.scan(byTime, batch.count).back(), 2));
    return squaredError(net, logits, "labels", {.oneHot = true}, 1);
}

Value gnmt(Net& net, const Batch& batch) { return net.output("tokens", Gnmt(net, batch).translate()); }

Value openNmt(Net& net, const Batch& batch) {
    constexpr double keep = 0.7;
    const bool isSmall = net.variant() == Variant::small;
    const Index sourceWords = isSmall ? 64 : 24999;
    const Index targetWords = isSmall ? 64 : 35820;
    const LstmStyle style{.width = isSmall ? 128 : 500, .twoBiases = true, .recurrentGain = 2};
    const Shape tokens{batch.size.length(), batch.count};
    net.recipe.weightDecay = 0;
    net.recipe.largestNorm = 5;

    Lstm lower(net, "encoder.lstm1", style);
    Lstm upper(net, "encoder.lstm2", style);
    Value x =
        embed(net, "encoder.embedding", net.input("source", tokens, {.below = sourceWords}), sourceWords, style.width);
    x = net.dropped(stack(lower.scan(x, batch.count)), keep);
    const Value memory = bySentence(stack(upper.scan(x, batch.count)), batch.count);

    Lstm first(net, "decoder.lstm1", style);
    Lstm second(net, "decoder.lstm2", style);
    first.state = lower.state;
    second.state = upper.state;
    first.expect(
        embed(net, "decoder.embedding", net.input("target", tokens, {.below = targetWords}), targetWords, style.width),
        batch.count);
    std::vector<Value> outputs(batch.size.length());
    x = zeros(net.graph(), {batch.count, 1, 1, style.width});
    for (Index time = 0; time < batch.size.length(); ++time) {
        x = second.step({net.dropped(first.step({x}, time), keep)});
        outputs[time] = x = net.namedLayer("decoder.attention", "attention",
                                           [&] { return net.dropped(attendGlobally(net, x, memory), keep); });
    }
    net.beginBlock("generator");
    const Value logits = net.output("logits", net.classifier(stack(outputs), targetWords));
    beginLoss(net);
    return softmaxCrossEntropy(logits, oneHot(net.input("labels", tokens, {.below = targetWords}), logits.shape()));
}

}  // namespace tensordyno
