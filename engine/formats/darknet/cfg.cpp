#include "engine/formats/darknet/cfg.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "engine/core/quantities.h"
#include "engine/formats/files.h"

namespace tensordyno::darknet {
namespace {

constexpr Index largestCount = 1 << 20;

Index integerIn(const Setting& setting, const std::string& key, std::string_view text, Index least) {
    try {
        return parseCount(key, printable(text.substr(text.starts_with('+') ? 1 : 0)), least, largestCount);
    } catch (const UsageError& error) {
        throw LineError(setting.line, error.what());
    }
}

/// Without its comment, its quotes and all its spaces.
std::string takeLine(std::string_view& text) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    std::string line(text.substr(0, std::min(end, text.substr(0, end).find_first_of("#;"))));
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
    std::erase_if(line, [](unsigned char letter) { return std::isspace(letter) != 0 || letter == '"'; });
    return lowercase(line);
}

}  // namespace

LineError::LineError(int line, std::string_view fault) : invalid_argument(fmt::format("line {}: {}", line, fault)) {}

const Setting* Section::find(const std::string& key) const {
    const auto [first, end] = settings.equal_range(key);
    return first == end ? nullptr : &first->second;
}

Index Section::count(const std::string& key, Index least, std::optional<Index> otherwise) const {
    if (const Setting* setting = find(key)) return integerIn(*setting, key, setting->value, least);
    if (!otherwise) throw LineError(line, fmt::format("[{}] needs {}", name, key));
    return *otherwise;
}

std::vector<Index> Section::integers(const std::string& key) const {
    const Setting* setting = find(key);
    std::vector<Index> values;
    for (const std::string& item : splitList(setting == nullptr ? "" : setting->value)) {
        if (!item.empty()) values.push_back(integerIn(*setting, key, item, -largestCount));
    }
    if (values.empty()) throw LineError(line, fmt::format("[{}] needs {}", name, key));
    return values;
}

double Section::real(const std::string& key, double otherwise) const {
    const Setting* setting = find(key);
    if (setting == nullptr) return otherwise;
    double number = 0;
    const char* end = std::to_address(setting->value.end());
    const auto [stop, error] = std::from_chars(setting->value.data(), end, number);
    if (error == std::errc() && stop == end && std::abs(number) <= largestCount) return number;
    throw LineError(setting->line,
                    fmt::format("{} must be a number such as 0.5, not '{}'", key, printable(setting->value)));
}

std::string Section::word(const std::string& key, const std::string& otherwise) const {
    const Setting* setting = find(key);
    return setting == nullptr ? otherwise : setting->value;
}

std::vector<Section> parseCfg(std::string_view text) {
    constexpr std::string_view byteOrderMark = "\xef\xbb\xbf";
    if (text.starts_with(byteOrderMark)) text.remove_prefix(byteOrderMark.size());
    std::vector<Section> sections;
    for (int number = 1; !text.empty(); ++number) {
        const std::string line = takeLine(text);
        const std::size_t sign = line.find('=');
        if (line.starts_with('[') && line.ends_with(']')) {
            sections.push_back({printable(line.substr(1, line.size() - 2)), number});
        } else if (sign != std::string::npos && !sections.empty()) {
            sections.back().settings.insert({line.substr(0, sign), {line.substr(sign + 1), number}});
        } else if (!line.empty() && (!sections.empty() || sign != std::string::npos)) {  // a title may come first
            throw LineError(number,
                            fmt::format("'{}' is neither a [section] nor a key=value within one", printable(line)));
        }
    }
    if (sections.empty()) throw std::invalid_argument("it has no [net] section, so it is no Darknet file");
    if (sections[0].name != "net" && sections[0].name != "network")
        throw LineError(sections[0].line, "the first section must be [net]");
    if (sections.size() == 1) throw std::invalid_argument("it has no layers after [net]");
    return sections;
}

}  // namespace tensordyno::darknet
