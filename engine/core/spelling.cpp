#include "engine/core/spelling.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

namespace tensordyno {
namespace {

/// Dots and slashes stay, since "1.1" and "11" are different tests.
std::string plainForm(std::string_view word) {
    std::string plain = lowercase(std::string(word));
    std::erase_if(plain, [](char letter) { return letter == '-' || letter == '_' || letter == ' '; });
    return plain;
}

/// Levenshtein's.
std::size_t editDistance(std::string_view first, std::string_view second) {
    std::vector<std::size_t> row(second.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : first) {
        std::size_t diagonal = row[0]++;
        for (std::size_t column = 1; column < row.size(); ++column) {
            const std::size_t replaced = diagonal + (letter == second[column - 1] ? 0 : 1);
            diagonal = std::exchange(row[column], std::min({replaced, row[column] + 1, row[column - 1] + 1}));
        }
    }
    return row.back();
}

/// The words that begin with what was typed, or else those that are fewest slips away from it.
std::vector<std::string_view> nearestWords(const Vocabulary& vocabulary, const std::string& plain) {
    constexpr std::size_t shortestStart = 3;
    constexpr std::size_t longestCompared = 100;
    constexpr std::size_t lettersPerSlip = 3;
    if (plain.size() > longestCompared) return {};
    std::map<std::size_t, std::vector<std::string_view>> byDistance;
    for (const std::string_view word : vocabulary.words) {
        const std::string other = plainForm(word);
        const bool isBegun = plain.size() >= shortestStart && other.starts_with(plain);
        const std::size_t distance = isBegun ? 0 : editDistance(plain, other);
        if (distance * lettersPerSlip <= std::max(plain.size(), other.size())) byDistance[distance].push_back(word);
    }
    return byDistance.empty() ? std::vector<std::string_view>() : byDistance.begin()->second;
}

}  // namespace

std::string lowercase(std::string text) {
    for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return text;
}

std::size_t indexOfWord(const Vocabulary& vocabulary, std::string_view word) {
    const auto& words = vocabulary.words;
    if (const auto exact = std::ranges::find(words, word); exact != words.end()) return exact - words.begin();
    const std::string plain = plainForm(word);
    if (std::ranges::count(words, plain, plainForm) == 1)
        return std::ranges::find(words, plain, plainForm) - words.begin();
    const std::vector<std::string_view> nearest = nearestWords(vocabulary, plain);
    throw UsageError(fmt::format("unknown {} '{}'{}; choose from {}", vocabulary.subject, word,
                                 nearest.empty() ? "" : fmt::format(" (did you mean {}?)", fmt::join(nearest, " or ")),
                                 fmt::join(words, ", ")));
}

Precision parsePrecision(std::string_view typed) {
    using enum Precision;
    static const std::map<std::string, Precision> others{
        {"f32", fp32},     {"float32", fp32}, {"float", fp32},    {"single", fp32}, {"f16", fp16},
        {"float16", fp16}, {"half", fp16},    {"bfloat16", bf16}, {"fp64", fp64},   {"float64", fp64},
        {"double", fp64},  {"float8", fp8},   {"e4m3", fp8}};
    const auto other = others.find(plainForm(typed));
    if (other != others.end()) return other->second;
    return parseName<Precision>(modelPrecisions().words[indexOfWord(modelPrecisions(), typed)]);
}

}  // namespace tensordyno
