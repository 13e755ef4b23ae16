// Numbers as users type them. Each parser throws a UsageError that says what would be accepted.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/test.h"

namespace tensordyno {

inline constexpr std::int64_t maxIterations = 1'000'000;
inline constexpr std::int64_t maxRepeats = 1000;
inline constexpr double maxDurationS = 24 * 60 * 60;

/// Without the spaces around it.
std::string_view trimmed(std::string_view text);

/// "a, b" gives "a" and "b". Empty items stay, for the parser of the items to refuse.
std::vector<std::string> splitList(std::string_view text, char separator = ',');

/// A whole number from `least` to `most`. `subject` names it in the error.
std::int64_t parseCount(std::string_view subject, std::string_view text, std::int64_t least, std::int64_t most);

/// "8", "1,8,64" or "max".
std::vector<std::int64_t> parseBatches(std::string_view text);

/// "224x320" is a height and a width.
ImageSize parseImageSize(std::string_view text);

/// That, or "128", the length of a sequence.
Sizes parseSize(std::string_view text);

/// "16,64"
std::vector<Sizes> parseSizes(std::string_view text);

/// "30", "30s", "500ms", "5min" or "1h", up to a day.
double parseSeconds(std::string_view subject, std::string_view text, double least);
double parseDuration(std::string_view text);

/// "20", "20ms" or "1.5s"
double parseMilliseconds(std::string_view subject, std::string_view text);

/// "5%" or "5" gives 0.05.
double parsePercentage(std::string_view subject, std::string_view text);

/// "512MiB", "1.5GB", or a plain count of bytes. "4G" is 4 GiB, as in Docker and Java.
std::int64_t parseBytes(std::string_view subject, std::string_view text);

/// "1599", "1,599.99" or "$1599", in any one currency.
double parsePrice(std::string_view text);

/// As parseBytes, but never zero.
std::int64_t parseMemoryLimit(std::string_view text);

}  // namespace tensordyno
