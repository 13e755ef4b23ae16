#include "engine/core/quantities.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <memory>
#include <optional>
#include <regex>

#include "engine/core/spelling.h"

namespace tensordyno {
namespace {

/// Nothing unless all of the text is one number in the range. Unlike strtod, it ignores the locale.
template <class Number>
std::optional<Number> numberIn(std::string_view text, Number least, Number most) {
    text = trimmed(text);
    Number number{};
    const char* const end = std::to_address(text.end());
    const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, number);
    if (error == std::errc() && stop == end && number >= least && number <= most) return number;
    return std::nullopt;
}

/// A number and one of these units, in the unit whose factor is 1.
std::optional<double> amountIn(std::string_view text, const std::map<std::string, double>& units, double most) {
    text = trimmed(text);
    const std::size_t unitStart = text.find_last_of("0123456789. ") + 1;
    const auto unit = units.find(lowercase(std::string(text.substr(unitStart))));
    if (unit == units.end()) return std::nullopt;
    const std::optional<double> number = numberIn(text.substr(0, unitStart), 0.0, most / unit->second);
    return number ? std::optional(*number * unit->second) : std::nullopt;
}

/// Where the sign between a height and a width starts and ends.
std::optional<std::pair<std::size_t, std::size_t>> findCross(std::string_view text) {
    for (const std::string_view sign : {"x", "X", "×"}) {
        if (const std::size_t start = text.find(sign); start != std::string_view::npos)
            return std::pair(start, start + sign.size());
    }
    return std::nullopt;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
    while (text.starts_with(' ')) text.remove_prefix(1);
    while (text.ends_with(' ')) text.remove_suffix(1);
    return text;
}

std::vector<std::string> splitList(std::string_view text, char separator) {
    std::vector<std::string> items;
    for (std::size_t start = 0; start <= text.size();) {
        const std::size_t end = std::min(text.find(separator, start), text.size());
        items.emplace_back(trimmed(text.substr(start, end - start)));
        start = end + 1;
    }
    return items;
}

std::int64_t parseCount(std::string_view subject, std::string_view text, std::int64_t least, std::int64_t most) {
    if (const auto count = numberIn(text, least, most)) return *count;
    throw UsageError(fmt::format("{} must be a whole number from {} to {}, not '{}'", subject, least, most, text));
}

std::vector<std::int64_t> parseBatches(std::string_view text) {
    std::vector<std::int64_t> batches;
    for (const std::string& item : splitList(text)) {
        batches.push_back(lowercase(item) == "max" ? largestBatch
                                                   : parseCount("a batch other than 'max'", item, 1, maxBatch));
    }
    return batches;
}

ImageSize parseImageSize(std::string_view text) {
    if (const auto cross = findCross(text)) {
        const auto height = numberIn<std::int64_t>(text.substr(0, cross->first), 1, maxImageSide);
        const auto width = numberIn<std::int64_t>(text.substr(cross->second), 1, maxImageSide);
        if (height && width) return {.height = *height, .width = *width};
    }
    throw UsageError(fmt::format("size must be HEIGHTxWIDTH with sides from 1 to {}, such as 224x224, not '{}'",
                                 maxImageSide, text));
}

Sizes parseSize(std::string_view text) {
    if (findCross(text)) {
        const auto [height, width] = parseImageSize(text);
        return {height, width};
    }
    return Sizes::ofLength(parseCount("a size other than HEIGHTxWIDTH", text, 1, maxLength));
}

std::vector<Sizes> parseSizes(std::string_view text) {
    std::vector<Sizes> sizes;
    for (const std::string& item : splitList(text)) sizes.push_back(parseSize(item));
    return sizes;
}

double parseSeconds(std::string_view subject, std::string_view text, double least) {
    static const std::map<std::string, double> units{{"", 1},   {"ms", 1e-3}, {"s", 1},   {"sec", 1},
                                                     {"m", 60}, {"min", 60},  {"h", 3600}};
    if (const auto seconds = amountIn(text, units, maxDurationS); seconds >= least) return *seconds;
    throw UsageError(fmt::format("{} must be from {} to {} seconds, such as 30, 30s or 5min, not '{}'", subject, least,
                                 maxDurationS, text));
}

double parseDuration(std::string_view text) { return parseSeconds("duration", text, 0.001); }

double parseMilliseconds(std::string_view subject, std::string_view text) {
    static const std::map<std::string, double> units{{"", 1}, {"us", 1e-3}, {"ms", 1}, {"s", 1000}};
    if (const auto ms = amountIn(text, units, 1000 * maxDurationS); ms > 0) return *ms;
    throw UsageError(
        fmt::format("{} must be a number of milliseconds above 0, such as 20 or 2.5, not '{}'", subject, text));
}

double parsePercentage(std::string_view subject, std::string_view text) {
    const std::string_view whole = trimmed(text);
    const bool hasSign = whole.ends_with('%');
    const auto percent = numberIn(whole.substr(0, whole.size() - (hasSign ? 1 : 0)), 0.0, 100.0);
    // "0.05" might be meant as a fraction.
    if (percent && (hasSign || *percent == 0 || *percent >= 1)) return *percent / 100;
    throw UsageError(fmt::format("{} must be from 0% to 100%, such as 5% or 0.5%, not '{}'", subject, text));
}

double parsePrice(std::string_view text) {
    // A mark before one or two digits is a decimal one, and before three a separator. Only "1.599" could be either.
    static const std::regex form(
        R"((?:\$|€|£|¥)? ?(\d{1,3}(?:[, ']\d{3})+|\d{1,3}(?:\.\d{3})+(?=,\d)|\d+)(?:[.,](\d{1,2}))? ?(?:\$|€|£|¥)?)");
    const std::string whole(trimmed(text));
    if (std::smatch parts; whole.size() < 40 && std::regex_match(whole, parts, form)) {
        std::string units = parts[1];
        std::erase_if(units, [](char letter) { return letter < '0'; });
        if (const auto price = numberIn(units + "." + parts[2].str() + "0", 0.01, 1e12)) return *price;
    }
    throw UsageError(fmt::format("a price is a positive number, such as 1599 or 249.99, not '{}'", text));
}

std::int64_t parseBytes(std::string_view subject, std::string_view text) {
    static const std::map<std::string, double> units{
        {"", 1},         {"b", 1},        {"kb", 1e3},     {"mb", 1e6},   {"gb", 1e9},   {"tb", 1e12},  {"kib", 0x1p10},
        {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}, {"k", 0x1p10}, {"m", 0x1p20}, {"g", 0x1p30}, {"t", 0x1p40}};
    constexpr double mostBytes = 0x1p60;
    if (const auto bytes = amountIn(text, units, mostBytes)) return std::llround(*bytes);
    throw UsageError(fmt::format("{} must be a size such as 512MiB or 4GB, not '{}'", subject, text));
}

std::int64_t parseMemoryLimit(std::string_view text) {
    const std::int64_t bytes = parseBytes("the memory limit", text);
    if (bytes == 0) throw UsageError("the memory limit must be more than 0");
    return bytes;
}

}  // namespace tensordyno
