// The attention of the decoders that ONNX Runtime's model builder writes, spelled out in standard operators.
#include <algorithm>

#include "engine/formats/onnx/call.h"

namespace tensordyno::onnx_import {
namespace {

enum Slot : std::uint8_t {
    query,
    key,
    value,
    pastKeys,
    pastValues,
    lengths,
    totalLength,
    cosines,
    sines,
    positions,
    scoreBias,
    sinks,
    keyScales,
    valueScales,
    queryNorm,
    keyNorm,
    queryLengths
};

FileAttribute whole(Index number) { return {.integers = {number}}; }

/// One number is the position of the first token.
Array rotaryEmbedding(const Call& call) {
    const Array& x = call[0];
    require(x.rank() >= 3 && call[2].rank() == 2 && call[2].count() > 0,
            "its input needs three axes or four, and its tables two");
    require(call.real("scale", 1) == 1 && !call.flag("is_packed_batching"),
            "scale and packed batches are not supported");
    const Index tokens = x.shape[x.rank() - 2];
    const Array places = call[1].count() == 1 ? reshaped(call[1], {1, 1}) + counting(call.graph, tokens) : call[1];
    NodeAttributes settings = call.node.attributes;
    if (call.integer("num_heads", 0) == 0) settings["num_heads"] = whole(x.shape.back() / (2 * call[2].shape[1]));
    return standard(call, "RotaryEmbedding", {x, call[2], call[3], places}, settings);
}

class GroupedAttention {
public:
    explicit GroupedAttention(const Call& call)
        : call_(call), heads_(call.integer("num_heads")), sharedHeads_(call.integer("kv_num_heads")) {
        require(call[query].rank() == 3 && std::min(heads_, sharedHeads_) > 0 && heads_ <= call[query].shape[2],
                "its queries need three axes, and its heads must fit them");
        require(std::ranges::none_of(std::array{sinks, keyScales, valueScales, queryLengths},
                                     [&](Slot slot) { return call.has(slot); }) &&
                    call.integer("smooth_softmax", 0) <= 0 && !call.flag("sliding_window_cache"),
                "sinks, packed batches, and caches that are quantised or slide are not supported");
        tokens_ = call[query].shape[1];
        past_ = call.has(pastKeys) ? call[pastKeys].shape[call[pastKeys].axis(2)] : 0;
        require(!call[totalLength].known || scalarOf(call[totalLength]) == static_cast<double>(past_ + tokens_),
                "its mask must cover the cache and the new tokens, and no more");
    }

    Arrays outputs() const {
        NodeAttributes settings = call_.node.attributes;
        settings["q_num_heads"] = whole(heads_);
        settings["is_causal"] = whole(tokens_ > 1 && call_.flag("causal", true) ? 1 : 0);
        if (call_.real("scale", 0) == 0) settings.erase("scale");
        if (const Index window = call_.integer("local_window_size", -1); window > 0 && window < past_ + tokens_)
            settings["left_window_size"] = whole(window - 1);
        Inputs inputs{rotated(normed(partOf(query), queryNorm, "q"), heads_),
                      rotated(normed(partOf(key), keyNorm, "k"), sharedHeads_), partOf(value),
                      call_.optional(scoreBias)};
        if (past_ > 0) inputs.insert(inputs.end(), {call_[pastKeys], call_[pastValues]});
        Arrays all = outputsAs(call_, "Attention", inputs, settings);
        all.pop_back();
        return all;
    }

private:
    /// Without keys, the first input has all three side by side.
    Array partOf(Slot slot) const {
        if (call_.has(key)) return call_[slot];
        const Index width = call_[query].shape[2] / (heads_ + 2 * sharedHeads_);
        const Index first = slot == query ? 0 : heads_ + (slot - key) * sharedHeads_;
        return sliced(call_[query], 2, first * width, (slot == query ? heads_ : sharedHeads_) * width);
    }

    Array normed(const Array& x, Slot weights, const std::string& letter) const {
        if (!call_.has(weights)) return x;
        const Index width = std::max<Index>(call_[weights].count(), 1);
        const double epsilon = call_.real(letter + "_norm_epsilon", call_.real("qk_norm_epsilon", 1e-6F));
        const Array byHeads = reshaped(x, {x.shape[0], tokens_, x.count() / x.shape[0] / tokens_ / width, width});
        return reshaped(
            standard(call_, "RMSNormalization", {byHeads, call_[weights]}, {{"epsilon", {.reals = {epsilon}}}}),
            x.shape);
    }

    Array rotated(const Array& x, Index heads) const {
        if (!call_.flag("do_rotary")) return x;
        const auto table = [&](Slot slot) {
            return call_.has(positions) ? call_[slot] : sliced(call_[slot], 0, past_, tokens_);
        };
        require(call_[cosines].rank() == 2 && past_ + tokens_ <= call_[cosines].shape[0],
                "its tables have too few positions");
        return standard(call_, "RotaryEmbedding", {x, table(cosines), table(sines), call_.optional(positions)},
                        {{"num_heads", whole(heads)},
                         {"interleaved", whole(call_.integer("rotary_interleaved", 0))},
                         {"rotary_embedding_dim", whole(2 * call_[cosines].shape[1])}});
    }

    const Call& call_;
    Index heads_;
    Index sharedHeads_;
    Index tokens_ = 0;
    Index past_ = 0;
};

Arrays groupQueryAttention(const Call& call) {
    require(call[query].count() > 0, "its input is empty");
    call.findings.notes.emplace(
        "Its GroupQueryAttention takes every sequence to fill its cache, as under a mask of ones.");
    return GroupedAttention(call).outputs();
}

}  // namespace

Converters decoderConverters() {
    return {
        {"com.microsoft.GroupQueryAttention", groupQueryAttention},
        {"com.microsoft.RotaryEmbedding", single(rotaryEmbedding)},
    };
}

}  // namespace tensordyno::onnx_import
