// A language model's graph. As in llama.cpp, the host looks the embeddings up, and takes the logits.
#pragma once

#include "engine/graph/language_model.h"
#include "engine/graph/model.h"

namespace tensordyno {

/// It takes so many tokens of each sequence at once, and is first run at `position`.
struct DecoderRoutine {
    Index tokens = 1;
    Index repeats = 1;
    Index position = 0;
};

struct DecoderPlan {
    Index sequences = 1;
    Index capacity = 0;  ///< of the cache, for each sequence
    std::vector<DecoderRoutine> routines;

    /// For holding routines against each other: the layers have no MLP, and every token gets logits. Otherwise only
    /// each sequence's last does.
    bool isProbe = false;
};

/// The prompt in stretches of llama-bench's size, and then one token at a time.
DecoderPlan planOf(const LanguageWork& work, Index sequences);

/// Each routine reads its embeddings, gives the graph's output of its own number, and moves the position on.
Graph buildDecoder(const LanguageModel& model, const DecoderPlan& plan);
inline constexpr std::string_view positionName = "position";
std::string embeddingsNameOf(std::size_t routine);

/// Built in, or from the test's file. Throws a UsageError.
LanguageModel languageModelOf(const Test& test);

/// What buildModel gives for it.
Model buildLanguageModel(const Test& test);

}  // namespace tensordyno
