#include "engine/core/chat_models.h"

#include <fmt/core.h>

#include <cmath>
#include <functional>
#include <numeric>

namespace tensordyno {
namespace {

void addLayer(std::vector<TensorShape>& tensors, const DecoderShape& shape, std::int64_t layer) {
    const auto add = [&](std::string_view part, std::vector<std::int64_t> sizes, bool isOptional = false) {
        tensors.push_back({fmt::format("blk.{}.{}", layer, part), std::move(sizes), isOptional});
    };
    const auto addMatrix = [&](const std::string& part, std::int64_t rows, std::int64_t depth, bool isBiased = false) {
        add(part + ".weight", {rows, depth});
        add(part + ".bias", {rows}, !isBiased);
    };
    const bool hasBiases = shape.architecture == "qwen2";
    add("attn_norm.weight", {shape.width});
    addMatrix("attn_q", shape.heads * shape.headWidth, shape.width, hasBiases);
    addMatrix("attn_k", shape.cacheHeads * shape.headWidth, shape.width, hasBiases);
    addMatrix("attn_v", shape.cacheHeads * shape.headWidth, shape.width, hasBiases);
    if (shape.architecture.starts_with("qwen3")) {
        add("attn_q_norm.weight", {shape.headWidth});
        add("attn_k_norm.weight", {shape.headWidth});
    }
    addMatrix("attn_output", shape.width, shape.heads * shape.headWidth);
    add("ffn_norm.weight", {shape.width});
    if (shape.experts == 0) {
        addMatrix("ffn_gate", shape.mlpWidth, shape.width);
        addMatrix("ffn_up", shape.mlpWidth, shape.width);
        addMatrix("ffn_down", shape.width, shape.mlpWidth);
        return;
    }
    add("ffn_gate_inp.weight", {shape.experts, shape.width});
    add("ffn_gate_exps.weight", {shape.experts, shape.mlpWidth, shape.width});
    add("ffn_up_exps.weight", {shape.experts, shape.mlpWidth, shape.width});
    add("ffn_down_exps.weight", {shape.experts, shape.width, shape.mlpWidth});
}

}  // namespace

std::int64_t TensorShape::elements() const {
    return std::reduce(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies());
}

std::vector<TensorShape> tensorsOf(const DecoderShape& shape) {
    std::vector<TensorShape> tensors{{"token_embd.weight", {shape.vocabulary, shape.width}}};
    for (std::int64_t layer = 0; layer < shape.layers; ++layer) addLayer(tensors, shape, layer);
    tensors.push_back({"output_norm.weight", {shape.width}});
    if (!shape.isTied) tensors.push_back({"output.weight", {shape.vocabulary, shape.width}});
    return tensors;
}

std::int64_t parametersOf(const DecoderShape& shape) {
    std::int64_t parameters = 0;
    for (const TensorShape& tensor : tensorsOf(shape)) parameters += tensor.isOptional ? 0 : tensor.elements();
    return parameters;
}

const ChatModel* chatModelWith(std::string_view architecture, double parameters, double rounding) {
    constexpr double rotaryDivisors = 128;  // which llama.cpp counts too
    static const auto counts = [] {
        std::vector<double> all;
        for (const ChatModel& model : chatModels()) all.push_back(static_cast<double>(parametersOf(model.shape)));
        return all;
    }();
    for (std::size_t index = 0; index < counts.size(); ++index) {
        const ChatModel& model = chatModels()[index];
        if (model.shape.architecture == architecture &&
            std::abs(counts[index] - parameters) <= rounding + rotaryDivisors)
            return &model;
    }
    return nullptr;
}

std::string formatParameters(double parameters) {
    return parameters < 1e9 ? fmt::format("{:.2f}M", parameters / 1e6) : fmt::format("{:.2f}B", parameters / 1e9);
}

std::string networkNameOf(std::string_view architecture, double parameters, double rounding) {
    const ChatModel* model = chatModelWith(architecture, parameters, rounding);
    return model != nullptr ? std::string(model->name)
                            : fmt::format("{}-{}", architecture, formatParameters(parameters));
}

ModelInfo languageModelInfo(std::string name, std::string title, std::string summary, std::string weights) {
    return {.name = std::move(name),
            .title = std::move(title),
            .summary = std::move(summary),
            .unit = "tokens/s",
            .trains = false,
            .weights = std::move(weights)};
}

ModelInfo ChatModel::info() const {
    return languageModelInfo(std::string(name), std::string(title), std::string(summary), std::string(weights));
}

std::span<const ChatModel> chatModels() {
    // clang-format off
    static const std::vector<ChatModel> models{
        {"smollm2-135m", "SmolLM2 135M", "A tiny chat model, which runs on anything", "q4_k_m",
         {"llama", 30, 576, 9, 3, 64, 1536, 49152, 1e5, 1e-5, true}},
        {"llama-3.2-1b", "Llama 3.2 1B", "A small chat model, for laptops and phones", "q4_k_m",
         {"llama", 16, 2048, 32, 8, 64, 8192, 128256, 5e5, 1e-5, true}, 32},
        {"llama-2-7b", "Llama 2 7B", "The chat model of llama.cpp's public scoreboards", "q4_0",
         {"llama", 32, 4096, 32, 32, 128, 11008, 32000, 1e4, 1e-5}},
        {"llama-3.1-8b", "Llama 3.1 8B", "An everyday chat model for cards with 8 GB", "q4_k_m",
         {"llama", 32, 4096, 32, 8, 128, 14336, 128256, 5e5, 1e-5}, 8},
        {"qwen2.5-14b", "Qwen2.5 14B", "A larger chat model for cards with 12 GB", "q4_k_m",
         {"qwen2", 48, 5120, 40, 8, 128, 13824, 152064, 1e6, 1e-6}},
        {"qwen3-30b-a3b", "Qwen3 30B-A3B", "A mixture of experts for cards with 24 GB; a token uses a tenth of it", "q4_k_m",
         {"qwen3moe", 48, 2048, 32, 4, 128, 768, 151936, 1e6, 1e-6, false, 128, 8}},
    };
    // clang-format on
    return models;
}

}  // namespace tensordyno
