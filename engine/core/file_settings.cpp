#include "engine/core/file_settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <regex>

#include "engine/core/quantities.h"
#include "engine/core/spelling.h"

namespace tensordyno {
namespace {

constexpr std::size_t mostCombinations = 100;

/// By name. A value reaches up to the next name, so it may hold commas, as in "length=16,64".
std::map<std::string, std::string> assignmentsIn(const std::optional<std::string>& text, std::string_view form) {
    std::map<std::string, std::string> values;
    if (!text) return values;
    for (std::string_view rest = *text; values.empty() || !rest.empty();) {
        const std::size_t sign = rest.find('=');
        const std::string name(trimmed(rest.substr(0, sign)));
        if (sign == std::string_view::npos || name.empty()) throw UsageError(fmt::format("{}, not '{}'", form, rest));
        rest.remove_prefix(sign + 1);
        const std::size_t nextSign = rest.find('=', rest.find(','));
        const std::size_t end = nextSign == std::string_view::npos ? rest.size() : rest.rfind(',', nextSign);
        if (!values.emplace(name, trimmed(rest.substr(0, end))).second)
            throw UsageError(fmt::format("'{}' is set twice", name));
        rest.remove_prefix(std::min(end + 1, rest.size()));
    }
    return values;
}

/// Also as NumPy prints it.
InputShape parseShape(const std::string& name, const std::string& text) {
    static const std::regex brackets(R"(^[\[(]|,?[\])]$)");
    static const std::regex cross("[xX*]|×");
    InputShape input{name};
    for (const std::string& size : splitList(std::regex_replace(std::regex_replace(text, brackets, ""), cross, ",")))
        input.shape.push_back(parseCount("each size of '" + name + "'", size, 0, maxLength));
    return input;
}

InputValues parseValues(const std::string& name, const std::string& text) {
    const std::string word = lowercase(text);
    if (word.ends_with(".npy")) return {.name = name, .path = text};
    if (word == "true" || word == "false") return {name, word == "true" ? 1 : 0};
    double number = 0;
    const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (fault != std::errc() || end != text.data() + text.size() || !std::isfinite(number))
        throw UsageError(fmt::format("the input '{}' takes one number or an .npy file, not '{}'", name, text));
    return {name, number};
}

std::vector<FileSettings> withEachSize(const std::vector<FileSettings>& bases, const std::string& name,
                                       const std::vector<std::string>& sizes) {
    if (bases.size() * sizes.size() > mostCombinations)
        throw UsageError(fmt::format("the dimensions can have at most {} combinations of sizes", mostCombinations));
    std::vector<FileSettings> all;
    for (const FileSettings& base : bases) {
        for (const std::string& size : sizes)
            all.emplace_back(base).dimensions.push_back(
                {name, parseCount("the dimension '" + name + "'", size, 0, maxLength)});
    }
    return all;
}

void append(std::optional<std::string>& list, const std::string& item) { list = list ? *list + "," + item : item; }

}  // namespace

std::vector<FileSettings> parseSettings(const TypedSettings& typed) {
    FileSettings base;
    for (const auto& [name, text] : assignmentsIn(typed.shape, "a shape is set as NAME=1x3x48x320"))
        base.shapes.push_back(parseShape(name, text));
    for (const auto& [name, text] : assignmentsIn(typed.input, "an input is set as NAME=FILE.npy or NAME=NUMBER"))
        base.values.push_back(parseValues(name, text));
    for (const std::string& name : typed.output ? splitList(*typed.output) : std::vector<std::string>()) {
        if (std::ranges::count(base.outputs, name) == 0) base.outputs.push_back(name);
    }
    std::vector all{base};
    for (const auto& [name, sizes] : assignmentsIn(typed.dim, "a dimension is set as NAME=SIZE"))
        all = withEachSize(all, name, splitList(sizes));
    return all;
}

TypedSettings typedFormOf(const FileSettings& settings) {
    TypedSettings typed;
    for (const auto& [name, size] : settings.dimensions) append(typed.dim, fmt::format("{}={}", name, size));
    for (const auto& [name, shape] : settings.shapes) append(typed.shape, name + "=" + describeShape(shape));
    for (const auto& [name, number, path] : settings.values)
        append(typed.input, name + "=" + (number ? fmt::to_string(*number) : path));
    for (const std::string& name : settings.outputs) append(typed.output, name);
    return typed;
}

}  // namespace tensordyno
