#include "engine/formats/gguf/writing.h"

#include <algorithm>
#include <ostream>
#include <ranges>

#include "engine/formats/gguf/file.h"

namespace tensordyno::gguf {
namespace {

template <class T>
void addNumber(std::string& bytes, T number) {
    bytes += textOf(std::as_bytes(std::span(&number, 1)));
}

void addText(std::string& bytes, std::string_view text) {
    addNumber<std::uint64_t>(bytes, text.size());
    bytes += text;
}

void addValue(std::string& bytes, const Value& value) {
    const auto addType = [&](ValueType type) { addNumber(bytes, static_cast<std::uint32_t>(type)); };
    if (const auto* whole = std::get_if<Index>(&value)) {
        addType(ValueType::u32);
        addNumber(bytes, static_cast<std::uint32_t>(*whole));
    } else if (const auto* real = std::get_if<double>(&value)) {
        addType(ValueType::f32);
        addNumber(bytes, static_cast<float>(*real));
    } else {
        addType(ValueType::string);
        addText(bytes, std::get<std::string_view>(value));
    }
}

std::vector<std::pair<std::string, Value>> keysOf(const LanguageModel& model) {
    const DecoderShape& shape = model.shape;
    const std::string own = shape.architecture + ".";
    return {{"general.architecture", std::string_view(shape.architecture)},
            {"general.file_type", Index{fileTypeOf(model.mix)}},
            {"general.quantization_version", Index{2}},
            {"tokenizer.ggml.model", std::string_view("none")},
            {own + "vocab_size", shape.vocabulary},
            {own + "context_length", mostContext},
            {own + "block_count", shape.layers},
            {own + "embedding_length", shape.width},
            {own + "feed_forward_length", shape.mlpWidth},
            {own + "expert_feed_forward_length", shape.mlpWidth},
            {own + "expert_count", shape.experts},
            {own + "expert_used_count", shape.chosenExperts},
            {own + "attention.head_count", shape.heads},
            {own + "attention.head_count_kv", shape.cacheHeads},
            {own + "attention.key_length", shape.headWidth},
            {own + "attention.value_length", shape.headWidth},
            {own + "attention.layer_norm_rms_epsilon", shape.epsilon},
            {own + "rope.freq_base", shape.ropeBase}};
}

std::string headerOf(const LanguageModel& model) {
    constexpr std::uint32_t version = 3;
    const auto keys = keysOf(model);
    std::string bytes(magic);
    addNumber(bytes, version);
    addNumber<std::uint64_t>(bytes, model.weights.size());
    addNumber<std::uint64_t>(bytes, keys.size());
    for (const auto& [key, value] : keys) {
        addText(bytes, key);
        addValue(bytes, value);
    }
    Index offset = 0;
    for (const auto& [name, weight] : model.weights) {
        addText(bytes, name);
        addNumber(bytes, static_cast<std::uint32_t>(weight.shape.size()));
        for (const Index size : std::views::reverse(weight.shape)) addNumber(bytes, size);
        addNumber(bytes, numberOf(weight.type));
        addNumber(bytes, offset);
        offset += roundUp(weight.layout().bytes(), usualAlignment);
    }
    return bytes;
}

}  // namespace

void writeModel(std::ostream& stream, const LanguageModel& model) {
    constexpr Index rowsAtOnce = 4096;
    const auto pad = [&](Index bytes) { stream << std::string(roundUp(bytes, usualAlignment) - bytes, '\0'); };
    const std::string header = headerOf(model);
    stream << header;
    pad(std::ssize(header));
    for (const auto& [name, weight] : model.weights) {
        for (Index first = 0, rows = rowsOf(weight.shape); first < rows; first += rowsAtOnce)
            stream << textOf(rowsOfWeight(model, name, first, std::min(rowsAtOnce, rows - first)).bytes());
        pad(weight.layout().bytes());
    }
}

}  // namespace tensordyno::gguf
