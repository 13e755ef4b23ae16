// What a test of a language model does, in llama-bench's terms.
#pragma once

#include <cstdint>
#include <string>

#include "engine/core/names.h"

namespace tensordyno {

inline constexpr std::int64_t usualPrompt = 512;
inline constexpr std::int64_t usualGeneration = 128;
inline constexpr std::int64_t mostContext = 262'144;  ///< a sequence's tokens, its depth included
inline constexpr std::int64_t mostSequences = 512;

struct LanguageWork {
    std::string weights;  ///< the mix of types, in lower case: "q4_k_m"
    std::int64_t prompt = 0;
    std::int64_t generate = 0;
    std::int64_t depth = 0;  ///< the tokens that are in the cache before the clock starts

    /// Those of one sequence that are timed.
    std::int64_t tokens() const { return prompt + generate; }

    /// False for a test of any other model.
    explicit operator bool() const { return tokens() > 0; }
    bool operator==(const LanguageWork&) const = default;
};

/// The mixes that built-in models come in.
Vocabulary builtInWeights();

bool areQuantised(std::string_view weights);

/// int8 with quantised weights, and else fp16.
Precision usualPrecisionOf(std::string_view weights);

/// "Q4_K_M"
std::string weightsTitle(std::string weights);

/// As llama-bench names it: "pp512", "tg128 @ d4096".
std::string llamaBenchName(const LanguageWork& work);

}  // namespace tensordyno
