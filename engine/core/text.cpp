#include "engine/core/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <regex>

namespace tensordyno {

std::string dotted(std::vector<std::string> parts) {
    std::erase(parts, "");
    return fmt::to_string(fmt::join(parts, " · "));
}

std::string bracketed(const std::vector<std::string>& words) {
    return words.empty() ? "" : fmt::format(" ({})", fmt::join(words, ", "));
}

std::string formatFigure(double value) {
    const int magnitude = std::isnormal(value) ? static_cast<int>(std::floor(std::log10(std::abs(value)))) : 2;
    return fmt::format("{:.{}f}", value, std::max(0, 2 - magnitude));
}

std::string formatPlainFigure(double value) {
    if (value < 0.095) return fmt::format("{:.2g}", value);
    std::string text = fmt::format("{:.{}f}", value, value < 0.995 ? 2 : value < 19.95 ? 1 : 0);
    for (auto place = std::ssize(text) - 3; value >= 999.5 && place > 0; place -= 3) text.insert(place, ",");
    return text;
}

std::string formatGigabytes(std::int64_t bytes) {
    const double gib = static_cast<double>(bytes) / 0x1p30;
    return fmt::format("{:.{}f} GB", gib, gib < 9.95 && std::abs(gib - std::round(gib)) >= 0.05 ? 1 : 0);
}

std::string plainNameOf(const DeviceInfo& device) {
    static const std::regex clutter(
        R"(\((R|TM|tm)\)|^(NVIDIA|AMD|Intel(\(R\))?) (?=.)| \((RADV|LLVM|DG|BMG|NVK).*\)$)");
    return !device.nickname.empty() ? device.nickname : std::regex_replace(device.name, clutter, "");
}

std::string formatScaled(double value, std::string_view unit) {
    constexpr std::array prefixes{"", "k", "M", "G", "T", "P", "E"};
    std::size_t prefix = 0;
    for (; value >= 1000 && prefix + 1 < prefixes.size(); ++prefix) value /= 1000;
    return fmt::format("{} {}{}", formatFigure(value), prefixes.at(prefix), unit);
}

std::string formatRoughTime(double seconds) {
    if (seconds <= 55) return fmt::format("{} s", std::max(5LL, 5 * std::llround(std::ceil(seconds / 5))));
    const auto minutes = std::llround(seconds / 60);
    return minutes < 60 ? fmt::format("{} min", minutes) : fmt::format("{} h {} min", minutes / 60, minutes % 60);
}

std::string formatBatch(std::int64_t batch) { return batch == largestBatch ? "max" : std::to_string(batch); }

std::string formatSizes(const Sizes& size) {
    return size.isSequence() ? fmt::format("length {}", size.length())
                             : fmt::format("{}x{}", size.height(), size.width());
}

std::string apiTitle(const std::string& api) {
    static const std::map<std::string, std::string> titles{
        {"cpu", "CPU"}, {"cuda", "CUDA"}, {"hip", "HIP"}, {"vulkan", "Vulkan"}};
    const auto found = titles.find(api);
    return found == titles.end() ? api : found->second;
}

std::string deviceTitle(const DeviceInfo& device) {
    const std::string& name = device.nickname.empty() ? device.name : device.nickname;
    if (device.api.empty()) return name;
    return fmt::format("{} ({}{})", name, device.kind == DeviceKind::software ? "software " : "", apiTitle(device.api));
}

std::string problemText(const Problem& problem) {
    return fmt::format("{}{}{}{}", problem.api.empty() ? "" : apiTitle(problem.api) + ": ", problem.cause,
                       problem.cause.ends_with('.') ? "" : ".", problem.remedy.empty() ? "" : " " + problem.remedy);
}

std::string makerTitle(Maker maker) {
    constexpr std::array titles{"other", "NVIDIA", "AMD", "Intel"};
    return titles.at(static_cast<std::size_t>(maker));
}

std::string listed(const std::vector<std::string>& texts) { return fmt::to_string(fmt::join(texts, ", ")); }

}  // namespace tensordyno
