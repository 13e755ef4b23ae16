#include "engine/models/seeded_weights.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/graph/fill.h"

namespace tensordyno {
namespace {

bool isPart(const std::string& name, std::string_view part) { return name.find(part) != std::string::npos; }

/// Q4_K_M spends more bits on the first and the last eighth of the layers, and on every third between.
bool getsMoreBits(const std::string& name, Index layers) {
    if (!isPart(name, ".attn_v.") && !isPart(name, ".ffn_down")) return false;
    const Index layer = std::stoll(name.substr(name.find('.') + 1));
    return layer < layers / 8 || layer >= 7 * layers / 8 || (layer - layers / 8) % 3 == 2;
}

DataType typeInMix(const TensorShape& tensor, const DecoderShape& shape, std::string_view mix) {
    using enum DataType;
    if (tensor.sizes.size() == 1 || isPart(tensor.name, "ffn_gate_inp")) return float32;
    if (mix == "f16") return float16;
    if (mix == "bf16") return bfloat16;
    if (mix == "q8_0") return q80;
    const bool fillsLargeBlocks = tensor.sizes.back() % infoOf(q4k).blockLength == 0;
    const bool isOutput = tensor.name == (shape.isTied ? embeddingName : "output.weight");
    if (isOutput || (mix == "q4_k_m" && getsMoreBits(tensor.name, shape.layers))) return fillsLargeBlocks ? q6k : q80;
    if (mix == "q4_0") return q40;
    return fillsLargeBlocks ? q4k : q50;
}

/// As in trained models, some experts are chosen several times as often as others.
Fill routerFill(const std::string& name, Index width) {
    return {.given = [seed = stableHash(name), width](Index expert, Index channel) {
        const auto uniform = [&](Index counter) {
            return static_cast<double>(randomBits(seed, counter) >> 11U) * 0x1p-53;
        };
        const double popularity = 0.7 + 0.6 * uniform(-1 - expert);
        return popularity * (2 * uniform(expert * width + channel) - 1) * std::sqrt(3 / static_cast<double>(width));
    }};
}

Fill fillOf(const std::string& name, const Shape& sizes, const DecoderShape& shape) {
    constexpr double sharpness = 2;  // of attention's scores, so that some keys count for much more than others
    const double keepsSize = 1 / std::sqrt(channelsOf(sizes));
    if (name == embeddingName) return {.deviation = 1};
    if (name.ends_with(".bias")) return {.deviation = 0.3};
    if (isPart(name, "ffn_gate_inp")) return routerFill(name, shape.width);
    if (name.ends_with("norm.weight")) {
        const double gain = isPart(name, "q_norm")                       ? sharpness
                            : name.starts_with("output") && shape.isTied ? keepsSize
                                                                         : 1;
        return {.mean = gain, .deviation = 0.1 * gain};
    }
    if (isPart(name, "attn_output") || isPart(name, "ffn_down"))  // all of these add up in the residual
        return {.deviation = keepsSize / std::sqrt(shape.layers)};
    return {.deviation = keepsSize * (isPart(name, "attn_q") ? sharpness : 1)};
}

/// Long waves are stretched, short ones stay, and those between are blended.
Weight llama3Divisors(const DecoderShape& shape, double divisor) {
    const auto divisorOf = [=](Index /*row*/, Index pair) {
        constexpr double trainedLength = 8192;
        const double frequency =
            std::pow(shape.ropeBase, -2 * static_cast<double>(pair) / static_cast<double>(shape.headWidth));
        const double turns = trainedLength * frequency / (2 * std::numbers::pi);
        return 1 / std::lerp(1 / divisor, 1.0, std::clamp((turns - 1) / 3, 0.0, 1.0));
    };
    return {.shape = {shape.headWidth / 2}, .fill = {.given = divisorOf}};
}

}  // namespace

LanguageModel seededModel(const ChatModel& model, std::string_view mix) {
    LanguageModel seeded{.shape = model.shape, .mix = std::string(mix)};
    for (const TensorShape& tensor : tensorsOf(model.shape)) {
        if (!tensor.isOptional) seeded.weights[tensor.name] = {tensor.sizes, typeInMix(tensor, model.shape, mix)};
    }
    if (model.longWaveDivisor != 1)
        seeded.weights[ropeDivisorsName] = llama3Divisors(model.shape, model.longWaveDivisor);
    return withSeededWeights(std::move(seeded));
}

LanguageModel withSeededWeights(LanguageModel model) {
    model.isBuiltIn = true;
    for (auto& [name, weight] : model.weights) {
        if (name == ropeDivisorsName) continue;
        weight.fill = fillOf(name, weight.shape, model.shape);
        if (weight.shape.size() == 1 || weight.fill.given) weight.type = DataType::float32;
    }
    return model;
}

}  // namespace tensordyno
