// The shapes of language models. They need no engine, so that others' results can be matched to the built-in ones.
#pragma once

#include <span>

#include "engine/core/inventory.h"

namespace tensordyno {

/// A decoder of Llama's kind: RMS norms, rotary embedding, grouped heads, and a gated MLP or a mixture of such.
struct DecoderShape {
    std::string architecture;  ///< GGUF's name
    std::int64_t layers = 0;
    std::int64_t width = 0;
    std::int64_t heads = 0;
    std::int64_t cacheHeads = 0;
    std::int64_t headWidth = 0;
    std::int64_t mlpWidth = 0;  ///< with experts, of each
    std::int64_t vocabulary = 0;
    double ropeBase = 1e4;
    double epsilon = 1e-5;
    bool isTied = false;  ///< the embedding serves as the output matrix
    std::int64_t experts = 0;
    std::int64_t chosenExperts = 0;
};

/// By GGUF's name, with the length of its rows last.
struct TensorShape {
    std::string name;
    std::vector<std::int64_t> sizes;
    bool isOptional = false;  ///< a bias that some files of the architecture have

    std::int64_t elements() const;
};

std::vector<TensorShape> tensorsOf(const DecoderShape& shape);

/// Without the optional tensors.
std::int64_t parametersOf(const DecoderShape& shape);

struct ChatModel {
    std::string_view name;
    std::string_view title;
    std::string_view summary;
    std::string_view weights;  ///< the usual mix
    DecoderShape shape;
    double longWaveDivisor = 1;  ///< Llama 3 divides its low rotary frequencies by it

    ModelInfo info() const;
};

std::span<const ChatModel> chatModels();

/// The built-in model of that architecture whose parameters are as many, give or take the rounding; or null.
const ChatModel* chatModelWith(std::string_view architecture, double parameters, double rounding = 0);

/// "6.74B", as llama-bench rounds it.
std::string formatParameters(double parameters);

/// A built-in model's name, or else one such as "llama-7.24B".
std::string networkNameOf(std::string_view architecture, double parameters, double rounding = 0);

/// Its size is left empty, since prompts and depths take the place of that.
ModelInfo languageModelInfo(std::string name, std::string title, std::string summary, std::string weights);

}  // namespace tensordyno
