// Words as people type them. indexOfWord, of names.h, is defined with these.
#pragma once

#include "engine/core/names.h"

namespace tensordyno {

std::string lowercase(std::string text);

/// The vocabulary's own spelling of what was typed. Throws as indexOfWord does.
inline std::string spellingOf(const Vocabulary& vocabulary, std::string_view typed) {
    return std::string(vocabulary.words[indexOfWord(vocabulary, typed)]);
}

/// Also knows other programs' names, such as "float16" and "half". A refusal offers only those that models take.
Precision parsePrecision(std::string_view typed);

}  // namespace tensordyno
